# The product: libweft and the `weft` command. Sources are found by folder.

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)

# LLVM's package lists optional libraries that it did not find, which reads like a failure.
set(CMAKE_MESSAGE_LOG_LEVEL NOTICE)
find_package(LLVM 19.1 CONFIG REQUIRED)
unset(CMAKE_MESSAGE_LOG_LEVEL)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(WEFT_LIBRARIES REQUIRED IMPORTED_TARGET jansson libffi libprotobuf-c)
find_path(WEFT_UTHASH_FOLDER uthash.h REQUIRED)
find_program(WEFT_PROTOC protoc-c REQUIRED)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS
     ir/*.c targets/*.c schedules/*.c codegen/*.c compiler/*.c runtime/shipped/threads.c)
file(GLOB command_sources CONFIGURE_DEPENDS compiler/cli/*.c)
list(REMOVE_ITEM library_sources ${command_sources} "")

set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
set(generated_sources "")

file(GLOB protocols CONFIGURE_DEPENDS compiler/onnx/*.proto)
foreach(protocol IN LISTS protocols)
    cmake_path(GET protocol STEM stem)
    cmake_path(GET protocol PARENT_PATH folder)
    add_custom_command(
        OUTPUT ${generated}/${stem}.pb-c.c ${generated}/${stem}.pb-c.h
        COMMAND ${WEFT_PROTOC} --c_out=${generated} -I${folder} ${protocol}
        DEPENDS ${protocol} VERBATIM)
    list(APPEND generated_sources ${generated}/${stem}.pb-c.c)
endforeach()

file(GLOB runtime_files CONFIGURE_DEPENDS runtime/*/*.*)
add_custom_command(
    OUTPUT ${generated}/runtime_files.c
    COMMAND ${CMAKE_COMMAND} "-DFILES=${runtime_files}" -DOUTPUT=${generated}/runtime_files.c
            -P ${CMAKE_CURRENT_LIST_DIR}/embed.cmake
    DEPENDS ${runtime_files} ${CMAKE_CURRENT_LIST_DIR}/embed.cmake VERBATIM)
list(APPEND generated_sources ${generated}/runtime_files.c)

# Several libraries compile the generated sources, so one target makes them first.
add_custom_target(weft_generated DEPENDS ${generated_sources})
list(APPEND library_sources ${generated_sources})

# What all of the project's C is compiled with.
add_library(weft_warnings INTERFACE)
target_compile_definitions(weft_warnings INTERFACE _GNU_SOURCE)
target_compile_options(weft_warnings INTERFACE
    -Wall -Wextra -Wpedantic -Wshadow -Wstrict-prototypes -Wmissing-prototypes
    $<$<BOOL:${WEFT_WARNINGS_ARE_ERRORS}>:-Werror>)

# What the inside of the library, and a test of it, can see.
add_library(weft_internals INTERFACE)
add_dependencies(weft_internals weft_generated)
target_include_directories(weft_internals INTERFACE
    ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_include_directories(weft_internals SYSTEM INTERFACE
    ${generated} ${LLVM_INCLUDE_DIRS} ${WEFT_UTHASH_FOLDER})
target_compile_definitions(weft_internals INTERFACE WEFT_VERSION="${PROJECT_VERSION}")
target_link_libraries(weft_internals INTERFACE
    weft_warnings LLVM PkgConfig::WEFT_LIBRARIES Threads::Threads m)

# With no build type, the product is still optimised, and keeps its assertions.
set(optimise $<$<CONFIG:>:-O2 -g1>)

add_library(weft SHARED ${library_sources})
add_library(weft::weft ALIAS weft)
target_compile_options(weft PRIVATE "${optimise}")
target_link_libraries(weft PRIVATE weft_internals)
target_link_options(weft PRIVATE LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/exports.map)
target_include_directories(weft PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
set_target_properties(weft PROPERTIES
    C_VISIBILITY_PRESET hidden
    VERSION ${PROJECT_VERSION}
    SOVERSION ${PROJECT_VERSION_MAJOR}
    LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

if(command_sources)
    add_executable(weft_command ${command_sources})
    add_executable(weft::command ALIAS weft_command)
    target_compile_options(weft_command PRIVATE "${optimise}")
    target_include_directories(weft_command PRIVATE ${PROJECT_SOURCE_DIR})
    target_link_libraries(weft_command PRIVATE weft weft_warnings PkgConfig::WEFT_LIBRARIES m)
    set_target_properties(weft_command PROPERTIES
        OUTPUT_NAME weft
        EXPORT_NAME command
        RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endif()

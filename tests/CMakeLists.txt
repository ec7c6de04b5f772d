# Each <folder>/<name>_test.c is a Check program, the build target <folder>_<name>_test and the
# CTest test <folder>/<name>. Any other C file is support that every test may call, unless it is
# under data/ or fuzz/.

option(WEFT_FUZZ "Build the fuzzers instead of the tests (needs clang)" OFF)
pkg_check_modules(CHECK REQUIRED IMPORTED_TARGET check)

# The library again, under the sanitizers. It is not optimised, since compiling it takes longer
# than running it. As an archive of separate sections, it gives a test only the code that it uses.
set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
add_library(weft_sanitized STATIC ${library_sources})
target_compile_options(weft_sanitized PUBLIC
    ${sanitizers} -O$<BOOL:${WEFT_FUZZ}> -g1 -UNDEBUG -ffunction-sections)
target_link_options(weft_sanitized PUBLIC ${sanitizers} LINKER:--gc-sections,--as-needed)
target_compile_definitions(weft_sanitized PRIVATE WEFT_VERIFY_EACH_PASS=1)
target_link_libraries(weft_sanitized PUBLIC weft_internals)
# Linting reads each file once, as the product compiles it.
set_target_properties(weft_sanitized PROPERTIES EXPORT_COMPILE_COMMANDS OFF)

add_subdirectory(fuzz)
if(WEFT_FUZZ)
    target_compile_options(weft_sanitized PUBLIC -fsanitize=fuzzer-no-link)
    return()
endif()

if(command_sources)
    add_executable(weft_sanitized_command ${command_sources})
    target_link_libraries(weft_sanitized_command PRIVATE weft_sanitized)
    set_target_properties(weft_sanitized_command PROPERTIES
        OUTPUT_NAME weft
        EXPORT_COMPILE_COMMANDS OFF)
endif()

file(GLOB_RECURSE support_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.c)
list(FILTER support_sources EXCLUDE REGEX "(^|/)(data|fuzz)/")
set(test_sources ${support_sources})
list(FILTER test_sources INCLUDE REGEX "_test\\.c$")
list(FILTER support_sources EXCLUDE REGEX "_test\\.c$")

add_library(weft_test_support STATIC ${support_sources})
target_link_libraries(weft_test_support PUBLIC weft_sanitized PkgConfig::CHECK)
target_compile_definitions(weft_test_support PUBLIC
    SOURCE_FOLDER="${PROJECT_SOURCE_DIR}"
    BUILD_FOLDER="${PROJECT_BINARY_DIR}"
    LIBRARY_FOLDER="${CMAKE_INSTALL_LIBDIR}"
    C_COMPILER="${CMAKE_C_COMPILER}"
    CMAKE_PROGRAM="${CMAKE_COMMAND}")

# Debian's own Python comes first, since that is the one that has Debian's NumPy and ONNX.
find_program(WEFT_PYTHON python3 HINTS /usr/bin)
set_source_files_properties(install/python_test.c PROPERTIES
    COMPILE_DEFINITIONS PYTHON_PROGRAM="${WEFT_PYTHON}")

# These files are built beside a model. Compiling them here holds them to the same warnings and lint.
file(GLOB runtime_sources CONFIGURE_DEPENDS ../runtime/shipped/opencl*.c ../runtime/stand_ins/*.c
     ../runtime/drivers/driver.c ../runtime/drivers/driver_hosted.c)
add_library(weft_runtime_check OBJECT ${runtime_sources})
target_link_libraries(weft_runtime_check PRIVATE weft_warnings)

foreach(source IN LISTS test_sources)
    string(REGEX REPLACE "_test\\.c$" "" name ${source})
    string(MAKE_C_IDENTIFIER ${name}_test target)
    add_executable(${target} ${source})
    target_link_libraries(${target} PRIVATE weft_test_support)
    if(name MATCHES "(^|/)cli(/|$)" AND TARGET weft_sanitized_command)
        add_dependencies(${target} weft_sanitized_command)
    elseif(name MATCHES "^install/" AND TARGET weft_command)
        add_dependencies(${target} weft_command)
    endif()
    add_test(NAME ${name} COMMAND ${target})
endforeach()

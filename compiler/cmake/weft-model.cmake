# weft_add_model(<target> MODEL <file> [NAME <name>] [TARGET <weft target>] [SCHEDULE <file>]
#                [DIMS <name>=<size>|<name>=<low>..<high>...] [CONSTANTS <input>=<file>...]
#                [DEPENDS <file>...] [OPTIONS <option>...])
#
# Compiles a model during the build, and again whenever one of the files changes. If <target>
# exists, it is linked with the model and can include <name>.h. Otherwise it becomes a static
# library of the model. docs/installing.md has the details.
#
# Which files `weft compile` writes depends on the model, and is not known when CMake configures.
# So the library always has two sources, which include the C files that were written, and the
# objects are added to its archive afterwards. This file is also the script that does both.

cmake_policy(VERSION 3.21)

# Sets `files` to the paths that the header lists beside itself.
function(_weft_read_file_list folder name)
    file(STRINGS "${folder}/${name}.h" line REGEX "^ \\* Files: " LIMIT_COUNT 1)
    string(REPLACE " * Files: " "" line "${line}")
    string(REPLACE " " ";" files "${line}")
    set(files "${files}" PARENT_SCOPE)
endfunction()

function(_weft_write_source path)
    list(TRANSFORM ARGN REPLACE "(.+)" "#include \"../\\1\"\n")
    # The last line keeps a file that includes nothing from being empty, which C forbids.
    file(WRITE "${path}" ${ARGN} "#include <stddef.h>\n")
endfunction()

if(WEFT_STEP STREQUAL "sources")
    _weft_read_file_list("${FOLDER}" ${NAME})
    list(FILTER files INCLUDE REGEX "\\.c$")
    set(runtime_files ${files})
    list(FILTER runtime_files INCLUDE REGEX "^weft_rt")
    list(FILTER files EXCLUDE REGEX "^weft_rt")
    _weft_write_source("${FOLDER}/sources/model.c" ${files})
    _weft_write_source("${FOLDER}/sources/runtime.c" ${runtime_files})
elseif(WEFT_STEP STREQUAL "objects")
    _weft_read_file_list("${FOLDER}" ${NAME})
    list(FILTER files INCLUDE REGEX "\\.o$")
    execute_process(COMMAND "${AR}" rs "${ARCHIVE}" ${files}
                    WORKING_DIRECTORY "${FOLDER}" COMMAND_ERROR_IS_FATAL ANY)
endif()

# As weft_name_from_path does it.
function(_weft_default_name model result)
    cmake_path(GET model STEM LAST_ONLY name)
    string(REGEX MATCHALL "[A-Za-z0-9]+" words "${name}")
    list(JOIN words "_" name)
    if(name STREQUAL "")
        set(name model)
    elseif(name MATCHES "^([0-9]|weft$|weft_rt)")
        set(name model_${name})
    endif()
    set(${result} ${name} PARENT_SCOPE)
endfunction()

# Sets `options` and `inputs`, the files that they name, from the arguments of weft_add_model.
macro(_weft_gather_options)
    set(options --name ${arg_NAME} ${arg_OPTIONS})
    set(inputs "${arg_MODEL}" ${arg_SCHEDULE} ${arg_DEPENDS})
    if(arg_TARGET)
        list(APPEND options --target ${arg_TARGET})
    endif()
    if(arg_SCHEDULE)
        list(APPEND options --schedule "${arg_SCHEDULE}")
    endif()
    foreach(dim IN LISTS arg_DIMS)
        list(APPEND options --dim "${dim}")
    endforeach()
    foreach(constant IN LISTS arg_CONSTANTS)
        list(APPEND options --const "${constant}")
        string(REGEX MATCH "=(.*)" _ "${constant}")
        list(APPEND inputs "${CMAKE_MATCH_1}")
    endforeach()
endmacro()

function(_weft_add_library library name folder)
    add_library(${library} STATIC "${folder}/sources/model.c" "${folder}/sources/runtime.c")
    add_custom_command(TARGET ${library} POST_BUILD
        COMMAND "${CMAKE_COMMAND}" -DWEFT_STEP=objects -DNAME=${name} "-DFOLDER=${folder}"
                "-DAR=${CMAKE_AR}" -DARCHIVE=$<TARGET_FILE:${library}>
                -P "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
        VERBATIM)
    target_include_directories(${library} INTERFACE "$<BUILD_INTERFACE:${folder}>")
    target_compile_options(${library} PRIVATE $<$<CONFIG:>:-O2>)
    target_link_libraries(${library} INTERFACE m)
    set_target_properties(${library} PROPERTIES UNITY_BUILD OFF)
    if(NOT CMAKE_SYSTEM_NAME STREQUAL "Generic")
        set_target_properties(${library} PROPERTIES POSITION_INDEPENDENT_CODE ON)
        target_link_libraries(${library} INTERFACE -pthread)
    endif()
endfunction()

# A static library has to come before those that it calls, such as CMSIS-NN, and the target may have
# linked them already.
function(_weft_link_first target library)
    set(properties LINK_LIBRARIES INTERFACE_LINK_LIBRARIES)
    foreach(property IN LISTS properties)
        get_property(earlier_${property} TARGET ${target} PROPERTY ${property})
        set_property(TARGET ${target} PROPERTY ${property})
    endforeach()
    target_link_libraries(${target} PRIVATE ${library})
    foreach(property IN LISTS properties)
        set_property(TARGET ${target} APPEND PROPERTY ${property} ${earlier_${property}})
    endforeach()
endfunction()

# A firmware often names its processor on its own target, or on one that it links. The model's C has
# to agree, but takes no other option: -ffast-math, for one, would change its results.
function(_weft_share_processor target library)
    set(flags "^(-m(cpu|arch|abi|thumb|float-abi|fpu|tune|cmodel|longcalls)|--?(specs|target)=)")
    target_compile_options(${library} PRIVATE
        "$<FILTER:$<TARGET_PROPERTY:${target},COMPILE_OPTIONS>,INCLUDE,${flags}>")
endfunction()

# The calls of a vendor's library see its headers as the application does.
function(_weft_share_headers target library)
    target_include_directories(${library} PRIVATE $<TARGET_PROPERTY:${target},INCLUDE_DIRECTORIES>)
    target_compile_definitions(${library} PRIVATE $<TARGET_PROPERTY:${target},COMPILE_DEFINITIONS>)
endfunction()

function(weft_add_model target)
    cmake_parse_arguments(PARSE_ARGV 1 arg
        "" "MODEL;NAME;TARGET;SCHEDULE" "DIMS;CONSTANTS;DEPENDS;OPTIONS")
    if(DEFINED arg_UNPARSED_ARGUMENTS)
        message(FATAL_ERROR "weft_add_model: unknown arguments: ${arg_UNPARSED_ARGUMENTS}")
    elseif(NOT arg_MODEL)
        message(FATAL_ERROR "weft_add_model: give the model's file after MODEL")
    elseif(CMAKE_CROSSCOMPILING AND NOT arg_TARGET)
        message(FATAL_ERROR "weft_add_model: a cross build needs TARGET; `weft targets` lists them")
    elseif(NOT CMAKE_C_COMPILER_LOADED)
        message(FATAL_ERROR "weft_add_model: a model has C sources, so add C to project(LANGUAGES)")
    endif()
    if(NOT DEFINED arg_NAME)
        _weft_default_name("${arg_MODEL}" arg_NAME)
    endif()
    set(library ${target})
    if(TARGET ${target})
        set(library ${target}_${arg_NAME}_model)
    endif()

    _weft_gather_options()
    set(folder "${CMAKE_CURRENT_BINARY_DIR}/weft_models/${library}")
    add_custom_command(
        OUTPUT "${folder}/${arg_NAME}.h" "${folder}/sources/model.c" "${folder}/sources/runtime.c"
        COMMAND $<TARGET_FILE:weft::command> compile -o "${folder}" ${options} -- "${arg_MODEL}"
        COMMAND "${CMAKE_COMMAND}" -DWEFT_STEP=sources -DNAME=${arg_NAME} "-DFOLDER=${folder}"
                -P "${CMAKE_CURRENT_FUNCTION_LIST_FILE}"
        DEPENDS weft::command ${inputs}
        WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}"
        COMMENT "Compiling the model ${arg_NAME}"
        VERBATIM)
    _weft_add_library(${library} ${arg_NAME} "${folder}")
    if(arg_TARGET MATCHES "^(opencl|adreno|intel-gpu)$")
        find_package(OpenCL REQUIRED)
        target_link_libraries(${library} PUBLIC OpenCL::OpenCL)
    endif()
    if(library STREQUAL target)
        if(arg_TARGET MATCHES "\\+cmsis-nn$")
            target_link_libraries(${library} PRIVATE $<TARGET_NAME_IF_EXISTS:cmsis-nn>)
        endif()
        return()
    endif()
    _weft_link_first(${target} ${library})
    if(CMAKE_CROSSCOMPILING)
        _weft_share_processor(${target} ${library})
    endif()
    if(arg_TARGET MATCHES "\\+cmsis-nn$|^hifi")
        _weft_share_headers(${target} ${library})
    endif()
endfunction()

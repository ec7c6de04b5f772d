cmake_minimum_required(VERSION 3.21)
project(weft VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "A tensor schedule compiler that writes small, self-contained code")

option(WEFT_BUILD_TESTS "Build the tests and the examples" ${PROJECT_IS_TOP_LEVEL})
option(WEFT_INSTALL "Install weft with the project" ${PROJECT_IS_TOP_LEVEL})
option(WEFT_WARNINGS_ARE_ERRORS "Stop the build at a warning" ${PROJECT_IS_TOP_LEVEL})

if(PROJECT_IS_TOP_LEVEL)
    set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()

include(compiler/cmake/weft-model.cmake)
if(CMAKE_CROSSCOMPILING AND NOT PROJECT_IS_TOP_LEVEL)
    include(compiler/cmake/host-command.cmake)
    return()
endif()

include(GNUInstallDirs)
include(compiler/cmake/product.cmake)
if(WEFT_INSTALL AND TARGET weft_command)
    include(compiler/cmake/install.cmake)
endif()

if(WEFT_BUILD_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()

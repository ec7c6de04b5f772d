cmake_minimum_required(VERSION 3.20)
project(weft VERSION 0.1.0 LANGUAGES C)

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_package(LLVM 19.1 CONFIG REQUIRED)
find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(FFI REQUIRED IMPORTED_TARGET libffi)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS
     ir/*.c targets/*.c schedules/*.c codegen/*.c compiler/*.c runtime/*.c)
add_library(weft_objects OBJECT ${library_sources})
target_include_directories(weft_objects PUBLIC . include)
target_include_directories(weft_objects SYSTEM PUBLIC ${LLVM_INCLUDE_DIRS})
target_compile_definitions(weft_objects PUBLIC _GNU_SOURCE WEFT_VERSION="${PROJECT_VERSION}")
target_compile_options(weft_objects PUBLIC -Wall -Wextra -Wpedantic -Wshadow -Werror)
target_link_libraries(weft_objects PUBLIC LLVM PkgConfig::FFI Threads::Threads m)

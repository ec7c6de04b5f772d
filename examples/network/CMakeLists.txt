# A network as a program for this machine or, with cortex-m55.cmake, as a firmware.
cmake_minimum_required(VERSION 3.21)
project(stripes LANGUAGES C)

if(NOT TARGET weft::command)
    find_package(weft 0.1 REQUIRED)
endif()

add_executable(classify main.c)
if(CMAKE_CROSSCOMPILING)
    target_sources(classify PRIVATE start.c)
    target_link_options(classify PRIVATE -T ${CMAKE_CURRENT_SOURCE_DIR}/mps3-an547.ld)
    weft_add_model(classify MODEL stripes.onnxtxt TARGET cortex-m55)
else()
    weft_add_model(classify MODEL stripes.onnxtxt)
endif()

# An application with a model compiled into it. It needs weft to build, and not to run.
cmake_minimum_required(VERSION 3.21)
project(embed LANGUAGES C)

# Unless a parent project has brought weft in, as FetchContent does.
if(NOT TARGET weft::command)
    find_package(weft 0.1 REQUIRED)
endif()

add_executable(embed main.c)
weft_add_model(embed MODEL embedding.onnxtxt SCHEDULE embedding.schedule)

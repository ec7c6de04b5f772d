# What find_package(weft) reads. It gives weft::command, weft_add_model and, unless this is a cross
# build, the library weft::weft.
include("${CMAKE_CURRENT_LIST_DIR}/weft-command.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/weft-model.cmake")
if(NOT CMAKE_CROSSCOMPILING)
    include("${CMAKE_CURRENT_LIST_DIR}/weft-library.cmake")
endif()

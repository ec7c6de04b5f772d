# The examples, as a project that uses an installed weft:
#
#     cmake -S examples -B build-examples && cmake --build build-examples
#     ctest --test-dir build-examples
cmake_minimum_required(VERSION 3.21)
project(weft_examples LANGUAGES C)
enable_testing()

if(NOT TARGET weft::weft)
    find_package(weft 0.1 REQUIRED)
endif()

foreach(example new_operator schedule_reduction recurrence matrix_product blur)
    add_executable(${example} ${example}.c)
    target_link_libraries(${example} PRIVATE weft::weft m)
    add_test(NAME examples/${example} COMMAND ${example})
endforeach()
target_sources(matrix_product PRIVATE lesson.c)
target_sources(blur PRIVATE lesson.c)
set_tests_properties(examples/recurrence PROPERTIES PASS_REGULAR_EXPRESSION "counts: 4 1 0 1")

add_subdirectory(application)
add_test(NAME examples/application COMMAND embed)
set_tests_properties(examples/application PROPERTIES PASS_REGULAR_EXPRESSION "^0.6 0.8 0.0 0.0")

add_subdirectory(ragged)
add_test(NAME examples/ragged COMMAND average_bags)
set_tests_properties(examples/ragged PROPERTIES PASS_REGULAR_EXPRESSION "^3 0 6\n.*out of range")

add_subdirectory(network)
add_test(NAME examples/network COMMAND classify)
set_tests_properties(examples/network PROPERTIES PASS_REGULAR_EXPRESSION "^vertical\nhorizontal")

add_test(NAME examples/tiled_product
         COMMAND weft::command show product.onnxtxt --target intel-gpu --schedule product.schedule
         WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/tiled_product)

# A golden test is a folder with a model, its inputs and the outputs that are expected.
add_test(NAME examples/golden COMMAND weft::command check ${CMAKE_CURRENT_SOURCE_DIR}/golden/pool)

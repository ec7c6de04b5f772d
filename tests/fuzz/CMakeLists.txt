# A fuzz target for each reader, and the program that writes their seeds. With WEFT_FUZZ each is a
# libFuzzer program. Otherwise it is the test fuzz/<reader>, which replays the seeds.

add_executable(make_seeds make_seeds.c exercise.c ../support/onnx_writer.c
               ../support/tflite_writer.c ../support/tflite_samples.c)
target_link_libraries(make_seeds PRIVATE weft_sanitized)

set(seeds ${CMAKE_CURRENT_BINARY_DIR}/seeds)
file(GLOB_RECURSE models CONFIGURE_DEPENDS ../*.onnxtxt ${PROJECT_SOURCE_DIR}/examples/*.onnxtxt)
add_test(NAME fuzz/seeds COMMAND make_seeds ${seeds} ${models})
set_tests_properties(fuzz/seeds PROPERTIES FIXTURES_SETUP seeds)

foreach(reader onnx onnxtxt tflite array schedule)
    add_executable(fuzz_${reader} ${reader}.c exercise.c)
    target_link_libraries(fuzz_${reader} PRIVATE weft_sanitized)
    if(WEFT_FUZZ)
        target_link_libraries(fuzz_${reader} PRIVATE -fsanitize=fuzzer)
    else()
        target_sources(fuzz_${reader} PRIVATE replay.c)
        add_test(NAME fuzz/${reader} COMMAND fuzz_${reader} ${seeds}/${reader})
        set_tests_properties(fuzz/${reader} PROPERTIES FIXTURES_REQUIRED seeds)
    endif()
endforeach()

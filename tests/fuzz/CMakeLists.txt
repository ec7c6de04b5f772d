# A libFuzzer program for each reader, and the program that writes their seeds.

foreach(reader onnx onnxtxt array schedule)
    add_executable(fuzz_${reader} ${reader}.c exercise.c)
    target_link_libraries(fuzz_${reader} PRIVATE weft_sanitized -fsanitize=fuzzer)
endforeach()

add_executable(make_seeds make_seeds.c exercise.c ../support/onnx_writer.c)
target_link_libraries(make_seeds PRIVATE weft_sanitized)

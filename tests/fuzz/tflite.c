/* Fuzzes TFLite's format, and the importer behind it. */
#include "tests/fuzz/exercise.h"

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    exercise_model(bytes, length, "model.tflite");
    return 0;
}

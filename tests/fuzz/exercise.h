/* What the fuzzers do with a file that was accepted: as much as stays quick. */
#ifndef WEFT_TESTS_FUZZ_EXERCISE_H
#define WEFT_TESTS_FUZZ_EXERCISE_H

#include <weft/weft.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length);

/* Reads, imports, schedules and lowers a model. */
void exercise_model(const uint8_t *bytes, size_t length, const char *file_name);
/* Plain loops for the graph that every fuzzed schedule file is applied to. */
weft_schedule *subject_schedule(weft_context *context);

#endif

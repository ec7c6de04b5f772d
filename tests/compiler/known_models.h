/* Small models with results that were worked out from ONNX's definitions. They cover old opsets,
 * run-time sizes, and the operators that ONNX's own cases leave out. */
#ifndef WEFT_TESTS_COMPILER_KNOWN_MODELS_H
#define WEFT_TESTS_COMPILER_KNOWN_MODELS_H

/* An array is written as its extents, a colon and its values, as in "2 2: 1 2 3 4". An input that
 * lists no values counts up from 1. */
typedef struct known_model {
    int opset;
    const char *graph;
    const char *inputs[3];
    const char *result; /* the first output */
} known_model;

extern const known_model known_models[];
extern const int known_model_count;

const char *known_model_text(const known_model *known);
/* Interpreted, and compiled with its sizes left open. */
void assert_known_result(const known_model *known);

#endif

/* Writes TFLite files from a short text, whose statements end in semicolons:
 *
 *     in x INT8[1,5,5,3] 0.05@-3;       an input, with its scale and zero point
 *     const w INT8[2,1,1,3] 0.1,0.2@0/0;   with a scale for each along axis 0, and patterned data
 *     const axes INT32[2] =1,2;         with these elements
 *     out y ...;  tmp t ...;  var v ...;   an output, an inner tensor and a variable tensor
 *     CONV_2D/1 x,w,- y 0 1 1;          options of union type 1, inputs, outputs, options' fields
 *     subgraph;                         starts another
 *
 * An input or a list that is left out is "-". A field with a point is a float, and one that starts
 * with a letter is a string. An unknown operator is a custom one. */
#ifndef WEFT_TESTS_SUPPORT_TFLITE_WRITER_H
#define WEFT_TESTS_SUPPORT_TFLITE_WRITER_H

#include <weft/array.h>

/* The context owns the bytes. */
void *write_tflite(weft_context *context, const char *text, size_t *size);
/* Floats from -2 to 2, or integers that cover 8 or 16 bits, or wider ones within 2^11 of zero. */
void fill_with_pattern(weft_array *array, uint32_t seed);

enum {
    TFLITE_SAMPLE_COUNT = 12,
    TFLITE_SAMPLE_OUTPUTS = 16,
};

typedef struct tflite_sample {
    const char *text;
    /* For each output, the checksum of what TFLite Micro 0.dev20261023182759 gives, as
     * tests/compiler/tflite_test.c makes the inputs and the sum. */
    double checksums[TFLITE_SAMPLE_OUTPUTS];
} tflite_sample;

extern const tflite_sample tflite_samples[TFLITE_SAMPLE_COUNT];

#endif

/* Fuzzes the readers of .npy and .pb files. */
#include "tests/fuzz/exercise.h"

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length)
{
    weft_context *context = weft_context_create();
    for (int i = 0; i < 2; i++) {
        weft_array *array = weft_array_parse(context, bytes, length, i ? "a.pb" : "a.npy");
        assert(!array == !!weft_error(context));
        if (array) {
            weft_status status = weft_compare_arrays(context, array, array, 0, 0);
            assert(status == WEFT_OK);
        }
        weft_array_free(array);
        weft_clear_error(context);
    }
    weft_context_free(context);
    return 0;
}

/* Checks and decodes the tensors of files, in whatever format. */
#include "compiler/model/stored.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

bool check_stored_rank(weft_context *context, size_t rank)
{
    if (rank > WEFT_MAX_RANK)
        weft_fail(context, WEFT_UNSUPPORTED, "its rank is past the limit of %d", WEFT_MAX_RANK);
    return rank <= WEFT_MAX_RANK;
}

bool find_stored_layout(weft_context *context, model_element element, size_t rank,
                        const int64_t *shape, tensor_layout *layout)
{
    layout->type = element.type;
    layout->is_nibble = element.is_nibble;
    if (!element.is_supported && !element.is_nibble) {
        weft_fail(context, element.name ? WEFT_UNSUPPORTED : WEFT_BAD_FILE,
                  "its element type, %s, is not one that weft supports",
                  element.name ? element.name : "undefined");
        return false;
    }
    if (!check_stored_rank(context, rank))
        return false;
    int64_t product = 1;
    bool is_empty = false;
    for (size_t axis = 0; axis < rank; axis++) {
        if (shape[axis] < 0) {
            weft_fail(context, WEFT_BAD_FILE, "its shape has the negative size %" PRId64,
                      shape[axis]);
            return false;
        }
        if (shape[axis] > WEFT_MAX_ELEMENTS / product) {
            weft_fail(context, WEFT_UNSUPPORTED, "its shape is past the limit of 2^44 elements");
            return false;
        }
        is_empty |= shape[axis] == 0;
        product *= shape[axis] ? shape[axis] : 1;
    }
    layout->rank = (int)rank;
    layout->shape = shape;
    layout->count = is_empty ? 0 : product;
    layout->bytes = element.is_nibble ? (layout->count + 1) / 2
                                      : layout->count * (int64_t)weft_type_size(layout->type);
    return true;
}

weft_array *new_stored_array(weft_context *context, const tensor_layout *layout)
{
    weft_array *array = weft_array_create(context, layout->type, layout->rank, layout->shape);
    if (array && layout->is_nibble)
        mark_as_nibbles(array);
    return array;
}

int64_t wrap_nibble(weft_type type, int64_t value)
{
    return weft_type_is_signed(type) ? ((value & 15) ^ 8) - 8 : value & 15;
}

void decode_stored_bytes(weft_array *array)
{
    weft_type type = weft_array_type(array);
    uint8_t *bytes = weft_array_data(array);
    int64_t count = weft_array_count(array);
    for (int64_t i = 0; type == WEFT_BOOL && i < count; i++)
        bytes[i] = bytes[i] != 0;
    /* From the end, so that no byte is overwritten before both of its halves are read. */
    for (int64_t i = array_holds_nibbles(array) ? count - 1 : -1; i >= 0; i--)
        bytes[i] = (uint8_t)wrap_nibble(type, bytes[i / 2] >> i % 2 * 4);
}

bool refuse_lfs_pointer(weft_context *context, int descriptor, const char *path)
{
    static const char opening[] = "version https://git-lfs.github.com/spec/";
    char start[sizeof opening] = {0};
    if (pread(descriptor, start, sizeof start - 1, 0) < 0 || strcmp(start, opening) != 0)
        return false;
    weft_fail(context, WEFT_BAD_FILE,
              "'%s' is a Git LFS pointer, not the file itself; fetch that with 'git lfs pull'",
              path);
    return true;
}

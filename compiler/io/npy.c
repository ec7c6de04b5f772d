/* A .npy file is a magic string, a version, the length of a header, the header, and the data. The
 * header is a Python dictionary: {'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), } */
#include "compiler/io/npy.h"

#include "compiler/model/stored.h"

#include <inttypes.h>
#include <string.h>

#define MAGIC "\x93NUMPY"

enum {
    MAGIC_BYTES = sizeof MAGIC - 1,
    VERSION_BYTES = 2,
    DATA_ALIGNMENT = 64,
    LONGEST_WORD = 32,
};

static const char *const type_codes[] = {
    [WEFT_BOOL] = "b1", [WEFT_I8] = "i1",  [WEFT_I16] = "i2", [WEFT_I32] = "i4",
    [WEFT_I64] = "i8",  [WEFT_U8] = "u1",  [WEFT_U16] = "u2", [WEFT_U32] = "u4",
    [WEFT_U64] = "u8",  [WEFT_F16] = "f2", [WEFT_F32] = "f4", [WEFT_F64] = "f8",
};

typedef struct header {
    weft_context *context;
    const char *next;
    const char *end;
    bool has_order;
    bool has_shape;
    model_element element;
    bool is_big_endian;
    bool is_fortran_order;
    size_t rank;
    int64_t shape[WEFT_MAX_RANK];
} header;

static bool accept(header *self, const char *text)
{
    while (self->next < self->end && *self->next && strchr(" \t\r\n", *self->next))
        self->next++;
    size_t length = strlen(text);
    if ((size_t)(self->end - self->next) < length || memcmp(self->next, text, length) != 0)
        return false;
    self->next += length;
    return true;
}

static bool parse_word(header *self, char word[LONGEST_WORD])
{
    if (!accept(self, "'") && !accept(self, "\""))
        return false;
    const char *close = memchr(self->next, self->next[-1], (size_t)(self->end - self->next));
    if (!close || close - self->next >= LONGEST_WORD)
        return false;
    memcpy(word, self->next, (size_t)(close - self->next));
    word[close - self->next] = '\0';
    self->next = close + 1;
    return true;
}

static bool parse_type(header *self)
{
    char word[LONGEST_WORD] = "a record";
    if (!accept(self, "[") && !parse_word(self, word))
        return false;
    self->is_big_endian = *word == '>';
    const char *code = *word && strchr("<>|=", *word) ? word + 1 : word;
    for (int type = 0; type < COUNT_OF(type_codes); type++) {
        if (strcmp(code, type_codes[type]) == 0) {
            self->element = (model_element){type_codes[type], true, .type = (weft_type)type};
            return true;
        }
    }
    weft_fail(self->context, WEFT_UNSUPPORTED,
              "its element type (%s) is not one that weft supports; convert the array with astype "
              "to bool, an integer, float16, float32 or float64",
              word);
    return false;
}

/* A size that is too large stays too large, without overflowing. */
static bool parse_size(header *self, int64_t *size)
{
    accept(self, "");
    const char *start = self->next;
    for (*size = 0; self->next < self->end && *self->next >= '0' && *self->next <= '9';
         self->next++)
        *size = *size > WEFT_MAX_ELEMENTS ? *size : (*size * 10) + (*self->next - '0');
    bool has_digits = self->next > start;
    accept(self, "L"); /* Python 2 */
    return has_digits;
}

static bool parse_shape(header *self)
{
    self->has_shape = accept(self, "(");
    for (self->rank = 0; self->has_shape && !accept(self, ")");) {
        if (!check_stored_rank(self->context, self->rank + 1) ||
            !parse_size(self, &self->shape[self->rank]))
            return false;
        self->rank++;
        if (!accept(self, ","))
            return accept(self, ")");
    }
    return self->has_shape;
}

static bool parse_entry(header *self)
{
    char key[LONGEST_WORD];
    if (!parse_word(self, key) || !accept(self, ":"))
        return false;
    if (strcmp(key, "descr") == 0)
        return parse_type(self);
    if (strcmp(key, "shape") == 0)
        return parse_shape(self);
    self->has_order = true;
    self->is_fortran_order = accept(self, "True");
    return strcmp(key, "fortran_order") == 0 && (self->is_fortran_order || accept(self, "False"));
}

static bool parse_dictionary(header *self)
{
    if (!accept(self, "{"))
        return false;
    for (bool has_comma = true; !accept(self, "}"); has_comma = accept(self, ","))
        if (!has_comma || !parse_entry(self))
            return false;
    return self->element.name && self->has_order && self->has_shape;
}

/* Points `self` at the dictionary. */
static bool find_header(header *self, const uint8_t *bytes, size_t length)
{
    size_t start = MAGIC_BYTES + VERSION_BYTES;
    if (length < start || memcmp(bytes, MAGIC, MAGIC_BYTES) != 0) {
        weft_fail(self->context, WEFT_BAD_FILE, "%s",
                  length ? "the file is no .npy file; save one array with numpy.save, or name an "
                           "ONNX tensor .pb"
                         : "the file is empty");
        return false;
    }
    int version = bytes[MAGIC_BYTES];
    if (version < 1 || version > 3) {
        weft_fail(self->context, WEFT_UNSUPPORTED,
                  "weft reads .npy versions 1 to 3, and this is %d", version);
        return false;
    }
    size_t field_bytes = version == 1 ? sizeof(uint16_t) : sizeof(uint32_t);
    uint32_t header_bytes = 0;
    if (length >= start + field_bytes)
        memcpy(&header_bytes, bytes + start, field_bytes);
    start += field_bytes;
    if (length < start + header_bytes) {
        weft_fail(self->context, WEFT_BAD_FILE, "the file is cut short in its header");
        return false;
    }
    self->next = (const char *)bytes + start;
    self->end = self->next + header_bytes;
    return true;
}

/* The file's first axis moves fastest, and the array's last. */
static void copy_transposed(const tensor_layout *layout, const char *source, char *target)
{
    size_t size = weft_type_size(layout->type);
    int64_t index[WEFT_MAX_RANK] = {0};
    int64_t strides[WEFT_MAX_RANK] = {0};
    for (int axis = 0; axis < layout->rank; axis++)
        strides[axis] = axis ? strides[axis - 1] * layout->shape[axis - 1] : (int64_t)size;
    int64_t offset = 0;
    for (int64_t i = 0; i < layout->count; i++, target += size) {
        memcpy(target, source + offset, size);
        for (int axis = layout->rank - 1; axis >= 0; axis--) {
            offset += strides[axis];
            if (++index[axis] < layout->shape[axis])
                break;
            offset -= strides[axis] * index[axis];
            index[axis] = 0;
        }
    }
}

static void swap_bytes(const tensor_layout *layout, char *data)
{
    size_t size = weft_type_size(layout->type);
    for (int64_t i = 0; i < layout->count; i++, data += size) {
        for (size_t low = 0, high = size - 1; low < high; low++, high--) {
            char byte = data[low];
            data[low] = data[high];
            data[high] = byte;
        }
    }
}

weft_array *npy_parse(weft_context *context, const void *bytes, size_t length)
{
    header self = {.context = context};
    tensor_layout layout;
    if (!find_header(&self, bytes, length) || !parse_dictionary(&self)) {
        weft_fail(context, WEFT_BAD_FILE, "the file's header is damaged");
        return NULL;
    }
    if (!find_stored_layout(context, self.element, self.rank, self.shape, &layout))
        return NULL;
    int64_t data_bytes = (const char *)bytes + length - self.end;
    if (data_bytes != layout.bytes)
        weft_fail(context, WEFT_BAD_FILE,
                  "the file is %s: it has %" PRId64 " bytes of data, but its shape needs %" PRId64,
                  data_bytes < layout.bytes ? "cut short" : "longer than one array", data_bytes,
                  layout.bytes);
    weft_array *array = weft_array_create(context, layout.type, layout.rank, layout.shape);
    if (!array)
        return NULL;
    if (self.is_fortran_order)
        copy_transposed(&layout, self.end, weft_array_data(array));
    else
        memcpy(weft_array_data(array), self.end, (size_t)layout.bytes);
    if (self.is_big_endian)
        swap_bytes(&layout, weft_array_data(array));
    decode_stored_bytes(array);
    return array;
}

const void *npy_header(weft_context *context, const weft_array *array, size_t *length)
{
    weft_type type = weft_array_type(array);
    int rank = weft_array_rank(array);
    const char *sizes = "";
    for (int axis = 0; axis < rank; axis++)
        sizes = weft_format(context, "%s%s%" PRId64, sizes, axis ? ", " : "",
                            weft_array_shape(array)[axis]);
    const char *dictionary = weft_format(
        context, "{'descr': '%c%s', 'fortran_order': False, 'shape': (%s%s), }",
        weft_type_size(type) == 1 ? '|' : '<', type_codes[type], sizes, rank == 1 ? "," : "");
    size_t start = MAGIC_BYTES + VERSION_BYTES + sizeof(uint16_t);
    *length = ((start + strlen(dictionary)) / DATA_ALIGNMENT + 1) * DATA_ALIGNMENT;
    int header_bytes = (int)(*length - start);
    return weft_format(context, MAGIC "%c%c%c%c%-*s\n", 1, 0, header_bytes & 0xFF,
                       header_bytes >> 8, header_bytes - 1, dictionary);
}

/* Arrays in .npy and .pb files. */
#include "ir/support/context.h"
#include "tests/support/test.h"

#include <string.h>

#define DICTIONARY(type, order, shape)                                                             \
    "{'descr': '" type "', 'fortran_order': " order ", 'shape': " shape ", }"

static weft_array *parse_npy(int version, const char *dictionary, const char *data, size_t size)
{
    char bytes[512] = "\x93NUMPY";
    size_t start = version == 1 ? 10 : 12, length = strlen(dictionary);
    bytes[6] = (char)version;
    bytes[8] = (char)length;
    memcpy(bytes + start, dictionary, length + 1);
    memcpy(bytes + start + length, data, size);
    weft_array *array = weft_array_parse(context, bytes, start + length + size, "a.npy");
    return array ? keep_array(array) : NULL;
}

TEST_EACH(every_type_and_shape_comes_back, WEFT_F64 + 1)
{
    weft_array *arrays[] = {random_array(_i, 0, NULL), random_array(_i, SHAPE(200)),
                            random_array(_i, SHAPE(2, 0, 3)), random_array(_i, SHAPE(2, 3, 5))};
    for (int i = 0; i < 2 * COUNT_OF(arrays); i++) {
        const char *path = i % 2 ? "new/a.npy" : "new/a.pb";
        weft_array_save(context, arrays[i / 2], path);
        weft_array *loaded = weft_array_load(context, path);
        assert_ok();
        assert_close(keep_array(loaded), arrays[i / 2], 0);
    }
}

TEST(the_header_is_numpys)
{
    weft_array_save(context, array_of(WEFT_I16, SHAPE(3), VALUES(1, 2, -1)), "a.npy");
    size_t size = 0;
    const char *bytes = load_bytes("a.npy", &size);
    ck_assert_uint_eq(size, 128 + 6);
    ck_assert_mem_eq(bytes, "\x93NUMPY\1\0\x76\0" DICTIONARY("<i2", "False", "(3,)"), 67);
    ck_assert_mem_eq(bytes + 126, " \n\1\0\2\0\xFF\xFF", 8);
}

static const struct {
    int version;
    const char *dictionary;
    char data[13];
} forms[] = {
    {1, DICTIONARY("<i2", "False", "(2, 3)"), "\1\0\2\0\3\0\4\0\5\0\6\0"},
    {2, DICTIONARY("<i2", "True", "(2, 3)"), "\1\0\4\0\2\0\5\0\3\0\6\0"},
    {3, DICTIONARY(">i2", "True", "(2, 3)"), "\0\1\0\4\0\2\0\5\0\3\0\6"},
    {1, "{\"shape\":(2L,3L,),\"fortran_order\":False,\"descr\":\">i2\"}",
     "\0\1\0\2\0\3\0\4\0\5\0\6"},
};

TEST_EACH(any_version_byte_order_and_axis_order_reads_alike, COUNT_OF(forms))
{
    weft_array *array = parse_npy(forms[_i].version, forms[_i].dictionary, forms[_i].data, 12);
    assert_ok();
    assert_close(array, array_of(WEFT_I16, SHAPE(2, 3), VALUES(1, 2, 3, 4, 5, 6)), 0);
}

TEST(a_bool_becomes_zero_or_one)
{
    weft_array *array = parse_npy(1, DICTIONARY("|b1", "False", "(2,)"), "\0\xFF", 2);
    ck_assert_mem_eq(weft_array_data(array), "\0\1", 2);
}

static const struct {
    const char *dictionary;
    weft_status status;
    const char *message;
} faults[] = {
    {DICTIONARY("<f4", "False", "(2,)"), WEFT_BAD_FILE, "a.npy: the file is cut short"},
    {DICTIONARY("<f2", "False", "()"), WEFT_BAD_FILE, "longer than one array"},
    {DICTIONARY("<f4", "False", "(-1,)"), WEFT_BAD_FILE, "header is damaged"},
    {"{'descr': '<f4', 'shape': ()}", WEFT_BAD_FILE, "header is damaged"},
    {DICTIONARY("|O", "False", "(1,)"), WEFT_UNSUPPORTED, "its element type (|O)"},
    {"{'descr': [('a', '<f4')]}", WEFT_UNSUPPORTED, "(a record)"},
    {DICTIONARY("<f4", "False", "(99999999999999999999999,)"), WEFT_UNSUPPORTED, "2^44"},
    {DICTIONARY("<f4", "False", "(1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1)"), WEFT_UNSUPPORTED, "rank"},
};

TEST_EACH(a_bad_npy_file_is_refused_with_the_cause, COUNT_OF(faults))
{
    ck_assert_ptr_null(parse_npy(1, faults[_i].dictionary, "data", 4));
    assert_error(faults[_i].status, faults[_i].message);
}

TEST_EACH(a_file_that_is_cut_anywhere_is_refused, 2)
{
    const char *path = _i ? "a.pb" : "a.npy";
    weft_array_save(context, random_array(WEFT_F32, SHAPE(2, 3)), path);
    size_t size = 0;
    const char *bytes = load_bytes(path, &size);
    for (size_t length = 0; length < size; length++) {
        ck_assert_ptr_null(weft_array_parse(context, bytes, length, path));
        assert_error(WEFT_BAD_FILE, path);
    }
}

TEST(a_shorter_series_removes_the_rest_of_an_earlier_one)
{
    weft_array *one = random_array(WEFT_F32, SHAPE(2));
    save_text("out/notes.txt", "mine");
    weft_array_save_series(context, 3, (weft_array *[]){one, one, one}, "out", "output", ".npy");
    weft_array_save_series(context, 1, &one, "out", "output", ".npy");
    assert_ok();
    ck_assert_str_eq(folder_listing("out"), "notes.txt output_0.npy");
}

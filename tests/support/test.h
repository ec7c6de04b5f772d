/* What every test includes. A test file is only its tests:
 *
 *     TEST(a_sum_of_nothing_is_zero)
 *     {
 *         ... use `context` ...
 *         assert_ok();
 *     }
 *
 * Each test runs in its own process, with a new context, in a new empty working folder.
 * CK_RUN_CASE=<name> runs one test, and CK_FORK=no keeps it in one process for a debugger.
 * The strings and arrays that these functions return last until the test ends. */
#ifndef WEFT_TESTS_SUPPORT_TEST_H
#define WEFT_TESTS_SUPPORT_TEST_H

#include <check.h>
#include <weft/weft.h>

extern weft_context *context;

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

/* A test that runs `count` times, with `_i` from 0. */
#define TEST_EACH(name, count)                                                                     \
    static void name(int _i);                                                                      \
    __attribute__((constructor)) static void register_##name(void)                                 \
    {                                                                                              \
        static const TTest test = {#name, name, __FILE__, __LINE__};                               \
        register_test(&test, count);                                                               \
    }                                                                                              \
    static void name(int _i __attribute__((unused)))
#define TEST(name) TEST_EACH(name, 1)
void register_test(const TTest *test, int count);

/* The context holds no error. */
#define assert_ok() ck_assert_msg(!weft_error(context), "%s", weft_error(context))
/* The context holds an error of this status whose message contains `part`. Clears it. */
#define assert_error(status, part) assert_no_complaint(complaint_about_error(status, part))
#define assert_contains(text, part) assert_no_complaint(complaint_about_text(text, part, true))
#define assert_lacks(text, part) assert_no_complaint(complaint_about_text(text, part, false))
/* `text` is the content of tests/golden/<name>. WEFT_UPDATE_GOLDEN=1 writes that file instead. */
#define assert_golden(name, text) assert_no_complaint(complaint_about_golden(name, text))
/* Types, shapes and integers are equal. Floats are within tolerance * (1 + |expected|), and are
 * NaN in the same places. */
#define assert_close(actual, expected, tolerance)                                                  \
    assert_no_complaint(complaint_about_arrays(actual, expected, tolerance))

/* Each of these gives NULL, or what is wrong. */
const char *complaint_about_error(weft_status status, const char *part);
const char *complaint_about_text(const char *text, const char *part, bool is_wanted);
const char *complaint_about_golden(const char *name, const char *text);
const char *complaint_about_arrays(const weft_array *actual, const weft_array *expected,
                                   double tolerance);
#define assert_no_complaint(complaint) fail_on_complaint(complaint, __FILE__, __LINE__)
void fail_on_complaint(const char *complaint, const char *file, int line);

/* The harness's own context: it owns what lasts until the test ends, and never holds an error. */
extern weft_context *harness;
#define formatted(...) weft_format(harness, __VA_ARGS__)

/* Files. A relative path is in the test's own folder. */
#define source_path(relative) formatted("%s/%s", SOURCE_FOLDER, relative)
#define build_path(relative) formatted("%s/%s", BUILD_FOLDER, relative)
/* These make missing folders, and return `path`. */
const char *save_bytes(const char *path, const void *bytes, size_t size);
const char *save_text(const char *path, const char *text);
/* The file's bytes with a NUL after them. `size` may be NULL. */
const char *load_bytes(const char *path, size_t *size);
#define load_text(path) load_bytes(path, NULL)
bool path_exists(const char *path);
/* The names in a folder, hidden ones too, sorted and joined by spaces. */
const char *folder_listing(const char *path);

/* Programs. */
typedef struct outcome {
    int status; /* the exit status, or 128 plus the signal */
    const char *output;
    const char *errors;
} outcome;

/* `arguments` ends with NULL. The program is looked for in PATH. */
outcome run_arguments(const char *const *arguments);
#define RUN(...) run_arguments((const char *const[]){__VA_ARGS__, NULL})
/* The `weft` command under the sanitizers. A finding of theirs exits with 99. */
#define RUN_WEFT(...) RUN(BUILD_FOLDER "/tests/weft", __VA_ARGS__)
/* The program exited with 0. Gives its output. */
#define assert_success(result) output_of_success(result, __FILE__, __LINE__)
const char *output_of_success(outcome result, const char *file, int line);

/* Random numbers and arrays. Every test starts from the same seed. */
void seed_random(uint64_t seed);
uint64_t random_bits(void);
/* From `low` to `high`, both included. */
int64_t random_between(int64_t low, int64_t high);

/* A rank and a shape, as two arguments. A scalar is `0, NULL`. */
#define SHAPE(...)                                                                                 \
    (int)(sizeof((int64_t[]){__VA_ARGS__}) / sizeof(int64_t)), ((const int64_t[]){__VA_ARGS__})
#define VALUES(...) ((const double[]){__VA_ARGS__})

/* Frees `array` when the test ends. Returns it. */
weft_array *keep_array(weft_array *array);
/* An array of these values, or of zeros if `values` is NULL. */
weft_array *array_of(weft_type type, int rank, const int64_t *shape, const double *values);
/* Floats are from -2 to 2. Integers cover their type if it has 8 bits, and are within 1000 of 0
 * otherwise. */
weft_array *random_array(weft_type type, int rank, const int64_t *shape);

typedef enum guard_side {
    GUARD_AFTER,
    GUARD_BEFORE,
} guard_side;

/* A copy that touches an inaccessible page on that side. The sanitizers do not see generated
 * code, so this is what catches its stray accesses. */
weft_array *guarded_copy(const weft_array *array, guard_side side);
void *guarded_bytes(size_t size, guard_side side);

#endif

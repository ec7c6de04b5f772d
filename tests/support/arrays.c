/* Arrays for tests: given, random, against guard pages, and compared. */
#include "tests/support/test.h"

#include "ir/support/context.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

static uint64_t random_state;

void seed_random(uint64_t seed)
{
    random_state = seed;
}

/* SplitMix64, which gives unrelated sequences for neighbouring seeds. */
uint64_t random_bits(void)
{
    uint64_t bits = random_state += 0x9E3779B97F4A7C15U;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBU;
    return bits ^ bits >> 31;
}

int64_t random_between(int64_t low, int64_t high)
{
    return low + (int64_t)(random_bits() % (uint64_t)(high - low + 1));
}

weft_array *keep_array(weft_array *array)
{
    ck_assert_msg(array, "no array: %s", weft_error(weft_error(context) ? context : harness));
    return context_adopt_array(harness, array);
}

weft_array *array_of(weft_type type, int rank, const int64_t *shape, const double *values)
{
    weft_array *array = keep_array(weft_array_create(harness, type, rank, shape));
    for (int64_t i = 0; values && i < weft_array_count(array); i++)
        weft_array_set_real(array, i, values[i]);
    return array;
}

static double random_element(weft_type type)
{
    if (weft_type_is_float(type))
        return ((double)(random_bits() >> 11) * 0x1p-51) - 2;
    if (type == WEFT_BOOL)
        return (double)random_between(0, 1);
    bool is_byte = weft_type_size(type) == 1;
    if (weft_type_is_signed(type))
        return (double)(is_byte ? random_between(-128, 127) : random_between(-1000, 1000));
    return (double)random_between(0, is_byte ? 255 : 1000);
}

weft_array *random_array(weft_type type, int rank, const int64_t *shape)
{
    weft_array *array = array_of(type, rank, shape, NULL);
    for (int64_t i = 0; i < weft_array_count(array); i++)
        weft_array_set_real(array, i, random_element(type));
    return array;
}

typedef struct mapping {
    char *start;
    size_t size;
} mapping;

static void unmap(void *object)
{
    const mapping *pages = object;
    munmap(pages->start, pages->size);
}

void *guarded_bytes(size_t size, guard_side side)
{
    size_t page = sysconf(_SC_PAGESIZE);
    size_t usable = (size + page - 1) / page * page;
    mapping *pages = ARENA_NEW(harness, mapping, 1);
    pages->size = usable + (2 * page);
    pages->start = mmap(NULL, pages->size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert(pages->start != MAP_FAILED);
    ck_assert_int_eq(mprotect(pages->start + page, usable, PROT_READ | PROT_WRITE), 0);
    context_adopt(harness, unmap, pages);
    return pages->start + page + (side == GUARD_AFTER ? usable - size : 0);
}

weft_array *guarded_copy(const weft_array *array, guard_side side)
{
    size_t size = weft_array_bytes(array);
    void *data = guarded_bytes(size, side);
    if (size)
        memcpy(data, weft_array_data(array), size);
    return keep_array(weft_array_wrap(harness, weft_array_type(array), weft_array_rank(array),
                                      weft_array_shape(array), data));
}

static bool is_close(double actual, double expected, double tolerance)
{
    if (!isfinite(expected))
        return isnan(expected) ? isnan(actual) : actual == expected;
    return fabs(actual - expected) <= tolerance * (1 + fabs(expected));
}

const char *complaint_about_arrays(const weft_array *actual, const weft_array *expected,
                                   double tolerance)
{
    if (!actual || !expected)
        return formatted("an array is missing: %s", weft_error(context));
    const char *actual_form = weft_array_describe(harness, actual);
    const char *form = weft_array_describe(harness, expected);
    if (strcmp(actual_form, form) != 0)
        return formatted("the array is %s, not %s", actual_form, form);
    bool is_float = weft_type_is_float(weft_array_type(expected));
    for (int64_t i = 0; i < weft_array_count(expected); i++) {
        double got = weft_array_get_real(actual, i);
        double wanted = weft_array_get_real(expected, i);
        if (is_float ? !is_close(got, wanted, tolerance)
                     : weft_array_get_integer(actual, i) != weft_array_get_integer(expected, i))
            return formatted("element %" PRId64 " of %s is %.17g, not %.17g", i, form, got, wanted);
    }
    return NULL;
}

/* The functions and conversions that legalize writes in the IR, compiled, against libm's. */
#include "tests/schedules/oracle.h"

#include "ir/support/context.h"

#include <float.h>
#include <math.h>
#include <string.h>

enum {
    SAMPLES = 20000
};

static const double landmarks[] = {0,
                                   1,
                                   2,
                                   3,
                                   0.5,
                                   0.75,
                                   NAN,
                                   INFINITY,
                                   FLT_MIN,
                                   FLT_MAX,
                                   DBL_MIN,
                                   DBL_MAX,
                                   0x1p-149,
                                   0x1p-1074,
                                   88.72,
                                   88.73,
                                   103.9,
                                   104,
                                   175,
                                   175.5,
                                   176,
                                   709.78,
                                   709.79,
                                   745.1,
                                   745.2,
                                   1417.5,
                                   1418,
                                   0x1p24,
                                   0x1p31,
                                   0x1p32,
                                   0x1p44,
                                   0x1p53,
                                   0x1p63,
                                   0x1p64,
                                   127.5,
                                   128,
                                   255.9,
                                   256,
                                   32768,
                                   65504,
                                   65519.99,
                                   65520,
                                   0x1p-25,
                                   0x1.0000001p-25,
                                   0x1.002000001p0,
                                   0x1.002p0,
                                   0x1.fffffep-1,
                                   0x1.fffffffffffffp-1};

enum {
    SIGNED_LANDMARKS = 2 * COUNT_OF(landmarks)
};

static double landmark(int64_t index)
{
    return landmarks[index % SIGNED_LANDMARKS / 2] * (index % 2 ? -1 : 1);
}

static double uniform(double reach)
{
    return ((double)(random_bits() >> 11) * 0x1p-52 - 1) * reach;
}

static double any_real(weft_type type)
{
    int top = type == WEFT_F64 ? 1024 : 128;
    switch (random_between(0, 3)) {
    case 0:
        return ldexp(uniform(1), (int)random_between(-top - 50, top));
    case 1:
        return 1 + ldexp(uniform(1), (int)random_between(-30, 0));
    default:
        return uniform(random_bits() % 2 ? 7 : top * 0.75);
    }
}

static weft_array *samples(weft_type type)
{
    weft_array *values = array_of(type, SHAPE(SAMPLES), NULL);
    for (int64_t i = 0; i < SAMPLES; i++)
        weft_array_set_real(values, i,
                            i < (int64_t)SIGNED_LANDMARKS * SIGNED_LANDMARKS ? landmark(i)
                                                                             : any_real(type));
    return values;
}

/* The last few elements take the scalar form of the function, or a masked one. */
static weft_program *vectorized(const weft_graph *graph, int level)
{
    return compiled(scheduled(graph, level_at(level), "split y i 24\nvectorize y i.inner"));
}

static weft_array *run(weft_tensor *result, int level, weft_array *const *inputs)
{
    weft_graph *graph = GRAPH(result);
    weft_array **outputs = new_outputs(graph, inputs);
    weft_run(vectorized(graph, level), inputs, outputs);
    assert_ok();
    return outputs[0];
}

static double error_in_ulp(weft_type type, double actual, long double exact)
{
    double rounded = type == WEFT_F32 ? (float)exact : (double)exact;
    if (isnan(rounded) || isnan(actual))
        return isnan(rounded) && isnan(actual) ? 0 : INFINITY;
    if (isinf(rounded) || exact == 0)
        return actual == rounded && signbit(actual) == signbit(rounded) ? 0 : INFINITY;
    int exponent = (int)fmax(ilogbl(exact), type == WEFT_F32 ? -126 : -1022);
    return (double)ldexpl(fabsl(actual - exact), (type == WEFT_F32 ? 23 : 52) - exponent);
}

static weft_expr *sample_axis(void)
{
    return weft_axis("i", INDEX(SAMPLES));
}

static weft_expr *sample_of(const char *name, weft_type type, weft_expr *axis)
{
    return WEFT_AT(input_of(name, type, SHAPE(SAMPLES)), axis);
}

static const struct {
    const char *name;
    weft_expr *(*function)(weft_expr *value);
    long double (*exact)(long double value);
    double ulp;
} functions[] = {
    {"exp", weft_exp, expl, 2},       {"log", weft_log, logl, 2},
    {"tanh", weft_tanh, tanhl, 3.5},  {"erf", weft_erf, erfl, 2.5},
    {"sin", weft_sin, sinl, 3},       {"cos", weft_cos, cosl, 3},
    {"atan", weft_atan, atanl, 3},    {"tan", weft_tan, tanl, 6},
    {"asin", weft_asin, asinl, 5},    {"acos", weft_acos, acosl, 5},
    {"sinh", weft_sinh, sinhl, 8},    {"cosh", weft_cosh, coshl, 6},
    {"asinh", weft_asinh, asinhl, 6}, {"acosh", weft_acosh, acoshl, 6},
    {"atanh", weft_atanh, atanhl, 6},
};

TEST_EACH(functions_are_right_to_a_few_ulp, 2 * COUNT_OF(functions))
{
    weft_type type = _i % 2 ? WEFT_F64 : WEFT_F32;
    weft_expr *axis = sample_axis();
    weft_tensor *result =
        weft_compute("y", WEFT_EXPRS(axis), functions[_i / 2].function(sample_of("x", type, axis)));
    weft_array *input = samples(type);
    for (int level = 0; level < level_count(); level++) {
        weft_array *output = run(result, level, &input);
        for (int64_t i = 0; i < SAMPLES; i++) {
            double value = weft_array_get_real(input, i);
            double actual = weft_array_get_real(output, i);
            double error = error_in_ulp(type, actual, functions[_i / 2].exact(value));
            if (error > functions[_i / 2].ulp)
                ck_abort_msg("%s(%a) is %a: %g ulp", functions[_i / 2].name, value, actual, error);
        }
    }
}

static void assert_powers(const weft_array *output, const weft_array *bases,
                          const weft_array *exponents, double ulp)
{
    for (int64_t i = 0; i < SAMPLES; i++) {
        double base = weft_array_get_real(bases, i);
        double exponent = weft_array_get_real(exponents, i % weft_array_count(exponents));
        double actual = weft_array_get_real(output, i);
        /* The x87's powl goes wrong for a negative base and an exponent of -2^63. */
        long double exact = fabs(exponent) == 0x1p63 ? pow(base, exponent) : powl(base, exponent);
        double error = error_in_ulp(weft_array_type(output), actual, exact);
        if (error > ulp)
            ck_abort_msg("pow(%a, %a) is %a: %g ulp", base, exponent, actual, error);
    }
}

TEST_EACH(pow_is_right_for_every_pair_of_landmarks_and_up_to_overflow, 2)
{
    weft_type type = _i ? WEFT_F64 : WEFT_F32;
    weft_array *inputs[] = {samples(type), samples(type)};
    for (int64_t i = 0; i < SAMPLES; i++) {
        double whole_range =
            uniform(_i ? 1060 : 140) / log2(fabs(weft_array_get_real(inputs[0], i)));
        double exponent = i % 2 ? whole_range : round(whole_range);
        bool is_landmark = i < (int64_t)SIGNED_LANDMARKS * SIGNED_LANDMARKS;
        weft_array_set_real(inputs[1], i, is_landmark ? landmark(i / SIGNED_LANDMARKS) : exponent);
    }
    weft_expr *axis = sample_axis();
    weft_tensor *bases = input_of("base", type, SHAPE(SAMPLES));
    weft_expr *power = weft_pow(WEFT_AT(bases, axis), sample_of("exponent", type, axis));
    weft_tensor *result = weft_compute("y", WEFT_EXPRS(axis), power);
    for (int level = 0; level < level_count(); level++)
        assert_powers(run(result, level, inputs), inputs[0], inputs[1], 2.5);
}

static const double simple_exponents[] = {1, 2, 3, 4, -1, 0.5, -0.5};

TEST_EACH(a_simple_constant_exponent_keeps_the_meaning_of_pow, COUNT_OF(simple_exponents))
{
    weft_expr *axis = sample_axis();
    weft_expr *base = sample_of("x", WEFT_F32, axis);
    weft_tensor *result =
        weft_compute("y", WEFT_EXPRS(axis), weft_pow(base, weft_like(base, simple_exponents[_i])));
    weft_array *input = samples(WEFT_F32);
    assert_powers(run(result, 0, &input), input,
                  array_of(WEFT_F64, SHAPE(1), &simple_exponents[_i]), 3);
}

static weft_array *random_patterns(weft_type type)
{
    weft_array *values = array_of(type, SHAPE(SAMPLES), NULL);
    for (int64_t i = 0; i < SAMPLES; i++)
        weft_array_set_integer(values, i, (int64_t)random_bits() >> random_between(0, 63));
    return values;
}

TEST_EACH(every_cast_gives_what_the_interpreter_gives, WEFT_F64 + 1)
{
    weft_type from = _i;
    weft_tensor *input = input_of("x", from, SHAPE(SAMPLES));
    weft_tensor *results[WEFT_INDEX + 1];
    const char *steps = "";
    for (weft_type to = 0; to <= WEFT_INDEX; to++) {
        weft_expr *axis = weft_axis("i", INDEX(SAMPLES / 8));
        weft_expr *cast = weft_cast(
            to,
            WEFT_AT(input, weft_add_int(axis, (int64_t)SIGNED_LANDMARKS * (SIGNED_LANDMARKS - 1))));
        const char *name = weft_type_name(to);
        results[to] = weft_compute(name, WEFT_EXPRS(axis),
                                   to == WEFT_INDEX ? weft_cast(WEFT_I64, cast) : cast);
        steps = formatted("%ssplit %s i 8\nvectorize %s i.inner\n", steps, name, name);
    }
    weft_graph *graph = graph_of(COUNT_OF(results), results);
    weft_array *values = weft_type_is_float(from) ? samples(from) : random_patterns(from);
    assert_matches(compiled(scheduled(graph, level_at(0), steps)), graph, &values, 0);
    assert_matches(compiled(scheduled(graph, level_at(level_count() - 1), steps)), graph, &values,
                   0);
}

TEST(arithmetic_on_every_float16_rounds_each_operation)
{
    enum {
        COUNT = 1 << 16
    };
    weft_array *halves = array_of(WEFT_F16, SHAPE(COUNT), NULL);
    for (int bits = 0; bits < COUNT; bits++)
        ((uint16_t *)weft_array_data(halves))[bits] = (uint16_t)bits;
    weft_expr *axis = weft_axis("i", INDEX(COUNT));
    weft_expr *value = WEFT_AT(input_of("x", WEFT_F16, SHAPE(COUNT)), axis);
    weft_expr *scaled = weft_add(weft_mul(value, weft_like(value, 1.5)), weft_like(value, 0x1p-24));
    weft_graph *graph = GRAPH(weft_compute("y", WEFT_EXPRS(axis), weft_max(scaled, value)));
    for (int level = 0; level < level_count(); level++)
        assert_matches(vectorized(graph, level), graph, &halves, 0);
}

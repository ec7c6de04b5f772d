/* The fast Fourier transform, in Stockham's form, which needs no final reordering.
 *
 * Between two passes the signal is some interleaved sequences, each of which has been transformed.
 * A pass merges `radix` of them into one: it multiplies by the twiddle factors, and then by the
 * matrix of a transform of that many points. So most of the work is plain matrix products. */
#include "ir/ops/draft.h"

#include <math.h>
#include <weft/fourier.h>

/* A larger radix saves passes over memory, but each pass costs the radix in products. */
static const int64_t LARGEST_RADIX = 16;

enum {
    /* The tensors of a pass have this many axes more than the input. */
    MORE_AXES = 2
};

typedef struct transform {
    draft result;
    weft_tensor *input;
    weft_fourier_options options;
    weft_type real_type;
    /* [the input's other axes..., part, sequence, frequency / earlier, frequency % earlier] after
     * the last pass, where `earlier` is the length before it. NULL before the first pass. */
    weft_tensor *merged;
    weft_expr *sequences; /* how many are left */
    weft_expr *length;    /* of each */
} transform;

static bool makes_real_signal(const transform *self)
{
    return self->options.is_inverse && self->options.is_one_sided;
}

/* Adds the input's axes, but for the transformed one and the last. */
static expr_list other_axes(const transform *self, draft *result)
{
    for (int i = 0; i + 1 < weft_rank(self->input); i++)
        if (i != self->options.axis)
            draft_axis(result, NULL, weft_dim(self->input, i));
    return result->axes;
}

/* Past the input's end this reads zero. A one-sided spectrum continues as its own conjugate. */
static weft_expr *input_at(const transform *self, expr_list others, weft_expr *part,
                           weft_expr *place)
{
    weft_expr *mirrored = weft_sub(self->options.length, place);
    expr_list source = {0};
    for (int i = 0, taken = 0; i + 1 < weft_rank(self->input); i++)
        push_expr(&source, i != self->options.axis   ? others.items[taken++]
                           : makes_real_signal(self) ? weft_min(place, mirrored)
                                                     : place);
    push_expr(&source, part);
    weft_expr *value = widen_half(weft_at(self->input, exprs_of(&source)));
    if (!makes_real_signal(self))
        return value;
    weft_expr *is_imaginary = weft_greater(part, weft_like(part, 0));
    return weft_select(weft_and(is_imaginary, weft_less(mirrored, place)), weft_neg(value), value);
}

static weft_expr *merged_at(const transform *self, expr_list point, weft_expr *part,
                            weft_expr *sequence, weft_expr *frequency)
{
    weft_expr *earlier = weft_dim(self->merged, -1);
    push_expr(&point, part);
    push_expr(&point, sequence);
    push_expr(&point, weft_floor_div(frequency, earlier));
    push_expr(&point, weft_floor_mod(frequency, earlier));
    return weft_at(self->merged, exprs_of(&point));
}

/* What part `from` of a number adds to part `to`, when it is turned by steps / whole of a circle.
 */
static weft_expr *rotation(const transform *self, weft_expr *steps, weft_expr *whole,
                           weft_expr *from, weft_expr *to)
{
    weft_expr *share = weft_div(weft_cast(self->real_type, weft_floor_mod(steps, whole)),
                                weft_cast(self->real_type, whole));
    double circle = self->options.is_inverse ? 2 * M_PI : -2 * M_PI;
    weft_expr *angle = weft_mul(share, weft_like(share, circle));
    return weft_select(weft_equal(from, to), weft_cos(angle),
                       weft_mul(weft_sin(angle), weft_cast(self->real_type, weft_sub(to, from))));
}

/* The rotations by row * column / whole, as [from, to, row, column]. */
static weft_tensor *tabulate_rotations(const transform *self, draft table, weft_expr *rows,
                                       weft_expr *columns, weft_expr *whole)
{
    weft_expr *two = weft_like(whole, 2);
    weft_expr *const *axes = draft_axes(&table, WEFT_EXPRS(two, two, rows, columns)).items;
    return draft_finish(&table,
                        rotation(self, weft_mul(axes[2], axes[3]), whole, axes[0], axes[1]));
}

/* The sequences times their twiddle factors, as [others..., part, member, group, frequency]. */
static weft_tensor *twiddled(const transform *self, const draft *pass, weft_expr *radix,
                             weft_expr *groups)
{
    weft_tensor *factors = tabulate_rotations(self, draft_part(pass, "twiddles"), radix,
                                              self->length, weft_mul(self->length, radix));
    draft result = draft_part(pass, "twiddled");
    expr_list others = other_axes(self, &result);
    weft_expr *part = draft_axis(&result, "part", weft_like(radix, 2));
    weft_expr *member = draft_axis(&result, "member", radix);
    weft_expr *sequence = weft_add(weft_mul(member, groups), draft_axis(&result, "group", groups));
    weft_expr *frequency = draft_axis(&result, "frequency", self->length), *terms[2];
    for (int i = 0; i < 2; i++)
        terms[i] = weft_mul(merged_at(self, others, weft_like(part, i), sequence, frequency),
                            WEFT_AT(factors, weft_like(part, i), part, member, frequency));
    return draft_finish(&result, weft_add(terms[0], terms[1]));
}

/* The entry of the matrix. A large one is computed where it is used, so that it takes no memory. */
static weft_expr *matrix_at(const transform *self, const draft *pass, weft_expr *radix,
                            weft_exprs point)
{
    weft_expr *const *at = point.items;
    if (!is_known_as(weft_greater(radix, weft_like(radix, (double)LARGEST_RADIX)), false))
        return rotation(self, weft_mul(at[2], at[3]), radix, at[0], at[1]);
    return weft_at(tabulate_rotations(self, draft_part(pass, "matrix"), radix, radix, radix),
                   point);
}

static void merge_sequences(transform *self, draft pass, weft_expr *radix, weft_expr *groups)
{
    weft_expr *zero = weft_like(radix, 0), *two = weft_like(radix, 2);
    expr_list source = other_axes(self, &pass);
    weft_expr *to = draft_axis(&pass, "part", two), *group = draft_axis(&pass, "group", groups);
    weft_expr *high = draft_axis(&pass, "high", radix),
              *low = draft_axis(&pass, "low", self->length);
    weft_expr *from =
        weft_reduce_axis("rpart", zero, self->merged ? two : weft_dim(self->input, -1));
    weft_expr *member = weft_reduce_axis("rmember", zero, radix), *element = NULL;
    if (self->merged) {
        push_expr(&source, from);
        push_expr(&source, member);
        push_expr(&source, group);
        push_expr(&source, low);
        element = weft_at(twiddled(self, &pass, radix, groups), exprs_of(&source));
    } else {
        element = input_at(self, source, from, weft_add(weft_mul(member, groups), group));
    }
    weft_expr *product =
        weft_mul(element, matrix_at(self, &pass, radix, WEFT_EXPRS(from, to, member, high)));
    self->merged =
        draft_finish(&pass, weft_reduce(&weft_sum, WEFT_EXPRS(from, member), WEFT_EXPRS(product)));
    self->sequences = groups;
    self->length = weft_simplify(weft_mul(self->length, radix));
}

/* Merges by the largest small factor of the number of sequences, or else merges them all. */
static void add_pass(transform *self, int index)
{
    weft_context *context = self->result.context;
    draft pass = draft_part(&self->result, weft_format(context, "pass%d", index));
    int64_t count = 0, radix = weft_as_integer(self->sequences, &count) ? LARGEST_RADIX : 1;
    while (count % radix != 0)
        radix--;
    if (radix > 1)
        merge_sequences(self, pass, weft_index(context, radix), weft_index(context, count / radix));
    else
        merge_sequences(self, pass, self->sequences, weft_index(context, 1));
}

static bool begin_transform(transform *self, const char *name)
{
    draft *result = &self->result;
    weft_fourier_options *options = &self->options;
    if (!draft_begin(result, name, self->input) || !expect_floats(result, self->input) ||
        !resolve_axis(result, self->input, &options->axis))
        return false;
    int rank = weft_rank(self->input);
    weft_expr *parts = weft_dim(self->input, -1), *extent = weft_dim(self->input, options->axis);
    if (options->axis == rank - 1 || rank + MORE_AXES > WEFT_MAX_RANK ||
        !(is_known_as(parts, 1) || is_known_as(parts, 2)))
        weft_fail(result->context, WEFT_BAD_ARGUMENT,
                  "%s must have at most %d axes, with the 1 or 2 parts of each number along the "
                  "last, which is not transformed",
                  tensor_label(self->input), WEFT_MAX_RANK - MORE_AXES);
    if (!options->length)
        options->length =
            makes_real_signal(self) ? weft_mul_int(weft_add_int(extent, -1), 2) : extent;
    if (!expect_indices(result, WEFT_EXPRS(options->length), "the length"))
        return false;
    self->real_type = weft_tensor_type(self->input) == WEFT_F64 ? WEFT_F64 : WEFT_F32;
    self->sequences = options->length = weft_simplify(options->length);
    self->length = weft_like(extent, 1);
    draft_assume(result, weft_greater(options->length, weft_like(extent, 0)),
                 "the length of a Fourier transform must be positive");
    return !draft_failed(result);
}

weft_tensor *weft_fourier_transform(const char *name, weft_tensor *input,
                                    weft_fourier_options options)
{
    transform self = {.input = input, .options = options};
    if (!begin_transform(&self, name))
        return NULL;
    draft *result = &self.result;
    for (int i = 0; !draft_failed(result) && (i == 0 || !is_known_as(self.sequences, 1)); i++)
        add_pass(&self, i);
    if (draft_failed(result))
        return NULL;
    weft_expr *length = self.options.length, *two = weft_like(length, 2), *frequency = NULL;
    weft_expr *kept = options.is_one_sided && !options.is_inverse
                          ? weft_add_int(weft_floor_div(length, two), 1)
                          : length;
    expr_list others = {0};
    for (int i = 0; i + 1 < weft_rank(input); i++)
        if (i == self.options.axis)
            frequency = draft_axis(result, NULL, kept);
        else
            push_expr(&others, draft_axis(result, NULL, weft_dim(input, i)));
    weft_expr *part = draft_axis(result, NULL, makes_real_signal(&self) ? weft_like(two, 1) : two);
    weft_expr *value = merged_at(&self, others, part, weft_like(two, 0), frequency);
    if (options.is_inverse)
        value = weft_div(value, weft_cast(self.real_type, length));
    return draft_finish(result, weft_cast(weft_tensor_type(input), value));
}

/* Vector loads and stores. A gather is the last resort: where the lanes' offsets are constants,
 * whole registers are loaded and shuffled. Elements that no lane wants may be read, but only from
 * inside the buffer. */
#include "schedules/passes/vectorize.h"

#include <stdlib.h>

enum {
    /* Past this many elements for each lane, shuffles cost more than a gather. */
    MAX_SPREAD = 16,
    /* The most vectors that one instruction loads interleaved. */
    MAX_INTERLEAVED = 4,
};

/* Inclusive, and empty if `first` is greater. */
typedef struct span {
    int64_t first;
    int64_t last;
} span;

typedef struct access {
    mask_scope *masking;
    buffer *memory;
    weft_expr *index;
    weft_expr *gate;         /* the part of its predicate that all lanes share */
    pointer_list conditions; /* the other parts */
    lane_state *states;      /* under the scope's mask and `conditions` */
    span live;               /* the lanes that may be on */
    /* The rest is set if the lanes' offsets are constants. */
    lane_pattern pattern;
    int64_t stride; /* from each live lane to the next, or 0 if that varies */
    span touched;   /* offsets that are surely accessed if the gate is open */
    span inside;    /* offsets that the bounds of the base keep within the buffer */
} access;

static const span empty_span = {INT64_MAX, INT64_MIN};

static span including(span range, int64_t value)
{
    return (span){lesser(range.first, value), greater(range.last, value)};
}

/* Proofs take `i % n` to be below n. That holds wherever the access is really made, but one that
 * leaves its guard behind also runs when n is 0. */
static weft_expr *divisors_are_positive(weft_expr *index)
{
    pointer_list remainders = {0};
    collect(index, EXPR_FLOOR_MOD, &remainders);
    weft_expr *all = make_bool(index->context, true);
    FOR_EACH (const weft_expr, each, remainders) {
        weft_expr *divisor = each->operands[1];
        if (each->type == WEFT_INDEX && divisor->low <= 0)
            all = make_both(all, fold(EXPR_LESS, make_like(divisor, 0), divisor));
    }
    return all;
}

weft_expr *within_buffer(const buffer *memory, weft_expr *index)
{
    weft_expr *starts = fold(EXPR_LESS_EQUAL, make_index(index->context, 0), index);
    weft_expr *ends = fold(EXPR_LESS, index, memory->count);
    bool rests_on_proof = ends->low || (starts->low && index->low < 0);
    weft_expr *is_between = make_both(starts, ends);
    return rests_on_proof ? make_both(is_between, divisors_are_positive(index)) : is_between;
}

static bool is_maskable(const access *self)
{
    return can_mask(self->masking->loop->target, (int64_t)weft_type_size(self->memory->type));
}

static int64_t live_stride(const access *self)
{
    const int64_t *offsets = self->pattern.offsets;
    int64_t first = self->live.first;
    if (first >= self->live.last)
        return 1;
    int64_t stride = offsets[first + 1] - offsets[first];
    for (int64_t k = first; k < self->live.last; k++)
        if (offsets[k + 1] - offsets[k] != stride)
            return 0;
    return stride;
}

static access describe_access(mask_scope *masking, weft_expr *load)
{
    const vector_loop *loop = masking->loop;
    access self = {masking,
                   load->buffer,
                   simplify(load->operands[0]),
                   make_bool(loop->context, true),
                   .live = empty_span,
                   .touched = empty_span};
    pointer_list parts = {0};
    split_conjunction(load->operands[1], &parts);
    FOR_EACH (weft_expr, part, parts) {
        if (depends_on(part, loop->lane))
            list_append(loop->context, &self.conditions, part);
        else
            self.gate = make_both(self.gate, guard_invariant(masking, part));
    }
    self.states = narrow_states(loop, masking->states, &self.conditions);
    bool has_pattern = find_lane_pattern(loop, self.index, &self.pattern);
    for (int k = 0; k < loop->lanes; k++) {
        if (self.states[k] != LANE_OFF)
            self.live = including(self.live, k);
        if (self.states[k] == LANE_ON && has_pattern)
            self.touched = including(self.touched, self.pattern.offsets[k]);
    }
    if (!has_pattern)
        return self;
    weft_expr *base = self.pattern.base = guard_invariant(masking, self.pattern.base);
    self.stride = live_stride(&self);
    self.inside = (span){saturating_mul(base->low, -1),
                         saturating_add(fold(EXPR_SUB, self.memory->count, base)->low, -1)};
    return self;
}

static weft_expr *address(const access *self, int64_t offset)
{
    return fold_int(EXPR_ADD, self->pattern.base, offset);
}

static bool proofs_hold(const access *self, bool trusts_gate)
{
    bool is_made = self->touched.first <= self->touched.last && (trusts_gate || self->gate->low);
    return is_made || divisors_are_positive(self->index)->low;
}

/* `trusts_gate` allows what is known only while the gate is open. */
static bool starts_inside(const access *self, int64_t offset, bool trusts_gate)
{
    return offset >= self->inside.first || (trusts_gate && offset >= self->touched.first) ||
           (proofs_hold(self, trusts_gate) &&
            is_at_most(make_index(self->index->context, 0), address(self, offset)));
}

static bool ends_inside(const access *self, int64_t offset, bool trusts_gate)
{
    return offset <= self->inside.last || (trusts_gate && offset <= self->touched.last) ||
           (proofs_hold(self, trusts_gate) &&
            is_at_most(address(self, offset + 1), self->memory->count));
}

static bool is_readable(const access *self, int64_t first, int width, bool trusts_gate)
{
    return starts_inside(self, first, trusts_gate) &&
           ends_inside(self, first + width - 1, trusts_gate);
}

static weft_expr *dense_place(const access *self, int64_t first, int width, weft_expr *predicate)
{
    weft_expr *start = address(self, first);
    weft_expr *index = width > 1 ? make_ramp(start, make_index(start->context, 1), width) : start;
    return make_load(self->memory, index, make_broadcast(predicate, width));
}

/* Loads elements that are readable once the gate is open. */
static weft_expr *load_run(const access *self, int64_t first, int width)
{
    bool needs_gate = self->gate->low == 0 && !is_readable(self, first, width, false);
    return dense_place(self, first, width,
                       needs_gate ? self->gate : make_bool(self->gate->context, true));
}

/* Loads those of the elements that the buffer has. */
static weft_expr *load_clipped(const access *self, int64_t first, int width)
{
    weft_expr *start = address(self, first);
    weft_type type = self->memory->type;
    weft_expr *mask = make_broadcast(self->gate, width);
    if (!starts_inside(self, first, true))
        mask = make_both(mask, lanes_from(simplify(make_unary(EXPR_NEG, start)), width, type));
    if (!ends_inside(self, first + width - 1, true))
        mask =
            make_both(mask, lanes_below(fold(EXPR_SUB, self->memory->count, start), width, type));
    return dense_place(self, first, width, mask);
}

/* Loads `width` elements that hold the `wanted` ones, from `*first` on if it can, and else moves
 * `*first`. NULL if that takes a mask that the target lacks. */
static weft_expr *load_piece(const access *self, int64_t *first, int width, span wanted)
{
    const int64_t starts[] = {*first, wanted.last - width + 1, wanted.first};
    for (int i = 0; i < COUNT_OF(starts); i++) {
        if (is_readable(self, starts[i], width, true)) {
            *first = starts[i];
            return load_run(self, *first, width);
        }
    }
    int count = (int)(wanted.last - wanted.first + 1);
    if (!is_readable(self, wanted.first, count, true))
        return is_maskable(self) ? load_clipped(self, *first, width) : NULL;
    *first = wanted.first;
    if (!is_maskable(self))
        return slice_lanes(load_run(self, *first, count), 0, width);
    weft_expr *mask =
        lanes_below(make_index(self->index->context, count), width, self->memory->type);
    return dense_place(self, *first, width, make_both(make_broadcast(self->gate, width), mask));
}

/* The offsets within `limits` of the live lanes among `lanes`. */
static span wanted_offsets(const access *self, span lanes, span limits)
{
    span wanted = empty_span;
    for (int64_t k = greater(lanes.first, 0); k <= lesser(lanes.last, self->live.last); k++) {
        int64_t offset = self->pattern.offsets[k];
        if (self->states[k] != LANE_OFF && offset >= limits.first && offset <= limits.last)
            wanted = including(wanted, offset);
    }
    return wanted;
}

/* Where loads start so that those of neighbouring taps are the same ones. */
static int64_t group_start(const access *self, int64_t offset)
{
    int64_t period = greater(llabs(self->stride), 1);
    return floor_quotient(offset, period) * period;
}

/* The `count` lanes from `first_lane` on, out of loads of at most `register_lanes`. */
static weft_expr *load_chunk(const access *self, int first_lane, int count, int register_lanes)
{
    weft_context *context = self->index->context;
    span lanes = {first_lane, first_lane + count - 1};
    span wanted = wanted_offsets(self, lanes, (span){INT64_MIN, INT64_MAX});
    if (wanted.first > wanted.last)
        return make_broadcast(make_integer(context, self->memory->type, 0), count);
    int64_t start = group_start(self, wanted.first);
    int width = 2;
    while (width < register_lanes && width <= wanted.last - start)
        width *= 2;
    weft_expr **pieces = ARENA_NEW(context, weft_expr *, count);
    int *positions = ARENA_NEW(context, int, count);
    int piece_count = 0;
    for (int k = 0; k < count; k++)
        positions[k] = -1;
    for (; start <= wanted.last; start += width) {
        span here = wanted_offsets(self, lanes, (span){start, start + width - 1});
        if (here.first > here.last)
            continue;
        int64_t first = start;
        pieces[piece_count] = load_piece(self, &first, width, here);
        if (!pieces[piece_count])
            return NULL;
        for (int k = 0; k < count && first_lane + k <= self->live.last; k++) {
            int64_t offset = self->pattern.offsets[first_lane + k];
            if (offset >= here.first && offset <= here.last)
                positions[k] = piece_count * width + (int)(offset - first);
        }
        piece_count++;
    }
    return pick_lanes(pieces, piece_count, positions, count);
}

/* One wide load and one shuffle: the form in which LLVM finds an interleaved load. */
static weft_expr *load_interleaved(const access *self)
{
    const vector_loop *loop = self->masking->loop;
    int64_t offset = self->pattern.offsets[0];
    int64_t start = group_start(self, offset);
    if (!loop->target->prefers_interleaved_loads || self->stride < 2 ||
        self->stride > MAX_INTERLEAVED || count_lanes(loop, self->states, LANE_OFF) ||
        !is_readable(self, start, loop->lanes * (int)self->stride, true))
        return NULL;
    weft_expr *group = load_run(self, start, loop->lanes * (int)self->stride);
    int *picks = ARENA_NEW(loop->context, int, loop->lanes);
    for (int k = 0; k < loop->lanes; k++)
        picks[k] = (int)(self->pattern.offsets[k] - start);
    return make_shuffle(1, &group, loop->lanes, picks);
}

static weft_expr *load_shuffled(const access *self)
{
    const vector_loop *loop = self->masking->loop;
    int register_lanes = loop->target->vector_bytes / (int)weft_type_size(self->memory->type);
    span wanted = wanted_offsets(self, self->live, (span){INT64_MIN, INT64_MAX});
    int64_t spread = (wanted.last - wanted.first) / greater(self->live.last - self->live.first, 1);
    if (register_lanes < 2 || spread > lesser(register_lanes, MAX_SPREAD))
        return NULL;
    weft_expr *interleaved = load_interleaved(self);
    if (interleaved)
        return interleaved;
    int chunk_lanes = (int)lesser(register_lanes, loop->lanes);
    int count = (loop->lanes + chunk_lanes - 1) / chunk_lanes;
    weft_expr **chunks = ARENA_NEW(loop->context, weft_expr *, count);
    for (int i = 0; i < count; i++) {
        chunks[i] = load_chunk(self, i * chunk_lanes, chunk_lanes, register_lanes);
        if (!chunks[i])
            return NULL;
    }
    return join_vectors(chunks, count, loop->lanes);
}

/* The offset that lane 0 has, or would have, in a dense access. */
static int64_t dense_start(const access *self)
{
    return self->pattern.offsets[self->live.first] - self->live.first;
}

static int live_width(const access *self)
{
    return (int)(self->live.last - self->live.first + 1);
}

/* A load that needs no mask of lanes, and so leaves any value in those that are off; or NULL. */
static weft_expr *load_unmasked(const access *self)
{
    const vector_loop *loop = self->masking->loop;
    int lanes = loop->lanes;
    /* Reading an element that another item writes is a race, even if no lane uses it. */
    bool is_exact = self->stride == 1 && count_lanes(loop, self->states, LANE_ON) == lanes;
    if (!is_exact && list_find(&loop->contended, self->memory) >= 0)
        return NULL;
    if (!self->pattern.base) {
        if (self->index->contents & HAS_READ || !within_buffer(self->memory, self->index)->low)
            return NULL;
        weft_expr *always = make_broadcast(make_bool(self->index->context, true), lanes);
        return make_load(self->memory, widen(self->masking, self->index), always);
    }
    if (self->stride != 1)
        return load_shuffled(self);
    int64_t start = dense_start(self);
    if (is_readable(self, start, lanes, true))
        return load_run(self, start, lanes);
    start += self->live.first;
    if (is_maskable(self) || !is_readable(self, start, live_width(self), true))
        return NULL;
    return slice_lanes(load_run(self, start, live_width(self)), (int)-self->live.first, lanes);
}

static weft_expr *whole_mask(const access *self)
{
    return make_both(make_broadcast(self->gate, self->masking->loop->lanes),
                     widen_mask(self->masking, &self->conditions, self->memory->type));
}

static weft_expr *masked_place(const access *self)
{
    if (self->stride == 1)
        return dense_place(self, dense_start(self), self->masking->loop->lanes, whole_mask(self));
    return make_load(self->memory, widen(self->masking, self->index), whole_mask(self));
}

static weft_expr *load_invariant(const access *self)
{
    weft_expr *index = guard_invariant(self->masking, self->index);
    weft_expr *predicate = self->gate;
    if (!count_lanes(self->masking->loop, self->states, LANE_ON))
        predicate = make_both(predicate, within_buffer(self->memory, index));
    return make_broadcast(make_load(self->memory, index, predicate), self->masking->loop->lanes);
}

weft_expr *widen_load(mask_scope *masking, weft_expr *load)
{
    access self = describe_access(masking, load);
    weft_expr *zero = make_broadcast(make_like(load, 0), masking->loop->lanes);
    if (self.live.first > self.live.last)
        return zero;
    bool varies = depends_on(self.index, masking->loop->lane);
    weft_expr *value = varies ? load_unmasked(&self) : load_invariant(&self);
    if (!value)
        return masked_place(&self);
    weft_expr *predicate = widen_condition(masking, load->operands[1], load->type);
    return predicate->low ? value : make_select(predicate, value, zero);
}

static weft_expr *widen_place(const access *self, weft_expr **value)
{
    const vector_loop *loop = self->masking->loop;
    if (self->stride != 1)
        return masked_place(self);
    int64_t start = dense_start(self);
    /* Without masks, an accumulator can stay in registers. */
    if (self->memory->is_accumulator && is_readable(self, start, loop->lanes, false)) {
        weft_expr *place = load_run(self, start, loop->lanes);
        weft_expr *mask = whole_mask(self);
        *value = mask->low ? *value : make_select(mask, *value, place);
        return place;
    }
    int width = live_width(self);
    if (count_lanes(loop, self->states, LANE_ON) < width ||
        (width < loop->lanes && masks_cheaply(self->masking->loop->target)))
        return masked_place(self);
    *value = slice_lanes(*value, (int)self->live.first, width);
    return dense_place(self, start + self->live.first, width, self->gate);
}

statement *widen_store(mask_scope *masking, const statement *store)
{
    statement *widened = copy_statement(store);
    widened->store_count = 0;
    for (int k = 0; k < store->store_count; k++) {
        access self = describe_access(masking, store->places[k]);
        if (self.live.first > self.live.last)
            continue;
        weft_expr *value = widen(masking, store->values[k]);
        widened->places[widened->store_count] = widen_place(&self, &value);
        widened->values[widened->store_count++] = value;
    }
    return widened->store_count ? widened : NULL;
}

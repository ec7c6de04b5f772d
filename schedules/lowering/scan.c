/* One step of a scan. Its tile holds the carry, which is the state of all earlier elements, and of
 * which each lane and each work-item has a copy. A step takes one element for each of those, scans
 * them in a logarithmic number of rounds (Hillis and Steele's scan), and puts the carry in front.
 * The earlier elements are on the left of every merge, so the reducer need not be commutative. */
#include "schedules/lowering/lowering.h"

/* The scan across the lanes of a vector, or across work-items. Each round reads one copy of the
 * states and writes the other, so the iterations of its loop can run in any order. */
typedef struct prefix_scan {
    const reduction *reducing;
    weft_expr *counter; /* 0 if the step has no such loop */
    loop_kind kind;
    int64_t count;
    buffer *copies[2][WEFT_MAX_TUPLE];
    int current;
} prefix_scan;

int scan_step_start(const weft_stage *stage)
{
    for (int i = 0; stage->reducing.is_scan && i < stage->loop_count; i++) {
        const weft_loop *loop = stage->loops[i];
        if (loop->reduces && (loop->kind == LOOP_ITEMS || loop->kind == LOOP_VECTOR))
            return i;
    }
    return stage->loop_count;
}

static prefix_scan make_prefix_scan(const nest *loops, loop_kind kind)
{
    const weft_stage *stage = loops->stage;
    weft_context *context = stage->context;
    prefix_scan self = {&stage->reducing, make_index(context, 0), .count = 1};
    int position = first_of_kind(stage, kind);
    if (position >= scan_step_start(stage) && position < stage->loop_count) {
        self.counter = loops->counters[position];
        self.kind = kind_at(loops, position);
        self.count = most_trips(loops, position);
    }
    buffer_home home = self.kind == LOOP_ITEMS ? BUFFER_LOCAL : BUFFER_STACK;
    const char *name =
        weft_format(context, "%s.%s", stage->name, kind == LOOP_ITEMS ? "items" : "lanes");
    /* A lone item has nothing to exchange, and a lone lane needs no second copy. */
    int copies = self.count > 1 ? 2 : kind == LOOP_VECTOR;
    for (int copy = 0; copy < copies; copy++) {
        for (int k = 0; k < stage->reducing.state_count; k++) {
            self.copies[copy][k] = make_buffer(
                loops->owner, weft_format(context, k ? "%s%d.%d" : "%s%d", name, copy, k),
                stage->reducing.element[k]->type, home, make_index(context, self.count));
            self.copies[copy][k]->is_accumulator = home == BUFFER_STACK;
        }
    }
    return self;
}

static statement *for_each(const prefix_scan *self, statement *body)
{
    return is_constant(self->counter) ? body : make_for(self->counter, self->kind, body);
}

static void load_at(const prefix_scan *self, weft_expr *index, weft_expr **state)
{
    for (int k = 0; k < self->reducing->state_count; k++)
        state[k] =
            make_load(self->copies[self->current][k], index, make_bool(index->context, true));
}

static void load_last(const prefix_scan *self, weft_expr **state)
{
    load_at(self, make_like(self->counter, self->count - 1), state);
}

/* The state that lies `distance` places back, or the identity before the first. The index is
 * clamped so that a vector needs a shuffle, and no mask. */
static void load_earlier(const prefix_scan *self, int64_t distance, weft_expr **state)
{
    load_at(self, fold_int(EXPR_MAX, make_binary_int(EXPR_SUB, self->counter, distance), 0), state);
    weft_expr *has_none = fold_int(EXPR_LESS, self->counter, distance);
    for (int k = 0; k < self->reducing->state_count; k++)
        state[k] = make_select(has_none, self->reducing->identity[k], state[k]);
}

static statement *store_own(const prefix_scan *self, weft_expr *const *state)
{
    weft_expr *places[WEFT_MAX_TUPLE] = {0};
    load_at(self, self->counter, places);
    return make_store(self->reducing->state_count, places, state);
}

/* Each round doubles the number of elements that a state covers. */
static statement *scan_in_rounds(prefix_scan *self)
{
    statement *rounds = NULL;
    for (int64_t distance = 1; distance < self->count; distance *= 2) {
        weft_expr *earlier[WEFT_MAX_TUPLE] = {0};
        weft_expr *own[WEFT_MAX_TUPLE] = {0};
        load_earlier(self, distance, earlier);
        load_at(self, self->counter, own);
        merge_states(self->reducing, earlier, own, own);
        self->current = !self->current;
        rounds = make_sequence(rounds, for_each(self, store_own(self, own)));
    }
    return rounds;
}

/* The state of all the elements that the tile has taken in, and those of the earlier subtotals. */
static void load_carry(const tile *carry, weft_expr **state)
{
    load_state(carry, carry->lane, state);
    if (!carry->total)
        return;
    weft_expr *earlier[WEFT_MAX_TUPLE] = {0};
    load_carry(carry->total, earlier);
    merge_states(&carry->loops->stage->reducing, earlier, state, state);
}

/* Leaves each lane with the state of its vector up to there, and each item with that of the step up
 * to the end of its vector. A lane that a guard turns off holds the identity. */
static statement *scan_elements(nest *loops, prefix_scan *items, prefix_scan *lanes,
                                weft_expr *const *element)
{
    const weft_stage *stage = loops->stage;
    statement *clear = for_each(lanes, store_own(lanes, stage->reducing.identity));
    statement *load = wrap_loops(loops, scan_step_start(stage), stage->loop_count, true,
                                 add_prefetches(loops, store_own(lanes, element)));
    statement *in_vectors = scan_in_rounds(lanes);
    if (items->count > 1) {
        weft_expr *last[WEFT_MAX_TUPLE] = {0};
        load_last(lanes, last);
        in_vectors = make_sequence(in_vectors, store_own(items, last));
    }
    statement *code = make_sequence(for_each(items, clear), load);
    return make_sequence(make_sequence(code, for_each(items, in_vectors)), scan_in_rounds(items));
}

static statement *store_step(const tile *carry, const prefix_scan *items, const prefix_scan *lanes)
{
    nest *loops = carry->loops;
    const weft_stage *stage = loops->stage;
    weft_expr *state[WEFT_MAX_TUPLE] = {0};
    weft_expr *later[WEFT_MAX_TUPLE] = {0};
    load_carry(carry, state);
    if (items->count > 1) {
        load_earlier(items, 1, later);
        merge_states(&stage->reducing, state, later, state);
    }
    load_at(lanes, lanes->counter, later);
    merge_states(&stage->reducing, state, later, state);
    statement *store = store_results(loops, state);
    for (int i = stage->loop_count - 1; i >= scan_step_start(stage); i--)
        store = make_for(loops->counters[i], kind_at(loops, i), guard_level(loops, i, true, store));
    return store;
}

static statement *allocate_lanes(const prefix_scan *lanes, statement *body)
{
    for (int copy = 1; copy >= 0; copy--)
        for (int k = 0; k < lanes->reducing->state_count && lanes->copies[copy][k]; k++)
            body = make_allocate(lanes->copies[copy][k], body);
    return body;
}

statement *scan_step(const tile *carry, weft_expr *const *element)
{
    nest *loops = carry->loops;
    weft_expr *state[WEFT_MAX_TUPLE] = {0};
    if (scan_step_start(loops->stage) == loops->stage->loop_count) {
        load_carry(carry, state);
        return make_sequence(add_prefetches(loops, merge_into(carry, carry->lane, element)),
                             store_results(loops, state));
    }
    prefix_scan items = make_prefix_scan(loops, LOOP_ITEMS);
    prefix_scan lanes = make_prefix_scan(loops, LOOP_VECTOR);
    statement *code = scan_elements(loops, &items, &lanes, element);
    code = make_sequence(code, store_step(carry, &items, &lanes));
    load_last(items.count > 1 ? &items : &lanes, state);
    statement *advance = for_each(&lanes, merge_into(carry, carry->lane, state));
    return allocate_lanes(&lanes, make_sequence(code, for_each(&items, advance)));
}

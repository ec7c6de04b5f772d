/* The accumulators of a reduction, and the statements that start and merge them. */
#include "schedules/lowering/lowering.h"

int64_t most_trips(const nest *loops, int position)
{
    return greater(1, lesser(loops->counters[position]->variable->end->high,
                             loops->stage->loops[position]->extent->high));
}

/* rfactor can leave a reduction with no loop. Then each lane of a vector still needs a state. */
int tile_start(const weft_stage *stage)
{
    int last = stage->loop_count - 1;
    bool has_vector = stage->reduces && last >= 0 && stage->loops[last]->kind == LOOP_VECTOR;
    return has_vector ? (int)lesser(first_tiled(stage), last) : first_tiled(stage);
}

/* Whether a dot product leaves each of its sums in a scalar register. */
static bool has_lone_sums(const weft_stage *stage)
{
    return stage->loop_count && first_of_kind(stage, LOOP_DOT) == stage->loop_count - 1;
}

tile make_tile(nest *loops, int first)
{
    const weft_stage *stage = loops->stage;
    weft_expr *zero = make_index(stage->context, 0);
    tile self = {loops, first, stage->reducing.state_count, {0}, zero, zero, .lanes = 1};
    int64_t count = 1;
    for (int i = stage->loop_count - 1; i >= tile_start(stage); i--) {
        const weft_loop *loop = stage->loops[i];
        if (loop->kind == LOOP_ITEMS || (loop->reduces && loop->kind != LOOP_VECTOR))
            continue;
        if (loop->reduces) {
            self.lane = loops->counters[i];
            self.lanes = most_trips(loops, i);
        } else {
            self.slot =
                fold(EXPR_ADD, self.slot, make_binary_int(EXPR_MUL, loops->counters[i], count));
        }
        count *= most_trips(loops, i);
    }
    const char *owner =
        first > tile_start(stage)
            ? weft_format(stage->context, "%s.%s", stage->name, stage->loops[first - 1]->name)
            : stage->name;
    for (int k = 0; k < self.state_count; k++) {
        const char *name = weft_format(stage->context, k ? "%s.state%d" : "%s.state", owner, k);
        self.buffers[k] = make_buffer(loops->owner, name, stage->reducing.element[k]->type,
                                      BUFFER_STACK, make_index(stage->context, count));
        self.buffers[k]->is_accumulator = true;
        self.buffers[k]->has_lone_sums = has_lone_sums(stage);
    }
    self.has_scalar_states = has_lone_sums(stage);
    return self;
}

void load_state(const tile *self, weft_expr *lane, weft_expr **state)
{
    for (int k = 0; k < self->state_count; k++)
        state[k] = make_load(self->buffers[k], fold(EXPR_ADD, self->slot, lane),
                             make_bool(lane->context, true));
}

statement *merge_into(const tile *self, weft_expr *lane, weft_expr *const *element)
{
    const reduction *reducing = &self->loops->stage->reducing;
    weft_expr *state[WEFT_MAX_TUPLE] = {0};
    weft_expr *merged[WEFT_MAX_TUPLE] = {0};
    load_state(self, lane, state);
    merge_states(reducing, state, element, merged);
    return make_store(self->state_count, state, merged);
}

statement *merge_element(const tile *self, weft_expr *const *element)
{
    const weft_stage *stage = self->loops->stage;
    int position = first_of_kind(stage, LOOP_DOT);
    if (position == stage->loop_count || element[0]->kind != EXPR_MUL)
        return settle_ties(self->loops, element, merge_into(self, self->lane, element));
    dot_match dot = stage->loops[position]->dot;
    weft_expr *const *factors = element[0]->operands;
    weft_expr *product =
        make_binary(EXPR_MUL, factors[dot.first_factor], factors[1 - dot.first_factor]);
    statement *store = merge_into(self, self->lane, &product);
    store->dot = dot.instruction;
    return store;
}

statement *over_tile(const tile *self, bool is_guarded, statement *body)
{
    const nest *loops = self->loops;
    int last = loops->stage->loop_count - 1;
    for (int i = last; i >= self->first; i--) {
        const weft_loop *loop = loops->stage->loops[i];
        if (is_guarded)
            body = guard_level(loops, i, false, body);
        /* Where each state is a scalar, the vectors are free to finish several outputs. */
        bool takes_vector = is_guarded && self->has_scalar_states && i == last - 1 &&
                            loops->stage->schedule->target->vector_bytes &&
                            loop->kind == LOOP_UNROLLED && most_trips(loops, i) <= MAX_LANES;
        if (!loop->reduces || loop->kind == LOOP_ITEMS)
            body =
                make_for(loops->counters[i], takes_vector ? LOOP_VECTOR : kind_at(loops, i), body);
    }
    return body;
}

/* A counter for all the lanes of an accumulator, whichever of them the reduction has work for. */
static weft_expr *every_lane(const tile *self)
{
    if (is_constant(self->lane))
        return self->lane;
    return make_ranged(self->lane->variable->name, VARIABLE_LOOP, self->lane->variable->begin,
                       make_index(self->lane->context, self->lanes));
}

static statement *over_accumulators(const tile *self, weft_expr *lane, statement *body)
{
    return over_tile(self, false, is_constant(lane) ? body : make_for(lane, LOOP_VECTOR, body));
}

statement *start_tile(const tile *self)
{
    weft_expr *lane = every_lane(self);
    weft_expr *state[WEFT_MAX_TUPLE] = {0};
    load_state(self, lane, state);
    return over_accumulators(
        self, lane, make_store(self->state_count, state, self->loops->stage->reducing.identity));
}

statement *merge_subtotals(const tile *total, const tile *part)
{
    weft_expr *lane = every_lane(part);
    weft_expr *state[WEFT_MAX_TUPLE] = {0};
    load_state(part, lane, state);
    return over_accumulators(part, lane, merge_into(total, lane, state));
}

statement *allocate_tile(const tile *self, statement *body)
{
    for (int k = self->state_count - 1; k >= 0; k--)
        body = make_allocate(self->buffers[k], body);
    return body;
}

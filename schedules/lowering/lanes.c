/* Merging the lanes of a vectorized reduction, once each has taken its share of the terms. */
#include "schedules/lowering/lowering.h"

statement *merge_lanes(const tile *self)
{
    weft_context *context = self->slot->context;
    statement *tree = NULL;
    for (int64_t count = self->lanes; count > 1; count -= count / 2) {
        weft_expr *lane = make_ranged("lane", VARIABLE_LOOP, make_index(context, 0),
                                      make_index(context, count / 2));
        weft_expr *upper[WEFT_MAX_TUPLE] = {0};
        load_state(self, make_binary_int(EXPR_ADD, lane, count - count / 2), upper);
        tree = make_sequence(tree, make_for(lane, LOOP_VECTOR, merge_into(self, lane, upper)));
    }
    return tree;
}

bool can_merge_together(const tile *self)
{
    const weft_stage *stage = self->loops->stage;
    int last = stage->loop_count - 1;
    for (int i = self->first; i <= last; i++)
        if (!stage->loops[i]->reduces && stage->loops[i]->kind != LOOP_UNROLLED &&
            most_trips(self->loops, i) > 1)
            return false;
    /* A core without large caches shuffles two registers slowly. A stage with places of its own may
     * have to store its outputs one after the other. */
    return stage->schedule->target->has_large_caches && !stage->places && self->lanes > 1 &&
           (self->lanes & (self->lanes - 1)) == 0 && self->buffers[0]->count->integer > self->lanes;
}

/* Accumulator j becomes the merge of 2j and 2j + 1, for so many from `first` on. */
static statement *merge_pairs(const tile *flat, int64_t first, int64_t count)
{
    weft_context *context = flat->slot->context;
    weft_expr *lane =
        make_ranged("lane", VARIABLE_LOOP, make_index(context, 0), make_index(context, count));
    weft_expr *pair = make_binary_int(EXPR_ADD, lane, first);
    weft_expr *places[WEFT_MAX_TUPLE] = {0};
    weft_expr *even[WEFT_MAX_TUPLE] = {0};
    weft_expr *odd[WEFT_MAX_TUPLE] = {0};
    weft_expr *merged[WEFT_MAX_TUPLE] = {0};
    load_state(flat, pair, places);
    load_state(flat, make_binary_int(EXPR_MUL, pair, 2), even);
    load_state(flat, make_binary_int(EXPR_ADD, make_binary_int(EXPR_MUL, pair, 2), 1), odd);
    merge_states(&flat->loops->stage->reducing, even, odd, merged);
    return make_for(lane, LOOP_VECTOR, make_store(flat->state_count, places, merged));
}

statement *merge_lanes_together(tile *self)
{
    tile flat = *self;
    flat.slot = make_like(self->slot, 0);
    statement *tree = NULL;
    int64_t count = self->buffers[0]->count->integer;
    for (int64_t lanes = self->lanes; lanes > 1; lanes /= 2) {
        count /= 2;
        for (int64_t first = 0; first < count; first += self->lanes)
            tree =
                make_sequence(tree, merge_pairs(&flat, first, lesser(self->lanes, count - first)));
    }
    self->slot = fold_int(EXPR_FLOOR_DIV, self->slot, self->lanes);
    self->has_scalar_states = true;
    return tree;
}

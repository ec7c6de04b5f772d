/* Merging the states of the work-items that share a reduction. Neighbours in a sub-group exchange
 * theirs directly, and what is left goes through a tree in local memory. */
#include "schedules/lowering/lowering.h"

#include <assert.h>

typedef struct tree {
    const tile *states;
    weft_context *context;
    weft_expr *counter; /* of the shared reduction loop */
    int64_t count;      /* its extent */
    int64_t stride;     /* in work-items, from one of its iterations to the next */
    int64_t items;      /* of the whole nest */
    int64_t outputs;    /* of each item */
    weft_expr *place;   /* of an item's output in local memory */
    buffer *shared[WEFT_MAX_TUPLE];
} tree;

static tree plan_tree(const tile *states)
{
    const nest *loops = states->loops;
    const weft_stage *stage = loops->stage;
    int position = shared_reduction(stage);
    tree self = {states,
                 stage->context,
                 loops->counters[position],
                 most_trips(loops, position),
                 .items = 1,
                 .outputs = states->buffers[0]->count->integer / states->lanes};
    self.place = fold_int(EXPR_FLOOR_DIV, states->slot, states->lanes);
    for (int i = stage->loop_count - 1; i >= states->first; i--) {
        if (stage->loops[i]->kind != LOOP_ITEMS)
            continue;
        if (i == position)
            self.stride = self.items;
        weft_expr *start = make_binary_int(EXPR_MUL, loops->counters[i], self.items * self.outputs);
        self.place = fold(EXPR_ADD, self.place, start);
        self.items *= most_trips(loops, i);
    }
    return self;
}

static void allocate_tree(tree *self)
{
    lowering *owner = self->states->loops->owner;
    weft_expr *count = make_index(self->context, self->items * self->outputs);
    for (int k = 0; k < self->states->state_count; k++) {
        const buffer *own = self->states->buffers[k];
        self->shared[k] = make_buffer(owner, own->name, own->type, BUFFER_LOCAL, count);
    }
}

/* The states in local memory of the item that is `distance` iterations on. */
static void load_shared(const tree *self, int64_t distance, weft_expr **state)
{
    weft_expr *index = fold_int(EXPR_ADD, self->place, distance * self->stride * self->outputs);
    for (int k = 0; k < self->states->state_count; k++)
        state[k] = make_load(self->shared[k], index, make_bool(self->context, true));
}

/* The items from `first` up to `end` among every `spacing`th. */
static weft_expr *is_among(const tree *self, int64_t spacing, int64_t first, int64_t end)
{
    weft_expr *is_spaced =
        fold_int(EXPR_EQUAL, fold_int(EXPR_FLOOR_MOD, self->counter, spacing), 0);
    weft_expr *has_begun =
        fold(EXPR_LESS_EQUAL, make_index(self->context, first * spacing), self->counter);
    return make_both(is_spaced,
                     make_both(has_begun, fold_int(EXPR_LESS, self->counter, end * spacing)));
}

/* In each round the upper half of the items left is merged into the lower. An item publishes its
 * state once, just before the round that takes it. */
static statement *merge_in_memory(const tree *self, int64_t spacing)
{
    const tile *states = self->states;
    weft_expr *zero = make_index(self->context, 0);
    weft_expr *own[WEFT_MAX_TUPLE] = {0};
    weft_expr *places[WEFT_MAX_TUPLE] = {0};
    load_state(states, zero, own);
    load_shared(self, 0, places);
    statement *publish = make_store(states->state_count, places, own);
    statement *rounds = NULL;
    statement *merge = NULL;
    for (int64_t count = self->count / spacing; count > 1; count -= count / 2) {
        int64_t kept = count - count / 2;
        statement *upper = make_if(is_among(self, spacing, kept, count), publish, NULL);
        rounds = make_sequence(rounds, over_tile(states, false, make_sequence(merge, upper)));
        weft_expr *other[WEFT_MAX_TUPLE] = {0};
        load_shared(self, kept * spacing, other);
        merge =
            make_if(is_among(self, spacing, 0, count / 2), merge_into(states, zero, other), NULL);
    }
    return make_sequence(rounds, over_tile(states, false, merge));
}

/* How many neighbouring iterations lie in one sub-group wherever they start. */
static int64_t count_neighbours(const tree *self)
{
    int64_t size = self->states->loops->stage->schedule->target->device.sub_group_items;
    assert(self->stride > 0);
    if (!size || self->items % size || size % self->stride)
        return 1;
    int64_t count = 1;
    while (count * self->stride < size && self->count % (2 * count) == 0)
        count *= 2;
    return count;
}

/* Each value is fetched by a statement of its own, because every item has to take part. */
static statement *merge_in_sub_groups(const tree *self, int64_t neighbours)
{
    tile fetched = *self->states;
    weft_expr *zero = make_index(self->context, 0);
    weft_expr *own[WEFT_MAX_TUPLE] = {0};
    weft_expr *other[WEFT_MAX_TUPLE] = {0};
    weft_expr *exchanged[WEFT_MAX_TUPLE] = {0};
    for (int k = 0; k < fetched.state_count; k++)
        fetched.buffers[k] =
            make_buffer(fetched.loops->owner, "neighbour", fetched.buffers[k]->type, BUFFER_STACK,
                        fetched.buffers[k]->count);
    load_state(self->states, zero, own);
    load_state(&fetched, zero, other);
    statement *rounds = NULL;
    for (int64_t distance = 1; distance < neighbours; distance *= 2) {
        for (int k = 0; k < fetched.state_count; k++)
            exchanged[k] =
                make_expr(self->context, (expr_parts){EXPR_EXCHANGE, own[k]->type, 1,
                                                      distance * self->stride, NULL, 1, &own[k]});
        rounds = make_sequence(rounds, make_store(fetched.state_count, other, exchanged));
        rounds = make_sequence(rounds, merge_into(self->states, zero, other));
    }
    rounds = over_tile(self->states, false, rounds);
    for (int k = 0; k < fetched.state_count; k++)
        rounds = make_allocate(fetched.buffers[k], rounds);
    return rounds;
}

statement *merge_items(const tile *self)
{
    tree plan = plan_tree(self);
    allocate_tree(&plan);
    int64_t neighbours = count_neighbours(&plan);
    if (neighbours == 1)
        return merge_in_memory(&plan, 1);
    weft_expr *has_sub_groups =
        make_expr(plan.context, (expr_parts){.kind = EXPR_HAS_SUB_GROUPS, .type = WEFT_BOOL});
    return make_if(
        has_sub_groups,
        make_sequence(merge_in_sub_groups(&plan, neighbours), merge_in_memory(&plan, neighbours)),
        merge_in_memory(&plan, 1));
}

/* Giving tensors buffers, and turning reads into loads. */
#include "schedules/lowering/lowering.h"

#include <string.h>

enum {
    /* A smaller constant keeps its own name, even if another has the same values. */
    LEAST_SHARED_BYTES = 256
};

buffer *make_buffer(lowering *self, const char *name, weft_type type, buffer_home home,
                    weft_expr *count)
{
    module *code = self->code;
    buffer *storage = ARENA_NEW(self->context, buffer, 1);
    *storage = (buffer){
        name, type, home, count, .first_step = code->steps.count, .last_step = code->steps.count};
    pointer_list *lists[] = {[BUFFER_INPUT] = &code->inputs,
                             [BUFFER_OUTPUT] = &code->outputs,
                             [BUFFER_CONSTANT] = &code->constants,
                             [BUFFER_WORKSPACE] = &code->workspace,
                             [BUFFER_TEXTURE] = &code->textures};
    if (lists[home])
        list_append(self->context, lists[home], storage);
    return storage;
}

static buffer *plain_buffer(lowering *self, const weft_tensor *tensor, buffer_home home)
{
    return make_buffer(self, name_as_word(tensor), tensor->type, home,
                       tensor_element_count(tensor));
}

static void declare_state(lowering *self, pointer_list *list, const weft_tensor *tensor,
                          int64_t offset)
{
    buffer *storage = plain_buffer(self, tensor, BUFFER_STATE);
    storage->offset = make_index(self->context, offset);
    list_append(self->context, list, storage);
    map_put(&self->buffers, tensor, storage);
}

void declare_signature(lowering *self)
{
    const weft_graph *graph = self->code->graph;
    FOR_EACH (const weft_tensor, input, graph->inputs)
        map_put(&self->buffers, input, plain_buffer(self, input, BUFFER_INPUT));
    FOR_EACH (const weft_tensor, output, graph->outputs)
        plain_buffer(self, output, BUFFER_OUTPUT);
    FOR_EACH (const state_tensor, kept, graph->states) {
        declare_state(self, &self->code->old_state, kept->before, kept->offset);
        declare_state(self, &self->code->new_state, kept->update, kept->offset);
    }
}

static weft_expr *stored_count(const result *value)
{
    const weft_tensor *tensor = value->tensor;
    return layout_count(&value->storage, tensor->rank, tensor->shape, tensor->context);
}

static const void *digest_of(weft_context *context, buffer_home home, const weft_array *values)
{
    size_t bytes = weft_array_bytes(values);
    unsigned hash = 0;
    HASH_VALUE(weft_array_data(values), bytes, hash);
    uint64_t facts[] = {home, weft_array_type(values), bytes, hash};
    return intern_bytes(context, facts, sizeof facts);
}

/* Equal values ship once, however many tensors or packed copies hold them. */
static buffer *constant_buffer(lowering *self, const char *name, buffer_home home,
                               const weft_array *values)
{
    size_t bytes = weft_array_bytes(values);
    const void *digest = bytes < LEAST_SHARED_BYTES ? NULL : digest_of(self->context, home, values);
    buffer *storage = map_get(&self->constants, digest);
    if (storage && memcmp(weft_array_data(storage->values), weft_array_data(values), bytes) == 0)
        return storage;
    storage = make_buffer(self, name, weft_array_type(values), home,
                          make_index(self->context, weft_array_count(values)));
    storage->values = values;
    if (digest)
        map_put(&self->constants, digest, storage);
    return storage;
}

buffer *buffer_of(lowering *self, const weft_tensor *tensor)
{
    tensor = memory_owner(tensor);
    buffer *storage = map_get(&self->buffers, tensor);
    if (storage)
        return storage;
    weft_stage *stage = producer_of(self->schedule, tensor);
    const result *value = stage ? result_of(stage, tensor) : NULL;
    if (!value) {
        storage = constant_buffer(self, name_as_word(tensor), BUFFER_CONSTANT, tensor->values);
    } else if (value->output >= 0) {
        storage = self->code->outputs.items[value->output];
    } else {
        storage =
            make_buffer(self, input_name(self->schedule, tensor), tensor->type,
                        stage->is_texture ? BUFFER_TEXTURE : BUFFER_WORKSPACE, stored_count(value));
    }
    map_put(&self->buffers, tensor, storage);
    return storage;
}

/* A layout as numbers: an index adds (index / block) * stride + (index % block) * inner_stride to
 * the position. */
typedef struct packing {
    int rank;
    const int64_t *shape;
    int64_t strides[WEFT_MAX_RANK];
    int64_t inner_strides[WEFT_MAX_RANK];
    int64_t blocks[WEFT_MAX_RANK];
    size_t element_bytes;
    const char *next;
} packing;

static void pack_axis(packing *self, int axis, char *place)
{
    if (axis == self->rank) {
        memcpy(place, self->next, self->element_bytes);
        self->next += self->element_bytes;
        return;
    }
    int64_t block = self->blocks[axis];
    for (int64_t i = 0; i < self->shape[axis]; i++) {
        int64_t position =
            block <= 1 ? i * self->strides[axis]
                       : i / block * self->strides[axis] + i % block * self->inner_strides[axis];
        pack_axis(self, axis + 1, place + (size_t)position * self->element_bytes);
    }
}

bool pack_constant(lowering *self, const weft_stage *stage)
{
    const weft_array *source = constant_copied(stage);
    if (!source)
        return false;
    const result *value = stage->results;
    const layout *storage = &value->storage;
    packing plan = {stage->rank, weft_array_shape(source), .next = weft_array_data(source),
                    .element_bytes = weft_type_size(value->tensor->type)};
    int64_t count = 1;
    for (int i = storage->blocked_count - 1; i >= 0; i--) {
        plan.inner_strides[storage->blocked_axes[i]] = count;
        count *= storage->blocks[storage->blocked_axes[i]];
    }
    for (int i = stage->rank - 1; i >= 0; i--) {
        int axis = storage->order[i];
        plan.blocks[axis] = greater(storage->blocks[axis], 1);
        plan.strides[axis] = count;
        count *= (plan.shape[axis] + plan.blocks[axis] - 1) / plan.blocks[axis];
    }
    weft_array *packed = weft_array_create(self->context, value->tensor->type, 1, &count);
    if (!packed)
        return true;
    if (count > 0)
        pack_axis(&plan, 0, weft_array_data(packed));
    buffer *copy = constant_buffer(self, stage->name,
                                   stage->is_texture ? BUFFER_TEXTURE : BUFFER_CONSTANT, packed);
    if (copy->values == packed)
        context_adopt_array(self->context, packed);
    else
        weft_array_free(packed);
    map_put(&self->buffers, value->tensor, copy);
    return true;
}

typedef struct flattening {
    rewriter base;
    lowering *owner;
    /* For an inner stage: */
    const weft_stage *stage;
    const region *box;
    buffer *buffers[WEFT_MAX_TUPLE];
    weft_expr *starts[WEFT_MAX_TUPLE];
} flattening;

static weft_expr *load_from_region(const flattening *self, int k, weft_expr *read)
{
    const weft_stage *stage = self->stage;
    weft_expr *indices[WEFT_MAX_RANK];
    weft_expr *is_inside = read_guard(read);
    for (int i = 0; i < stage->rank; i++) {
        indices[i] = fold(EXPR_SUB, read->operands[i], self->box->begins[i]);
        /* A device's register tile may read past the tensor, which only a part's box allows for. */
        if (is_device(stage->schedule->target) && self->box->extents[i] == read->tensor->shape[i])
            is_inside = make_both(
                is_inside, make_both(fold(EXPR_LESS_EQUAL, make_like(indices[i], 0), indices[i]),
                                     fold(EXPR_LESS, indices[i], self->box->extents[i])));
        if (self->box->folded >> i & 1)
            indices[i] = fold(EXPR_FLOOR_MOD, indices[i], self->box->extents[i]);
    }
    weft_expr *offset = layout_offset(&stage->results[k].storage, stage->rank, self->box->extents,
                                      indices, stage->context);
    return make_load(self->buffers[k], fold(EXPR_ADD, self->starts[k], offset), is_inside);
}

static weft_expr *flatten_read(rewriter *base, weft_expr *expr)
{
    const flattening *self = (flattening *)base;
    if (!(expr->contents & (HAS_READ | HAS_MOVING_RANGE)))
        return expr;
    expr = rewrite_operands(base, expr);
    if (expr->kind != EXPR_READ)
        return expr;
    if (!self->stage)
        return make_load(buffer_of(self->owner, expr->tensor),
                         read_offset(self->owner->schedule, expr), read_guard(expr));
    for (int k = 0; k < self->stage->result_count; k++)
        if (self->stage->results[k].tensor == expr->tensor)
            return load_from_region(self, k, expr);
    return expr;
}

/* What does not fit the stack, or a work-group's local memory, goes in the workspace, with a slice
 * for each worker. */
static void place_region(flattening *self, int k, worker user)
{
    lowering *owner = self->owner;
    const weft_target *target = owner->schedule->target;
    const result *value = &self->stage->results[k];
    weft_type type = value->tensor->type;
    const char *name = input_name(owner->schedule, value->tensor);
    weft_expr *count =
        layout_count(&value->storage, self->stage->rank, self->box->extents, owner->context);
    int64_t bytes = saturating_mul(count->high, (int64_t)weft_type_size(type));
    bool is_local = is_device(target) && !user.is_item;
    int64_t *left = is_local ? &owner->local_left : &owner->stack_left;
    self->starts[k] = make_index(owner->context, 0);
    if (bytes <= *left) {
        *left -= bytes;
        self->buffers[k] = make_buffer(owner, name, type, is_local ? BUFFER_LOCAL : BUFFER_STACK,
                                       make_index(owner->context, greater(count->high, 1)));
        return;
    }
    if (self->stage->is_local)
        weft_fail(owner->context, WEFT_ILLEGAL_SCHEDULE,
                  "cannot store '%s' in local memory: it has %s elements, and %lld of the target's "
                  "%lld bytes are left\n  try: compute it at a loop further in",
                  name, weft_expr_text(count), (long long)*left,
                  (long long)target->device.local_bytes);
    if (user.index) {
        /* Each slice starts on a cache line, as a buffer does. */
        int64_t unit = greater(target->buffer_alignment / (int64_t)weft_type_size(type), 1);
        count = fold_int(EXPR_MUL, ceil_quotient(count, unit), unit);
        self->starts[k] = fold(EXPR_MUL, user.index, count);
        count = fold(EXPR_MUL, user.count, count);
    }
    self->buffers[k] = make_buffer(owner, name, type, BUFFER_WORKSPACE, count);
    self->buffers[k]->is_sliced = true;
    owner->slice_count++;
}

statement *store_region(lowering *self, const weft_stage *stage, const region *box, worker owner,
                        statement *body)
{
    flattening reads = {{.rule = flatten_read}, self, .stage = stage, .box = box};
    for (int k = 0; k < stage->result_count; k++)
        place_region(&reads, k, owner);
    body = rewrite_statement(&reads.base, body);
    map_clear(&reads.base.done);
    for (int k = stage->result_count - 1; k >= 0; k--)
        if (reads.buffers[k]->home == BUFFER_STACK)
            body = make_allocate(reads.buffers[k], body);
    return body;
}

statement *flatten_reads(lowering *self, statement *code)
{
    flattening reads = {{.rule = flatten_read}, self, .stage = NULL};
    code = rewrite_statement(&reads.base, code);
    map_clear(&reads.base.done);
    return code;
}

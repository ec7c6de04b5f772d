/* Sharing loads on a device. The unrolled statements of a register tile or of a window load the
 * same elements again and again, and one at a time. A GPU pays for each request, and its compiler
 * seldom merges those that have a condition. So this pass copies each run of neighbouring elements
 * into private memory, in vectors, just before their first use:
 *
 *     a += x[i] * w[0]    becomes    own[0..2] = x[i..i + 2]
 *     a += x[i + 1] * w[1]           a += own[0] * w[0]
 *     b += x[i + 1] * w[0]           a += own[1] * w[1]
 *                                    b += own[1] * w[0]
 */
#include "ir/expr/linear.h"
#include "schedules/passes/passes.h"

#include <stdlib.h>

/* Lanes that lie further apart than this leave gaps that no window fills. */
static const int64_t LONGEST_STRIDE = 4;

/* Neighbouring elements of one buffer, from `origin` on. */
typedef struct run {
    weft_expr *origin;      /* a load of the first element, which is a whole vector from the base */
    int64_t count;          /* a multiple of `width` */
    int64_t width;          /* of the widest vector */
    weft_expr **conditions; /* under which each is loaded; NULL once fetched, or if it is unused */
    buffer *copy;           /* which the other runs of its buffer share */
    int64_t place;          /* in that */
} run;

/* A load in one statement. Its lane k reads the element `first + k * stride` past the base. */
typedef struct use {
    weft_expr *load;
    weft_expr *lane; /* the counter of its vector loop, or 0 */
    weft_expr *base; /* a load whose index is this one's without the lane and the constant term */
    int64_t first;
    int64_t stride;
    run *shared;  /* or NULL */
    int64_t slot; /* of lane 0 in that run */
} use;

static int64_t last_of(const use *self)
{
    return self->first + self->stride * self->lane->high;
}

/* The statement's store, if it is one or is a vector loop of just one. */
static const statement *plain_store(const statement *code)
{
    bool is_vector = code->kind == STATEMENT_FOR && code->loop == LOOP_VECTOR &&
                     is_integer(code->variable->variable->begin, 0);
    const statement *store = is_vector ? code->body : code;
    return store->kind == STATEMENT_STORE ? store : NULL;
}

/* NULL unless the lanes lie a short, constant stride apart, at places that no data decides. */
static use *describe_use(weft_expr *load, weft_expr *lane)
{
    weft_context *context = load->context;
    weft_expr *start = load->operands[0];
    weft_expr *stride = lane ? linear_stride(start, lane, &start) : make_index(context, 0);
    if ((load->operands[0]->contents | load->operands[1]->contents) & HAS_READ || !stride ||
        !start || !is_constant(stride) || stride->integer < 0 || stride->integer > LONGEST_STRIDE ||
        (lane && !stride->integer && depends_on(load, lane)))
        return NULL;
    int64_t first = linear_of(simplify(start)).constant;
    weft_expr *base =
        make_load(load->buffer, fold_int(EXPR_SUB, start, first), make_bool(context, true));
    use found = {load, stride->integer ? lane : make_index(context, 0), base, first,
                 .stride = stride->integer};
    return arena_copy(context, &found, sizeof found);
}

static void find_uses(const statement *code, const pointer_list *written, pointer_list *uses)
{
    pointer_list nodes = {0};
    collect_statement_nodes(plain_store(code), &nodes);
    FOR_EACH (weft_expr, node, nodes) {
        if (node->kind != EXPR_LOAD || node->buffer->home == BUFFER_STACK ||
            list_find(written, node->buffer) >= 0)
            continue;
        use *found = describe_use(node, code->variable);
        if (found)
            list_append(code->context, uses, found);
    }
}

static int by_place(const void *left, const void *right)
{
    const use *a = *(use *const *)left, *b = *(use *const *)right;
    if (a->base != b->base)
        return a->base->id < b->base->id ? -1 : 1;
    return (a->first > b->first) - (a->first < b->first);
}

/* The width of the fetch that takes an element: the widest aligned one with a single condition. */
static int64_t fetch_width(const run *self, int64_t slot)
{
    int64_t width = self->width;
    for (int64_t i = 0; i < width; i++) {
        if (self->conditions[slot / width * width + i] != self->conditions[slot]) {
            width /= 2;
            i = -1;
        }
    }
    return width;
}

/* False if an element is loaded under two different conditions. */
static bool note_conditions(run *self, const use *each)
{
    for (int64_t k = 0; k <= each->lane->high; k++) {
        weft_expr *condition = each->load->operands[1];
        if (each->stride)
            condition =
                simplify(substitute(condition, each->lane, make_like(each->lane, (double)k)));
        weft_expr **known = &self->conditions[each->slot + k * each->stride];
        if (*known && *known != condition)
            return false;
        *known = condition;
    }
    return true;
}

/* Gives the uses one run, which ends at `last`, if that takes fewer loads than they do. */
static run *share_run(use **uses, int count, int64_t last, const weft_target *target)
{
    weft_expr *base = uses[0]->base;
    weft_context *context = base->context;
    run *self = ARENA_NEW(context, run, 1);
    self->width = target->vector_bytes / (int64_t)weft_type_size(base->type);
    int64_t start = floor_quotient(uses[0]->first, self->width) * self->width;
    self->origin =
        make_load(base->buffer, fold_int(EXPR_ADD, base->operands[0], start), base->operands[1]);
    self->count = (last - start) / self->width * self->width + self->width;
    self->conditions = ARENA_NEW(context, weft_expr *, self->count);
    int64_t saved = 0;
    for (int i = 0; i < count; i++) {
        uses[i]->slot = uses[i]->first - start;
        saved += greater(uses[i]->stride, 1);
        if (!note_conditions(self, uses[i]))
            return NULL;
    }
    for (int64_t slot = 0; slot < self->count; slot += fetch_width(self, slot))
        saved -= self->conditions[slot] != NULL;
    if (saved <= 0)
        return NULL;
    for (int i = 0; i < count; i++)
        uses[i]->shared = self;
    return self;
}

static void place_run(run *self, pointer_map *copy_of, pointer_list *copies)
{
    weft_context *context = self->origin->context;
    const buffer *source = self->origin->buffer;
    self->copy = map_get(copy_of, source);
    if (!self->copy) {
        self->copy = ARENA_NEW(context, buffer, 1);
        *self->copy = (buffer){weft_format(context, "%s.loaded", source->name), source->type,
                               BUFFER_STACK, .count = make_index(context, 0)};
        map_put(copy_of, source, self->copy);
        list_append(context, copies, self->copy);
    }
    self->place = self->copy->count->integer;
    self->copy->count = make_index(context, self->place + self->count);
}

/* Loads that overlap or touch belong to one run. Gives the private buffers of the runs. */
static pointer_list find_runs(pointer_list all, const weft_target *target)
{
    pointer_list copies = {0};
    pointer_map copy_of = {0};
    use **uses = (use **)all.items;
    qsort((void *)uses, (size_t)all.count, sizeof(use *), by_place);
    for (int first = 0, end = 0; first < all.count; first = end) {
        int64_t last = uses[first]->first;
        for (; end < all.count && uses[end]->base == uses[first]->base &&
               uses[end]->first <= last + 1;
             end++)
            last = greater(last, last_of(uses[end]));
        run *shared = end - first > 1 ? share_run(&uses[first], end - first, last, target) : NULL;
        if (shared)
            place_run(shared, &copy_of, &copies);
    }
    map_clear(&copy_of);
    return copies;
}

static weft_expr *dense_load(buffer *source, weft_expr *start, weft_expr *condition, int64_t width)
{
    weft_expr *index = width > 1 ? make_ramp(start, make_like(start, 1), (int)width) : start;
    return make_load(source, index, make_broadcast(condition, (int)width));
}

/* Copies the element and those that come with it, unless that has happened. */
static statement *fetch(run *self, int64_t slot)
{
    weft_context *context = self->origin->context;
    weft_expr *condition = self->conditions[slot];
    if (!condition)
        return NULL;
    int64_t width = fetch_width(self, slot);
    int64_t start = slot / width * width;
    for (int64_t i = 0; i < width; i++)
        self->conditions[start + i] = NULL;
    weft_expr *place = dense_load(self->copy, make_index(context, self->place + start),
                                  make_bool(context, true), width);
    weft_expr *value =
        condition->high
            ? dense_load(self->origin->buffer, fold_int(EXPR_ADD, self->origin->operands[0], start),
                         condition, width)
            : make_like(place, 0);
    return make_store(1, &place, &value);
}

/* Appends the fetches that the statement still needs, and then the statement. */
static void read_copies(statement *code, const pointer_list *uses, pointer_list *block)
{
    weft_context *context = code->context;
    rewriter copies = {0};
    bool has_changed = false;
    FOR_EACH (const use, each, *uses) {
        if (!each->shared)
            continue;
        for (int64_t k = 0; k <= each->lane->high; k++)
            list_append(context, block, fetch(each->shared, each->slot + k * each->stride));
        weft_expr *index = fold_int(EXPR_ADD, make_binary_int(EXPR_MUL, each->lane, each->stride),
                                    each->shared->place + each->slot);
        map_put(&copies.done, each->load,
                make_load(each->shared->copy, index, make_bool(context, true)));
        has_changed = true;
    }
    list_append(context, block, has_changed ? rewrite_statement(&copies, code) : code);
    map_clear(&copies.done);
}

pointer_list shared_buffers_stored_in(const statement *code)
{
    pointer_list written = buffers_stored_in(code);
    pointer_list shared = {0};
    FOR_EACH (buffer, each, written)
        if (each->home != BUFFER_STACK)
            list_append(code->context, &shared, each);
    return shared;
}

static statement *share_nested(statement *code, void *target)
{
    weft_context *context = code->context;
    if (code->kind == STATEMENT_FOR && code->loop == LOOP_VECTOR && !plain_store(code))
        return code;
    if (code->kind != STATEMENT_BLOCK && !plain_store(code))
        return change_children(code, share_nested, target);
    pointer_list children =
        code->kind == STATEMENT_BLOCK ? code->children : (pointer_list){1, (void *[]){code}};
    pointer_list written = shared_buffers_stored_in(code);
    pointer_list *uses = ARENA_NEW(context, pointer_list, children.count);
    pointer_list all = {0};
    FOR_EACH (const statement, child, children) {
        find_uses(child, &written, &uses[child_index]);
        list_extend(context, &all, &uses[child_index]);
    }
    pointer_list copies = all.count ? find_runs(all, target) : all;
    pointer_list block = {0};
    FOR_EACH (statement, child, children)
        read_copies(plain_store(child) ? child : share_nested(child, target), &uses[child_index],
                    &block);
    code = make_block(context, &block);
    FOR_EACH (buffer, copy, copies)
        code = make_allocate(copy, code);
    return code;
}

statement *share_loads(statement *code, const weft_target *target)
{
    return is_device(target) ? share_nested(code, (void *)target) : code;
}

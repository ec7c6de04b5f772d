/* Loop partitioning. Padding and splits that do not divide leave inequalities on counters. A loop
 * whose whole body is under one gets a shorter range. Otherwise it is cut into borders, which keep
 * their guards, and an interior where all of them hold. Inner loops go first, since they gain the
 * most, until the target's budget for code is spent. */
#include "schedules/passes/passes.h"

/* A loop this short is not worth cutting at points that are known only at run time. A loop further
 * out can usually be cut instead. */
static const int64_t SHORT_LOOP = 16;

typedef struct partitioner {
    int64_t budget;
    int64_t copies; /* that the unrolled loops around here will make */
} partitioner;

/* The iterations of one loop in which some conditions hold. */
typedef struct interior {
    const statement *loop;
    pointer_list written; /* the buffers that the loop changes */
    weft_expr *first;
    weft_expr *end;
    pointer_list settled;
    /* Conditions that no range settles, but that `test` does, once in each iteration. */
    pointer_list tested;
    weft_expr *test;
} interior;

static int64_t trips_of(const statement *loop)
{
    const variable *counter = loop->variable->variable;
    return fold(EXPR_SUB, counter->end, counter->begin)->high;
}

/* Roughly the instructions that the code will be. */
static int64_t size_of(const statement *code)
{
    if (!code)
        return 0;
    pointer_list exprs = {0};
    pointer_list nodes = {0};
    own_exprs(code, &exprs);
    collect_nodes(&exprs, &nodes);
    int64_t size = size_of(code->body) + size_of(code->otherwise);
    FOR_EACH (const weft_expr, node, nodes) {
        bool is_function = family_of(node->kind) == FAMILY_TRANSCENDENTAL;
        size += is_function ? 20 : node->operand_count && node->type != WEFT_INDEX;
    }
    FOR_EACH (const statement, child, code->children)
        size += size_of(child);
    if (code->kind != STATEMENT_FOR)
        return size;
    return code->loop == LOOP_UNROLLED ? size * trips_of(code) : size + 4;
}

/* A load that leaves its guards behind gets one on its buffer's bounds. */
static weft_expr *make_load_safe(rewriter *self, weft_expr *expr)
{
    expr = rewrite_operands(self, expr);
    if (expr->kind != EXPR_LOAD)
        return expr;
    weft_expr *index = expr->operands[0];
    weft_expr *is_inside = make_both(fold(EXPR_LESS_EQUAL, make_like(index, 0), index),
                                     fold(EXPR_LESS, index, expr->buffer->count));
    pointer_list parts = {0};
    split_conjunction(make_both(expr->operands[1], is_inside), &parts);
    weft_expr *predicate = make_bool(expr->context, true);
    FOR_EACH (weft_expr, part, parts)
        predicate = make_both(predicate, part);
    return make_load(expr->buffer, index, predicate);
}

/* `expr` as it can be computed before the loop, or NULL. */
static weft_expr *hoisted(const interior *self, weft_expr *expr)
{
    if (!(expr->contents & HAS_READ))
        return expr;
    pointer_list loads = {0};
    collect(expr, EXPR_LOAD, &loads);
    FOR_EACH (const weft_expr, load, loads)
        if (list_find(&self->written, load->buffer) >= 0)
            return NULL;
    rewriter safety = {.rule = make_load_safe};
    expr = rewrite(&safety, expr);
    map_clear(&safety.done);
    return simplify(expr);
}

/* Narrows the interior to where `margin >= 0`, unless that is no range or would leave nothing. */
static bool narrow(interior *self, weft_expr *margin, bool wants_constant)
{
    weft_expr *base = NULL;
    weft_expr *stride = linear_stride(margin, self->loop->variable, &base);
    if (!stride || !base || !is_constant(stride) || stride->integer == 0)
        return false;
    base = hoisted(self, simplify(base));
    if (!base || (wants_constant && !is_constant(base)))
        return false;
    weft_expr *steps = fold_int(EXPR_FLOOR_DIV, base, llabs(stride->integer));
    weft_expr *first = self->first;
    weft_expr *end = self->end;
    if (stride->integer > 0)
        first = fold(EXPR_MAX, first, make_unary(EXPR_NEG, steps));
    else
        end = fold(EXPR_MIN, end, make_binary_int(EXPR_ADD, steps, 1));
    if (is_at_most(end, first))
        return false;
    self->first = first;
    self->end = end;
    return true;
}

static interior begin_interior(const statement *loop)
{
    const variable *counter = loop->variable->variable;
    interior self = {loop, .first = counter->begin, .end = counter->end,
                     .test = make_bool(loop->context, true)};
    pointer_list statements = {0};
    collect_statements(loop, &statements);
    FOR_EACH (const statement, code, statements)
        for (int k = 0; k < code->store_count; k++)
            list_include(loop->context, &self.written, code->places[k]->buffer);
    return self;
}

/* The loop over another range, in which `conditions` hold. */
static statement *loop_over(const statement *loop, weft_expr *begin, weft_expr *end,
                            const pointer_list *conditions)
{
    const variable *old = loop->variable->variable;
    weft_expr *counter = make_ranged(old->name, old->role, begin, end);
    pointer_map facts = {0};
    map_put(&facts, loop->variable, counter);
    FOR_EACH (weft_expr, condition, *conditions)
        map_put(&facts, condition, make_bool(loop->context, true));
    statement *body = is_at_most(end, begin) ? NULL : loop->body;
    statement *changed = make_for(counter, loop->loop, simplify_assuming(body, &facts));
    bool is_single = is_at_most(end, fold_int(EXPR_ADD, begin, 1));
    return is_single ? simplify_assuming(changed, &facts) : changed;
}

static statement *trim(statement *loop)
{
    if (loop->body->kind != STATEMENT_IF)
        return loop;
    interior kept = begin_interior(loop);
    for (const statement *branch = loop->body;
         branch && branch->kind == STATEMENT_IF && !branch->otherwise; branch = branch->body) {
        pointer_list parts = {0};
        split_conjunction(branch->expr, &parts);
        FOR_EACH (weft_expr, part, parts) {
            weft_expr *margin = inequality_margin(part);
            if (margin && narrow(&kept, margin, false))
                list_append(loop->context, &kept.settled, part);
        }
    }
    return kept.settled.count ? loop_over(loop, kept.first, kept.end, &kept.settled) : loop;
}

/* The loops between the one being cut and a condition, innermost first. */
typedef struct inner_loop {
    const statement *loop;
    const struct inner_loop *outer;
} inner_loop;

static void consider(interior *self, weft_expr *condition, const inner_loop *inner)
{
    weft_context *context = condition->context;
    weft_expr *margin = inequality_margin(condition);
    if (!margin || !depends_on(margin, self->loop->variable) ||
        list_find(&self->settled, condition) >= 0 || list_find(&self->tested, condition) >= 0)
        return;
    weft_expr *worst = margin;
    for (; inner && worst; inner = inner->outer) {
        weft_expr *counter = inner->loop->variable;
        /* Such a loop has dealt with the condition, and this is one of its borders. */
        if (counter->contents & HAS_MOVING_RANGE && depends_on(worst, counter))
            return;
        worst = bound_over(worst, counter, false);
    }
    if (!worst || worst->high < 0)
        return;
    bool is_serial = self->loop->loop == LOOP_SERIAL;
    if (is_serial && narrow(self, worst, trips_of(self->loop) <= SHORT_LOOP)) {
        list_append(context, &self->settled, condition);
    } else if (worst != margin && !(worst->contents & HAS_READ) &&
               !(is_serial && linear_stride(worst, self->loop->variable, NULL))) {
        list_append(context, &self->tested, condition);
        self->test = make_both(self->test, fold(EXPR_LESS_EQUAL, make_index(context, 0), worst));
    }
}

static void find_conditions(interior *self, const statement *code, const inner_loop *inner)
{
    if (!code)
        return;
    pointer_list exprs = {0};
    pointer_list nodes = {0};
    pointer_list parts = {0};
    own_exprs(code, &exprs);
    collect_nodes(&exprs, &nodes);
    if (code->kind == STATEMENT_IF && !code->otherwise)
        split_conjunction(code->expr, &parts);
    FOR_EACH (weft_expr, node, nodes)
        if (node->kind == EXPR_LOAD || node->kind == EXPR_SELECT)
            split_conjunction(node->operands[node->kind == EXPR_LOAD], &parts);
    FOR_EACH (weft_expr, part, parts)
        consider(self, part, inner);
    inner_loop here = {code, inner};
    find_conditions(self, code->body, code->kind == STATEMENT_FOR ? &here : inner);
    find_conditions(self, code->otherwise, inner);
    FOR_EACH (const statement, child, code->children)
        find_conditions(self, child, inner);
}

static bool can_afford(partitioner *self, int64_t size)
{
    int64_t cost = saturating_mul(size, self->copies);
    if (cost > self->budget)
        return false;
    self->budget -= cost;
    return true;
}

static bool mentions_any(const statement *code, const pointer_list *conditions)
{
    pointer_list nodes = {0};
    collect_statement_nodes(code, &nodes);
    FOR_EACH (const weft_expr, condition, *conditions)
        if (list_find(&nodes, condition) >= 0)
            return true;
    return false;
}

typedef struct versioning {
    partitioner *owner;
    const interior *inside;
} versioning;

/* Adds a version of the code without the tested conditions. Barriers will come between loops of
 * items, and must not be copied into both arms, so each such loop gets a branch of its own. */
static statement *add_fast_version(statement *code, void *data)
{
    const versioning *self = data;
    bool is_items = code->kind == STATEMENT_FOR && code->loop == LOOP_ITEMS;
    if (!is_items && holds_loop(code, LOOP_ITEMS))
        return change_children(code, add_fast_version, data);
    if (!mentions_any(code, &self->inside->tested))
        return code;
    pointer_map facts = {0};
    FOR_EACH (weft_expr, condition, self->inside->tested)
        map_put(&facts, condition, make_bool(code->context, true));
    statement *fast = simplify_assuming(code, &facts);
    return can_afford(self->owner, size_of(fast)) ? make_if(self->inside->test, fast, code) : code;
}

static statement *cut(partitioner *self, statement *loop);

/* A border of constant range may have an interior of its own, as the parts of a Concat have. */
static statement *cut_border(partitioner *self, statement *border, const statement *loop)
{
    bool is_loop = border && border->kind == STATEMENT_FOR &&
                   border->variable->variable->name == loop->variable->variable->name &&
                   border->loop == LOOP_SERIAL && !(border->variable->contents & HAS_MOVING_RANGE);
    return is_loop ? cut(self, border) : border;
}

static statement *cut(partitioner *self, statement *loop)
{
    interior inside = begin_interior(loop);
    find_conditions(&inside, loop->body, NULL);
    if (!inside.settled.count && !inside.tested.count)
        return loop;
    if (!inside.settled.count)
        return change_children(loop, add_fast_version, &(versioning){self, &inside});
    const variable *counter = loop->variable->variable;
    const pointer_list nothing = {0};
    weft_expr *first = fold(EXPR_MIN, inside.first, fold(EXPR_MAX, counter->begin, counter->end));
    weft_expr *end = fold(EXPR_MAX, first, inside.end);
    statement *before = loop_over(loop, counter->begin, first, &nothing);
    statement *middle = loop_over(loop, first, end, &inside.settled);
    statement *after = loop_over(loop, end, counter->end, &nothing);
    if (!can_afford(self, size_of(before) + size_of(middle) + size_of(after) - size_of(loop)))
        return loop;
    before = cut_border(self, before, loop);
    return make_sequence(make_sequence(before, middle), cut_border(self, after, loop));
}

static statement *partition_nested(statement *code, void *data)
{
    partitioner *self = data;
    if (code->kind == STATEMENT_FOR && code->loop == LOOP_SERIAL)
        code = trim(code);
    if (!code)
        return NULL;
    int64_t copies = self->copies;
    bool is_loop = code->kind == STATEMENT_FOR;
    if (is_loop && code->loop == LOOP_UNROLLED)
        self->copies *= trips_of(code);
    code = change_children(code, partition_nested, self);
    self->copies = copies;
    bool can_be_cut = is_loop && code && (code->loop == LOOP_SERIAL || is_concurrent(code->loop));
    return can_be_cut ? cut(self, code) : code;
}

/* The condition of a select in the loop that is the same in all its iterations, or NULL. */
static weft_expr *find_invariant_choice(const statement *loop)
{
    pointer_list nodes = {0};
    pointer_list statements = {0};
    collect_statement_nodes(loop->body, &nodes);
    collect_statements(loop, &statements);
    FOR_EACH (const weft_expr, node, nodes) {
        weft_expr *condition = node->kind == EXPR_SELECT ? node->operands[0] : NULL;
        bool is_invariant =
            condition && node->type != WEFT_INDEX && !(condition->contents & HAS_READ);
        FOR_EACH (const statement, inner, statements)
            is_invariant =
                is_invariant && !(inner->variable && depends_on(condition, inner->variable));
        if (is_invariant)
            return condition;
    }
    return NULL;
}

/* Loop unswitching, for the padding that no cut has removed. */
static statement *unswitch(statement *code, void *data)
{
    bool is_serial = code->kind == STATEMENT_FOR && code->loop == LOOP_SERIAL;
    weft_expr *condition = is_serial ? find_invariant_choice(code) : NULL;
    if (!condition || !can_afford(data, size_of(code)))
        return change_children(code, unswitch, data);
    return simplify_statement(make_if(condition, code, code));
}

statement *partition_loops(statement *code, const weft_target *target)
{
    partitioner self = {target->code_budget, 1};
    code = partition_nested(code, &self);
    return code && target->is_single_issue ? unswitch(code, &self) : code;
}

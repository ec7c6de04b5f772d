/* Loop partitioning. Padding and splits that do not divide leave inequalities on counters. A loop
 * whose whole body is under one gets a shorter range. Otherwise it is cut into borders, which keep
 * their guards, and an interior where all of them hold and no index is clamped. Inner loops go
 * first, since they gain the most, until the target's budget for code is spent. */
#include "schedules/passes/passes.h"

/* A loop this short is not worth cutting at points that are known only at run time. A loop further
 * out can usually be cut instead. */
static const int64_t SHORT_LOOP = 16;
/* A loop with more conditions than this is first cut in the middle. */
static const int MANY_CONDITIONS = 64;

/* The size of a border counts guards that unrolling will settle. Where code is cheap, that should
 * not cost an unrolled window its interior. */
static const int64_t LARGE_CACHE_ALLOWANCE = 2;

typedef struct partitioner {
    int64_t budget;
    int64_t copies; /* that the unrolled loops around here will make */
    bool is_on_device;
} partitioner;

/* The iterations of one loop in which some conditions hold. */
typedef struct interior {
    const statement *loop;
    pointer_list written; /* the buffers that the loop changes */
    weft_expr *first;
    weft_expr *end;
    weft_expr *start; /* what the conditions alone ask of `first` */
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

int instructions_for(const weft_expr *node)
{
    bool is_function = family_of(node->kind) == FAMILY_TRANSCENDENTAL;
    return is_function ? 20 : node->operand_count && node->type != WEFT_INDEX;
}

int64_t code_size(const statement *code)
{
    if (!code)
        return 0;
    pointer_list exprs = {0};
    pointer_list nodes = {0};
    own_exprs(code, &exprs);
    collect_nodes(&exprs, &nodes);
    int64_t size = code_size(code->body) + code_size(code->otherwise);
    FOR_EACH (const weft_expr, node, nodes)
        size += instructions_for(node);
    FOR_EACH (const statement, child, code->children)
        size += code_size(child);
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
    pointer_list parts = {0};
    split_conjunction(make_both(expr->operands[1], within_buffer(expr->buffer, index)), &parts);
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
    if (stride->integer > 0)
        self->start = fold(EXPR_MAX, self->start, make_unary(EXPR_NEG, steps));
    return true;
}

static interior begin_interior(const statement *loop)
{
    const variable *counter = loop->variable->variable;
    return (interior){loop,
                      buffers_stored_in(loop),
                      .first = counter->begin,
                      .end = counter->end,
                      .start = make_index(loop->context, counter->begin->low),
                      .test = make_bool(loop->context, true)};
}

/* The loops between the one being cut and a condition, innermost first. */
typedef struct inner_loop {
    const statement *loop;
    const struct inner_loop *outer;
} inner_loop;

static void consider(interior *self, weft_expr *condition, const inner_loop *inner);

/* Removes the clamps whose conditions are known, inner ones first. With a `seeker`, it first offers
 * the conditions to that interior. */
typedef struct unclamping {
    rewriter base;
    const pointer_list *known;
    interior *seeker;
    const inner_loop *inner;
} unclamping;

static weft_expr *unclamp(rewriter *base, weft_expr *expr)
{
    const unclamping *self = (unclamping *)base;
    expr = rewrite_operands(base, expr);
    pointer_list conditions = {0};
    weft_expr *kept = inside_clamp(expr, &conditions);
    if (!kept)
        return expr;
    /* Only a clamp along the innermost loop is worth a border: it makes a gather of a vector. */
    bool is_sought =
        self->seeker && (!self->inner || depends_on(kept, self->inner->loop->variable));
    bool holds = true;
    FOR_EACH (weft_expr, condition, conditions) {
        if (is_sought)
            consider(self->seeker, condition, self->inner);
        holds &= condition->low == 1 || list_find(self->known, condition) >= 0 ||
                 (is_sought && list_find(&self->seeker->tested, condition) >= 0);
    }
    return holds ? kept : expr;
}

/* Adds to `facts` that `conditions` hold, and simplifies the code with them. */
static statement *assume(statement *code, const pointer_list *conditions, pointer_map *facts)
{
    FOR_EACH (weft_expr, condition, *conditions)
        map_put(facts, condition, make_bool(condition->context, true));
    unclamping clamps = {{.rule = unclamp}, .known = conditions};
    code = code && conditions->count ? rewrite_statement(&clamps.base, code) : code;
    map_clear(&clamps.base.done);
    return simplify_assuming(code, facts);
}

/* The loop over another range, in which `conditions` hold. */
static statement *loop_over(const statement *loop, weft_expr *begin, weft_expr *end,
                            const pointer_list *conditions)
{
    const variable *old = loop->variable->variable;
    weft_expr *counter = make_ranged(old->name, old->role, begin, end);
    pointer_map facts = {0};
    map_put(&facts, loop->variable, counter);
    statement *body = is_at_most(end, begin) ? NULL : loop->body;
    statement *changed = make_for(counter, loop->loop, assume(body, conditions, &facts));
    bool is_single = is_at_most(end, fold_int(EXPR_ADD, begin, 1));
    return is_single ? simplify_assuming(changed, &facts) : changed;
}

/* Ends a long loop where a split's guard, which lies inside further loops, fails for all of them.
 */
static void trim_to_tail(interior *kept, weft_expr *margin, const inner_loop *inner)
{
    weft_expr *stride = linear_stride(margin, kept->loop->variable, NULL);
    if (!stride || stride->high >= 0 || margin->contents & HAS_READ ||
        trips_of(kept->loop) <= SHORT_LOOP)
        return;
    weft_expr *best = margin;
    weft_expr *worst = margin;
    for (; inner && best && worst; inner = inner->outer) {
        best = bound_over(best, inner->loop->variable, true);
        worst = bound_over(worst, inner->loop->variable, false);
    }
    /* The iterations of a window overlap instead, and a loop further out has its border. */
    if (best && worst && fold(EXPR_SUB, best, worst)->high < -stride->high)
        narrow(kept, best, false);
}

static void trim_to_guards(interior *kept, const statement *code, const inner_loop *inner)
{
    if (code->kind == STATEMENT_FOR)
        trim_to_guards(kept, code->body, &(inner_loop){code, inner});
    if (code->kind != STATEMENT_IF || code->otherwise)
        return;
    pointer_list parts = {0};
    split_conjunction(code->expr, &parts);
    FOR_EACH (weft_expr, part, parts) {
        weft_expr *margin = inequality_margin(part);
        if (margin && inner)
            trim_to_tail(kept, margin, inner);
        else if (margin && narrow(kept, margin, false))
            list_append(code->context, &kept->settled, part);
    }
    trim_to_guards(kept, code->body, inner);
}

static statement *trim(statement *loop)
{
    if (loop->body->kind != STATEMENT_IF && loop->body->kind != STATEMENT_FOR)
        return loop;
    interior kept = begin_interior(loop);
    trim_to_guards(&kept, loop->body, NULL);
    bool is_changed = kept.settled.count || kept.end != loop->variable->variable->end;
    return is_changed ? loop_over(loop, kept.first, kept.end, &kept.settled) : loop;
}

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
    unclamping clamps = {{.rule = unclamp}, &self->settled, self, inner};
    FOR_EACH (weft_expr, node, nodes)
        if (node->kind == EXPR_LOAD && code->kind == STATEMENT_STORE)
            rewrite(&clamps.base, node->operands[0]);
    map_clear(&clamps.base.done);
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
    pointer_list of_clamps = {0};
    FOR_EACH (weft_expr, node, nodes)
        inside_clamp(node, &of_clamps);
    FOR_EACH (const weft_expr, condition, *conditions)
        if (list_find(&nodes, condition) >= 0 || list_find(&of_clamps, condition) >= 0)
            return true;
    return false;
}

typedef struct versioning {
    partitioner *owner;
    const interior *inside;
} versioning;

/* Adds a version of the code without the tested conditions. */
static statement *add_fast_version(statement *code, void *data)
{
    const versioning *self = data;
    if (!mentions_any(code, &self->inside->tested))
        return code;
    statement *fast = assume(code, &self->inside->tested, &(pointer_map){0});
    return can_afford(self->owner, code_size(fast)) ? make_if(self->inside->test, fast, code)
                                                    : code;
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

/* Each cut simplifies all that is left, so taking the parts of a long Concat off one by one would
 * cost their square. NULL unless the halves share the code out, as those of a Concat do. */
static statement *cut_by_halves(partitioner *self, const statement *loop)
{
    const variable *counter = loop->variable->variable;
    if (!is_constant(counter->begin) || !is_constant(counter->end) || trips_of(loop) < 2)
        return NULL;
    const pointer_list nothing = {0};
    weft_expr *middle = fold_int(EXPR_ADD, counter->begin, trips_of(loop) / 2);
    statement *early = loop_over(loop, counter->begin, middle, &nothing);
    statement *late = loop_over(loop, middle, counter->end, &nothing);
    int64_t size = code_size(loop), growth = code_size(early) + code_size(late) - size;
    if (growth > size / 2 || !can_afford(self, growth))
        return NULL;
    early = cut_border(self, early, loop);
    return make_sequence(early, cut_border(self, late, loop));
}

static statement *cut(partitioner *self, statement *loop)
{
    interior inside = begin_interior(loop);
    find_conditions(&inside, loop->body, NULL);
    /* A wave whose items disagreed on the test would run both versions. */
    if (!inside.settled.count && (!inside.tested.count || self->is_on_device))
        return loop;
    if (!inside.settled.count)
        return change_children(loop, add_fast_version, &(versioning){self, &inside});
    statement *halves = inside.settled.count > MANY_CONDITIONS ? cut_by_halves(self, loop) : NULL;
    if (halves)
        return halves;
    const variable *counter = loop->variable->variable;
    const pointer_list nothing = {0};
    /* A range that ends before it begins is empty, so the three need no clamps against each other.
     */
    statement *before =
        loop_over(loop, counter->begin, fold(EXPR_MIN, inside.start, counter->end), &nothing);
    statement *middle = loop_over(loop, inside.first, inside.end, &inside.settled);
    statement *after =
        loop_over(loop, fold(EXPR_MAX, inside.first, inside.end), counter->end, &nothing);
    if (!can_afford(self,
                    code_size(before) + code_size(middle) + code_size(after) - code_size(loop)))
        return loop;
    before = cut_border(self, before, loop);
    return make_sequence(make_sequence(before, middle), cut_border(self, after, loop));
}

/* A device has no masks, so each masked access is a branch. One branch for a whole statement costs
 * less: its vector is full, or partly on, or off. */
static statement *separate_full_vectors(statement *loop)
{
    const statement *branch = loop->body;
    weft_expr *margin =
        branch->kind == STATEMENT_IF && !branch->otherwise ? inequality_margin(branch->expr) : NULL;
    weft_expr *least = margin ? bound_over(margin, loop->variable, false) : NULL;
    weft_expr *most = margin ? bound_over(margin, loop->variable, true) : NULL;
    if (!least || !most || least == most)
        return loop;
    weft_expr *zero = make_like(margin, 0);
    return make_if(fold(EXPR_LESS_EQUAL, zero, least),
                   make_for(loop->variable, LOOP_VECTOR, branch->body),
                   make_if(fold(EXPR_LESS_EQUAL, zero, most), loop, NULL));
}

/* On a device, the items of a wave would leave the parts of a ragged loop at different times. */
static bool can_be_cut(const partitioner *self, const statement *loop)
{
    if (self->is_on_device && loop->variable->variable->end->contents & HAS_READ)
        return false;
    return loop->loop == LOOP_SERIAL || is_concurrent(loop->loop);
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
    return is_loop && code && can_be_cut(self, code) ? cut(self, code) : code;
}

static statement *separate_nested(statement *code, void *data)
{
    if (code->kind == STATEMENT_FOR && code->loop == LOOP_VECTOR)
        return separate_full_vectors(code);
    return change_children(code, separate_nested, data);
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
    if (!condition || !can_afford(data, code_size(code)))
        return change_children(code, unswitch, data);
    return simplify_statement(make_if(condition, code, code));
}

statement *partition_loops(statement *code, const weft_target *target)
{
    int64_t budget = target->code_budget * (target->has_large_caches ? LARGE_CACHE_ALLOWANCE : 1);
    partitioner self = {budget, 1, is_device(target)};
    code = partition_nested(code, &self);
    if (code && is_device(target))
        return separate_nested(code, NULL);
    return code && target->is_single_issue ? unswitch(code, &self) : code;
}

/* Turns the loop of a dot product into one instruction. With the vector loop inside it, if there is
 * one, it makes a single vector whose lanes run through each output's group in turn. A guard on
 * those lanes sets a factor to zero. */
#include "schedules/passes/vectorize.h"

typedef struct dot_nest {
    const vector_loop *shared;
    weft_expr *term;   /* the counter of the dot product's loop */
    weft_expr *output; /* that of the vector loop, or NULL */
    int outputs;
    const statement *store;
    weft_expr *gate; /* the guards that use neither counter */
    pointer_list of_terms;
    pointer_list of_outputs; /* these may use the term too */
} dot_nest;

static bool uses_output(const dot_nest *self, weft_expr *expr)
{
    return self->output && depends_on(expr, self->output);
}

/* Sorts the guards, and gives what is under them. Those that read stay branches. */
static const statement *strip_guards(dot_nest *self, const statement *code)
{
    while (code->kind == STATEMENT_IF && code->body && !code->otherwise &&
           !(code->expr->contents & HAS_READ)) {
        pointer_list parts = {0};
        split_conjunction(code->expr, &parts);
        FOR_EACH (weft_expr, part, parts) {
            if (uses_output(self, part))
                list_append(code->context, &self->of_outputs, part);
            else if (depends_on(part, self->term))
                list_append(code->context, &self->of_terms, part);
            else
                self->gate = make_both(self->gate, part);
        }
        code = code->body;
    }
    return code;
}

static bool take_apart(dot_nest *self, const statement *loop)
{
    const statement *code = strip_guards(self, loop->body);
    if (code->kind == STATEMENT_FOR) {
        self->output = code->variable;
        self->outputs = (int)code->variable->high + 1;
        code = strip_guards(self, code->body);
    }
    self->store = code;
    if (!code->dot)
        return false;
    const weft_expr *sum = code->values[0];
    int lanes =
        code->dot->is_vector ? self->shared->target->vector_bytes / (int)sizeof(int32_t) : 1;
    return self->outputs == lanes && sum->kind == EXPR_ADD && sum->operands[0] == code->places[0] &&
           sum->operands[1]->kind == EXPR_MUL;
}

static vector_loop with_lanes(const dot_nest *self, int lanes)
{
    vector_loop loop = *self->shared;
    loop.lanes = lanes;
    loop.lane = make_ranged("lane", VARIABLE_LOOP, make_index(loop.context, 0),
                            make_index(loop.context, lanes));
    return loop;
}

/* Whether the first output is computed wherever any is. Then a factor that all outputs share can be
 * loaded without their guards. */
static bool has_first_output(const dot_nest *self)
{
    vector_loop loop = *self->shared;
    loop.lane = self->output;
    loop.lanes = self->outputs;
    return narrow_states(&loop, NULL, &self->of_outputs)[0] == LANE_ON;
}

/* The factor without the casts that only widened it. */
static weft_expr *narrowed(weft_expr *factor, weft_type type)
{
    while (factor->kind == EXPR_CAST && factor->type != type &&
           weft_type_is_integer(factor->operands[0]->type) &&
           factor->operands[0]->low == factor->low && factor->operands[0]->high == factor->high)
        factor = factor->operands[0];
    return make_cast(type, factor);
}

/* A factor's group for each output, or for one that stands for all. */
static weft_expr *widen_factor(const dot_nest *self, weft_expr *factor, bool is_shared,
                               bool is_zeroed)
{
    int group = self->store->dot->group;
    vector_loop loop = with_lanes(self, is_shared ? group : group * self->outputs);
    weft_expr *term = fold_int(EXPR_FLOOR_MOD, loop.lane, group);
    rewriter renaming = {0};
    map_put(&renaming.done, self->term, term);
    if (self->output)
        map_put(&renaming.done, self->output, fold_int(EXPR_FLOOR_DIV, loop.lane, group));
    pointer_list conditions = {0};
    split_conjunction(fold(EXPR_LESS, term, self->term->variable->end), &conditions);
    FOR_EACH (weft_expr, guard, self->of_terms)
        split_conjunction(simplify(rewrite(&renaming, guard)), &conditions);
    for (int i = 0; !is_shared && i < self->of_outputs.count; i++)
        split_conjunction(simplify(rewrite(&renaming, self->of_outputs.items[i])), &conditions);
    mask_scope body = open_scope(&loop, NULL, (pointer_list){0});
    mask_scope masking = open_scope(&loop, &body, conditions);
    weft_expr *value = widen(&masking, simplify(rewrite(&renaming, factor)));
    if (is_zeroed && conditions.count)
        value = make_select(widen_mask(&masking, &(pointer_list){0}, value->type), value,
                            make_like(value, 0));
    map_clear(&masking.widener.done);
    map_clear(&body.widener.done);
    map_clear(&renaming.done);
    return value;
}

statement *vectorize_dot(const vector_loop *shared, const statement *loop)
{
    weft_context *context = shared->context;
    dot_nest self = {shared, loop->variable, .outputs = 1, .gate = make_bool(context, true)};
    if (!take_apart(&self, loop))
        return NULL;
    const dot_instruction *instruction = self.store->dot;
    weft_expr *const *factors = self.store->values[0]->operands[1]->operands;
    bool can_share = !self.output || has_first_output(&self);
    bool is_shared[2];
    for (int i = 0; i < 2; i++)
        is_shared[i] = can_share && !uses_output(&self, factors[i]);
    /* One zero is enough. A shared factor is the cheaper to mask, but knows no single output. */
    is_shared[1] &= !(is_shared[0] && self.of_outputs.count);
    int zeroed = self.of_outputs.count ? is_shared[0] : is_shared[1] && !is_shared[0];

    /* Accumulators lie side by side, and all their lanes exist. */
    const weft_expr *place = self.store->places[0];
    weft_expr *slot = place->operands[0];
    if (self.output)
        slot = make_ramp(simplify(substitute(slot, self.output, make_index(context, 0))),
                         make_index(context, 1), self.outputs);
    weft_expr *operands[3] = {
        make_load(place->buffer, slot, make_broadcast(make_bool(context, true), self.outputs))};
    for (int i = 0; i < 2; i++)
        operands[1 + i] = widen_factor(&self, narrowed(factors[i], instruction->types[i]),
                                       is_shared[i], i == zeroed);
    weft_expr *sums = make_expr(
        context, (expr_parts){EXPR_DOT, WEFT_I32, self.outputs, 0, instruction, 3, operands});
    return make_if(self.gate, make_store(1, operands, &sums), NULL);
}

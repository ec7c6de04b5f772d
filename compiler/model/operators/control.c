/* Operators that have subgraphs: If, Loop and Scan. A subgraph's nodes are converted like any
 * others, once its inputs have tensors. */
#include "compiler/model/subgraphs.h"
#include "ir/tensor/tensor.h"

#include <weft/control.h>

static const model_graph *graph_attribute(const call *self, const char *name)
{
    const model_attribute *given = find_attribute(self->node, name);
    return given && given->graph ? given->graph
                                 : MALFORMED(self, "it needs a graph in the attribute '%s'", name);
}

static bool expect_signature(const call *self, const model_graph *graph, int inputs, int outputs)
{
    if (graph && (graph->input_count != inputs || graph->output_count < outputs))
        weft_fail(self->context, WEFT_BAD_FILE,
                  "its subgraph has %d inputs and %d outputs, but needs %d and %d",
                  graph->input_count, graph->output_count, inputs, outputs);
    return graph && !call_failed(self);
}

static void bind_input(const call *self, const model_value *input, weft_tensor *tensor,
                       dependence depends)
{
    imported(self->owner, input)->tensor = tensor;
    imported(self->owner, input)->depends = depends;
}

static void take_outputs(const call *self, const model_value *const *outputs, int count,
                         weft_tensor **tensors)
{
    for (int k = 0; k < count; k++)
        tensors[k] = plain_tensor(self->owner, outputs[k]);
}

static weft_expr *truth_of(const call *self, weft_tensor *condition)
{
    if (weft_tensor_type(condition) != WEFT_BOOL)
        return MALFORMED(self, "the condition %s must be a bool", tensor_label(condition));
    return condition ? only_element(self, condition) : NULL;
}

/* Gives the results as the node's outputs. Each is a view, which may take the output's name. */
static weft_tensor *give_results(call *self, weft_tensor *const *results)
{
    for (int k = 0; k < self->node->output_count; k++)
        if (output_name(self, k))
            self->outputs[k] = copy_tensor(output_name(self, k), results[k]);
    return self->outputs[0];
}

/* The same for values that are handed on as they are, and so may be sequences. */
static weft_tensor *give_values(call *self, const model_value *const *values)
{
    int count = self->node->output_count;
    weft_tensor **results = ARENA_NEW(self->context, weft_tensor *, count);
    for (int k = 0; k < count; k++)
        results[k] = imported(self->owner, values[k])->tensor;
    self->same_values = values;
    return give_results(self, results);
}

/* If. */

static weft_tensor **convert_arm(const call *self, const model_graph *arm)
{
    int count = self->node->output_count;
    weft_tensor **results = ARENA_NEW(self->context, weft_tensor *, count);
    if (expect_signature(self, arm, 0, count)) {
        convert_nodes(self->owner, arm);
        take_outputs(self, arm->outputs, count, results);
    }
    return results;
}

static weft_tensor *convert_if(call *self)
{
    const model_graph *arms[] = {graph_attribute(self, "else_branch"),
                                 graph_attribute(self, "then_branch")};
    known_input(self, 0);
    weft_expr *condition = truth_of(self, self->inputs[0]);
    int64_t known = 0;
    if (call_failed(self))
        return NULL;
    if (weft_as_integer(condition, &known)) {
        const model_graph *arm = arms[known != 0];
        if (expect_signature(self, arm, 0, self->node->output_count))
            convert_nodes(self->owner, arm);
        return call_failed(self) ? NULL : give_values(self, arm->outputs);
    }
    int count = self->node->output_count;
    weft_tensor **if_true = convert_arm(self, arms[1]), **if_false = convert_arm(self, arms[0]);
    for (int k = 0; k < count && !call_failed(self); k++)
        if (!have_same_form(if_true[k], if_false[k]))
            return UNSUPPORTED(self,
                               "its branches give %s and %s, and which is taken is known only at "
                               "run time; settle that, as with --dim NAME=N or --const NAME=FILE",
                               tensor_label(if_true[k]), tensor_label(if_false[k]));
    weft_tensor **results = ARENA_NEW(self->context, weft_tensor *, count);
    weft_branch(self->name, condition, count, if_true, if_false, results);
    return give_results(self, results);
}

/* Loop. */

typedef struct loop {
    call *self;
    const model_graph *body;
    weft_repeat_options options;
    weft_expr *limit;     /* a count that is data, and so is part of the condition; or NULL */
    bool heeds_condition; /* whether the body may end the loop */
} loop;

/* Whether the body only hands on its own condition, or a true one from outside. */
static bool always_goes_on(const call *self, const model_graph *body)
{
    const model_value *value = body->outputs[0];
    while (!imported(self->owner, value)->tensor && value->producer &&
           value->producer->input_count == 1 &&
           (is_operator(value->producer, "Identity") || is_operator(value->producer, "Cast")))
        value = value->producer->inputs[0];
    const weft_array *known = weft_tensor_values(imported(self->owner, value)->tensor);
    return value == body->inputs[LOOP_CONDITION] ||
           (known && weft_array_count(known) == 1 && weft_array_get_real(known, 0) == 1);
}

/* The turn is listed as a size is, so that a slice may begin at it. */
static void bind_turn(const loop *state, const weft_turn *turn)
{
    const call *self = state->self;
    const model_value *const *inputs = state->body->inputs;
    weft_expr **number = ARENA_NEW(self->context, weft_expr *, 1);
    *number = weft_cast(WEFT_I64, turn->number);
    bind_input(self, inputs[0],
               tensor_of_entries(self->owner, inputs[0]->name, WEFT_NO_EXPRS, number), ON_SIZES);
    weft_tensor *holds =
        weft_compute(inputs[1]->name, WEFT_NO_EXPRS, make_bool(self->context, true));
    bind_input(self, inputs[LOOP_CONDITION], folded(self->owner, holds), ON_NOTHING);
    for (int k = 0; k < state->options.carried_count; k++)
        bind_input(self, inputs[LOOP_FIRST_CARRIED + k], turn->carried[k], ON_DATA);
}

static void convert_turn(weft_turn *turn, void *data)
{
    const loop *state = data;
    const call *self = state->self;
    const model_value *const *outputs = state->body->outputs;
    int carried = state->options.carried_count;
    bind_turn(state, turn);
    convert_nodes(self->owner, state->body);
    if (call_failed(self))
        return;
    take_outputs(self, outputs + 1, carried, turn->next);
    take_outputs(self, outputs + 1 + carried, state->options.stacked_count, turn->stacked);
    weft_expr *turns = weft_add_int(turn->number, 1);
    turn->goes_on = state->heeds_condition
                        ? truth_of(self, imported(self->owner, outputs[0])->tensor)
                        : make_bool(self->context, true);
    if (state->limit)
        turn->goes_on = weft_and(turn->goes_on, weft_less(turns, state->limit));
    if (state->options.stacked_count && !is_known_as(turn->goes_on, true))
        turn->stacked[0] = weft_require(
            weft_expand(part_name(self, "checked"), turn->stacked[0], WEFT_NO_EXPRS),
            weft_or(turn->goes_on, weft_equal(turns, state->options.count)),
            weft_format(self->context,
                        "the loop '%s' stacks values and stops before its count, so a result's "
                        "size would depend on data; run the whole count, and mask the result",
                        self->name));
}

/* Sets the count, or the limit where data decides it. */
static void read_count(loop *state)
{
    const call *self = state->self;
    weft_tensor *given = self->inputs[LOOP_COUNT];
    if (!given)
        return;
    if (!weft_type_is_integer(given->type))
        weft_fail(self->context, WEFT_BAD_FILE, "the count %s must be an integer",
                  tensor_label(given));
    known_input(self, LOOP_COUNT);
    weft_expr *count = only_element(self, self->inputs[LOOP_COUNT]);
    if (call_failed(self))
        return;
    if (count->contents & HAS_READ) {
        state->limit = weft_cast(WEFT_INDEX, count);
        return;
    }
    count = weft_simplify(weft_relu(entry_as_index(self->owner, count)));
    /* Exporters write the largest int64 for a loop that only its condition ends. */
    state->options.count = count && count->low > WEFT_MAX_TURNS ? NULL : count;
}

/* Decides whether the loop has a condition. One that stacks values cannot. */
static void settle_ending(loop *state)
{
    const call *self = state->self;
    weft_repeat_options *options = &state->options;
    known_input(self, LOOP_CONDITION);
    weft_tensor *given = self->inputs[LOOP_CONDITION];
    weft_expr *begins = given ? truth_of(self, given) : make_bool(self->context, true);
    state->heeds_condition = given && !always_goes_on(self, state->body);
    if (call_failed(self))
        return;
    bool is_counted = options->count && !(begins->contents & HAS_READ);
    if (is_counted && (options->stacked_count || !state->heeds_condition))
        options->count =
            weft_simplify(weft_select(begins, options->count, weft_like(options->count, 0)));
    else if (options->stacked_count)
        weft_fail(self->context, WEFT_UNSUPPORTED,
                  "it stacks values, and data decides how many; give it a count that is a constant "
                  "or a size, and mask the turns that are not wanted");
    else if (!options->count && !state->limit && !state->heeds_condition)
        weft_fail(self->context, WEFT_BAD_FILE,
                  "nothing ends it: it needs a condition, or a count below 2^31");
    else if (state->limit)
        options->condition = weft_and(begins, weft_less(weft_like(state->limit, 0), state->limit));
    else
        options->condition = begins;
}

static weft_tensor *convert_loop(call *self)
{
    int carried = carried_count_of(self->node);
    int total = (int)greater(self->node->output_count, carried);
    loop state = {self, graph_attribute(self, "body"),
                  .options = {NULL, NULL, carried, self->inputs + LOOP_FIRST_CARRIED,
                              total - carried, convert_turn, &state}};
    if (!expect_signature(self, state.body, LOOP_FIRST_CARRIED + carried, 1 + total))
        return NULL;
    if (carries_sequence(self))
        return unroll_loop(self, state.body)
                   ? give_values(self, state.body->inputs + LOOP_FIRST_CARRIED)
                   : NULL;
    read_count(&state);
    settle_ending(&state);
    if (call_failed(self))
        return NULL;
    if (is_loop_over_bags(self->node) && !state.heeds_condition)
        return reduced_bags(self, state.options.count);
    weft_tensor **results = ARENA_NEW(self->context, weft_tensor *, total);
    weft_repeat(self->name, state.options, results);
    return give_results(self, results);
}

/* Scan. */

typedef struct scan {
    call *self;
    const model_graph *body;
    int carried_count;
    int scanned_count;
    int stacked_count;
    weft_tensor *const *inputs; /* the carried ones, and then the scanned ones */
    weft_expr *steps;
} scan;

/* Entry `index` of an attribute that has `count` of them. All are 0 by default. */
static int64_t setting_of(const call *self, const char *name, int index, int count)
{
    integer_list list = integers_attribute(self, name);
    if (list.is_given && list.count < count)
        weft_fail(self->context, WEFT_BAD_FILE, "'%s' needs %d entries", name, count);
    return index < list.count ? list.items[index] : 0;
}

static int scanned_axis(const scan *state, int index)
{
    return checked_axis(state->self,
                        setting_of(state->self, "scan_input_axes", index, state->scanned_count),
                        weft_rank(state->inputs[state->carried_count + index]));
}

/* whole[..., index, ...], where `axis` must have the extent `steps`. */
static weft_tensor *slice_at(const char *name, weft_tensor *whole, int axis, weft_expr *index,
                             weft_expr *steps)
{
    draft result;
    if (!draft_begin(&result, name, whole))
        return NULL;
    draft_assume(&result, weft_equal(weft_dim(whole, axis), steps),
                 weft_format(result.context, "axis %d of %s must have the extent %s", axis,
                             tensor_label(whole), weft_expr_text(steps)));
    expr_list indices = {0};
    for (int i = 0; i < weft_rank(whole); i++)
        push_expr(&indices, i == axis ? index : draft_axis(&result, NULL, weft_dim(whole, i)));
    return draft_finish(&result, weft_at(whole, exprs_of(&indices)));
}

static weft_expr *step_of(const scan *state, weft_expr *turn, int64_t is_reversed)
{
    return is_reversed ? weft_sub(weft_add_int(state->steps, -1), turn) : turn;
}

static void convert_step(weft_turn *turn, void *data)
{
    const scan *state = data;
    const call *self = state->self;
    const model_graph *body = state->body;
    const char *directions =
        self->row->variant == FOR_EACH_OF_A_BATCH ? "directions" : "scan_input_directions";
    for (int k = 0; k < state->carried_count; k++)
        bind_input(self, body->inputs[k], turn->carried[k], ON_DATA);
    for (int k = 0; k < state->scanned_count; k++) {
        int place = state->carried_count + k;
        weft_expr *step =
            step_of(state, turn->number, setting_of(self, directions, k, state->scanned_count));
        bind_input(self, body->inputs[place],
                   slice_at(body->inputs[place]->name, state->inputs[place], scanned_axis(state, k),
                            step, state->steps),
                   ON_DATA);
    }
    convert_nodes(self->owner, body);
    take_outputs(self, body->outputs, state->carried_count, turn->next);
    take_outputs(self, body->outputs + state->carried_count, state->stacked_count, turn->stacked);
}

/* Moves the turns of a stacked value to the axis and the direction that the node asks for. */
static weft_tensor *arranged(const scan *state, int index, weft_tensor *stack)
{
    const call *self = state->self;
    int count = state->stacked_count, rank = weft_rank(stack);
    int axis = checked_axis(self, setting_of(self, "scan_output_axes", index, count), rank);
    int64_t is_reversed = setting_of(self, "scan_output_directions", index, count);
    draft result = {.context = self->context, .name = part_name(self, "arranged")};
    expr_list indices = {.count = 1};
    for (int i = 0; i < rank; i++)
        if (i == axis)
            indices.items[0] = step_of(state, draft_axis(&result, NULL, state->steps), is_reversed);
        else
            push_expr(&indices, draft_axis(&result, NULL, weft_dim(stack, indices.count)));
    return draft_finish(&result, weft_at(stack, exprs_of(&indices)));
}

static void run_scan(scan *state, weft_tensor **results)
{
    int carried = state->carried_count;
    state->steps = weft_dim(state->inputs[carried], scanned_axis(state, 0));
    if (call_failed(state->self))
        return;
    weft_repeat(state->self->name,
                (weft_repeat_options){state->steps, NULL, carried, state->inputs,
                                      state->stacked_count, convert_step, state},
                results);
    for (int k = 0; k < state->stacked_count && !call_failed(state->self); k++)
        results[carried + k] = arranged(state, k, results[carried + k]);
}

static void scan_one_of_batch(weft_turn *turn, void *data)
{
    scan one = *(const scan *)data;
    int count = one.carried_count + one.scanned_count;
    weft_tensor **inputs = ARENA_NEW(one.self->context, weft_tensor *, count);
    for (int k = 0; k < count; k++)
        inputs[k] = slice_at(part_name(one.self, "row"), one.inputs[k], 0, turn->number,
                             weft_dim(one.inputs[0], 0));
    one.inputs = inputs;
    run_scan(&one, turn->stacked);
}

static weft_tensor *convert_scan(call *self)
{
    bool has_batch = self->row->variant == FOR_EACH_OF_A_BATCH;
    if (has_batch && self->inputs[0])
        return UNSUPPORTED(self, "weft takes no 'sequence_lens'; export at opset 9 or newer");
    if (!has_batch && !self->inputs[0])
        return MALFORMED(self, "its input 0 is left out");
    int count = self->node->input_count - has_batch;
    int64_t scanned = integer_attribute(self, "num_scan_inputs", 0);
    if (scanned < 1 || scanned > count)
        return MALFORMED(self, "'num_scan_inputs' must be given, and from 1 to %d", count);
    int carried = count - (int)scanned, total = (int)greater(self->node->output_count, carried);
    scan state = {self,
                  graph_attribute(self, "body"),
                  carried,
                  (int)scanned,
                  total - carried,
                  .inputs = self->inputs + has_batch};
    if (!expect_signature(self, state.body, count, total))
        return NULL;
    weft_tensor **results = ARENA_NEW(self->context, weft_tensor *, total);
    if (has_batch)
        weft_repeat(part_name(self, "batch"),
                    (weft_repeat_options){weft_dim(state.inputs[0], 0), .stacked_count = total,
                                          .body = scan_one_of_batch, .data = &state},
                    results);
    else
        run_scan(&state, results);
    return give_results(self, results);
}

static const model_operator rows[] = {
    {"If", 1, 1, BOOLS, convert_if, "then_branch else_branch", .more_outputs = ANY_NUMBER,
     .note = "With a known condition, the other branch may hold anything. Otherwise both give the "
             "same shapes."},
    {"Loop", 0, ANY_NUMBER, ANY_TYPE, convert_loop, "body", .more_outputs = ANY_NUMBER,
     .sequence_inputs = ~(INPUT(LOOP_COUNT) | INPUT(LOOP_CONDITION)),
     .optional_inputs = INPUT(LOOP_COUNT) | INPUT(LOOP_CONDITION),
     .note = "Carried values keep their shapes. With scan outputs, inputs 0 and 1 are constant "
             "inputs, and stopping before the count is a status. PyTorch's EmbeddingBag becomes "
             "one ragged reduction, in which an empty bag gives 0."},
    {"Scan", 0, ANY_NUMBER, ANY_TYPE, convert_scan,
     "body num_scan_inputs scan_input_axes scan_input_directions scan_output_axes "
     "scan_output_directions",
     .more_outputs = ANY_NUMBER, .optional_inputs = INPUT(0),
     .note = "In opset 8, without `sequence_lens`."},
    {0},
};

const operator_table control_operators = {"Branches and loops", "", rows};

/* Computes one formula straight from its definition, one element at a time.
 *
 * Each part of it becomes a tape: its distinct nodes in order, each with a cell for its value. So a
 * shared node is computed once, and running a tape does not recurse. */
#include "ir/interpret/interpret.h"
#include "ir/support/number.h"

#include <stdlib.h>
#include <utlist.h>

/* The value of one node, and where its operands' values are. */
typedef struct cell {
    const weft_expr *expr;
    number value;
    const weft_array *source; /* for a read */
    struct cell *prev, *next; /* on its tape */
    struct cell *older;       /* among all of the formula's cells */
    struct cell *operands[WEFT_MAX_RANK];
} cell;

typedef struct tape {
    cell *steps;
    pointer_map cells;
    bool keeps_float64;
    int result_count;
    cell *results[2 * WEFT_MAX_RANK];
} tape;

/* One formula, ready to run. Variables and states have one cell for all tapes. */
typedef struct machine {
    interpreter *owner;
    cell *newest;
    cell spare; /* stands in for a cell that could not be allocated; then nothing runs */
    pointer_map leaves;
    cell *axes[WEFT_MAX_RANK];
    cell *reduce_axes[WEFT_MAX_RANK];
    cell *left[WEFT_MAX_TUPLE], *right[WEFT_MAX_TUPLE];
    cell *finals[WEFT_MAX_TUPLE];
    number state[WEFT_MAX_TUPLE];
    tape shape, identity, bounds, element, merge, values;
    tape places; /* of a ragged formula, whose `bounds` are those of its axes */
} machine;

weft_array *values_of(const interpreter *self, const weft_tensor *tensor)
{
    return tensor->values ? (weft_array *)tensor->values
                          : map_get(&self->arrays, memory_owner(tensor));
}

static number initial_value(const interpreter *self, const weft_expr *expr)
{
    if (expr->kind == EXPR_CONSTANT)
        return weft_type_is_float(expr->type) ? (number){.real = expr->real}
                                              : (number){.integer = expr->integer};
    const int64_t *value = map_get(&self->variables, expr);
    return (number){.integer = value ? *value : 0};
}

/* The cell of `expr`, after adding to the tape whatever it needs. */
static cell *record(machine *self, tape *onto, const weft_expr *expr)
{
    bool is_leaf =
        expr->kind == EXPR_CONSTANT || expr->kind == EXPR_VARIABLE || expr->kind == EXPR_STATE;
    pointer_map *known = is_leaf ? &self->leaves : &onto->cells;
    cell *made = map_get(known, expr);
    if (made)
        return made;
    made = calloc(1, sizeof *made);
    if (!made) {
        weft_fail(self->owner->context, WEFT_SYSTEM_ERROR, "out of memory");
        map_put(known, expr, &self->spare);
        return &self->spare;
    }
    made->expr = expr;
    made->value = initial_value(self->owner, expr);
    made->older = self->newest;
    self->newest = made;
    map_put(known, expr, made);
    if (expr->kind == EXPR_STATE)
        self->finals[expr->integer] = made;
    if (is_leaf)
        return made;
    if (expr->kind == EXPR_READ)
        made->source = values_of(self->owner, expr->tensor);
    for (int i = 0; i < expr->operand_count; i++)
        made->operands[i] = record(self, onto, expr->operands[i]);
    DL_APPEND(onto->steps, made);
    return made;
}

static void record_results(machine *self, tape *onto, int count, weft_expr *const *exprs)
{
    for (int i = 0; i < count; i++)
        onto->results[onto->result_count++] = record(self, onto, exprs[i]);
}

static void record_reduction(machine *self, const reduction *reduces)
{
    for (int i = 0; i < reduces->axis_count; i++) {
        const variable *axis = reduces->axes[i]->variable;
        self->reduce_axes[i] = record(self, &self->element, reduces->axes[i]);
        record_results(self, &self->bounds, 2, (weft_expr *[]){axis->begin, axis->end});
    }
    for (int i = 0; i < reduces->state_count; i++) {
        self->left[i] = record(self, &self->merge, reduces->left[i]);
        self->right[i] = record(self, &self->merge, reduces->right[i]);
    }
    record_results(self, &self->identity, reduces->state_count, reduces->identity);
    record_results(self, &self->element, reduces->state_count, reduces->element);
    if (reduces->condition)
        record_results(self, &self->element, 1, &reduces->condition);
    record_results(self, &self->merge, reduces->state_count, reduces->merged);
    self->merge.keeps_float64 = true;
}

static void free_machine(machine *self)
{
    tape *tapes[] = {&self->shape, &self->identity, &self->bounds, &self->element,
                     &self->merge, &self->values,   &self->places};
    for (int i = 0; i < COUNT_OF(tapes); i++)
        map_clear(&tapes[i]->cells);
    map_clear(&self->leaves);
    while (self->newest) {
        cell *older = self->newest->older;
        free(self->newest);
        self->newest = older;
    }
}

static number read_element(const cell *read)
{
    const int64_t *shape = weft_array_shape(read->source);
    int64_t position = 0;
    for (int i = 0; i < read->expr->operand_count; i++) {
        int64_t index = read->operands[i]->value.integer;
        if (index < 0 || index >= shape[i])
            return (number){0};
        position = (position * shape[i]) + index;
    }
    if (weft_type_is_float(read->expr->type))
        return (number){.real = weft_array_get_real(read->source, position)};
    return (number){.integer = weft_array_get_integer(read->source, position)};
}

static number rounded(weft_type type, number value)
{
    return weft_type_is_float(type) ? (number){.real = round_real(type, value.real)} : value;
}

static void play(const tape *recorded)
{
    for (cell *step = recorded->steps; step; step = step->next) {
        if (step->source) {
            step->value = read_element(step);
            continue;
        }
        number operands[3] = {{0}};
        for (int i = 0; i < step->expr->operand_count; i++)
            operands[i] = step->operands[i]->value;
        number value = interpret_operation(step->expr, operands);
        step->value = recorded->keeps_float64 ? value : rounded(step->expr->type, value);
    }
}

static void start_state(machine *self)
{
    play(&self->identity);
    for (int i = 0; i < self->identity.result_count; i++)
        self->state[i] = self->identity.results[i]->value;
}

/* Merges the element at the axes' present values into the state. */
static void absorb_element(machine *self)
{
    int count = self->identity.result_count;
    play(&self->element);
    if (self->element.result_count > count && !self->element.results[count]->value.integer)
        return;
    for (int i = 0; i < count; i++) {
        self->left[i]->value = self->state[i];
        self->right[i]->value = self->element.results[i]->value;
    }
    play(&self->merge);
    for (int i = 0; i < count; i++)
        self->state[i] = self->merge.results[i]->value;
}

/* A box of points, and the variables that hold the present one. */
typedef struct odometer {
    int count;
    cell *digits[WEFT_MAX_RANK];
    int64_t begins[WEFT_MAX_RANK];
    int64_t ends[WEFT_MAX_RANK];
} odometer;

static void add_digit(odometer *box, cell *digit, int64_t begin, int64_t end)
{
    box->digits[box->count] = digit;
    box->begins[box->count] = begin;
    box->ends[box->count++] = end;
}

static bool first_point(const odometer *box)
{
    for (int i = 0; i < box->count; i++) {
        if (box->ends[i] <= box->begins[i])
            return false;
        box->digits[i]->value.integer = box->begins[i];
    }
    return true;
}

static bool next_point(const odometer *box)
{
    for (int i = box->count - 1; i >= 0; i--) {
        if (++box->digits[i]->value.integer < box->ends[i])
            return true;
        box->digits[i]->value.integer = box->begins[i];
    }
    return false;
}

static void reduce_window(machine *self)
{
    odometer box;
    box.count = 0;
    play(&self->bounds);
    for (int i = 0; i < self->bounds.result_count; i += 2)
        add_digit(&box, self->reduce_axes[i / 2], self->bounds.results[i]->value.integer,
                  self->bounds.results[i + 1]->value.integer);
    start_state(self);
    for (bool more = first_point(&box); more; more = next_point(&box))
        absorb_element(self);
}

/* Brings the state's cells up to date for the output axes' present values. */
static void update_state(machine *self, const reduction *reduces)
{
    if (reduces->is_scan) {
        if (self->reduce_axes[0]->value.integer == 0)
            start_state(self);
        absorb_element(self);
    } else {
        reduce_window(self);
    }
    for (int i = 0; i < reduces->state_count; i++)
        if (self->finals[i])
            self->finals[i]->value = rounded(self->finals[i]->expr->type, self->state[i]);
}

static void store_values(const machine *self, const formula *definition, weft_array *const *results)
{
    cell *const *places = definition->places ? self->places.results : self->axes;
    int64_t position = 0;
    for (int i = 0; i < self->shape.result_count; i++) {
        int64_t extent = self->shape.results[i]->value.integer, place = places[i]->value.integer;
        if (place < 0 || place >= extent)
            return;
        position = (position * extent) + place;
    }
    for (int i = 0; i < definition->value_count; i++) {
        number value = self->values.results[i]->value;
        if (weft_type_is_float(definition->tensors[i]->type))
            weft_array_set_real(results[i], position, value.real);
        else
            weft_array_set_integer(results[i], position, value.integer);
    }
}

static void fill_results(machine *self, const formula *definition, weft_array *const *results)
{
    /* A scan's axis goes innermost, so that one running state is enough. */
    const reduction *reduces = definition->reduction;
    const cell *scanned = reduces && reduces->is_scan ? self->reduce_axes[0] : NULL;
    odometer box = {0};
    for (int innermost = 0; innermost <= 1; innermost++)
        for (int i = 0; i < definition->rank; i++)
            if ((self->axes[i] == scanned) == innermost)
                add_digit(&box, self->axes[i], 0, self->shape.results[i]->value.integer);
    for (bool more = first_point(&box); more; more = next_point(&box)) {
        if (reduces)
            update_state(self, reduces);
        play(&self->values);
        store_values(self, definition, results);
    }
}

/* Runs the axes from `first` on. Their bounds depend on the present values of those before. */
static void fill_ragged(machine *self, const formula *definition, int first,
                        weft_array *const *results)
{
    if (first == definition->rank) {
        play(&self->places);
        play(&self->values);
        store_values(self, definition, results);
        return;
    }
    play(&self->bounds);
    cell *const *bounds = &self->bounds.results[(size_t)2 * first];
    int64_t end = bounds[1]->value.integer;
    for (int64_t at = bounds[0]->value.integer; at < end; at++) {
        self->axes[first]->value.integer = at;
        fill_ragged(self, definition, first + 1, results);
    }
}

void interpret_formula(interpreter *owner, const formula *definition, weft_array *const *results)
{
    machine self = {.owner = owner};
    for (int i = 0; i < definition->rank; i++)
        self.axes[i] = record(&self, &self.values, definition->axes[i]);
    const weft_tensor *first = definition->tensors[0];
    record_results(&self, &self.shape, first->rank, first->shape);
    for (int i = 0; definition->places && i < definition->rank; i++) {
        const variable *axis = definition->axes[i]->variable;
        record_results(&self, &self.bounds, 2, (weft_expr *[]){axis->begin, axis->end});
    }
    if (definition->places)
        record_results(&self, &self.places, first->rank, definition->places);
    record_results(&self, &self.values, definition->value_count, definition->values);
    if (definition->reduction)
        record_reduction(&self, definition->reduction);
    if (!context_failed(owner->context)) {
        play(&self.shape);
        if (definition->places)
            fill_ragged(&self, definition, 0, results);
        else
            fill_results(&self, definition, results);
    }
    free_machine(&self);
}

int64_t interpret_scalar(interpreter *owner, const weft_expr *expr)
{
    machine self = {.owner = owner};
    const cell *result = record(&self, &self.values, expr);
    if (!context_failed(owner->context))
        play(&self.values);
    int64_t value = result->value.integer;
    free_machine(&self);
    return value;
}

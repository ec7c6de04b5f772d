/* Turns a Loop over bags into one ragged reduction. PyTorch writes EmbeddingBag as
 *
 *     for i in 0..count:
 *         rows = table[ids[begins[i] : ends[i]]] * weights[begins[i] : ends[i]]
 *         stack ReduceSum(rows, axis 0)
 *
 * No tensor can have the extent of such a slice. But each node between the slices and the reduction
 * treats the rows one by one, so it is applied to all rows at once, and only the reduction takes
 * the bounds. */
#include "compiler/model/subgraphs.h"

#include <weft/control_ops.h>

/* The most nodes between the slices and the reduction. */
static const int MOST_ROW_NODES = 16;

typedef struct bags {
    const model_node *loop;
    const model_graph *body;
    const model_node *reduction;
    const model_value *bounds[2]; /* the vectors of beginnings and of ends */
    int node_count;
} bags;

static bool is_from_outside(const bags *self, const model_value *value)
{
    for (int i = 0; i < self->loop->captured_count; i++)
        if (self->loop->inputs[self->loop->input_count + i] == value)
            return true;
    return value && value->initializer;
}

/* NULL unless the value is made in the body by one of `operators`. */
static const model_node *made_by(const bags *self, const model_value *value, const char *operators)
{
    const model_node *node = value && !is_from_outside(self, value) ? value->producer : NULL;
    return node && node->row && find_word(operators, node->row->name) >= 0 ? node : NULL;
}

/* Whether `bound` is Unsqueeze(vector[turn]), of the vector that any other slice has. */
static bool match_bound(bags *self, const model_value *bound, int side)
{
    const model_node *listed = made_by(self, bound, "Unsqueeze Reshape");
    const model_node *picked = listed ? made_by(self, given_input(listed, 0), "Gather") : NULL;
    if (!picked || given_input(picked, 1) != self->body->inputs[0] ||
        !is_from_outside(self, picked->inputs[0]) ||
        (self->bounds[side] && self->bounds[side] != picked->inputs[0]))
        return false;
    self->bounds[side] = picked->inputs[0];
    return true;
}

static bool match_rows(bags *self, const model_value *rows)
{
    const model_node *node = made_by(self, rows, "Slice Gather Unsqueeze Cast Mul");
    if (!node || ++self->node_count > MOST_ROW_NODES)
        return false;
    const model_value *first = given_input(node, 0), *second = given_input(node, 1);
    if (is_operator(node, "Slice"))
        return is_from_outside(self, first) && match_bound(self, second, 0) &&
               match_bound(self, given_input(node, 2), 1);
    if (is_operator(node, "Gather"))
        return is_from_outside(self, first) && match_rows(self, second);
    return match_rows(self, first) && (!is_operator(node, "Mul") || match_rows(self, second));
}

static bool match_bags(bags *self, const model_node *loop)
{
    const model_attribute *body = find_attribute(loop, "body");
    *self = (bags){.loop = loop, .body = body ? body->graph : NULL};
    if (!self->body || self->body->input_count != LOOP_FIRST_CARRIED ||
        self->body->output_count != 2)
        return false;
    self->reduction =
        made_by(self, self->body->outputs[1], "ReduceSum ReduceMean ReduceMax ReduceMin");
    return self->reduction && match_rows(self, given_input(self->reduction, 0));
}

bool is_loop_over_bags(const model_node *loop)
{
    bags found;
    return match_bags(&found, loop);
}

static bool is_only(integer_list list, int64_t value)
{
    return list.count == 1 && list.items[0] == value;
}

/* Whether the node leaves the rows along the first axis. */
static bool keeps_rows(const call *self)
{
    if (is_operator(self->node, "Slice")) {
        integer_list axes = integers_argument(self, "axes", 3);
        integer_list steps = integers_argument(self, "steps", 4);
        return (!axes.is_given || is_only(axes, 0)) && (!steps.is_given || is_only(steps, 1));
    }
    int rank = weft_rank(self->inputs[0]);
    if (is_operator(self->node, "Unsqueeze")) {
        integer_list axes = integers_argument(self, "axes", 1);
        return !(checked_axes(self, axes, rank + axes.count) & WEFT_AXIS(0));
    }
    if (is_operator(self->node, "Mul"))
        return rank == weft_rank(self->inputs[1]);
    return !is_operator(self->node, "Gather") || axis_attribute(self, 0) == 0;
}

static bool has_operands(const call *self)
{
    for (int i = 0; i < self->node->input_count; i++)
        if (self->node->inputs[i] && !self->inputs[i] &&
            !(is_operator(self->node, "Slice") && (i == 1 || i == 2)))
            return false;
    return true;
}

/* The turn has no tensor, so the nodes that pick the bounds are passed over. */
static void convert_for_all_rows(importer *owner, const bags *found)
{
    for (int i = 0; i < found->body->node_count && !context_failed(owner->context); i++) {
        const model_node *node = found->body->nodes[i];
        call each = begin_call(owner, node, node->op_type);
        if (node == found->reduction || !has_operands(&each))
            continue;
        bool is_slice = is_operator(node, "Slice") && given_input(node, 1) && !each.inputs[1];
        bool has_rows = is_slice || (each.inputs[0] && node->inputs[0]->producer &&
                                     imported(owner, node->inputs[0])->holds_all_bags);
        has_rows |= given_input(node, 1) && imported(owner, node->inputs[1])->holds_all_bags;
        if (has_rows && node->row && check_call(&each) && !keeps_rows(&each))
            weft_fail(owner->context, WEFT_UNSUPPORTED, "%s does not keep to the rows of a bag",
                      describe_node(owner->context, node));
        if (!is_slice)
            convert_node(owner, node);
        if (context_failed(owner->context) || !node->outputs[0])
            continue;
        imported_value *result = imported(owner, node->outputs[0]);
        if (is_slice)
            *result = *imported(owner, node->inputs[0]);
        result->holds_all_bags = has_rows;
    }
}

static weft_tensor *first_bounds(const call *self, const char *part, const model_value *vector,
                                 weft_expr *count)
{
    weft_tensor *bounds = imported(self->owner, vector)->tensor;
    draft result = {.context = self->context, .name = part_name(self, part)};
    draft_assume(&result, weft_less_equal(count, weft_dim(bounds, 0)),
                 weft_format(self->context, "%s has too few bounds", tensor_label(bounds)));
    return draft_finish(&result, WEFT_AT(bounds, draft_axis(&result, NULL, count)));
}

weft_tensor *reduced_bags(const call *self, weft_expr *count)
{
    bags found;
    if (!match_bags(&found, self->node))
        return NULL;
    convert_for_all_rows(self->owner, &found);
    call reduce = begin_call(self->owner, found.reduction, self->name);
    if (call_failed(self) || !check_call(&reduce))
        return NULL;
    if (!has_operands(&reduce) || !is_only(integers_argument(&reduce, "axes", 1), 0))
        return UNSUPPORTED(self,
                           "a slice whose bounds are data must be reduced along axis 0 alone");
    weft_tensor *begins = first_bounds(self, "begins", found.bounds[0], count);
    weft_tensor *ends = first_bounds(self, "ends", found.bounds[1], count);
    bool keeps_axis = flag_attribute(&reduce, "keepdims", true);
    weft_tensor *result =
        weft_reduce_ranges(keeps_axis ? part_name(self, "bags") : self->name, reduce.inputs[0],
                           begins, ends, (weft_reduction)reduce.row->variant);
    if (!keeps_axis)
        return result;
    expr_list shape = {2, {count, weft_index(self->context, 1)}};
    for (int i = 1; i < weft_rank(result); i++)
        push_expr(&shape, weft_dim(result, i));
    return weft_reshape(self->name, result, exprs_of(&shape));
}

/* Operators that write at indices which another tensor holds. Each is one update, which checks its
 * own places. */
#include "ir/ops/indices.h"

#include <weft/control.h>
#include <weft/control_ops.h>

static bool begin_scatter(draft *result, const char *name, const weft_tensor *input,
                          const weft_tensor *indices, const weft_tensor *updates)
{
    return begin_indexing(result, name, input, indices) && expect_same_type(result, input, updates);
}

/* The draft has an axis for each of the updates'. */
static weft_tensor *finish_scatter(draft *result, weft_tensor *input, weft_tensor *updates,
                                   weft_exprs places, const weft_reducer *reducer)
{
    weft_exprs point = exprs_of(&result->axes);
    return draft_attach(
        result, weft_update(result->name, input, reducer, point, places, weft_at(updates, point)));
}

weft_tensor *weft_scatter_elements(const char *name, weft_tensor *input, weft_tensor *indices,
                                   weft_tensor *updates, int axis, const weft_reducer *reducer)
{
    draft result;
    if (!begin_scatter(&result, name, input, indices, updates) ||
        !resolve_axis(&result, input, &axis))
        return NULL;
    if (weft_rank(indices) != weft_rank(input))
        return REFUSE(&result, "the indices %s need as many axes as %s", tensor_label(indices),
                      tensor_label(input));
    assume_shape(&result, updates, weft_shape(indices));
    weft_exprs point = draft_axes(&result, weft_shape(indices));
    expr_list places = copy_exprs(point);
    coordinate only = {indices, point.count, 1, 0, input, axis};
    places.items[axis] = coordinate_at(&result, &only, point);
    return finish_scatter(&result, input, updates, exprs_of(&places), reducer);
}

weft_tensor *weft_scatter_nd(const char *name, weft_tensor *input, weft_tensor *indices,
                             weft_tensor *updates, const weft_reducer *reducer)
{
    draft result;
    if (!begin_scatter(&result, name, input, indices, updates))
        return NULL;
    coordinate each = {.indices = indices, .rank = weft_rank(indices) - 1, .input = input};
    if (each.rank < 0 || !weft_as_integer(weft_dim(indices, -1), &each.count) ||
        each.count > weft_rank(input))
        return REFUSE(&result, "the last extent of %s must be a constant of at most %d",
                      tensor_label(indices), weft_rank(input));
    expr_list shape = copy_exprs((weft_exprs){each.rank, weft_shape(indices).items});
    weft_exprs point = draft_axes(&result, exprs_of(&shape));
    expr_list places = {0};
    for (; each.which < each.count; each.which++, each.axis++)
        push_expr(&places, coordinate_at(&result, &each, point));
    while (places.count < weft_rank(input)) {
        push_expr(&shape, weft_dim(input, places.count));
        push_expr(&places, draft_axis(&result, NULL, weft_dim(input, places.count)));
    }
    assume_shape(&result, updates, exprs_of(&shape));
    return finish_scatter(&result, input, updates, exprs_of(&places), reducer);
}

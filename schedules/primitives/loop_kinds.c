/* The primitives that say how one loop runs: unroll, vectorize, dot, parallel, bind, subtotal and
 * prefetch. */
#include "schedules/primitives/primitive.h"

#include <inttypes.h>

static const char *binding_word(loop_kind kind)
{
    if (kind == LOOP_GROUPS)
        return " groups";
    return kind == LOOP_ITEMS ? " items" : "";
}

static weft_status set_kind(weft_loop *loop, loop_kind kind, const char *primitive)
{
    /* A refusal says "cannot <verb>". */
    const char *verb = kind == LOOP_PARALLEL ? "parallelise" : primitive;
    if (!loop_is_ready(loop, verb))
        return loop_status(loop);
    weft_stage *stage = loop->stage;
    if (loop->kind != LOOP_SERIAL)
        return refuse(stage, verb, loop,
                      (objection){"an earlier step has said how it runs",
                                  "split it first, and give each part one kind"});
    loop->kind = kind;
    objection why = object_to_loops(stage);
    if (!why.reason)
        return record_arrangement(
            stage, primitive, weft_format(stage->context, "%s%s", loop->name, binding_word(kind)));
    loop->kind = LOOP_SERIAL;
    return refuse(stage, verb, loop, why);
}

weft_status weft_unroll(weft_loop *loop)
{
    return set_kind(loop, LOOP_UNROLLED, "unroll");
}

/* The cheapest instruction whose group holds the loop's iterations. */
static dot_match find_dot(const weft_loop *loop)
{
    const weft_stage *stage = loop->stage;
    weft_expr *product = loop->reduces ? integer_product(&stage->reducing) : NULL;
    const dot_instruction *row = stage->schedule->target->dots;
    dot_match best = {NULL, 0};
    for (; product && row && row->group; row++) {
        bool is_better = !best.instruction || row->cost < best.instruction->cost;
        dot_match found = is_better && loop->extent->high <= row->group
                              ? match_dot(stage->schedule, row, product)
                              : (dot_match){NULL, 0};
        best = found.instruction ? found : best;
    }
    return best;
}

static const char *describe_dots(weft_context *context, const dot_instruction *row)
{
    const char *text = "";
    for (; row->group; row++)
        text = weft_format(context, "%s%s%d of %s by %s%s", text, *text ? ", or " : "", row->group,
                           weft_type_name(row->types[0]), weft_type_name(row->types[1]),
                           row->saturates_pairs ? " constants from -64 to 64" : "");
    return text;
}

weft_status weft_dot(weft_loop *loop)
{
    if (!loop_is_ready(loop, "dot"))
        return loop_status(loop);
    weft_stage *stage = loop->stage;
    const dot_instruction *dots = stage->schedule->target->dots;
    if (!dots)
        return refuse(stage, "dot", loop,
                      (objection){"the target has no dot-product instruction", "unroll it"});
    if (!loop->reduces || !integer_product(&stage->reducing))
        return refuse(stage, "dot", loop,
                      (objection){"it is no loop of an int32 sum of products", "unroll it"});
    loop->dot = find_dot(loop);
    if (loop->dot.instruction)
        return set_kind(loop, LOOP_DOT, "dot");
    return refuse(stage, "dot", loop,
                  OBJECT(stage, "split it to that many, or choose a form with such factors",
                         "one instruction sums the products of only %s",
                         describe_dots(stage->context, dots)));
}

weft_status weft_vectorize(weft_loop *loop)
{
    if (!loop_is_ready(loop, "vectorize"))
        return loop_status(loop);
    /* Where one instruction adds the products of all lanes, they need no accumulators each. */
    loop->dot = find_dot(loop);
    bool is_dot = loop->dot.instruction && !loop->dot.instruction->is_vector;
    return set_kind(loop, is_dot ? LOOP_DOT : LOOP_VECTOR, "vectorize");
}

weft_status weft_parallel(weft_loop *loop)
{
    return set_kind(loop, LOOP_PARALLEL, "parallel");
}

/* The trace gets the two steps that this stands for. */
static weft_status bind_partial(weft_loop *loop)
{
    weft_stage *partial = NULL;
    /* The blocks of a scan take the place of its axis, and those of a reduction come last. */
    int axis = loop->stage->reducing.is_scan ? __builtin_ctz(loop->axes) : loop->stage->rank;
    if (weft_rfactor(loop, &partial) != WEFT_OK)
        return loop_status(loop);
    return weft_bind(axis_loop(partial, axis), WEFT_WORK_GROUPS);
}

weft_status weft_bind(weft_loop *loop, weft_binding binding)
{
    if (!loop_is_ready(loop, "bind"))
        return loop_status(loop);
    weft_stage *stage = loop->stage;
    if (binding != WEFT_WORK_GROUPS && binding != WEFT_WORK_ITEMS)
        return refuse(stage, "bind", loop,
                      (objection){"there is no such level", "groups or items"});
    if (!is_device(stage->schedule->target))
        return refuse(
            stage, "bind", loop,
            (objection){"the target has no work-groups", "parallel, or an OpenCL target"});
    if (binding == WEFT_WORK_GROUPS && loop->reduces)
        return bind_partial(loop);
    return set_kind(loop, binding == WEFT_WORK_GROUPS ? LOOP_GROUPS : LOOP_ITEMS, "bind");
}

weft_status weft_subtotal(weft_loop *loop)
{
    if (!loop_is_ready(loop, "subtotal"))
        return loop_status(loop);
    weft_stage *stage = loop->stage;
    bool had_subtotals = loop->has_subtotals;
    loop->has_subtotals = true;
    objection why = object_to_loops(stage);
    if (!why.reason)
        return record_arrangement(stage, "subtotal", loop->name);
    loop->has_subtotals = had_subtotals;
    return refuse(stage, "subtotal", loop, why);
}

static objection object_to_prefetch(const weft_stage *stage, const weft_tensor *tensor,
                                    int64_t distance)
{
    const weft_stage *source = producer_of(stage->schedule, tensor);
    if (distance < 1 || distance > INT32_MAX)
        return OBJECT(stage, "a few iterations ahead",
                      "the distance is %" PRId64 ", but must be from 1 to %d", distance, INT32_MAX);
    if (source && source->computed_at)
        return OBJECT(stage, "prefetch what that stage reads",
                      "'%s' is computed inside these loops", source->name);
    pointer_list exprs = {0};
    if (stage->reduces)
        element_exprs(stage, &exprs);
    else
        value_exprs(stage, &exprs);
    pointer_list reads = reads_in(&exprs);
    FOR_EACH (weft_expr, read, reads)
        if (read->tensor == tensor)
            return NO_OBJECTION;
    return OBJECT(stage, "a tensor that the innermost loop reads",
                  "the innermost loop does not read '%s'", input_name(stage->schedule, tensor));
}

weft_status weft_prefetch(weft_loop *loop, const char *tensor, int64_t distance)
{
    if (!loop_is_ready(loop, "prefetch"))
        return loop_status(loop);
    weft_stage *stage = loop->stage;
    objection why = NO_OBJECTION;
    prefetch wanted = {find_named_input(stage, tensor, &why), distance};
    if (wanted.tensor)
        why = object_to_prefetch(stage, wanted.tensor, distance);
    if (why.reason)
        return refuse(stage, "prefetch", loop, why);
    list_append(stage->context, &loop->prefetches,
                arena_copy(stage->context, &wanted, sizeof wanted));
    return record_arrangement(stage, "prefetch",
                              weft_format(stage->context, "%s %s %" PRId64, loop->name,
                                          input_name(stage->schedule, wanted.tensor), distance));
}

weft_status weft_prefetch_evenly(weft_stage *stage, const char *tensor, int64_t distance)
{
    if (!stage_is_ready(stage, "prefetch_evenly"))
        return stage_status(stage);
    objection why = NO_OBJECTION;
    prefetch wanted = {find_named_input(stage, tensor, &why), distance};
    if (wanted.tensor)
        why = object_to_prefetch(stage, wanted.tensor, distance);
    if (why.reason)
        return refuse(stage, "prefetch_evenly", NULL, why);
    stage->even_prefetch = wanted;
    return record_arrangement(stage, "prefetch_evenly",
                              weft_format(stage->context, "%s %" PRId64,
                                          input_name(stage->schedule, wanted.tensor), distance));
}

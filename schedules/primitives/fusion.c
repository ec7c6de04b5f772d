/* The primitives that merge two stages: inline moves a producer into its readers, and
 * fuse_post_ops moves a reader into its producer. */
#include "schedules/primitives/pairing.h"
#include "schedules/primitives/primitive.h"

#include <assert.h>

enum {
    MAX_STAGE_NODES = 100000
};

static int depth_of(const weft_stage *stage)
{
    pointer_list exprs = stage_exprs(stage);
    int depth = 0;
    FOR_EACH (weft_expr, expr, exprs)
        depth = (int)greater(depth, expr->depth);
    return depth;
}

static pointer_list reads_of(const weft_stage *reader, const weft_stage *source)
{
    pointer_list all = stage_reads(reader);
    pointer_list reads = {0};
    FOR_EACH (weft_expr, read, all)
        if (producer_of(reader->schedule, read->tensor) == source)
            list_append(reader->context, &reads, read);
    return reads;
}

static objection object_to_merging(const weft_stage *stage, const weft_stage *reader)
{
    int64_t nodes = (int64_t)reads_of(reader, stage).count * stage_node_count(stage);
    if (depth_of(stage) + depth_of(reader) > WEFT_MAX_DEPTH ||
        nodes + stage_node_count(reader) > MAX_STAGE_NODES)
        return OBJECT(stage, "leave the two stages apart",
                      "with '%s' it would nest more than %d deep, or have more than %d operations",
                      reader->name, WEFT_MAX_DEPTH, MAX_STAGE_NODES);
    objection why = NO_OBJECTION;
    for (int k = 0; k < stage->result_count && !why.reason; k++)
        why = object_to_rereading(reader, stage->results[k].tensor);
    return why;
}

/* Why the stage cannot give up its loops. */
static objection object_to_dissolving(const weft_stage *stage)
{
    if (stage->reduces || stage->places)
        return OBJECT(stage, "compute_at, to compute the producer inside its reader's loops",
                      "'%s' %s", stage->name,
                      stage->reduces           ? "has a reduction"
                      : is_ragged_stage(stage) ? "is ragged"
                                               : "writes only some of its elements");
    if (stage->is_arranged || stage->is_laid_out)
        return OBJECT(stage, "merge stages first, and schedule their loops afterwards",
                      "the steps on '%s' would be lost", stage->name);
    objection why = NO_OBJECTION;
    FOR_EACH (const weft_stage, reader, stage->readers)
        why = why.reason ? why : object_to_merging(stage, reader);
    return why;
}

static void inherit_origins(weft_stage *heir, const weft_stage *stage, bool go_first)
{
    pointer_list origins = {0};
    const pointer_list *lists[] = {go_first ? &stage->origins : &heir->origins,
                                   go_first ? &heir->origins : &stage->origins};
    for (int i = 0; i < COUNT_OF(lists); i++)
        FOR_EACH (const char, name, *lists[i])
            list_include(heir->context, &origins, name);
    heir->origins = origins;
}

static void dissolve(weft_stage *stage, const char *removed_because)
{
    pointer_list readers = {0};
    list_extend(stage->context, &readers, &stage->readers);
    stage->readers.count = 0;
    stage->heirs = readers;
    stage->removed_because = removed_because;
    FOR_EACH (weft_stage, reader, readers) {
        if (reader->removed_because)
            continue;
        inherit_origins(reader, stage, true);
        resolve_inlined(reader);
    }
    remove_stage(stage, removed_because);
}

weft_status weft_inline(weft_stage *stage)
{
    if (!stage_is_ready(stage, "inline"))
        return stage_status(stage);
    objection why = object_to_dissolving(stage);
    if (!why.reason && is_kept_in_memory(stage))
        why = (objection){reason_for_keeping(stage), "fuse_post_ops on the stage before it"};
    if (why.reason)
        return refuse(stage, "inline", NULL, why);
    dissolve(stage, "it was inlined");
    return record_step(stage, "inline", "");
}

/* How a consumer takes a producer's elements. */
typedef struct pairing {
    pointer_list reads; /* one for each value that it takes, all at one point */
    layout order;
} pairing;

static bool is_at_same_point(const weft_expr *read, const weft_expr *other)
{
    for (int i = 0; i < read->operand_count; i++)
        if (read->operands[i] != other->operands[i])
            return false;
    return true;
}

static bool has_later_source(const weft_stage *consumer, const weft_stage *stage)
{
    FOR_EACH (const weft_stage, source, consumer->sources)
        if (source->position > stage->position)
            return true;
    return false;
}

/* The values that the stage would have afterwards. */
static int count_kept_results(const weft_stage *stage, const weft_stage *consumer)
{
    int count = consumer->result_count;
    for (int k = 0; k < stage->result_count; k++) {
        bool is_kept = is_kept_result(&stage->results[k]);
        FOR_EACH (const weft_stage, reader, stage->readers)
            is_kept |=
                reader != consumer && list_find(&reader->inputs, stage->results[k].tensor) >= 0;
        count += is_kept;
    }
    return count;
}

/* A transposing post-op leaves its output in the stage's own shape, with the axes in another order.
 */
static bool writes_output_reordered(const weft_stage *stage)
{
    for (int k = 0; k < stage->result_count; k++)
        for (int i = 0; i < stage->rank; i++)
            if (stage->results[k].output >= 0 && stage->results[k].storage.order[i] != i)
                return true;
    return false;
}

/* Fusing gives a consumer's values new tensors. That would cut the ties of one that shares its
 * memory with another, or that is a scope's condition. */
static bool is_known_by_its_tensor(const weft_stage *stage)
{
    const weft_tensor *tensor = stage->results[0].tensor;
    return tensor->overwritten_by || tensor->is_condition ||
           (tensor->formula && is_stateful(tensor->formula));
}

static objection object_to_post_op(weft_stage *stage, const weft_stage *consumer, pairing *pairs)
{
    pairs->reads = reads_of(consumer, stage);
    if (!pairs->reads.count)
        return OBJECT(stage, "a stage that reads it", "'%s' does not read it", consumer->name);
    if (stage->computed_at || stage->is_laid_out || stage->places)
        return OBJECT(stage, "fuse_post_ops before compute_at and store_as",
                      "it is placed, laid out or ragged");
    if (consumer->scope != stage->scope)
        return OBJECT(stage, "leave the two stages apart",
                      "a loop or a branch runs one of it and '%s' more often", consumer->name);
    if (is_known_by_its_tensor(consumer))
        return OBJECT(stage, "inline, if this stage has no reduction",
                      "a loop, a branch or an update needs '%s' as it is", consumer->name);
    if (writes_output_reordered(consumer))
        return OBJECT(stage, "fuse_post_ops on the earlier stage first",
                      "'%s' has taken on a post-op that transposes an output", consumer->name);
    objection why = object_to_dissolving(consumer);
    if (!why.reason)
        why = object_to_merging(stage, consumer);
    if (why.reason)
        return why;
    bool is_paired = find_pairing(consumer, pairs->reads.items[0], &pairs->order);
    FOR_EACH (const weft_expr, read, pairs->reads)
        is_paired &= is_at_same_point(read, pairs->reads.items[0]);
    if (!is_paired)
        return OBJECT(stage, "compute_at", "'%s' does not take each of its elements exactly once",
                      consumer->name);
    if (count_kept_results(stage, consumer) > WEFT_MAX_TUPLE)
        return OBJECT(stage, "leave the two stages apart", "a stage has at most %d values",
                      WEFT_MAX_TUPLE);
    FOR_EACH (const weft_stage, reader, stage->readers)
        if (reader->position < consumer->position && has_later_source(consumer, stage))
            return OBJECT(stage, "leave the two stages apart", "'%s' needs it before '%s' can run",
                          reader->name, consumer->name);
    return NO_OBJECTION;
}

/* The consumer's values at the stage's own points. */
static void translate_values(weft_stage *stage, const weft_stage *consumer, const pairing *pairs,
                             weft_expr **values)
{
    weft_expr *point[WEFT_MAX_RANK];
    assert(pairs->reads.items);
    paired_point(consumer, pairs->reads.items[0], &pairs->order, stage->axes, point);
    rewriter translation = {0};
    for (int i = 0; i < consumer->rank; i++)
        map_put(&translation.done, consumer->axes[i], point[i]);
    FOR_EACH (weft_expr, read, pairs->reads)
        map_put(&translation.done, read, result_of(stage, read->tensor)->value);
    for (int k = 0; k < consumer->result_count; k++)
        values[k] = simplify(rewrite(&translation, consumer->results[k].value));
    map_clear(&translation.done);
}

/* The stage keeps its axes, and computes the consumer's values in its own shape. What is left of
 * the consumer is a view of those, and is inlined. */
static void fuse_consumer(weft_stage *stage, weft_stage *consumer, const pairing *pairs)
{
    weft_expr *values[WEFT_MAX_TUPLE] = {0};
    translate_values(stage, consumer, pairs, values);
    if (has_later_source(consumer, stage))
        move_stage(stage, consumer);
    weft_expr *read = pairs->reads.items[0];
    list_remove(&stage->readers, consumer);
    drop_unused_results(stage);
    list_append(stage->context, &stage->readers, consumer);
    for (int k = 0; k < consumer->result_count; k++) {
        result *old = &consumer->results[k];
        weft_tensor *tensor = make_tensor(stage->context, old->tensor->name, old->tensor->type,
                                          stage->rank, read->tensor->shape);
        *add_result(stage, tensor, values[k]) =
            (result){tensor, values[k], pairs->order, old->output, old->checked, old->is_held};
        old->value = make_read(tensor, read->operands, read_guard(read));
    }
    stage->is_rewritten = true;
    inherit_origins(stage, consumer, false);
    consumer->origins = (pointer_list){0};
    update_reads(stage);
    dissolve(consumer, weft_format(stage->context, "it was fused into '%s'", stage->name));
    consumer->heirs = (pointer_list){0};
    list_append(stage->context, &consumer->heirs, stage);
    record_step(stage, "fuse_post_ops", consumer->name);
}

static objection fuse_any_reader(weft_stage *stage)
{
    objection why = {"nothing reads it", "a stage that has a reader"};
    FOR_EACH (weft_stage, reader, stage->readers) {
        pairing pairs;
        why = object_to_post_op(stage, reader, &pairs);
        if (!why.reason) {
            fuse_consumer(stage, reader, &pairs);
            break;
        }
    }
    return why;
}

weft_status weft_fuse_post_ops(weft_stage *stage, weft_stage *consumer)
{
    if (!stage_is_ready(stage, "fuse_post_ops") ||
        (consumer && !partner_is_ready(stage, consumer, "fuse_post_ops")))
        return stage_status(stage);
    pairing pairs;
    objection why = consumer ? object_to_post_op(stage, consumer, &pairs) : fuse_any_reader(stage);
    if (why.reason)
        return refuse(stage, "fuse_post_ops", NULL, why);
    if (consumer)
        fuse_consumer(stage, consumer, &pairs);
    while (!consumer && !stage->removed_because && !fuse_any_reader(stage).reason)
        continue;
    return WEFT_OK;
}

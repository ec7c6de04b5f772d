/* choose: swapping a stage's definition for one that its operator offers. */
#include "schedules/primitives/primitive.h"

/* The formulas that `offer` needs and that no stage has, producers first and its own last. */
typedef struct search {
    const weft_stage *stage;
    pointer_list formulas;
    objection why;
} search;

/* The scope in which the stage's result can be read. */
static const scope *seen_from(const weft_stage *stage)
{
    const formula *definition = stage->results[0].tensor->formula;
    return definition && definition->exit_of ? stage->scope->parent : stage->scope;
}

static void check_known(search *self, const weft_tensor *tensor)
{
    const weft_stage *stage = self->stage;
    weft_stage *source = producer_of(stage->schedule, tensor);
    if (source && source->removed_because) {
        pointer_list reads =
            reads_in(&(pointer_list){1, (void *[]){result_of(source, tensor)->value}});
        FOR_EACH (weft_expr, read, reads)
            check_known(self, read->tensor);
    } else if (source ? source->computed_at || source->position >= stage->position ||
                            !is_within(stage->scope, seen_from(source))
                      : !tensor->values && !is_given(stage->schedule->graph, tensor)) {
        self->why = OBJECT(stage, "choose before any other step",
                           "that form reads '%s', which is not at hand here", tensor->name);
    }
}

static void find_needs(search *self, const formula *definition, int depth)
{
    const weft_stage *stage = self->stage;
    pointer_list reads = {0};
    formula_reads(definition, &reads);
    if (is_stateful(definition))
        self->why = OBJECT(stage, "another form", "that form has a loop, a branch or an update");
    if (depth > MAX_NESTING)
        self->why =
            OBJECT(stage, "a shorter form", "that form is more than %d tensors deep", MAX_NESTING);
    FOR_EACH (weft_expr, read, reads) {
        const formula *needed = read->tensor->formula;
        if (self->why.reason)
            return;
        if (!needed || producer_of(stage->schedule, read->tensor))
            check_known(self, read->tensor);
        else if (list_find(&self->formulas, needed) < 0)
            find_needs(self, needed, depth + 1);
    }
    list_append(stage->context, &self->formulas, definition);
}

static const formula *find_offer(const weft_stage *stage, const char *name, objection *why)
{
    const char *names = "";
    FOR_EACH (const alternative, offer, stage->results[0].tensor->alternatives) {
        const char *known = clean_name(stage->context, offer->name);
        if (known == clean_name(stage->context, name))
            return offer->tensor->formula;
        names = weft_format(stage->context, "%s %s", names, known);
    }
    *why = OBJECT(stage, *names ? weft_format(stage->context, "one of%s", names) : "another stage",
                  "it offers no form called '%s'", name);
    return NULL;
}

static objection object_to_choosing(const weft_stage *stage, const formula *offer)
{
    if (stage->is_arranged || stage->is_rewritten || stage->is_texture)
        return OBJECT(stage, "choose before any other step on it",
                      "earlier steps on it would be lost");
    if (offer->value_count > 1 || !offer->places != !stage->places)
        return OBJECT(stage, "another form", "that form is a tuple, or only one of them is ragged");
    FOR_EACH (const weft_stage, source, stage->sources)
        if (source->is_arranged && source->readers.count == 1 && !is_kept_in_memory(source))
            return OBJECT(stage, "choose before scheduling what it reads",
                          "the steps on '%s' might be lost", source->name);
    return NO_OBJECTION;
}

/* A tuple is computed again if one of its values was dropped. Its other values keep their stage. */
static void add_needed(weft_stage *stage, const formula *definition)
{
    weft_schedule *schedule = stage->schedule;
    formula missing = *definition;
    missing.value_count = 0;
    for (int k = 0; k < definition->value_count; k++) {
        if (producer_of(schedule, definition->tensors[k]))
            continue;
        missing.tensors[missing.value_count] = definition->tensors[k];
        missing.values[missing.value_count++] = definition->values[k];
    }
    weft_stage *added = add_stage(schedule, definition->name, stage);
    define_stage(added, &missing);
    resolve_inlined(added);
}

weft_status weft_choose(weft_stage *stage, const char *name)
{
    if (!stage_is_ready(stage, "choose"))
        return stage_status(stage);
    search needs = {.stage = stage};
    const formula *offer = find_offer(stage, name ? name : "", &needs.why);
    if (offer || stage->is_rewritten)
        needs.why = object_to_choosing(stage, offer);
    if (offer && !needs.why.reason)
        find_needs(&needs, offer, 0);
    if (!offer || needs.why.reason)
        return refuse(stage, "choose", NULL, needs.why);
    for (int i = 0; i + 1 < needs.formulas.count; i++)
        add_needed(stage, needs.formulas.items[i]);
    redefine_stage(stage, offer);
    return record_step(stage, "choose", clean_name(stage->context, name));
}

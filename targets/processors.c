/* Checking the names of a processor and its features against a family's table. */
#include "targets/processors.h"

#include <string.h>

static bool has_name(const processor_kind *kind, const char *name)
{
    for (const char *word = kind->names; *word; word += strcspn(word, " ") + 1)
        if (strcspn(word, " ") == strlen(name) && strncmp(word, name, strlen(name)) == 0)
            return true;
    return false;
}

static const processor_kind *find_processor(weft_context *context, const weft_target *target,
                                            const processor_table *table, const char *name)
{
    const char *known = "";
    for (int i = 0; i < table->kind_count; i++) {
        const processor_kind *kind = &table->kinds[i];
        if (kind->subfamily != table->subfamily)
            continue;
        if (has_name(kind, name))
            return kind;
        known = weft_format(context, "%s%s", known, kind->names);
    }
    weft_fail(context, WEFT_BAD_ARGUMENT, "%s has no processor '%s'; its processors are %.*s",
              target->name, name, (int)strlen(known) - 1, known);
    return NULL;
}

static void apply_feature(weft_context *context, const weft_target *target,
                          const processor_table *table, const char *word, processor_choice *choice)
{
    const char *known = "";
    for (int i = 0; i < table->feature_count; i++) {
        const processor_feature *row = &table->features[i];
        if (row->subfamily != table->subfamily)
            continue;
        known = weft_format(context, "%s %s", known, row->name);
        if ((word[0] != '+' && word[0] != '-') || strcmp(word + 1, row->name) != 0)
            continue;
        if (word[0] == '+' && (row->needs & ~choice->kind->abilities))
            weft_fail(context, WEFT_BAD_ARGUMENT, "no %s has the feature %s", choice->cpu,
                      row->name);
        choice->abilities =
            word[0] == '+' ? choice->abilities | row->gives : choice->abilities & ~row->takes;
        return;
    }
    weft_fail(context, WEFT_BAD_ARGUMENT,
              "'%s' is no feature of %s; give a list with commas, and + or - before each of:%s",
              word, target->name, known);
}

bool choose_processor(weft_context *context, const weft_target *target,
                      const processor_table *table, const char *usual, processor_choice *choice)
{
    const char *cpu = target->options[WEFT_TARGET_CPU] ? target->options[WEFT_TARGET_CPU] : usual;
    const processor_kind *kind = find_processor(context, target, table, cpu);
    if (!kind)
        return false;
    *choice =
        (processor_choice){cpu, kind, kind->abilities | table->found_abilities, kind->features};
    const char *rest = target->options[WEFT_TARGET_FEATURES];
    while (rest && *(rest += strspn(rest, ", ")) && !context_failed(context)) {
        int length = (int)strcspn(rest, ", ");
        const char *word = weft_format(context, "%.*s", length, rest);
        apply_feature(context, target, table, word, choice);
        choice->features = add_features(context, choice->features, word);
        rest += length;
    }
    return !context_failed(context);
}

const char *add_features(weft_context *context, const char *list, const char *more)
{
    return weft_format(context, "%s%s%s", list, *list ? "," : "", more);
}

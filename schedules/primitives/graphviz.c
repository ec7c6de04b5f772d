/* A schedule as a Graphviz drawing. A stage that is computed inside another lies in its frame. */
#include "ir/expr/print.h"
#include "schedules/primitives/primitive.h"

/* Users' names stay text inside a quoted string. */
static void append_escaped(UT_string *text, const char *name)
{
    for (const unsigned char *letter = (const unsigned char *)name; *letter; letter++) {
        if (*letter == '"' || *letter == '\\')
            append_text(text, "\\%c", *letter);
        else if (*letter == '&')
            append_text(text, "&amp;");
        else
            append_text(text, "%c", *letter < ' ' ? ' ' : *letter);
    }
}

static void print_stage(UT_string *text, const weft_stage *stage)
{
    append_text(text, "  \"%s\" [label=\"%s\\nloops: %s", stage->name, stage->name,
                loop_names(stage, NULL));
    if (stage->computed_at)
        append_text(text, "\\nat %s", stage->computed_at->name);
    FOR_EACH (const char, origin, stage->origins) {
        append_text(text, "%s", origin_index % 4 ? ", " : "\\n");
        append_escaped(text, origin);
    }
    append_text(text, "\"];\n");
    for (int i = 0; i < stage->loop_count; i++)
        FOR_EACH (const weft_stage, inner, stage->loops[i]->computed)
            print_stage(text, inner);
}

static void print_terminal(UT_string *text, const char *node, const weft_tensor *tensor)
{
    append_text(text, "  \"%s\" [shape=%s, label=\"", node, tensor->values ? "note" : "ellipse");
    append_escaped(text, tensor->name);
    append_text(text, "\"];\n");
}

static void print_edge(UT_string *text, const char *from, const char *to, const weft_tensor *tensor)
{
    append_text(text, "  \"%s\" -> \"%s\" [label=\"", from, to);
    append_escaped(text, weft_tensor_describe(tensor));
    append_text(text, "\"];\n");
}

static void print_edges(UT_string *text, const weft_stage *stage, pointer_map *nodes)
{
    weft_context *context = stage->context;
    FOR_EACH (const weft_tensor, tensor, stage->inputs) {
        const weft_stage *source = producer_of(stage->schedule, tensor);
        if (!source && !map_get(nodes, tensor)) {
            map_put(nodes, tensor, weft_format(context, "%s input %d", stage->name, tensor_index));
            print_terminal(text, map_get(nodes, tensor), tensor);
        }
        print_edge(text, source ? source->name : map_get(nodes, tensor), stage->name, tensor);
    }
    for (int k = 0; k < stage->result_count; k++) {
        int output = stage->results[k].output;
        if (output < 0)
            continue;
        const weft_tensor *tensor = stage->schedule->graph->outputs.items[output];
        const char *node = weft_format(context, "output %d", output);
        print_terminal(text, node, tensor);
        print_edge(text, stage->name, node, tensor);
    }
}

const char *weft_schedule_graphviz(const weft_schedule *schedule)
{
    if (!schedule || context_failed(schedule->context))
        return NULL;
    UT_string text;
    utstring_init(&text);
    append_text(&text, "digraph weft {\n  node [shape=box];\n");
    pointer_map nodes = {0};
    for (const weft_stage *stage = schedule->stages; stage; stage = stage->next) {
        if (stage->computed_at)
            continue;
        append_text(&text, "  subgraph \"cluster %s\" {\n", stage->name);
        print_stage(&text, stage);
        append_text(&text, "  }\n");
    }
    for (const weft_stage *stage = schedule->stages; stage; stage = stage->next)
        print_edges(&text, stage, &nodes);
    map_clear(&nodes);
    append_text(&text, "}\n");
    return finish_text(schedule->context, &text);
}

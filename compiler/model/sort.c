/* Orders a graph's nodes so that producers come first. The search keeps its own stack, because a
 * chain of nodes can be far deeper than the machine's. */
#include "compiler/model/graph.h"

#define LONGEST_CYCLE_SHOWN 8

typedef enum progress {
    UNSEEN,
    ON_THE_PATH,
    PLACED,
} progress;

typedef struct visit {
    const model_node *node;
    progress progress;
    int next_input;
    struct visit *reader; /* the step before this one on the path */
} visit;

/* The path leads from `first` to `last`, which reads what `first` makes. */
static void refuse_cycle(weft_context *context, const visit *first, const visit *last)
{
    const char *start = last->node->inputs[last->next_input - 1]->name;
    const char *path = weft_format(context, "'%s'", start);
    for (int shown = 0; last != first && shown < LONGEST_CYCLE_SHOWN; shown++) {
        last = last->reader;
        path = weft_format(context, "%s -> '%s'", path,
                           last->node->inputs[last->next_input - 1]->name);
    }
    weft_fail(context, WEFT_BAD_FILE, "%s depends on itself: the graph has the cycle %s%s -> '%s'",
              describe_node(context, first->node), path, last == first ? "" : " -> ...", start);
}

/* Appends the node of `root`, after whatever it needs that is not yet placed. */
static void place(weft_context *context, model_graph *graph, const pointer_map *visits, visit *root,
                  int *placed_count)
{
    root->progress = ON_THE_PATH;
    for (visit *top = root; top;) {
        if (top->next_input == operand_count(top->node)) {
            top->progress = PLACED;
            graph->nodes[(*placed_count)++] = top->node;
            top = top->reader;
            continue;
        }
        const model_value *input = top->node->inputs[top->next_input++];
        visit *next = input && input->producer ? map_get(visits, input->producer) : NULL;
        if (next && next->progress == ON_THE_PATH) {
            refuse_cycle(context, next, top);
            return;
        }
        if (next && next->progress == UNSEEN) {
            next->progress = ON_THE_PATH;
            next->reader = top;
            top = next;
        }
    }
}

void sort_nodes(weft_context *context, model_graph *graph)
{
    visit *all = ARENA_NEW(context, visit, graph->node_count);
    pointer_map visits = {0};
    for (int i = 0; i < graph->node_count; i++) {
        all[i].node = graph->nodes[i];
        map_put(&visits, all[i].node, &all[i]);
    }
    int placed_count = 0;
    for (int i = 0; i < graph->node_count && !context_failed(context); i++)
        if (all[i].progress == UNSEEN)
            place(context, graph, &visits, &all[i], &placed_count);
    map_clear(&visits);
}

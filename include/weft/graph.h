/* Graphs: tensors with a signature. A graph is what gets interpreted, scheduled and compiled. */
#ifndef WEFT_GRAPH_H
#define WEFT_GRAPH_H

#include <weft/tensor.h>

typedef struct weft_graph weft_graph;

/* `inputs` must include every input that the outputs read. An output may be any tensor, an input
 * or a constant too, and may be repeated. */
WEFT_API weft_graph *weft_graph_create(weft_context *context, int input_count,
                                       weft_tensor *const *inputs, int output_count,
                                       weft_tensor *const *outputs);

WEFT_API weft_context *weft_graph_context(const weft_graph *graph);
WEFT_API int weft_graph_input_count(const weft_graph *graph);
WEFT_API int weft_graph_output_count(const weft_graph *graph);
WEFT_API weft_tensor *weft_graph_input(const weft_graph *graph, int index);
WEFT_API weft_tensor *weft_graph_output(const weft_graph *graph, int index);
/* The run-time sizes, in order of first appearance in the inputs, then the outputs. */
WEFT_API weft_exprs weft_graph_sizes(const weft_graph *graph);
/* The definitions as text, producers first. */
WEFT_API const char *weft_graph_text(const weft_graph *graph);

/* Checks `inputs` against the signature, and fills `outputs` with new arrays of the right types
 * and shapes. The caller frees them. On an error there are none. */
WEFT_API weft_status weft_graph_create_outputs(const weft_graph *graph, weft_array *const *inputs,
                                               weft_array **outputs);

/* Computes the outputs straight from the definitions, slowly. Each operation rounds to its type,
 * but a reduction keeps its float state in float64. This is the oracle for every schedule. */
WEFT_API weft_status weft_interpret(const weft_graph *graph, weft_array *const *inputs,
                                    weft_array *const *outputs);

#endif

/* Holds a model against its known result. */
#include "tests/compiler/known_models.h"
#include "tests/support/models.h"

#include <stdlib.h>
#include <string.h>

static weft_array *array_from(const weft_tensor *tensor, const char *text)
{
    int64_t shape[WEFT_MAX_RANK];
    int rank = 0;
    char *rest = (char *)text;
    while (*rest != ':')
        shape[rank++] = strtoll(rest, &rest, 10);
    weft_array *array = array_of(weft_tensor_type(tensor), rank, shape, NULL);
    bool counts_up = !*++rest;
    for (int64_t i = 0; i < weft_array_count(array); i++)
        weft_array_set_real(array, i, counts_up ? (double)i + 1 : strtod(rest, &rest));
    return array;
}

void assert_known_result(const known_model *known)
{
    const char *text = known_model_text(known);
    weft_graph *graph =
        weft_model_graph(weft_model_parse(context, text, strlen(text), "a.onnxtxt"));
    assert_ok();
    weft_array *inputs[COUNT(known->inputs)] = {0};
    for (int i = 0; i < weft_graph_input_count(graph); i++)
        inputs[i] = array_from(weft_graph_input(graph, i), known->inputs[i]);
    weft_array **outputs = new_outputs(graph, inputs);
    weft_interpret(graph, inputs, outputs);
    assert_ok();
    assert_close(outputs[0], array_from(weft_graph_output(graph, 0), known->result), 1e-6);
    assert_matches(compiled(scheduled(graph, level_at(0), NULL)), graph, inputs, 1e-6);
}

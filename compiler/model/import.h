/* The importer: turns the nodes of a model into tensors. model.c calls it, and puts the file's name
 * in front of its errors. */
#ifndef WEFT_COMPILER_MODEL_IMPORT_H
#define WEFT_COMPILER_MODEL_IMPORT_H

#include "compiler/model/graph.h"

#include <weft/graph.h>

/* What is settled about a model's inputs before it is imported. */
typedef struct import_bindings {
    /* A tensor for each of the model's inputs. The constants stay out of the graph's signature. */
    weft_tensor *const *inputs;
    /* The arrays that the graph is about to run on, one for each input, or NULL when it is being
     * compiled for later. They serve only to compute an output size that depends on data. */
    const weft_array *const *arrays;
    /* From a model_dim's name to its extent (a weft_expr), for each name that is settled or is a
     * run-time size. It lasts as long as the context. */
    const pointer_map *dims;
} import_bindings;

/* Fails with a list of every node that its reader refused, in subgraphs too. */
weft_status import_list_refusals(const model_file *model);
/* The same, unless all of them lie in branches, which may yet turn out to be dead. */
weft_status import_check_operators(const model_file *model);

/* Sets must_be_constant[i] for each input whose values reach a shape or an axis, directly or
 * through other nodes. It cannot fail: an unknown operator needs no constant. */
void import_find_constant_inputs(const model_file *model, bool *must_be_constant);

/* The model has passed import_check_operators, and each input that must be a constant is one.
 * Warns of each output whose declared shape is not the computed one. The model is not changed, so
 * it can be imported again with other bindings. */
weft_graph *import_graph(const model_file *model, const import_bindings *bindings);

#endif

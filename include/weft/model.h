/* Models: ONNX and TFLite files, and the graphs that are made from them.
 *
 * A model is a file as it was read. It may leave sizes open, and take its axes from an input. Bind
 * what is known, then make a graph. One model can make any number of graphs. */
#ifndef WEFT_MODEL_H
#define WEFT_MODEL_H

#include <weft/graph.h>

typedef struct weft_model weft_model;

/* Reads TFLite's format if `path` ends in ".tflite", ONNX's text syntax if it ends in ".onnxtxt",
 * and ONNX's binary format otherwise. External data must lie in the model's folder or below it. */
WEFT_API weft_model *weft_model_load(weft_context *context, const char *path);
/* The same from memory. `file_name` picks the format and appears in messages. No file is opened,
 * so external data is refused. */
WEFT_API weft_model *weft_model_parse(weft_context *context, const void *bytes, size_t length,
                                      const char *file_name);

WEFT_API weft_context *weft_model_context(const weft_model *model);

/* The inputs, in the file's order, without those that have an initializer. Binding one does not
 * change this list. A name is NULL past the last. */
WEFT_API int weft_model_input_count(const weft_model *model);
WEFT_API const char *weft_model_input_name(const weft_model *model, int index);
/* The position of the input of that name, or -1, which is no error. */
WEFT_API int weft_model_find_input(const weft_model *model, const char *name);
/* Whether the input's values reach a shape or an axis, directly or through other nodes. */
WEFT_API bool weft_model_input_must_be_constant(const weft_model *model, int index);
/* Whether weft_model_bind_constant has given it values. */
WEFT_API bool weft_model_input_is_bound(const weft_model *model, int index);
WEFT_API int weft_model_output_count(const weft_model *model);
WEFT_API const char *weft_model_output_name(const weft_model *model, int index);

/* Fixes a dimension of the inputs or outputs in every later graph. An input's unnamed dimension is
 * called "<input>_dim<axis>". Binding a name again replaces its size. */
WEFT_API weft_status weft_model_bind_dim(weft_model *model, const char *name, int64_t size);
/* The same, but the dimension stays a run-time size, from `low` to `high`. */
WEFT_API weft_status weft_model_bind_dim_range(weft_model *model, const char *name, int64_t low,
                                               int64_t high);
/* Makes an input a constant in every later graph, with a copy of `values`. This also replaces the
 * initializer of an input that has one. */
WEFT_API weft_status weft_model_bind_constant(weft_model *model, const char *name,
                                              const weft_array *values);

/* The graph to compile. It takes the inputs that are not bound, and each dimension that is not
 * bound is a run-time size. Inputs that must be constants have to be bound first. */
WEFT_API weft_graph *weft_model_graph(weft_model *model);
/* The graph for one set of arrays: they give the sizes, and the values of the inputs that must be
 * constants. `arrays` has an entry for each input of the model, NULL where that is bound.
 * `arguments`, which has as much room, receives the arrays that the graph takes, in its order. */
WEFT_API weft_graph *weft_model_graph_for(weft_model *model, weft_array *const *arrays,
                                          weft_array **arguments);

#endif

/* Golden tests: a model's results against the ones that were saved for it.
 *
 * A case is a folder, laid out as ONNX's own tests are:
 *
 *   model.onnx, model.onnxtxt or model.tflite
 *   test_data_set_<N>/input_<K>.npy or .pb
 *   test_data_set_<N>/output_<K>.npy or .pb */
#ifndef WEFT_GOLDEN_H
#define WEFT_GOLDEN_H

#include <weft/model.h>
#include <weft/program.h>

/* In place of a tolerance: the one that suits the element type. As the absolute tolerance, it also
 * gives an element near 0 the relative tolerance of one at the scale of the expected array. */
#define WEFT_DEFAULT_TOLERANCE (-1.0)

/* Fails with WEFT_BAD_DATA, and names the worst element, unless the types and shapes are equal and
 * |actual - expected| <= absolute + relative * |expected| everywhere. NaN matches only NaN, and an
 * infinity only itself. Integers ignore `relative`, and are exact by default. */
WEFT_API weft_status weft_compare_arrays(weft_context *context, const weft_array *actual,
                                         const weft_array *expected, double relative,
                                         double absolute);

/* Fills `outputs` in whatever way is under test. It leaves any error in the graph's context. The
 * data sets come by rising number, and the evaluator carries a model's state from each to the next.
 */
typedef weft_status weft_evaluator(void *state, const weft_graph *graph, weft_array *const *inputs,
                                   weft_array *const *outputs);

/* Loads the case's model. */
WEFT_API weft_model *weft_golden_model(weft_context *context, const char *folder);
/* Evaluates the model on each data set, and compares as weft_compare_arrays does. The error lists
 * every output of the first set that fails. A NULL `evaluate` is weft_interpret. */
WEFT_API weft_status weft_golden_check(weft_model *model, const char *folder,
                                       weft_evaluator *evaluate, void *state, double relative,
                                       double absolute);
/* Replaces the outputs of every data set with weft_interpret's. On an error nothing changes. */
WEFT_API weft_status weft_golden_update(weft_model *model, const char *folder);

/* The same two for a graph that was defined in C. Its case has no model file, only the data sets,
 * whose inputs weft_array_save_series can write. The program may be for any target and schedule. */
WEFT_API weft_status weft_golden_check_program(weft_program *program, const char *folder,
                                               double relative, double absolute);
WEFT_API weft_status weft_golden_update_graph(const weft_graph *graph, const char *folder);

#endif

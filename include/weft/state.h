/* State: tensors that a graph keeps from one call to the next, such as a recurrent layer's memory.
 *
 * The caller owns the state, as one array of bytes, so two streams are two arrays. Those bytes are
 * the same for the interpreter, for every target and schedule, and for shipped code. Functions that
 * take no state, such as weft_run, and those that are given NULL, start from a reset one. */
#ifndef WEFT_STATE_H
#define WEFT_STATE_H

#include <weft/program.h>

/* One tensor of the state. The three have one type and one shape, without run-time sizes. */
typedef struct weft_state_tensor {
    weft_tensor
        *before;        /* its value as a call begins: from weft_input, but no input of the graph */
    weft_tensor *after; /* what replaces that as the call ends */
    weft_tensor *initial; /* its value after a reset, made of constants alone; NULL for zeros */
} weft_state_tensor;

/* weft_graph_create, for a graph that keeps state. Throughout a call, every tensor that reads a
 * `before` sees the old value. A call that fails leaves the state as it was. */
WEFT_API weft_graph *weft_graph_create_with_state(weft_context *context, int input_count,
                                                  weft_tensor *const *inputs, int output_count,
                                                  weft_tensor *const *outputs, int state_count,
                                                  const weft_state_tensor *states);

/* A reset state, which the caller frees. It is empty if the graph keeps none. */
WEFT_API weft_array *weft_state_create(const weft_graph *graph);
WEFT_API weft_status weft_state_reset(const weft_graph *graph, weft_array *state);

/* weft_interpret and weft_run, which start from `state` and leave the next one in it. */
WEFT_API weft_status weft_interpret_with_state(const weft_graph *graph, weft_array *const *inputs,
                                               weft_array *const *outputs, weft_array *state);
WEFT_API weft_status weft_run_with_state(weft_program *program, weft_array *const *inputs,
                                         weft_array *const *outputs, weft_array *state);

/* Each array has one more leading axis, and the program is called once for each entry along it, in
 * order. An emulator starts only once. It stops at the first entry that fails. */
WEFT_API weft_status weft_run_stream(weft_program *program, weft_array *const *inputs,
                                     weft_array *const *outputs, weft_array *state);

#endif

/* The whole public interface of weft.
 *
 *   tensors (tensor.h, ops.h) or a model file (model.h)
 *     -> a graph (graph.h) -> a schedule (schedule.h) -> a program (program.h)
 *
 * context.h gives the rules for errors, ownership and threads. */
#ifndef WEFT_WEFT_H
#define WEFT_WEFT_H

#include <weft/array.h>
#include <weft/array_file.h>
#include <weft/context.h>
#include <weft/control.h>
#include <weft/control_ops.h>
#include <weft/exact.h>
#include <weft/expr.h>
#include <weft/fourier.h>
#include <weft/functions.h>
#include <weft/golden.h>
#include <weft/graph.h>
#include <weft/layers.h>
#include <weft/model.h>
#include <weft/operator.h>
#include <weft/ops.h>
#include <weft/program.h>
#include <weft/rearrange.h>
#include <weft/sampling.h>
#include <weft/schedule.h>
#include <weft/ship.h>
#include <weft/state.h>
#include <weft/target.h>
#include <weft/tensor.h>
#include <weft/timing.h>
#include <weft/tune.h>

#endif

/* The geometry of a window that slides along one axis: how many places it has, which elements each
 * covers, and how many of those are not padding. */
#ifndef WEFT_IR_OPS_WINDOW_H
#define WEFT_IR_OPS_WINDOW_H

#include "ir/ops/draft.h"

typedef struct window_axis {
    const char *name;  /* z, y or x */
    weft_expr *extent; /* of the input */
    weft_expr *places; /* the extent of the output */
    bool is_adaptive;  /* then it has no stride, dilation or padding */
    int64_t kernel;    /* 0 for an adaptive window whose length varies */
    int64_t stride;
    int64_t dilation;
    weft_expr *pad_begin;
    weft_expr *pad_end;
    bool may_leave_input;
    bool may_leave_padding;
    int64_t most_taps; /* WEFT_MAX_ELEMENTS if that depends on a run-time size */
} window_axis;

/* Checks the window against `input`, and fills an entry for each spatial axis. Gives their number,
 * or 0 on an error. */
int window_axes(draft *result, const weft_tensor *input, const weft_window *window,
                window_axis *axes);

typedef struct window_tap {
    weft_expr *reduce_axis;
    weft_expr *position;  /* in the input */
    weft_expr *is_inside; /* NULL if it always is */
} window_tap;

/* A new reduction axis over the window at `place`. */
window_tap window_tap_at(const window_axis *axis, weft_expr *place);
/* How many taps of the window at `place` lie in the input, or in the input and its padding. */
weft_expr *window_count(const window_axis *axis, weft_expr *place, bool counts_padding);

#endif

/* Small programs for the tests of shipping, reports and timing. The context frees them. */
#ifndef WEFT_TESTS_SUPPORT_PROGRAMS_H
#define WEFT_TESTS_SUPPORT_PROGRAMS_H

#include "tests/support/test.h"

/* An input of one axis. */
weft_tensor *vector_input(const char *name, weft_type type, weft_expr *length);
/* name[i] = x[i] + x[i], over the loop "i". */
weft_tensor *doubled_vector(const char *name, weft_tensor *x);
/* Plain loops from `x` to `y`. */
weft_schedule *plain_host_schedule(weft_tensor *x, weft_tensor *y);
weft_program *kept_program(const weft_schedule *schedule);
/* From x, of `length` floats, to y = x + x. */
weft_program *doubling_program(weft_expr *length, bool is_parallel);

#endif

/* Finding out whether a stage takes each element of a tensor exactly once. */
#ifndef WEFT_SCHEDULES_PRIMITIVES_PAIRING_H
#define WEFT_SCHEDULES_PRIMITIVES_PAIRING_H

#include "schedules/stage/schedule.h"

/* Whether the points of `consumer`, in row-major order, are the elements of `read` in the order of
 * some layout. If so, gives that layout. This covers transposes and reshapes. */
bool find_pairing(const weft_stage *consumer, weft_expr *read, layout *order);
/* For such a read, the consumer's point that takes the element at `indices`. */
void paired_point(const weft_stage *consumer, weft_expr *read, const layout *order,
                  weft_expr *const *indices, weft_expr **point);

#endif

/* Candidates from small edits to the trace. They reach what no rule would write, and keep what a
 * user has written. */
#ifndef WEFT_COMPILER_TUNE_MOVES_H
#define WEFT_COMPILER_TUNE_MOVES_H

#include "compiler/tune/parts.h"

/* A new schedule that differs at random in one of the part's stages. NULL if the move that was
 * drawn does not apply, which is no error. */
const weft_schedule *random_neighbour(const weft_schedule *schedule, const part *subject,
                                      dice *chance);

#endif

/* Which of two programs is faster. */
#ifndef WEFT_COMPILER_TUNE_RACE_H
#define WEFT_COMPILER_TUNE_RACE_H

#include "compiler/run/call.h"

/* Whether the challenger's loops alone show that it would take far longer to run or to compile. */
bool is_hopeless(const module *holder, const module *challenger);
/* For a call that outlasts the scratch memory of its races. */
void prepare_to_race(program_call *call);
/* How many times as fast the challenger is, or 0 unless it clearly wins. Both have run before. A
 * close race takes about `seconds`, and one that is soon decided takes less. */
double race(program_call *holder, program_call *challenger, double seconds);

#endif

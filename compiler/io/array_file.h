/* Arrays as files, and numbered series of them, for the golden tests to build on. */
#ifndef WEFT_COMPILER_IO_ARRAY_FILE_H
#define WEFT_COMPILER_IO_ARRAY_FILE_H

#include "compiler/io/files.h"

#include <weft/array_file.h>

/* Plan changes as a list of output_file, then make them all or none. An array must last until then.
 * plan_series plans <subfolder><stem>_<k><extension>, and the removal of the rest of that series.
 */
void plan_series(weft_context *context, pointer_list *plan, int count, weft_array *const *arrays,
                 const char *folder, const char *subfolder, const char *stem,
                 const char *extension);
void plan_removal(weft_context *context, pointer_list *plan, const char *name);
weft_status carry_out_plan(weft_context *context, const pointer_list *plan, const char *folder);

#endif

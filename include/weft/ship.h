/* Shipping: a program as files that build into an application, which then needs nothing of weft. */
#ifndef WEFT_SHIP_H
#define WEFT_SHIP_H

#include <weft/program.h>

/* Writes <name>.h, the program's code and a CMakeLists.txt into `folder`, which is made if need be.
 * Every symbol starts with `name`, which is a C identifier. Files that an earlier call wrote for
 * this name and that are no longer needed are removed; other models may share the folder. On an
 * error, the folder is as it was. */
WEFT_API weft_status weft_ship(weft_program *program, const char *name, const char *folder);

/* A name that weft_ship accepts, made from a file's stem: "nets/my-net.onnx" gives "my_net". */
WEFT_API const char *weft_name_from_path(weft_context *context, const char *path);

/* What the program takes and gives, its memory, and each kernel with the tensors fused into it:
 * for people, and as one JSON object. Later releases may add to either. */
WEFT_API const char *weft_program_report(weft_program *program);
WEFT_API const char *weft_program_report_json(weft_program *program);
/* The report on one screen: without the list of kernels, but with those that deserve attention. */
WEFT_API const char *weft_program_summary(weft_program *program);

#endif

/* Lowered code as OpenCL C, and the C that launches it through runtime/shipped/opencl.h. */
#ifndef WEFT_CODEGEN_OPENCL_OPENCL_H
#define WEFT_CODEGEN_OPENCL_OPENCL_H

#include "ir/loops/module.h"
#include "targets/target.h"

typedef struct opencl_source {
    const char *text;
    pointer_list limits; /* expressions of the sizes, which the text takes to fit 32 bits */
} opencl_source;

/* The kernels. `opening` is the file's first comment. */
opencl_source opencl_kernels(const module *code, const weft_target *target, const char *model,
                             const char *opening);
/* The functions of the model's header, with the text of `kernels` inside. */
const char *opencl_host(const module *code, const weft_target *target, const char *model,
                        const char *opening, const opencl_source *kernels);

#endif

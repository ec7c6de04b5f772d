/* Targets: the machines that weft compiles for. */
#ifndef WEFT_TARGET_H
#define WEFT_TARGET_H

#include <weft/context.h>

typedef struct weft_target weft_target;

/* The name of each target in turn, and NULL past the last. "host" is this machine. */
WEFT_API const char *weft_target_name_at(int index);
WEFT_API const weft_target *weft_find_target(weft_context *context, const char *name);

typedef enum weft_target_option {
    /* These change the code. */
    WEFT_TARGET_CPU,       /* one of LLVM's names, such as "cortex-a76" or "znver3" */
    WEFT_TARGET_FEATURES,  /* LLVM's, such as "+dotprod,-fp16"; or "-vfpu" for a HiFi core */
    WEFT_TARGET_FLOAT_ABI, /* "hard", "softfp" or "soft" */
    WEFT_TARGET_FALLBACK,  /* "no" makes it an error that a vendor's kernel cannot be called */
    /* These change how weft_run and weft_time build and start it. A command is split into words at
     * blanks outside quotes, and no shell sees it. */
    WEFT_TARGET_COMPILER,       /* the command of the C compiler */
    WEFT_TARGET_RUNNER,         /* the command that starts the program, whose path is added to it */
    WEFT_TARGET_VENDOR_LIBRARY, /* the path of the vendor's library, to use for weft's stand-in */
    WEFT_TARGET_TIMEOUT, /* whole seconds until a run counts as hung: 120, or "0" for never */
    WEFT_TARGET_DEVICE,  /* the OpenCL device: its number, or a part of its name */
    /* These are for the code that weft_ship writes. */
    WEFT_TARGET_CODE_SECTION, /* the linker's section for the model's functions, such as ".itcm" */
    WEFT_TARGET_WEIGHTS_SECTION, /* the same for its constants */
    WEFT_TARGET_KERNEL_HOOKS,    /* "yes" calls the application before and after each kernel */
    /* Which operators the default rules give to a vendor's kernel: "all" that it can take, or just
     * those where it is likely to be "faster", which is the default. This changes the code. */
    WEFT_TARGET_OFFLOAD,
    /* These replace the limits of an OpenCL target, and so change the code. Each is a number. */
    WEFT_TARGET_GROUP_ITEMS,  /* the most work-items in a work-group */
    WEFT_TARGET_LOCAL_BYTES,  /* the local memory that a work-group may take */
    WEFT_TARGET_TEXTURE_SIDE, /* the most texels along a side of a texture; "0" for no textures */
} weft_target_option;

/* A copy of `target` with one option set. An option that it has no use for is an error. */
WEFT_API const weft_target *weft_target_with(weft_context *context, const weft_target *target,
                                             weft_target_option option, const char *value);

WEFT_API const char *weft_target_name(const weft_target *target);
WEFT_API const char *weft_target_description(const weft_target *target);
/* Why this machine cannot run the target's code, or NULL if it can. */
WEFT_API const char *weft_target_obstacle(weft_context *context, const weft_target *target);

#endif

/* What the OpenCL models compiled by weft share on the host. Programs call a model's own functions,
 * and those call these. The symbols are weak, so a program may link any number of copies. */
#ifndef WEFT_RT1_OPENCL_H
#define WEFT_RT1_OPENCL_H

#ifndef CL_TARGET_OPENCL_VERSION
#define CL_TARGET_OPENCL_VERSION 120
#endif

#include <CL/cl.h>
#include <pthread.h>
#include <stddef.h>
#include <stdint.h>

#define WEFT_RT1_WEAK __attribute__((weak))

/* A negative status is an error code of OpenCL, or one of these. */
enum {
    WEFT_RT1_NO_DEVICE = -20001,
    WEFT_RT1_UNFIT_DEVICE = -20002,
    WEFT_RT1_UNFIT_QUEUE = -20003,
    WEFT_RT1_TOO_SMALL = -20004,
};

typedef struct weft_rt1_opencl weft_rt1_opencl;

/* A constant, or a texture. */
typedef struct weft_rt1_opencl_memory {
    const void *values; /* NULL for a texture that a kernel writes */
    size_t bytes;       /* of those */
    size_t width;       /* in texels; 0 for a buffer */
    size_t height;
    cl_channel_type channel;
} weft_rt1_opencl_memory;

/* Memories are numbered: the inputs, the outputs, those that the model owns, the workspace. */
typedef struct weft_rt1_opencl_kernel {
    const char *name;
    size_t items;
    const int *memories; /* its first arguments, up to a -1; the sizes follow */
} weft_rt1_opencl_kernel;

typedef struct weft_rt1_opencl_model {
    const char *const *source;
    cl_uint line_count;
    int input_count;
    int tensor_count; /* inputs and outputs */
    int size_count;   /* that each kernel takes, with the turns of the loops around it */
    const weft_rt1_opencl_memory *owned;
    int owned_count;
    const weft_rt1_opencl_kernel *kernels;
    int kernel_count;
    int needs_float64;
    /* Checks the sizes, and gives the bytes of each tensor and then of the workspace. */
    int (*measure)(const int64_t *sizes, int64_t *bytes);
    int (*launch)(weft_rt1_opencl *handle, const int64_t *sizes);
} weft_rt1_opencl_model;

struct weft_rt1_opencl {
    const weft_rt1_opencl_model *model;
    cl_context context;
    cl_command_queue queue;
    cl_device_id device;
    cl_program program;
    cl_kernel *kernels;
    cl_mem *memories;
    cl_mem *staged; /* the tensors of weft_rt1_opencl_run */
    int64_t *bytes; /* from `measure` */
    int status;     /* the first failure of the present call */
    int is_ready;
    char *log;
};

/* The handle of a model's NAME_run. */
typedef struct weft_rt1_opencl_shared {
    pthread_mutex_t lock;
    weft_rt1_opencl *handle;
} weft_rt1_opencl_shared;

#define WEFT_RT1_OPENCL_SHARED {PTHREAD_MUTEX_INITIALIZER, NULL}

/* opencl.c */

int weft_rt1_opencl_create(const weft_rt1_opencl_model *model, cl_context context,
                           cl_command_queue queue, const void *binary, size_t binary_size,
                           weft_rt1_opencl **handle);
void weft_rt1_opencl_destroy(weft_rt1_opencl *self);
int weft_rt1_opencl_binary(weft_rt1_opencl *self, void *binary, size_t *size);
int weft_rt1_opencl_enqueue(weft_rt1_opencl *self, const cl_mem *tensors, const int64_t *sizes);
const char *weft_rt1_opencl_log(const weft_rt1_opencl *self);
const char *weft_rt1_opencl_error(int status);

/* For a model's `launch`. After a failure they do nothing, and every check holds. */
void weft_rt1_opencl_launch(weft_rt1_opencl *self, int kernel, const int64_t *sizes,
                            int64_t groups);
int weft_rt1_opencl_holds(weft_rt1_opencl *self, int64_t workspace_offset);
/* These two are for the int32 in which kernels leave the status of a failed check. */
void weft_rt1_opencl_clear(weft_rt1_opencl *self, int64_t workspace_offset);
int weft_rt1_opencl_read(weft_rt1_opencl *self, int64_t workspace_offset);
/* From now on the handle runs the kernels of `model`, which differs only in its source. */
void weft_rt1_opencl_rebuild(weft_rt1_opencl *self, const weft_rt1_opencl_model *model);

/* Adds to the log, and gives the status, which also sticks to the handle. */
int weft_rt1_opencl_fail(weft_rt1_opencl *self, int status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Whether neither the call nor an earlier one has failed. */
int weft_rt1_opencl_check(weft_rt1_opencl *self, cl_int status, const char *call);
/* Replaces `*memory` with a new buffer unless it has `bytes`. */
void weft_rt1_opencl_reserve(weft_rt1_opencl *self, cl_mem *memory, int64_t bytes);
/* Starts a call: forgets the last failure, and sets `bytes`. */
int weft_rt1_opencl_begin(weft_rt1_opencl *self, const int64_t *sizes);

/* opencl_run.c */

int weft_rt1_opencl_run(const weft_rt1_opencl_model *model, weft_rt1_opencl_shared *shared,
                        const void *const *tensors, const int64_t *sizes);

#endif

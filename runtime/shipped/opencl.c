/* A model's handle: building its program within the device's limits, and launching its kernels. */
#include "opencl.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef WEFT_RT1_TIMES_KERNELS
WEFT_RT1_WEAK uint64_t weft_rt1_kernel_nanoseconds;
#endif

#define CHECK(self, call, ...) weft_rt1_opencl_check(self, call(__VA_ARGS__), #call)
#define ASK_DEVICE(self, name, answer)                                                             \
    CHECK(self, clGetDeviceInfo, (self)->device, name, sizeof(answer), &(answer), NULL)

WEFT_RT1_WEAK int weft_rt1_opencl_fail(weft_rt1_opencl *self, int status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    size_t room = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    size_t used = self->log ? strlen(self->log) : 0;
    char *log = realloc(self->log, used + room);
    if (log) {
        va_start(arguments, format);
        vsnprintf(log + used, room, format, arguments);
        va_end(arguments);
        self->log = log;
    }
    self->status = self->status ? self->status : status;
    return self->status;
}

WEFT_RT1_WEAK int weft_rt1_opencl_check(weft_rt1_opencl *self, cl_int status, const char *call)
{
    if (status != CL_SUCCESS && !self->status)
        weft_rt1_opencl_fail(self, status, "%s gave the error %d\n", call, status);
    return !self->status;
}

WEFT_RT1_WEAK const char *weft_rt1_opencl_log(const weft_rt1_opencl *self)
{
    return self && self->log ? self->log : "";
}

WEFT_RT1_WEAK const char *weft_rt1_opencl_error(int status)
{
    switch (status) {
    case WEFT_RT1_NO_DEVICE:
        return "there is no such OpenCL device";
    case WEFT_RT1_UNFIT_DEVICE:
        return "the model is past a limit of the OpenCL device";
    case WEFT_RT1_UNFIT_QUEUE:
        return "the OpenCL queue must run in order, and belong to the context";
    case WEFT_RT1_TOO_SMALL:
        return "a buffer is missing, or too small";
    case CL_BUILD_PROGRAM_FAILURE:
        return "the OpenCL driver could not build the kernels";
    case CL_MEM_OBJECT_ALLOCATION_FAILURE:
    case CL_OUT_OF_RESOURCES:
    case CL_OUT_OF_HOST_MEMORY:
        return "OpenCL ran out of memory";
    default:
        return status < 0 ? "a call to OpenCL failed" : "unknown status";
    }
}

static void adopt_queue(weft_rt1_opencl *self, cl_context context, cl_command_queue queue)
{
    cl_command_queue_properties properties = 0;
    cl_context owner = NULL;
    if (!CHECK(self, clGetCommandQueueInfo, queue, CL_QUEUE_DEVICE, sizeof(cl_device_id),
               &self->device, NULL) ||
        !CHECK(self, clGetCommandQueueInfo, queue, CL_QUEUE_CONTEXT, sizeof(cl_context), &owner,
               NULL) ||
        !CHECK(self, clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES, sizeof properties,
               &properties, NULL))
        return;
    if (owner != context || properties & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE) {
        self->status = WEFT_RT1_UNFIT_QUEUE;
        return;
    }
    if (CHECK(self, clRetainContext, context))
        self->context = context;
    if (CHECK(self, clRetainCommandQueue, queue))
        self->queue = queue;
}

/* FNV-1a of the source, which a saved binary starts with. */
static uint64_t fingerprint(const weft_rt1_opencl_model *model)
{
    uint64_t hash = 0xcbf29ce484222325U;
    for (cl_uint line = 0; line < model->line_count; line++)
        for (const char *letter = model->source[line]; *letter; letter++)
            hash = (hash ^ (unsigned char)*letter) * 0x100000001b3U;
    return hash;
}

static int load_binary(weft_rt1_opencl *self, const unsigned char *binary, size_t size,
                       const char *options)
{
    uint64_t hash = fingerprint(self->model);
    if (!binary || size <= sizeof hash || memcmp(binary, &hash, sizeof hash) != 0)
        return 0;
    binary += sizeof hash;
    size -= sizeof hash;
    cl_program program =
        clCreateProgramWithBinary(self->context, 1, &self->device, &size, &binary, NULL, NULL);
    if (program && clBuildProgram(program, 1, &self->device, options, NULL, NULL) == CL_SUCCESS)
        self->program = program;
    else if (program)
        clReleaseProgram(program);
    return self->program != NULL;
}

static void add_build_log(weft_rt1_opencl *self)
{
    size_t size = 0;
    clGetProgramBuildInfo(self->program, self->device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
    char *log = calloc(size + 1, 1);
    if (log && clGetProgramBuildInfo(self->program, self->device, CL_PROGRAM_BUILD_LOG, size, log,
                                     NULL) == CL_SUCCESS)
        weft_rt1_opencl_fail(self, self->status, "%s\n", log);
    free(log);
}

/* Whether float16 arithmetic gives what float32 gives after rounding. A device that flushes its
 * denormals does not. */
static int has_exact_halves(weft_rt1_opencl *self)
{
    const cl_device_info half_config = 0x1033; /* CL_DEVICE_HALF_FP_CONFIG, of cl_khr_fp16 */
    const cl_device_fp_config needed = CL_FP_DENORM | CL_FP_INF_NAN | CL_FP_ROUND_TO_NEAREST;
    cl_device_fp_config halves = 0;
    size_t size = 0;
    clGetDeviceInfo(self->device, CL_DEVICE_EXTENSIONS, 0, NULL, &size);
    char *extensions = calloc(size + 1, 1);
    if (extensions &&
        clGetDeviceInfo(self->device, CL_DEVICE_EXTENSIONS, size, extensions, NULL) == CL_SUCCESS &&
        strstr(extensions, "cl_khr_fp16"))
        clGetDeviceInfo(self->device, half_config, sizeof halves, &halves, NULL);
    free(extensions);
    return (halves & needed) == needed;
}

static void build_program(weft_rt1_opencl *self, const void *binary, size_t binary_size)
{
    const weft_rt1_opencl_model *model = self->model;
    cl_device_fp_config singles = 0;
    cl_device_fp_config doubles = 0;
    if (!ASK_DEVICE(self, CL_DEVICE_SINGLE_FP_CONFIG, singles) ||
        (model->needs_float64 && !ASK_DEVICE(self, CL_DEVICE_DOUBLE_FP_CONFIG, doubles)))
        return;
    if (model->needs_float64 && !doubles) {
        weft_rt1_opencl_fail(self, WEFT_RT1_UNFIT_DEVICE, "the device has no float64\n");
        return;
    }
    char options[128];
    snprintf(options, sizeof options, "-cl-std=CL1.2 -w%s%s",
             singles & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT
                 ? " -cl-fp32-correctly-rounded-divide-sqrt"
                 : "",
             has_exact_halves(self) ? " -DWEFT_EXACT_HALVES" : "");
    if (load_binary(self, binary, binary_size, options))
        return;
    cl_int status = CL_SUCCESS;
    self->program = clCreateProgramWithSource(self->context, model->line_count,
                                              (const char **)model->source, NULL, &status);
    if (weft_rt1_opencl_check(self, status, "clCreateProgramWithSource") &&
        !CHECK(self, clBuildProgram, self->program, 1, &self->device, options, NULL, NULL))
        add_build_log(self);
}

static void create_kernel(weft_rt1_opencl *self, int number)
{
    const weft_rt1_opencl_kernel *wanted = &self->model->kernels[number];
    cl_int status = CL_SUCCESS;
    cl_kernel kernel = self->kernels[number] = clCreateKernel(self->program, wanted->name, &status);
    size_t items = 0;
    cl_ulong local = 0;
    cl_ulong most_local = 0;
    if (!weft_rt1_opencl_check(self, status, "clCreateKernel") ||
        !CHECK(self, clGetKernelWorkGroupInfo, kernel, self->device, CL_KERNEL_WORK_GROUP_SIZE,
               sizeof items, &items, NULL) ||
        !CHECK(self, clGetKernelWorkGroupInfo, kernel, self->device, CL_KERNEL_LOCAL_MEM_SIZE,
               sizeof local, &local, NULL) ||
        !ASK_DEVICE(self, CL_DEVICE_LOCAL_MEM_SIZE, most_local))
        return;
    if (wanted->items > items)
        weft_rt1_opencl_fail(self, WEFT_RT1_UNFIT_DEVICE,
                             "%s takes %zu work-items, and the device gives it %zu; compile the "
                             "model with --group-items %zu\n",
                             wanted->name, wanted->items, items, items);
    if (local > most_local)
        weft_rt1_opencl_fail(self, WEFT_RT1_UNFIT_DEVICE,
                             "%s takes %zu bytes of local memory, and the device has %zu; compile "
                             "the model with --local-bytes %zu, or less\n",
                             wanted->name, (size_t)local, (size_t)most_local, (size_t)most_local);
}

static void build_kernels(weft_rt1_opencl *self, const void *binary, size_t binary_size)
{
    if (!self->status && self->model->kernel_count)
        build_program(self, binary, binary_size);
    for (int i = 0; i < self->model->kernel_count && !self->status; i++)
        create_kernel(self, i);
}

static void release_kernels(weft_rt1_opencl *self)
{
    for (int i = 0; self->kernels && i < self->model->kernel_count; i++) {
        if (self->kernels[i])
            clReleaseKernel(self->kernels[i]);
        self->kernels[i] = NULL;
    }
    if (self->program)
        clReleaseProgram(self->program);
    self->program = NULL;
}

WEFT_RT1_WEAK void weft_rt1_opencl_rebuild(weft_rt1_opencl *self,
                                           const weft_rt1_opencl_model *model)
{
    if (self->model == model || self->status)
        return;
    release_kernels(self);
    self->model = model;
    build_kernels(self, NULL, 0);
    self->is_ready = !self->status;
}

static cl_mem create_buffer(weft_rt1_opencl *self, int64_t bytes, const void *values)
{
    cl_ulong most = 0;
    if (!bytes || !ASK_DEVICE(self, CL_DEVICE_MAX_MEM_ALLOC_SIZE, most))
        return NULL;
    if ((cl_ulong)bytes > most || (cl_ulong)bytes > SIZE_MAX) {
        weft_rt1_opencl_fail(self, WEFT_RT1_UNFIT_DEVICE,
                             "a buffer takes %lld bytes, and the device allows %lld\n",
                             (long long)bytes, (long long)most);
        return NULL;
    }
    cl_int status = CL_SUCCESS;
    cl_mem memory = clCreateBuffer(
        self->context, values ? CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR : CL_MEM_READ_WRITE,
        (size_t)bytes, (void *)values, &status);
    weft_rt1_opencl_check(self, status, "clCreateBuffer");
    return memory;
}

static int fits_texture(weft_rt1_opencl *self, const weft_rt1_opencl_memory *wanted)
{
    size_t width = 0;
    size_t height = 0;
    if (ASK_DEVICE(self, CL_DEVICE_IMAGE2D_MAX_WIDTH, width) &&
        ASK_DEVICE(self, CL_DEVICE_IMAGE2D_MAX_HEIGHT, height) &&
        (wanted->width > width || wanted->height > height))
        weft_rt1_opencl_fail(self, WEFT_RT1_UNFIT_DEVICE,
                             "a texture has %zu by %zu texels, and the device allows %zu by %zu; "
                             "compile the model with --texture-side %zu\n",
                             wanted->width, wanted->height, width, height,
                             width < height ? width : height);
    return !self->status;
}

static cl_mem create_texture(weft_rt1_opencl *self, const weft_rt1_opencl_memory *wanted)
{
    const size_t widest_texel = 16;
    if (!fits_texture(self, wanted))
        return NULL;
    /* The values may end before the image's last row does. */
    void *texels = wanted->values ? calloc(wanted->width * wanted->height, widest_texel) : NULL;
    if (texels)
        memcpy(texels, wanted->values, wanted->bytes);
    cl_image_format format = {CL_RGBA, wanted->channel};
    cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D,
                           .image_width = wanted->width,
                           .image_height = wanted->height};
    cl_int status = CL_OUT_OF_HOST_MEMORY;
    cl_mem memory = NULL;
    if (texels || !wanted->values)
        memory = clCreateImage(self->context,
                               texels ? CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR : CL_MEM_READ_WRITE,
                               &format, &shape, texels, &status);
    free(texels);
    weft_rt1_opencl_check(self, status, "clCreateImage");
    return memory;
}

WEFT_RT1_WEAK int weft_rt1_opencl_create(const weft_rt1_opencl_model *model, cl_context context,
                                         cl_command_queue queue, const void *binary,
                                         size_t binary_size, weft_rt1_opencl **handle)
{
    if (!handle)
        return CL_INVALID_VALUE;
    weft_rt1_opencl *self = *handle = calloc(1, sizeof *self);
    if (!self)
        return CL_OUT_OF_HOST_MEMORY;
    size_t tensors = (size_t)model->tensor_count;
    self->model = model;
    self->kernels = (cl_kernel *)calloc((size_t)model->kernel_count + 1, sizeof(cl_kernel));
    self->memories = (cl_mem *)calloc(tensors + (size_t)model->owned_count + 1, sizeof(cl_mem));
    self->staged = (cl_mem *)calloc(tensors + 1, sizeof(cl_mem));
    self->bytes = calloc(tensors + 1, sizeof *self->bytes);
    if (!self->kernels || !self->memories || !self->staged || !self->bytes)
        return self->status = CL_OUT_OF_HOST_MEMORY;
    adopt_queue(self, context, queue);
    build_kernels(self, binary, binary_size);
    for (int i = 0; i < model->owned_count && !self->status; i++) {
        const weft_rt1_opencl_memory *wanted = &model->owned[i];
        self->memories[tensors + (size_t)i] =
            wanted->width ? create_texture(self, wanted)
                          : create_buffer(self, (int64_t)wanted->bytes, wanted->values);
    }
    self->is_ready = !self->status;
    return self->status;
}

static void release_memories(cl_mem *memories, int first, int end)
{
    for (int i = first; memories && i < end; i++)
        if (memories[i])
            clReleaseMemObject(memories[i]);
    free((void *)memories);
}

WEFT_RT1_WEAK void weft_rt1_opencl_destroy(weft_rt1_opencl *self)
{
    if (!self)
        return;
    const weft_rt1_opencl_model *model = self->model;
    release_memories(self->memories, model->tensor_count,
                     model->tensor_count + model->owned_count + 1);
    release_memories(self->staged, 0, model->tensor_count);
    release_kernels(self);
    if (self->queue)
        clReleaseCommandQueue(self->queue);
    if (self->context)
        clReleaseContext(self->context);
    free((void *)self->kernels);
    free(self->bytes);
    free(self->log);
    free(self);
}

static int forget_failure(weft_rt1_opencl *self)
{
    if (!self || !self->is_ready)
        return self ? self->status : CL_INVALID_VALUE;
    if (self->log)
        *self->log = '\0';
    return self->status = 0;
}

/* A program has a binary for each device of its context, and only ours has been built. */
WEFT_RT1_WEAK int weft_rt1_opencl_binary(weft_rt1_opencl *self, void *binary, size_t *size)
{
    enum {
        MOST_DEVICES = 64
    };
    int status = size ? forget_failure(self) : CL_INVALID_VALUE;
    if (status)
        return status;
    size_t sizes[MOST_DEVICES] = {0};
    unsigned char *places[MOST_DEVICES] = {NULL};
    if (self->program && !CHECK(self, clGetProgramInfo, self->program, CL_PROGRAM_BINARY_SIZES,
                                sizeof sizes, sizes, NULL))
        return self->status;
    int ours = 0;
    for (int i = 0; i < MOST_DEVICES; i++)
        ours = sizes[i] ? i : ours;
    uint64_t hash = fingerprint(self->model);
    size_t room = *size;
    *size = sizeof hash + sizes[ours];
    if (!binary || room < *size)
        return binary ? WEFT_RT1_TOO_SMALL : 0;
    places[ours] = (unsigned char *)memcpy(binary, &hash, sizeof hash) + sizeof hash;
    if (self->program)
        CHECK(self, clGetProgramInfo, self->program, CL_PROGRAM_BINARIES, sizeof places,
              (void *)places, NULL);
    return self->status;
}

static int64_t bytes_of(weft_rt1_opencl *self, cl_mem memory)
{
    size_t bytes = 0;
    if (memory)
        CHECK(self, clGetMemObjectInfo, memory, CL_MEM_SIZE, sizeof bytes, &bytes, NULL);
    return (int64_t)bytes;
}

WEFT_RT1_WEAK void weft_rt1_opencl_reserve(weft_rt1_opencl *self, cl_mem *memory, int64_t bytes)
{
    if (bytes_of(self, *memory) >= bytes || self->status)
        return;
    if (*memory)
        clReleaseMemObject(*memory);
    *memory = create_buffer(self, bytes, NULL);
}

static cl_mem *workspace_of(const weft_rt1_opencl *self)
{
    return &self->memories[self->model->tensor_count + self->model->owned_count];
}

#ifdef WEFT_RT1_TIMES_KERNELS
static void add_time(weft_rt1_opencl *self, cl_event event)
{
    cl_ulong start = 0;
    cl_ulong end = 0;
    if (CHECK(self, clWaitForEvents, 1, &event) &&
        CHECK(self, clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_START, sizeof start,
              &start, NULL) &&
        CHECK(self, clGetEventProfilingInfo, event, CL_PROFILING_COMMAND_END, sizeof end, &end,
              NULL))
        weft_rt1_kernel_nanoseconds += end - start;
    clReleaseEvent(event);
}
#endif

WEFT_RT1_WEAK void weft_rt1_opencl_launch(weft_rt1_opencl *self, int kernel, const int64_t *sizes,
                                          int64_t groups)
{
    const weft_rt1_opencl_kernel *described = &self->model->kernels[kernel];
    cl_kernel built = self->kernels[kernel];
    cl_uint argument = 0;
    for (const int *memory = described->memories; *memory >= 0; memory++)
        CHECK(self, clSetKernelArg, built, argument++, sizeof(cl_mem),
              (const void *)&self->memories[*memory]);
    for (int i = 0; i < self->model->size_count; i++)
        CHECK(self, clSetKernelArg, built, argument++, sizeof *sizes, &sizes[i]);
    if (self->status || groups <= 0)
        return;
    size_t all_items = (size_t)groups * described->items;
#ifdef WEFT_RT1_TIMES_KERNELS
    cl_event event = NULL;
    if (CHECK(self, clEnqueueNDRangeKernel, self->queue, built, 1, NULL, &all_items,
              &described->items, 0, NULL, &event))
        add_time(self, event);
#else
    CHECK(self, clEnqueueNDRangeKernel, self->queue, built, 1, NULL, &all_items, &described->items,
          0, NULL, NULL);
#endif
}

WEFT_RT1_WEAK int weft_rt1_opencl_holds(weft_rt1_opencl *self, int64_t workspace_offset)
{
    unsigned char outcome = 1;
    if (!self->status)
        CHECK(self, clEnqueueReadBuffer, self->queue, *workspace_of(self), CL_TRUE,
              (size_t)workspace_offset, 1, &outcome, 0, NULL, NULL);
    return outcome || self->status;
}

WEFT_RT1_WEAK void weft_rt1_opencl_clear(weft_rt1_opencl *self, int64_t workspace_offset)
{
    const cl_int zero = 0;
    if (!self->status)
        CHECK(self, clEnqueueFillBuffer, self->queue, *workspace_of(self), &zero, sizeof zero,
              (size_t)workspace_offset, sizeof zero, 0, NULL, NULL);
}

WEFT_RT1_WEAK int weft_rt1_opencl_read(weft_rt1_opencl *self, int64_t workspace_offset)
{
    cl_int value = 0;
    if (!self->status)
        CHECK(self, clEnqueueReadBuffer, self->queue, *workspace_of(self), CL_TRUE,
              (size_t)workspace_offset, sizeof value, &value, 0, NULL, NULL);
    return self->status ? self->status : value;
}

WEFT_RT1_WEAK int weft_rt1_opencl_begin(weft_rt1_opencl *self, const int64_t *sizes)
{
    int status = forget_failure(self);
    return status ? status : self->model->measure(sizes, self->bytes);
}

WEFT_RT1_WEAK int weft_rt1_opencl_enqueue(weft_rt1_opencl *self, const cl_mem *tensors,
                                          const int64_t *sizes)
{
    int status = weft_rt1_opencl_begin(self, sizes);
    if (status)
        return status;
    int count = self->model->tensor_count;
    for (int i = 0; i < count; i++) {
        self->memories[i] = tensors[i];
        int64_t bytes = bytes_of(self, tensors[i]);
        if (bytes < self->bytes[i])
            return weft_rt1_opencl_fail(self, WEFT_RT1_TOO_SMALL,
                                        "tensor %d takes %lld bytes, and its buffer has %lld\n", i,
                                        (long long)self->bytes[i], (long long)bytes);
    }
    weft_rt1_opencl_reserve(self, workspace_of(self), self->bytes[count]);
    status = self->model->launch(self, sizes);
    return self->status ? self->status : status;
}

/* Running an OpenCL model on the host's memory, on a device and a queue of its own. */
#include "opencl.h"

#include <stdlib.h>
#include <string.h>

enum {
    WEFT_RT1_MOST_PLATFORMS = 16,
    WEFT_RT1_MOST_DEVICES = 64,
    WEFT_RT1_NAME_BYTES = 256,
};

typedef struct device_list {
    cl_uint count;
    cl_device_id devices[WEFT_RT1_MOST_DEVICES];
    char names[WEFT_RT1_MOST_DEVICES][WEFT_RT1_NAME_BYTES];
} device_list;

/* A platform whose driver finds no hardware gives an error, and adds nothing. */
static void list_devices(device_list *found)
{
    cl_platform_id platforms[WEFT_RT1_MOST_PLATFORMS];
    cl_uint platform_count = 0;
    if (clGetPlatformIDs(WEFT_RT1_MOST_PLATFORMS, platforms, &platform_count) != CL_SUCCESS)
        return;
    for (cl_uint i = 0; i < platform_count && i < WEFT_RT1_MOST_PLATFORMS; i++) {
        cl_uint room = WEFT_RT1_MOST_DEVICES - found->count;
        cl_uint count = 0;
        if (clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_ALL, room, found->devices + found->count,
                           &count) == CL_SUCCESS)
            found->count += count < room ? count : room;
    }
    for (cl_uint i = 0; i < found->count; i++)
        clGetDeviceInfo(found->devices[i], CL_DEVICE_NAME, WEFT_RT1_NAME_BYTES - 1, found->names[i],
                        NULL);
}

/* The device with that number or that part of a name; without a wish, the first GPU or else the
 * first of all. */
static cl_device_id choose_device(const device_list *found, const char *wish)
{
    int is_number = *wish && strspn(wish, "0123456789") == strlen(wish);
    for (cl_uint i = 0; i < found->count; i++) {
        cl_device_type type = 0;
        clGetDeviceInfo(found->devices[i], CL_DEVICE_TYPE, sizeof type, &type, NULL);
        int is_named =
            is_number ? strtoul(wish, NULL, 10) == i : strstr(found->names[i], wish) != NULL;
        if (*wish ? is_named : (type & CL_DEVICE_TYPE_GPU) != 0)
            return found->devices[i];
    }
    return *wish || !found->count ? NULL : found->devices[0];
}

static int explain_devices(weft_rt1_opencl *self, const device_list *found, const char *wish)
{
    if (!found->count)
        return weft_rt1_opencl_fail(
            self, WEFT_RT1_NO_DEVICE,
            "no driver offers one; Debian's package pocl-opencl-icd has one for the CPU\n");
    weft_rt1_opencl_fail(self, WEFT_RT1_NO_DEVICE, "'%s' is none of these:\n", wish);
    for (cl_uint i = 0; i < found->count; i++)
        weft_rt1_opencl_fail(self, WEFT_RT1_NO_DEVICE, "  %u: %s\n", i, found->names[i]);
    return WEFT_RT1_NO_DEVICE;
}

static int open_device(const weft_rt1_opencl_model *model, weft_rt1_opencl **handle)
{
#ifdef WEFT_RT1_TIMES_KERNELS
    const cl_command_queue_properties properties = CL_QUEUE_PROFILING_ENABLE;
#else
    const cl_command_queue_properties properties = 0;
#endif
    const char *wish = getenv("WEFT_OPENCL_DEVICE");
    device_list found = {0};
    list_devices(&found);
    cl_device_id device = choose_device(&found, wish ? wish : "");
    cl_int status = WEFT_RT1_NO_DEVICE;
    cl_context context = device ? clCreateContext(NULL, 1, &device, NULL, NULL, &status) : NULL;
    cl_command_queue queue =
        context ? clCreateCommandQueue(context, device, properties, &status) : NULL;
    if (queue) {
        status = weft_rt1_opencl_create(model, context, queue, NULL, 0, handle);
        clReleaseCommandQueue(queue);
    } else if ((*handle = calloc(1, sizeof **handle))) {
        (*handle)->model = model;
        if (device)
            weft_rt1_opencl_check(*handle, status, "making a context and a queue");
        else
            explain_devices(*handle, &found, wish);
    }
    if (context)
        clReleaseContext(context);
    return status;
}

static int run_staged(weft_rt1_opencl *self, const void *const *tensors, const int64_t *sizes)
{
    const weft_rt1_opencl_model *model = self->model;
    int status = weft_rt1_opencl_begin(self, sizes);
    for (int i = 0; i < model->tensor_count && !status; i++) {
        weft_rt1_opencl_reserve(self, &self->staged[i], self->bytes[i]);
        if (i < model->input_count && self->bytes[i] && !self->status)
            weft_rt1_opencl_check(self,
                                  clEnqueueWriteBuffer(self->queue, self->staged[i], CL_TRUE, 0,
                                                       (size_t)self->bytes[i], tensors[i], 0, NULL,
                                                       NULL),
                                  "clEnqueueWriteBuffer");
        status = self->status;
    }
    if (!status)
        status = weft_rt1_opencl_enqueue(self, self->staged, sizes);
    for (int i = model->input_count; i < model->tensor_count && !status; i++) {
        if (self->bytes[i])
            weft_rt1_opencl_check(self,
                                  clEnqueueReadBuffer(self->queue, self->staged[i], CL_TRUE, 0,
                                                      (size_t)self->bytes[i], (void *)tensors[i], 0,
                                                      NULL, NULL),
                                  "clEnqueueReadBuffer");
        status = self->status;
    }
    return status;
}

WEFT_RT1_WEAK int weft_rt1_opencl_run(const weft_rt1_opencl_model *model,
                                      weft_rt1_opencl_shared *shared, const void *const *tensors,
                                      const int64_t *sizes)
{
    pthread_mutex_lock(&shared->lock);
    int status = 0;
    if (!shared->handle || !shared->handle->is_ready) {
        weft_rt1_opencl_destroy(shared->handle);
        shared->handle = NULL;
        status = open_device(model, &shared->handle);
    }
    if (!status && shared->handle)
        status = run_staged(shared->handle, tensors, sizes);
    pthread_mutex_unlock(&shared->lock);
    return status;
}

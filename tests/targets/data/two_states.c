/* An application that keeps two states of the model `total`, which adds up its inputs from 100. */
#include "total.h"

#include <stdio.h>

static void add(void *state, int32_t number)
{
    static _Alignas(64) char workspace[TOTAL_WORKSPACE_SIZE + 1];
    int32_t sum = 0;
    int status = total_run(&number, &sum, state, workspace);
    printf("%d ", status ? -status : sum);
}

#ifdef CL_TARGET_OPENCL_VERSION
static void add_on_device(total_handle *handle, cl_context context, cl_command_queue queue,
                          int32_t number)
{
    cl_mem input = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof number, &number, NULL);
    cl_mem output = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof number, NULL, NULL);
    int status = total_enqueue(handle, input, output);
    clEnqueueReadBuffer(queue, output, CL_TRUE, 0, sizeof number, &number, 0, NULL, NULL);
    printf("%d ", status ? status : number);
}

static void use_two_handles(void)
{
    cl_platform_id platform;
    cl_device_id device;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    total_handle *first = NULL, *second = NULL;
    total_create(context, queue, NULL, 0, &first);
    total_create(context, queue, NULL, 0, &second);
    add_on_device(first, context, queue, 1);
    add_on_device(second, context, queue, 20);
    add_on_device(first, context, queue, 2);
    total_reset_handle(first);
    add_on_device(first, context, queue, 4);
    add_on_device(second, context, queue, 20);
    total_destroy(first);
    total_destroy(second);
}
#endif

int main(void)
{
    static _Alignas(64) char first[TOTAL_STATE_SIZE], second[TOTAL_STATE_SIZE];
    total_reset(first);
    total_reset(second);
    add(first, 1);
    add(second, 20);
    add(first, 2);
    total_reset(first);
    add(first, 4);
    add(second, 20);
#ifdef CL_TARGET_OPENCL_VERSION
    use_two_handles();
#endif
    return 0;
}

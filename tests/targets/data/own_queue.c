/* An application that gives the model `sum` its own context, queue and buffers. */
#include "sum.h"

#include <stdio.h>
#include <stdlib.h>

static cl_command_queue queue;
static cl_mem input, output;

static void add_rows(sum_handle *handle, int64_t rows)
{
    float total = -1;
    int status = sum_enqueue(handle, rows ? input : NULL, output, rows);
    if (status == 0)
        status =
            clEnqueueReadBuffer(queue, output, CL_TRUE, 0, sizeof total, &total, 0, NULL, NULL);
    if (status == 0)
        printf("%g\n", total);
    else
        printf("%s: %s", sum_error(status), sum_log(handle));
}

int main(void)
{
    float numbers[] = {1, 2, 3, 4, 5, 6, 7, 8};
    cl_platform_id platform;
    cl_device_id device;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    input = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof numbers, numbers, NULL);
    output = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof(float), NULL, NULL);

    sum_handle *handle = NULL;
    if (sum_create(context, queue, NULL, 0, &handle) != 0)
        return EXIT_FAILURE;
    add_rows(handle, 2);
    add_rows(handle, 1);
    add_rows(handle, 0);
    add_rows(handle, 3);

    size_t size = 0;
    int status = sum_binary(handle, NULL, &size);
    void *binary = malloc(size);
    if (status != 0 || sum_binary(handle, binary, &size) != 0)
        return EXIT_FAILURE;
    sum_destroy(handle);
    if (sum_create(context, queue, binary, size, &handle) != 0)
        return EXIT_FAILURE;
    add_rows(handle, 2);
    sum_destroy(handle);
    free(binary);
    return EXIT_SUCCESS;
}

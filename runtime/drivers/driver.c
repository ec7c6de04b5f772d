/* Runs a shipped model on the arrays in a file. driver.h gives the formats. */
#include "driver.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    WORKSPACE_ALIGNMENT = 64,
    /* Fresh memory is filled with this, so that no result can rest on its being zero. */
    JUNK = 0xa5,
};

typedef struct job {
    weft_driver_request request;
    int64_t *sizes;
    weft_driver_tensor *layouts;
    void **tensors;
    void *workspace;
    int64_t *elapsed;
} job;

static void fail(const char *cause)
{
    fputs(cause, stderr);
    fputs("\n", stderr);
    exit(EXIT_FAILURE);
}

static void *allocate(int64_t bytes, int64_t alignment)
{
    int64_t rounded = (bytes + alignment - 1) / alignment * alignment;
    void *memory = (uint64_t)rounded <= SIZE_MAX / 2
                       ? weft_driver_allocate((size_t)rounded, (size_t)alignment)
                       : NULL;
    if (!memory)
        fail("there is not enough memory for the model's tensors and workspace");
    return memset(memory, JUNK, (size_t)rounded);
}

static FILE *open_file(const char *folder, const char *name, const char *mode)
{
    size_t length = strlen(folder);
    size_t name_bytes = strlen(name) + 1;
    char *path = allocate((int64_t)length + (int64_t)name_bytes, 1);
    memcpy(path, folder, length + 1);
    memcpy(path + length, name, name_bytes);
    FILE *stream = fopen(path, mode);
    if (!stream) {
        fputs(path, stderr);
        fail(": cannot open it; the program needs to reach the files of the machine that built it");
    }
    return stream;
}

static void *read_block(FILE *stream, int64_t bytes, int64_t alignment)
{
    void *block = allocate(bytes, alignment);
    if (fread(block, 1, (size_t)bytes, stream) != (size_t)bytes)
        fail("the request is cut short");
    return block;
}

static void read_request(job *work, const char *folder)
{
    const int64_t word = sizeof(int64_t);
    FILE *stream = open_file(folder, "/request", "rb");
    work->request = *(weft_driver_request *)read_block(stream, sizeof work->request, word);
    int64_t count = work->request.input_count + work->request.output_count;
    work->sizes = read_block(stream, work->request.size_count * word, word);
    work->layouts = read_block(stream, count * (int64_t)sizeof *work->layouts, word);
    work->tensors = (void **)allocate(count * (int64_t)sizeof(void *), word);
    for (int64_t i = 0; i < count; i++) {
        weft_driver_tensor layout = work->layouts[i];
        work->tensors[i] = i < work->request.input_count
                               ? read_block(stream, layout.bytes, layout.alignment)
                               : allocate(layout.bytes, layout.alignment);
    }
    fclose(stream);
    work->elapsed = allocate(work->request.part_count * word, word);
    work->workspace =
        allocate((int64_t)weft_driver_workspace_size(work->sizes), WORKSPACE_ALIGNMENT);
}

/* Sets what each part took, without the cost of reading the clock. */
static int run_parts(job *work, int64_t runs)
{
    int64_t parts = work->request.part_count;
    /* A whole program is timed in one stretch, so that short ones are measured well. */
    int64_t stretch = parts == 1 ? runs : 1;
    int status = 0;
    memset(work->elapsed, 0, (size_t)parts * sizeof *work->elapsed);
    for (int64_t run = 0; run < runs; run += stretch) {
        for (int64_t part = 0; part < parts && !status; part++) {
            if (parts > 1)
                work->sizes[work->request.size_count - 1] = part;
            uint64_t before = weft_driver_clock();
            uint64_t start = weft_driver_clock();
            for (int64_t i = 0; i < stretch && !status; i++)
                status = weft_driver_run(work->tensors, work->sizes, work->workspace);
            uint64_t taken = weft_driver_clock() - start;
            work->elapsed[part] += (int64_t)(taken > start - before ? taken - (start - before) : 1);
        }
    }
    return status;
}

static void write_block(FILE *stream, const void *block, int64_t bytes)
{
    if (fwrite(block, 1, (size_t)bytes, stream) != (size_t)bytes)
        fail("cannot write the reply; the disk may be full");
}

static void write_reply(const job *work, const char *folder, int status)
{
    static weft_driver_reply reply;
    reply.status = status;
    strncpy(reply.message, weft_driver_error(status), sizeof reply.message - 1);
    FILE *stream = open_file(folder, "/reply", "wb");
    write_block(stream, &reply, sizeof reply);
    write_block(stream, work->elapsed, work->request.part_count * (int64_t)sizeof(int64_t));
    for (int64_t i = 0; i < work->request.output_count && !status; i++) {
        int64_t position = work->request.input_count + i;
        write_block(stream, work->tensors[position], work->layouts[position].bytes);
    }
    if (fclose(stream) != 0)
        fail("cannot write the reply; the disk may be full");
}

int main(int argc, char **argv)
{
    static job work;
    const char *folder = argc > 1 ? argv[1] : weft_driver_folder;
    read_request(&work, folder);
    int status = run_parts(&work, 1);
    if (!status && work.request.timed_runs)
        status = run_parts(&work, work.request.timed_runs);
    write_reply(&work, folder, status);
    return EXIT_SUCCESS;
}

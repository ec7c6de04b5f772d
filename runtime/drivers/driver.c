/* Runs a shipped model on the arrays in a file. driver.h gives the formats. */
#include "driver.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    WORD = sizeof(int64_t),
    WORKSPACE_ALIGNMENT = 64,
    /* Fresh memory is filled with this, so that no result can rest on its being zero. */
    JUNK = 0xa5,
};

typedef struct job {
    weft_driver_request request;
    int64_t *sizes;
    weft_driver_tensor *layouts;
    void **tensors;
    void *state;
    void *workspace;
    FILE *source;
    FILE *sink;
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

static void *read_into(const job *work, void *block, int64_t bytes)
{
    if (fread(block, 1, (size_t)bytes, work->source) != (size_t)bytes)
        fail("the request is cut short");
    return block;
}

static void *read_words(const job *work, int64_t bytes)
{
    return read_into(work, allocate(bytes, WORD), bytes);
}

static void read_request(job *work)
{
    read_into(work, &work->request, sizeof work->request);
    int64_t count = work->request.input_count + work->request.output_count;
    work->sizes = read_words(work, work->request.size_count * WORD);
    work->layouts = read_words(work, count * (int64_t)sizeof *work->layouts);
    work->tensors = (void **)allocate(count * (int64_t)sizeof(void *), WORD);
    for (int64_t i = 0; i < count; i++)
        work->tensors[i] = allocate(work->layouts[i].bytes, work->layouts[i].alignment);
    work->elapsed = allocate(work->request.part_count * WORD, WORD);
    work->state = allocate(work->request.state_bytes, WORKSPACE_ALIGNMENT);
    if (work->request.gives_state)
        read_into(work, work->state, work->request.state_bytes);
    else
        weft_driver_reset(work->state);
    work->workspace =
        allocate((int64_t)weft_driver_workspace_size(work->sizes), WORKSPACE_ALIGNMENT);
}

/* Sets what each part took, without the cost of reading the clock. */
static int run_parts(job *work, int64_t runs)
{
    int64_t parts = work->request.part_count;
    /* A whole program is timed in one stretch, so that short ones are measured well. But
     * each timed run starts from a reset state, and resetting it is not timed. */
    int64_t stretch = parts == 1 && !work->request.state_bytes ? runs : 1;
    int status = 0;
    memset(work->elapsed, 0, (size_t)parts * sizeof *work->elapsed);
    for (int64_t run = 0; run < runs; run += stretch) {
        if (work->request.timed_runs)
            weft_driver_reset(work->state);
        for (int64_t part = 0; part < parts && !status; part++) {
            if (parts > 1)
                work->sizes[work->request.size_count - 1] = part;
            uint64_t before = weft_driver_clock();
            uint64_t start = weft_driver_clock();
            for (int64_t i = 0; i < stretch && !status; i++)
                status = weft_driver_run(work->tensors, work->sizes, work->state, work->workspace);
            uint64_t taken = weft_driver_clock() - start;
            work->elapsed[part] += (int64_t)(taken > start - before ? taken - (start - before) : 1);
        }
    }
    return status;
}

static void write_block(const job *work, const void *block, int64_t bytes)
{
    if (fwrite(block, 1, (size_t)bytes, work->sink) != (size_t)bytes)
        fail("cannot write the reply; the disk may be full");
}

/* Only one entry is in memory at a time, so a stream may be larger than the board's. */
static int run_entry(job *work)
{
    int64_t input_count = work->request.input_count;
    for (int64_t i = 0; i < input_count; i++)
        read_into(work, work->tensors[i], work->layouts[i].bytes);
    int status = run_parts(work, 1);
    write_block(work, &(int64_t){status}, WORD);
    for (int64_t i = input_count; i < input_count + work->request.output_count && !status; i++)
        write_block(work, work->tensors[i], work->layouts[i].bytes);
    return status;
}

static void finish_reply(const job *work, int status)
{
    static weft_driver_reply reply;
    reply.status = status;
    strncpy(reply.message, weft_driver_error(status), sizeof reply.message - 1);
    write_block(work, &reply, sizeof reply);
    write_block(work, work->elapsed, work->request.part_count * WORD);
    write_block(work, work->state, work->request.gives_state ? work->request.state_bytes : 0);
    if (fclose(work->sink) != 0)
        fail("cannot write the reply; the disk may be full");
}

int main(int argc, char **argv)
{
    static job work;
    const char *folder = argc > 1 ? argv[1] : weft_driver_folder;
    work.source = open_file(folder, "/request", "rb");
    read_request(&work);
    work.sink = open_file(folder, "/reply", "wb");
    int status = 0;
    for (int64_t entry = 0; entry < work.request.entry_count && !status; entry++)
        status = run_entry(&work);
    fclose(work.source);
    if (!status && work.request.timed_runs)
        status = run_parts(&work, work.request.timed_runs);
    finish_reply(&work, status);
    return EXIT_SUCCESS;
}

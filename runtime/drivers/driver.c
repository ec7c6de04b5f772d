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

/* The hooks of a model take nothing but an index. They count only during the timed runs. */
static struct {
    uint64_t start;
    int64_t own_cost;
    int64_t part_count;
    int64_t *elapsed;
} watch;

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
    memset(work->elapsed, 0, (size_t)work->request.part_count * WORD);
    work->state = allocate(work->request.state_bytes, WORKSPACE_ALIGNMENT);
    if (work->request.gives_state)
        read_into(work, work->state, work->request.state_bytes);
    else
        weft_driver_reset(work->state);
    work->workspace =
        allocate((int64_t)weft_driver_workspace_size(work->sizes), WORKSPACE_ALIGNMENT);
}

void weft_driver_before_kernel(int index)
{
    (void)index;
    watch.start = weft_driver_clock();
}

void weft_driver_after_kernel(int index)
{
    int64_t taken = (int64_t)(weft_driver_clock() - watch.start) - watch.own_cost;
    if (index < watch.part_count)
        watch.elapsed[index] += taken > 0 ? taken : 1;
}

/* What the clock shows between the two hooks when nothing else runs. The first turns warm it up. */
static void measure_own_cost(void)
{
    int64_t least = INT64_MAX;
    for (int turn = 0; turn < 4; turn++) {
        weft_driver_before_kernel(0);
        int64_t taken = (int64_t)(weft_driver_clock() - watch.start);
        least = taken < least ? taken : least;
    }
    watch.own_cost = least;
}

static int run_once(job *work)
{
    return weft_driver_run(work->tensors, work->sizes, work->state, work->workspace);
}

/* A whole program is timed in one stretch, so that short ones are measured well. But each timed run
 * starts from a reset state, and resetting it is not timed. */
static int time_runs(job *work)
{
    int64_t runs = work->request.timed_runs;
    int64_t stretch = work->request.state_bytes ? 1 : runs;
    int by_kernel = work->request.part_count > 1;
    int status = 0;
    measure_own_cost();
    watch.elapsed = work->elapsed;
    watch.part_count = by_kernel ? work->request.part_count : 0;
    for (int64_t run = 0; run < runs && !status; run += stretch) {
        weft_driver_reset(work->state);
        uint64_t start = weft_driver_clock();
        for (int64_t i = 0; i < stretch && !status; i++)
            status = run_once(work);
        int64_t taken = (int64_t)(weft_driver_clock() - start) - watch.own_cost;
        if (!by_kernel)
            work->elapsed[0] += taken > 0 ? taken : 1;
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
    int status = run_once(work);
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
        status = time_runs(&work);
    finish_reply(&work, status);
    return EXIT_SUCCESS;
}

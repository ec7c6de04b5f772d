/* Runs a program as a child process, which may be an emulator, and passes its arrays through the
 * files that runtime/drivers/driver.h describes. */
#include "compiler/run/build.h"
#include "compiler/run/call.h"
#include "compiler/run/process.h"
#include "runtime/drivers/driver.h"
#include "targets/vendors/vendor.h"

#include <assert.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    DEFAULT_TIMEOUT_SECONDS = 120,
    /* Timing uses tensors that start on a cache line; other runs the least that is promised. */
    TIMED_ALIGNMENT = 64,
};

/* One executable, and the paths in its folder. */
typedef struct build {
    const char *folder;
    const char *request;
    const char *reply;
    process child;
    bool has_plugin;
} build;

typedef struct builds {
    build whole;
    build by_step; /* with hooks, and made only when steps are timed */
} builds;

static build make_build(weft_program *program)
{
    weft_context *context = program->context;
    const weft_target *target = program->target;
    const char *folder = build_program(program);
    if (!folder)
        return (build){0};
    const char *timeout = target->options[WEFT_TARGET_TIMEOUT];
    process child = {
        .role = weft_format(context, "the program for %s", target->name),
        .words = launcher_words(context, target),
        .log = weft_format(context, "%s/log", folder),
        .seconds = timeout ? (double)strtol(timeout, NULL, 10) : DEFAULT_TIMEOUT_SECONDS,
        .fault_status = target->toolchain->fault_status,
    };
    if (target->options[WEFT_TARGET_DEVICE])
        child.setting =
            weft_format(context, "WEFT_OPENCL_DEVICE=%s", target->options[WEFT_TARGET_DEVICE]);
    list_append(context, &child.words, weft_format(context, "%s" PROGRAM_FILE, folder));
    return (build){folder, weft_format(context, "%s/request", folder),
                   weft_format(context, "%s/reply", folder), child, false};
}

static weft_program *with_hooks(const weft_program *program)
{
    weft_context *context = program->context;
    weft_program variant = {
        .context = context,
        .target = weft_target_with(context, program->target, WEFT_TARGET_KERNEL_HOOKS, "yes"),
        .code = program->code};
    return arena_copy(context, &variant, sizeof variant);
}

static void check_flash(const weft_program *program)
{
    const weft_target *target = program->target;
    int64_t needed = total_bytes(program->context, &program->code->constants)->high;
    int64_t available = target->toolchain->flash_bytes;
    if (available && needed > available && !target->options[WEFT_TARGET_RUNNER])
        weft_fail(program->context, WEFT_UNSUPPORTED,
                  "the model's constants take %" PRId64
                  " bytes of flash, and the board that runs code for %s has %" PRId64,
                  needed, target->name, available);
}

static void load(weft_program *program)
{
    check_flash(program);
    if (context_failed(program->context))
        return;
    const weft_target *target = program->target;
    if (calls_vendor(program->code) && !target->options[WEFT_TARGET_VENDOR_LIBRARY])
        context_warn(program->context, "this runs weft's stand-in for %s, not the library itself",
                     target->vendor->name);
    builds *made = ARENA_NEW(program->context, builds, 1);
    made->whole = make_build(program);
    if (made->whole.folder)
        program->loaded = made;
}

static void unload(weft_program *program)
{
    const builds *made = program->loaded;
    remove_temporary_folder(made->whole.folder);
    remove_temporary_folder(made->by_step.folder);
}

static int tensor_count(const program_call *call)
{
    const weft_graph *graph = call->program->code->graph;
    return graph->inputs.count + graph->outputs.count;
}

/* The inputs, then the outputs. */
static weft_array *tensor_at(const program_call *call, int position)
{
    int input_count = call->program->code->graph->inputs.count;
    return position < input_count ? call->inputs[position] : call->outputs[position - input_count];
}

/* A user's runner has its own board, whose memory is not known. */
static void check_memory(program_call *call)
{
    const weft_target *target = call->program->target;
    int64_t needed = call->workspace_bytes + call->program->code->graph->state_bytes;
    for (int i = 0; i < tensor_count(call); i++)
        needed += (int64_t)weft_array_bytes(tensor_at(call, i));
    int64_t available = target->toolchain->ram_bytes;
    if (available && needed > available && !target->options[WEFT_TARGET_RUNNER])
        weft_fail(call->program->context, WEFT_UNSUPPORTED,
                  "the model's inputs, outputs and workspace take %" PRId64
                  " bytes, and the board that runs code for %s has %" PRId64,
                  needed, target->name, available);
}

static bool put(FILE *stream, const void *bytes, size_t size)
{
    return !size || fwrite(bytes, 1, size, stream) == size;
}

static bool get(FILE *stream, void *bytes, size_t size)
{
    return !size || fread(bytes, 1, size, stream) == size;
}

static bool write_request(const program_call *call, const char *path, int64_t timed_runs, int parts)
{
    const weft_graph *graph = call->program->code->graph;
    FILE *stream = fopen(path, "wbe");
    if (!stream)
        return false;
    weft_driver_request request = {timed_runs,           parts,
                                   graph->size_count,    graph->inputs.count,
                                   graph->outputs.count, call->entry_count,
                                   graph->state_bytes,   call->state != NULL};
    bool is_written = put(stream, &request, sizeof request) &&
                      put(stream, call->sizes, (size_t)graph->size_count * sizeof(int64_t));
    for (int i = 0; i < tensor_count(call) && is_written; i++) {
        const weft_array *array = tensor_at(call, i);
        size_t alignment = timed_runs ? TIMED_ALIGNMENT : weft_type_size(weft_array_type(array));
        weft_driver_tensor layout = {(int64_t)weft_array_bytes(array), (int64_t)alignment};
        is_written = put(stream, &layout, sizeof layout);
    }
    is_written &= put(stream, weft_array_data(call->state), weft_array_bytes(call->state));
    for (int64_t entry = 0; entry < call->entry_count; entry++)
        for (int i = 0; i < graph->inputs.count && is_written; i++)
            is_written =
                put(stream, entry_data(call->inputs[i], entry), weft_array_bytes(call->inputs[i]));
    return (fclose(stream) == 0) && is_written;
}

/* Whether they are all there, up to the first entry that failed. */
static bool read_outputs(program_call *call, FILE *stream)
{
    for (call->finished_count = 0; call->finished_count < call->entry_count;
         call->finished_count++) {
        int64_t status = 0;
        if (!get(stream, &status, sizeof status))
            return false;
        if (status)
            break;
        for (int i = 0; i < call->program->code->graph->outputs.count; i++)
            if (!get(stream, entry_data(call->outputs[i], call->finished_count),
                     weft_array_bytes(call->outputs[i])))
                return false;
    }
    return true;
}

/* Whether the reply is whole. `elapsed` may be NULL. */
static bool read_reply(program_call *call, const char *path, weft_driver_reply *reply, int parts,
                       double *elapsed)
{
    FILE *stream = fopen(path, "rbe");
    if (!stream)
        return false;
    bool is_whole = read_outputs(call, stream) && get(stream, reply, sizeof *reply);
    reply->message[sizeof reply->message - 1] = '\0';
    const toolchain *tools = call->program->target->toolchain;
    for (int part = 0; part < parts && is_whole; part++) {
        int64_t taken = 0;
        is_whole = get(stream, &taken, sizeof taken);
        if (elapsed)
            elapsed[part] = tools->unit != IN_NANOSECONDS
                                ? round((double)taken / tools->ticks_per_unit)
                                : (double)taken * 1e-9;
    }
    is_whole = is_whole && get(stream, weft_array_data(call->state), weft_array_bytes(call->state));
    fclose(stream);
    return is_whole;
}

/* The status goes straight into the context, because the model itself explains it. */
static void exchange(program_call *call, const build *made, int64_t timed_runs, int parts,
                     double *elapsed)
{
    weft_context *context = call->program->context;
    if (context_failed(context))
        return;
    remove(made->reply);
    if (!write_request(call, made->request, timed_runs, parts))
        weft_fail(context, WEFT_SYSTEM_ERROR, "cannot write '%s': %s", made->request,
                  strerror(errno));
    process child = made->child;
    child.seconds *= (double)call->entry_count;
    if (run_process(context, &child) != WEFT_OK)
        return;
    weft_driver_reply reply = {0};
    if (!read_reply(call, made->reply, &reply, parts, elapsed))
        weft_fail(context, WEFT_SYSTEM_ERROR, "%s ended without writing its results%s",
                  made->child.role, log_excerpt(context, made->child.log));
    else if (reply.status > 0 && reply.status <= call->program->code->messages.count)
        weft_fail(context, WEFT_BAD_DATA, "%s",
                  (char *)call->program->code->messages.items[reply.status - 1]);
    else if (reply.status)
        weft_fail(context, WEFT_SYSTEM_ERROR, "%s%s", reply.message,
                  log_excerpt(context, made->child.log));
}

/* Nothing is kept between processes, so only a whole run makes sense. */
static int run(program_call *call, int step_index)
{
    (void)step_index;
    exchange(call, &((builds *)call->program->loaded)->whole, 0, 1, NULL);
    return 0;
}

/* The plugin slows the emulator, so it is added only for counting. Threads would spin for a number
 * of instructions that differs each time, so there is one. */
static void prepare_to_count(const weft_program *program, build *made)
{
    weft_context *context = program->context;
    const weft_target *target = program->target;
    if (!target->toolchain->emulator_plugin || made->has_plugin || context_failed(context))
        return;
    const char *plugin = build_plugin(context, made->folder, target->toolchain->emulator_plugin);
    pointer_list *words = &made->child.words;
    assert(words->items);
    const char *executable = words->items[--words->count];
    for (const char *const *word = WORDS("-E", "WEFT_NUM_THREADS=1", "-plugin", plugin, executable);
         *word; word++)
        list_append(context, words, *word);
    made->has_plugin = true;
}

static void measure(program_call *call, int64_t runs, int parts, double *elapsed)
{
    builds *made = call->program->loaded;
    if (parts > 1 && !made->by_step.folder && is_usable(call->program))
        made->by_step = make_build(with_hooks(call->program));
    build *chosen = parts > 1 ? &made->by_step : &made->whole;
    prepare_to_count(call->program, chosen);
    exchange(call, chosen, runs, parts, elapsed);
}

const runner child_runner = {
    .obstacle = missing_tool,
    .load = load,
    .unload = unload,
    .bind = check_memory,
    .run = run,
    .measure = measure,
};

/* The report's figures on memory: what fills the workspace, and a firmware's flash and stack. */
#include "compiler/report/report.h"

#include "codegen/llvm/llvm.h"

/* A size that is given at run time counts as its largest. */
static int busiest_step(const module *code)
{
    double *change = ARENA_NEW(code->graph->context, double, code->steps.count + 2);
    FOR_EACH (buffer, storage, code->workspace) {
        double bytes = (double)buffer_bytes(storage)->high;
        change[storage->first_step + (storage->replaces != NULL)] += bytes;
        change[storage->last_step + 1] -= bytes;
    }
    int busiest = 0;
    for (int i = 1; i < code->steps.count; i++) {
        change[i] += change[i - 1];
        busiest = change[i] > change[busiest] ? i : busiest;
    }
    return busiest;
}

static json_t *peak_json(const module *code)
{
    weft_context *context = code->graph->context;
    int busiest = busiest_step(code);
    json_t *tensors = json_array();
    FOR_EACH (buffer, storage, code->workspace)
        if (storage->first_step <= busiest && busiest <= storage->last_step)
            json_array_append_new(tensors,
                                  json_pack("{so so so}", "name", name_json(context, storage->name),
                                            "bytes", size_json(buffer_bytes(storage)), "offset",
                                            size_json(storage->offset)));
    const step *work = code->steps.items[busiest];
    return json_pack("{so so}", "kernel", name_json(context, work->name), "tensors", tensors);
}

static void add_footprint(json_t *report, weft_program *program)
{
    const machine_code *object = program_object(program, NULL);
    if (!object)
        return;
    footprint size = object_footprint(program->context, object);
    json_t *calls = json_array();
    FOR_EACH (char, name, size.library_calls)
        json_array_append_new(calls, json_string(name));
    json_object_set_new(report, "constant_bytes", json_integer(size.constant_bytes));
    json_object_set_new(report, "code_bytes", json_integer(size.code_bytes));
    json_object_set_new(report, "flash_bytes", json_integer(size.code_bytes + size.constant_bytes));
    json_object_set_new(report, "stack_bytes", json_integer(size.stack_bytes));
    json_object_set_new(report, "library_calls", calls);
}

void add_memory_figures(json_t *report, weft_program *program)
{
    if (program->target->is_bare_metal && program->target->back_end == BACK_END_LLVM)
        add_footprint(report, program);
    if (program->code->workspace.count && program->code->steps.count)
        json_object_set_new(report, "peak", peak_json(program->code));
}

void print_footprint(UT_string *text, const json_t *report)
{
    if (json_object_get(report, "flash_bytes")) {
        print_field(text, "code       ", report, "code_bytes");
        print_field(text, " bytes\nflash      ", report, "flash_bytes");
        print_field(text, " bytes\nstack      ", report, "stack_bytes");
        append_text(text, " bytes\n");
    }
    if (json_array_size(json_object_get(report, "library_calls"))) {
        print_field(text, "calls      ", report, "library_calls");
        append_text(text, " (not counted in flash and stack)\n");
    }
}

void print_peak(UT_string *text, const json_t *report)
{
    const json_t *peak = json_object_get(report, "peak");
    if (!peak)
        return;
    print_field(text, "\npeak       in kernel ", peak, "kernel");
    const json_t *tensors = json_object_get(peak, "tensors");
    for (size_t i = 0; i < json_array_size(tensors); i++) {
        print_field(text, "\n  alive    ", json_array_get(tensors, i), "name");
        print_field(text, ": ", json_array_get(tensors, i), "bytes");
        print_field(text, " bytes at ", json_array_get(tensors, i), "offset");
    }
    append_text(text, "\n");
}

/* The report as text: in full, and as a summary that fits a screen however large the model is. */
#include "compiler/report/report.h"
#include "ir/expr/print.h"

#include <weft/ship.h>

/* What a summary shows before it only counts. */
enum {
    MOST_TENSORS = 4,
    MOST_FALLBACKS = 3,
    NAMES_WIDTH = 60,
    LONGEST_FORMULA = 60,
};
/* Scalar code deserves attention in a kernel that writes at least this much. */
static const json_int_t NOTABLE_BYTES = 4096;

static void print_remainder(UT_string *text, const char *before, size_t count, size_t shown)
{
    if (count > shown)
        append_text(text, "%sand %zu more", before, count - shown);
}

static void print_tensors(UT_string *text, const char *label, const json_t *tensors, size_t most)
{
    for (size_t i = 0; i < json_array_size(tensors) && i < most; i++) {
        const json_t *tensor = json_array_get(tensors, i);
        print_field(text, label, tensor, "name");
        print_field(text, ": ", tensor, "type");
        print_field(text, "[", tensor, "shape");
        append_text(text, "]");
    }
    print_remainder(text, label, json_array_size(tensors), most);
}

static void print_sizes(UT_string *text, const json_t *sizes)
{
    for (size_t i = 0; i < json_array_size(sizes); i++) {
        const json_t *size = json_array_get(sizes, i);
        print_field(text, i ? ", " : "\nsizes      ", size, "name");
        if (json_integer_value(json_object_get(size, "high")) < WEFT_MAX_ELEMENTS) {
            print_field(text, " from ", size, "low");
            print_field(text, " to ", size, "high");
        }
    }
}

static void print_workspace(UT_string *text, const json_t *report, bool is_brief)
{
    size_t formula_length = json_string_length(json_object_get(report, "workspace_bytes"));
    if (formula_length && json_object_get(report, "max_workspace_bytes")) {
        print_field(text, "\nworkspace  at most ", report, "max_workspace_bytes");
    } else if (is_brief && formula_length > LONGEST_FORMULA) {
        append_text(text, "\nworkspace  grows with the sizes; --dim NAME=LOW..HIGH bounds it");
        return;
    } else {
        print_field(text, "\nworkspace  ", report, "workspace_bytes");
    }
    append_text(text, " bytes");
}

static void print_overview(UT_string *text, const json_t *report, bool is_brief)
{
    size_t most = is_brief ? MOST_TENSORS : SIZE_MAX;
    print_field(text, "target     ", report, "target");
    print_tensors(text, "\ninput      ", json_object_get(report, "inputs"), most);
    print_tensors(text, "\noutput     ", json_object_get(report, "outputs"), most);
    print_sizes(text, json_object_get(report, "size_bounds"));
    print_workspace(text, report, is_brief);
    if (json_object_get(report, "state_bytes")) {
        print_field(text, "\nstate      ", report, "state_bytes");
        append_text(text, " bytes");
    }
    print_field(text, "\nconstants  ", report, "constant_bytes");
    append_text(text, " bytes\n");
    print_footprint(text, report);
}

typedef bool kernel_test(const json_t *facts);

static bool computes_in_float(const json_t *facts)
{
    return json_is_true(json_object_get(facts, "computes_in_float"));
}

static bool only_moves_data(const json_t *facts)
{
    return json_is_true(json_object_get(facts, "only_moves_data"));
}

static bool is_parallel(const json_t *facts)
{
    return json_is_true(json_object_get(facts, "parallel"));
}

static bool has_vectors(const json_t *facts)
{
    return json_integer_value(json_object_get(facts, "lanes")) > 1;
}

static bool is_offloaded(const json_t *facts)
{
    return json_object_get(facts, "calls");
}

static bool is_large_and_scalar(const json_t *facts)
{
    const json_t *bytes = json_object_get(facts, "bytes_written");
    return !has_vectors(facts) && !is_offloaded(facts) &&
           (json_is_string(bytes) || json_integer_value(bytes) >= NOTABLE_BYTES);
}

static void print_kernel(UT_string *text, const json_t *facts)
{
    print_field(text, "\nkernel     ", facts, "name");
    print_field(text, "\n  operator ", facts, "operator");
    print_field(text, "\n  nodes    ", facts, "nodes");
    if (only_moves_data(facts))
        append_text(text, "\n  layout   it computes nothing, and only moves its data");
    if (is_offloaded(facts))
        print_field(text, "\n  calls    ", facts, "calls");
    else
        print_field(text, "\n  lanes    ", facts, "lanes");
    if (json_object_get(facts, "group_items")) {
        print_field(text, "\n  groups   ", facts, "groups");
        print_field(text, "\n  items    ", facts, "group_items");
    } else {
        append_text(text, "\n  threads  %s", is_parallel(facts) ? "all" : "one");
    }
    print_field(text, "\n  bytes    ", facts, "bytes_read");
    print_field(text, " read, ", facts, "bytes_written");
    append_text(text, " written\n");
}

static size_t count_kernels(const json_t *kernels, kernel_test *passes)
{
    size_t count = 0;
    for (size_t i = 0; i < json_array_size(kernels); i++)
        count += passes(json_array_get(kernels, i));
    return count;
}

/* A line that names the kernels that pass the test, if any does. Once the line is `width` long, the
 * rest are only counted. */
static void print_names(UT_string *text, const char *heading, const json_t *kernels,
                        kernel_test *passes, size_t width)
{
    size_t start = utstring_len(text), shown = 0;
    for (size_t i = 0; i < json_array_size(kernels) && utstring_len(text) - start < width; i++)
        if (passes(json_array_get(kernels, i)))
            print_field(text, shown++ ? ", " : heading, json_array_get(kernels, i), "name");
    print_remainder(text, " ", count_kernels(kernels, passes), shown);
    append_text(text, "%s", shown ? "\n" : "");
}

static void print_float_kernels(UT_string *text, const json_t *report, size_t width)
{
    const json_t *kernels = json_object_get(report, "kernels");
    if (!json_is_true(json_object_get(report, "quantized")))
        return;
    if (!count_kernels(kernels, computes_in_float))
        append_text(text, "\nEvery kernel computes in integers.\n");
    print_names(text, "\nThese kernels still compute in float: ", kernels, computes_in_float,
                width);
}

/* A summary leaves out the calls, since only a fallback needs the user. */
static void print_offloads(UT_string *text, const json_t *notes, bool is_brief)
{
    size_t count = 0, most = is_brief ? MOST_FALLBACKS : SIZE_MAX;
    for (size_t i = 0; i < json_array_size(notes); i++) {
        const json_t *note = json_array_get(notes, i);
        bool is_called = is_offloaded(note);
        if ((is_brief && is_called) || count++ >= most)
            continue;
        print_field(text, is_called ? "\noffloaded  " : "\nfallback   ", note, "node");
        print_field(text, ": ", note, is_called ? "calls" : "falls_back");
    }
    print_remainder(text, "\nfallback   ", count, most);
    append_text(text, "%s", count ? "\n" : "");
}

static void print_full(UT_string *text, const json_t *report)
{
    print_overview(text, report, false);
    print_peak(text, report);
    const json_t *kernels = json_object_get(report, "kernels");
    for (size_t i = 0; i < json_array_size(kernels); i++)
        print_kernel(text, json_array_get(kernels, i));
    print_offloads(text, json_object_get(report, "offloads"), false);
    print_float_kernels(text, report, SIZE_MAX);
}

static void print_count(UT_string *text, const json_t *kernels, kernel_test *passes,
                        const char *label)
{
    size_t count = count_kernels(kernels, passes);
    if (count)
        append_text(text, ", %zu %s", count, label);
}

static void print_summary(UT_string *text, const json_t *report)
{
    const json_t *kernels = json_object_get(report, "kernels");
    print_overview(text, report, true);
    append_text(text, "kernels    %zu", json_array_size(kernels));
    print_count(text, kernels, is_offloaded, "offloaded");
    print_count(text, kernels, has_vectors, "with vectors");
    print_count(text, kernels, is_parallel, "with threads");
    append_text(text, "\n");
    print_offloads(text, json_object_get(report, "offloads"), true);
    print_float_kernels(text, report, NAMES_WIDTH);
    print_names(text, "\nThese kernels only move data: ", kernels, only_moves_data, NAMES_WIDTH);
    /* Where no kernel has vectors, the target has none, or the schedule asked for none. */
    if (count_kernels(kernels, has_vectors))
        print_names(text, "\nThese kernels use no vectors: ", kernels, is_large_and_scalar,
                    NAMES_WIDTH);
}

static const char *report_text(weft_program *program, void (*print)(UT_string *, const json_t *))
{
    if (!is_usable(program))
        return NULL;
    json_t *report = report_json(program);
    UT_string text;
    utstring_init(&text);
    print(&text, report);
    json_decref(report);
    return finish_text(program->context, &text);
}

const char *weft_program_report(weft_program *program)
{
    return report_text(program, print_full);
}

const char *weft_program_summary(weft_program *program)
{
    return report_text(program, print_summary);
}

/* `weft check`. Each case has a context of its own, so memory does not grow with their number. */
#include "compiler/cli/cli.h"

typedef struct checker {
    const invocation *request;
    const weft_target *target;
    weft_array *carried; /* the model's state, from one data set to the next */
} checker;

static weft_status compile_and_run(void *state, const weft_graph *graph, weft_array *const *inputs,
                                   weft_array *const *outputs)
{
    checker *self = state;
    weft_program *program = weft_compile(make_schedule(self->request, graph, self->target, 0));
    if (!self->carried)
        self->carried = weft_state_create(graph);
    weft_run_with_state(program, inputs, outputs, self->carried);
    weft_program_free(program);
    return weft_context_status(weft_graph_context(graph));
}

/* Adds the result to `list`, or prints it if there is no list. */
static bool check_case(const invocation *self, const char *folder, json_t *list)
{
    invocation request = *self;
    request.context = weft_context_create();
    checker state = {&request, chosen_target(&request), NULL};
    weft_model *model = bind_options(self, weft_golden_model(request.context, folder));
    bool is_update = has_option(self, "update");
    if (is_update)
        weft_golden_update(model, folder);
    else
        weft_golden_check(model, folder, has_option(self, "interpret") ? NULL : compile_and_run,
                          &state, number_option(self, "rtol", WEFT_DEFAULT_TOLERANCE),
                          number_option(self, "atol", WEFT_DEFAULT_TOLERANCE));
    weft_array_free(state.carried);
    const char *error = weft_error(request.context);
    const char *verdict = is_update ? "updated" : "passed";
    if (list)
        json_array_append_new(list, json_pack("{so sb so}", "folder", text_json(folder), "passed",
                                              !error, "error", text_json(error)));
    else
        print_text(stdout,
                   weft_format(request.context, "%-8s%s\n", error ? "FAILED" : verdict, folder));
    fflush(stdout);
    print_messages(request.context);
    weft_context_free(request.context);
    return !error;
}

void check_command(invocation *self)
{
    bool is_update = has_option(self, "update");
    if (is_update && (has_option(self, "rtol") || has_option(self, "atol")))
        refuse_usage(self, "--update compares nothing, so it takes no tolerance");
    if (!chosen_target(self))
        return;
    if (is_update || has_option(self, "interpret"))
        warn_of_code_options(self, is_update ? "--update" : "--interpret");
    json_t *list = has_option(self, "json") ? json_array() : NULL;
    int passed = 0;
    for (int i = 0; i < self->operand_count; i++)
        passed += check_case(self, self->operands[i], list);
    int failed = self->operand_count - passed;
    if (list)
        print_json(json_pack("{si si so}", "passed", passed, "failed", failed, "cases", list));
    else if (!failed)
        printf("%d case%s %s\n", passed, passed == 1 ? "" : "s", is_update ? "updated" : "passed");
    if (failed)
        weft_fail(self->context, WEFT_BAD_DATA, "%d of %d case%s failed", failed,
                  self->operand_count, self->operand_count == 1 ? "" : "s");
}

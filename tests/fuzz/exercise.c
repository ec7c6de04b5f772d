/* The part that the fuzzers share. */
#include "tests/fuzz/exercise.h"

#include <string.h>

static weft_schedule *plain_schedule(weft_model *model)
{
    return weft_schedule_create(weft_model_graph(model),
                                weft_find_target(weft_model_context(model), "x86-64-v3"));
}

void exercise_model(const uint8_t *bytes, size_t length, const char *file_name)
{
    weft_context *context = weft_context_create();
    weft_schedule *schedule = plain_schedule(weft_model_parse(context, bytes, length, file_name));
    weft_apply_default_rules(schedule);
    weft_program *program = weft_compile(schedule);
    weft_program_report_json(program);
    weft_program_free(program);
    weft_context_free(context);
}

weft_schedule *subject_schedule(weft_context *context)
{
    static const char text[] =
        "<opset_import: [\"\" : 17]> g (float[n, 3, 7, 9] x) => (y, top) <float[5] w = "
        "{1,2,3,4,5}> {"
        "  pool = MaxPool <kernel_shape = [3, 2], strides = [2, 2], pads = [1, 0, 1, 1]> (x)"
        "  scaled = Mul(pool, w)"
        "  y = Softmax(scaled)"
        "  top = ArgMax <axis = 2> (pool) }";
    return plain_schedule(weft_model_parse(context, text, strlen(text), "subject.onnxtxt"));
}

/* make_seeds FOLDER MODEL.onnxtxt...: writes each fuzzer's seeds into FOLDER/<reader>. */
#include "compiler/io/files.h"
#include "compiler/tune/moves.h"
#include "tests/fuzz/exercise.h"
#include "tests/support/onnx_writer.h"
#include "tests/support/tflite_writer.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void write_seed(weft_context *context, const char *folder, const char *reader, int number,
                       const void *bytes, size_t size)
{
    output_file file = {
        .name = weft_format(context, "seed_%d", number), .bytes = bytes, .size = size};
    write_files(context, weft_format(context, "%s/%s", folder, reader), 1, &file);
}

static void write_model(weft_context *context, const char *folder, int number, const char *path)
{
    size_t size = 0;
    char *text = read_file(context, path, ONNX_MAX_TEXT_BYTES, &size);
    const model_file *model = onnx_read_text(context, text, size, path, NULL);
    /* A seed that is refused would leave the fuzzer outside the importer. */
    if (model && weft_model_graph(weft_model_parse(context, text, size, path))) {
        write_seed(context, folder, "onnxtxt", number, text, size);
        const void *bytes = pack_message(context, &onnx_message_of(model)->base, &size);
        write_seed(context, folder, "onnx", number, bytes, size);
    }
    free(text);
}

/* The declaration of the tensor `name` in a sample, as `role` unless it is a constant or a
 * variable. Empty for one that is left out. */
static const char *declaration(weft_context *context, const char *sample, const char *name,
                               const char *role)
{
    static const char *const kinds[] = {"const", "var", "in", "out", "tmp"};
    for (int i = 0; i < COUNT_OF(kinds); i++) {
        const char *found = strstr(sample, weft_format(context, "%s %s ", kinds[i], name));
        if (found) {
            found += strlen(kinds[i]);
            return weft_format(context, "%s%.*s;", i < 2 ? kinds[i] : role,
                               (int)strcspn(found, ";"), found);
        }
    }
    return "";
}

/* A model of one of a sample's operators. */
static const char *alone(weft_context *context, const char *sample, const char *line)
{
    char *rest = (char *)weft_format(context, "%s", line);
    const char *text = "";
    strsep(&rest, " ");
    for (int side = 0; side < 2; side++)
        for (char *names = strsep(&rest, " "); names;) {
            const char *tensor =
                declaration(context, sample, strsep(&names, ","), side ? "out" : "in");
            text = weft_format(context, "%s%s", text, strstr(text, tensor) ? "" : tensor);
        }
    return weft_format(context, "%s%s;", text, line);
}

/* The fuzzer compiles whatever it can read, so it gets further with one operator at a time. Only a
 * sample with a subgraph stays whole. */
static void write_tflite_models(weft_context *context, const char *folder)
{
    pointer_list texts = {0};
    for (int i = 0; i < TFLITE_SAMPLE_COUNT; i++) {
        const char *sample = tflite_samples[i].text;
        char *rest = strstr(sample, "subgraph") ? NULL : (char *)weft_format(context, "%s", sample);
        if (!rest)
            list_append(context, &texts, sample);
        for (const char *line; (line = strsep(&rest, ";"));) {
            line += strspn(line, " ");
            if (isupper((unsigned char)*line))
                list_append(context, &texts, alone(context, sample, line));
        }
    }
    FOR_EACH (const char, text, texts) {
        size_t size = 0;
        const void *bytes = write_tflite(context, text, &size);
        write_seed(context, folder, "tflite", text_index, bytes, size);
    }
}

static void write_arrays(weft_context *context, const char *folder)
{
    for (int type = 0; type <= WEFT_F64; type++) {
        weft_array *array = weft_array_create(context, type, type % 4, (int64_t[]){3, 2, type % 3});
        weft_array_save(context, array, weft_format(context, "%s/array/%d.npy", folder, type));
        weft_array_save(context, array, weft_format(context, "%s/array/%d.pb", folder, type));
        weft_array_free(array);
    }
}

/* The default schedule, and a walk from it by the tuner's moves. */
static void write_schedules(weft_context *context, const char *folder)
{
    weft_schedule *first = subject_schedule(context);
    weft_apply_default_rules(first);
    const weft_schedule *schedule = first;
    dice chance = {{1}};
    for (int i = 0; i < 40 && !context_failed(context); i++) {
        weft_schedule_save(schedule, weft_format(context, "%s/schedule/seed_%d", folder, i));
        pointer_list parts = divide_schedule(schedule).parts;
        const weft_schedule *next =
            random_neighbour(schedule, parts.items[i % parts.count], &chance);
        schedule = next ? next : schedule;
    }
}

int main(int count, char **arguments)
{
    if (count < 2)
        return EXIT_FAILURE;
    weft_context *context = weft_context_create();
    for (int i = 2; i < count; i++)
        write_model(context, arguments[1], i, arguments[i]);
    write_tflite_models(context, arguments[1]);
    write_arrays(context, arguments[1]);
    write_schedules(context, arguments[1]);
    int status = context_failed(context) ? EXIT_FAILURE : EXIT_SUCCESS;
    if (status != EXIT_SUCCESS)
        fprintf(stderr, "%s\n", weft_error(context));
    weft_context_free(context);
    return status;
}

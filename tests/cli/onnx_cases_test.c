/* ONNX's own cases, from Debian's libonnx-testdata, through `weft check`. */
#include "tests/support/test.h"

#include "compiler/model/operators/table.h"
#include "compiler/onnx/onnx.h"
#include "targets/target.h"
#include "tests/compiler/known_models.h"

#include <fnmatch.h>
#include <glob.h>
#include <string.h>
#include <sys/stat.h>

#define CASES "/usr/share/libonnx-testdata/data/"

enum {
    MOST_INTERPRETED_BYTES = 8192
};

/* Cases that fail although weft has their operators, and what `weft check` says of each. */
static const struct exclusion {
    const char *pattern;
    const char *message;
} exclusions[] = {
    /* weft does inference only. */
    {"test_training_dropout?(_default)?(_mask)", "inference only"},
    /* Its tensors hold neither bfloat16 nor strings, and it has no optional values. */
    {"test_cast*BFLOAT16*", "bfloat16"},
    {"test_cast*STRING*", "string"},
    {"test_identity_opt", "input_0.pb"},
    {"test_if_opt", "no operator Optional"},
    /* A sequence is no input or output of a model. */
    {"test_@(identity_sequence|loop1?_seq*|sequence_insert_*|sequence_map_*_expanded)", ".pb"},
    {"test_if_seq", "is a sequence"},
    /* These align the corners of a result 2.4 elements long. ONNX's text, like weft, aligns
     * those of the result as it is. */
    {"test_resize_downsample_scales_linear_align_corners", "is 4, expected 3.14"},
    {"test_resize_downsample_scales_cubic_align_corners", "is 16, expected 14.95"},
    /* Its indices ignore `output_shape`. weft counts them through the whole result. */
    {"test_maxunpool_export_with_output_shape", "is 8, expected 0"},
};

static bool is_excluded_by(const struct exclusion *rule, const char *folder)
{
    return fnmatch(rule->pattern, strrchr(folder, '/') + 1, FNM_EXTMATCH) == 0;
}

static pointer_list folders_matching(const char *pattern)
{
    glob_t found = {0};
    ck_assert_msg(glob(formatted(CASES "%s", pattern), GLOB_BRACE, NULL, &found) == 0,
                  "no case matches %s; they are in Debian's package libonnx-testdata", pattern);
    pointer_list folders = {0};
    for (size_t i = 0; i < found.gl_pathc; i++)
        list_append(harness, &folders, formatted("%s", found.gl_pathv[i]));
    globfree(&found);
    return folders;
}

static pointer_list all_cases(void)
{
    return folders_matching("{node,pytorch-converted,pytorch-operator,simple}/test_*");
}

static const model_operator *row_of(const model_node *node)
{
    return find_operator(node->domain, node->op_type);
}

/* Whether the table of operators has a row for each node. If so, they are added to `used`. */
static bool has_operators_of(const model_file *model, pointer_list *used)
{
    for (int i = 0; i < model->graph.node_count; i++)
        if (!row_of(model->graph.nodes[i]))
            return false;
    for (int i = 0; i < model->graph.node_count; i++)
        list_include(harness, used, row_of(model->graph.nodes[i]));
    return true;
}

static const model_file *model_of(const char *folder)
{
    size_t size = 0;
    const char *bytes = load_bytes(formatted("%s/model.onnx", folder), &size);
    const model_file *model = onnx_read_binary(context, bytes, size, folder, NULL);
    assert_ok();
    return model;
}

/* The cases that must pass. Their operators are added to `used`. */
static pointer_list chosen_cases(pointer_list *used)
{
    pointer_list all = all_cases(), chosen = {0};
    FOR_EACH (const char, folder, all) {
        bool is_excluded = false;
        for (int i = 0; i < COUNT(exclusions); i++)
            is_excluded |= is_excluded_by(&exclusions[i], folder);
        if (!is_excluded && has_operators_of(model_of(folder), used))
            list_append(harness, &chosen, folder);
    }
    return chosen;
}

static void check_cases(const pointer_list *folders, const char *option)
{
    pointer_list arguments = {0};
    for (const char *const *word = WORDS(BUILD_FOLDER "/tests/weft", "check", option); *word;
         word++)
        list_append(harness, &arguments, *word);
    list_extend(harness, &arguments, folders);
    list_append(harness, &arguments, NULL);
    outcome result = run_arguments((const char *const *)arguments.items);
    ck_assert_msg(result.status == 0, "%s", result.errors);
}

/* Adds the operator with the type of its first input, and with each attribute and word it has. */
static void add_features(const model_node *node, pointer_list *features)
{
    const char *type =
        node->input_count && node->inputs[0] ? node->inputs[0]->declared.element.name : NULL;
    list_include(harness, features,
                 intern_text(harness, formatted("%s %s", node->op_type, type ? type : "")));
    for (int i = 0; i < node->attribute_count; i++) {
        const model_attribute *each = &node->attributes[i];
        const char *word = each->kind == ATTRIBUTE_STRING ? each->strings[0] : "";
        list_include(harness, features,
                     intern_text(harness, formatted("%s %s=%s", node->op_type, each->name, word)));
    }
}

/* An expanded case repeats another, in the nodes of its operator's definition. */
static bool has_new_feature(const char *folder, pointer_list *features)
{
    const model_graph *graph = &model_of(folder)->graph;
    int known = features->count;
    for (int i = 0; i < graph->node_count && !strstr(folder, "_expanded"); i++)
        add_features(graph->nodes[i], features);
    return features->count > known;
}

static bool is_large(const char *folder)
{
    struct stat input;
    return stat(formatted("%s/test_data_set_0/input_0.pb", folder), &input) == 0 &&
           input.st_size > MOST_INTERPRETED_BYTES;
}

/* Compiling a small case takes ten times as long as interpreting it. So one that differs from an
 * earlier one only in its numbers is interpreted. */
TEST(every_case_whose_operators_weft_has_passes)
{
    pointer_list used = {0}, chosen = chosen_cases(&used), features = {0};
    pointer_list to_compile = {0}, to_interpret = {0};
    FOR_EACH (const char, folder, chosen) {
        bool is_compiled = has_new_feature(folder, &features) || is_large(folder);
        list_append(harness, is_compiled ? &to_compile : &to_interpret, folder);
    }
    ck_assert_int_gt(chosen.count, 850);
    ck_assert_int_gt(to_compile.count, 250);
    check_cases(&to_interpret, "--interpret");
    check_cases(&to_compile, "--target=host");
}

TEST_EACH(an_excluded_case_fails_for_its_stated_reason, COUNT(exclusions))
{
    pointer_list all = all_cases();
    int count = 0;
    FOR_EACH (const char, folder, all) {
        if (!is_excluded_by(&exclusions[_i], folder))
            continue;
        weft_golden_check(weft_golden_model(context, folder), folder, NULL, NULL,
                          WEFT_DEFAULT_TOLERANCE, WEFT_DEFAULT_TOLERANCE);
        ck_assert_msg(weft_error(context), "%s passes, so it need not be excluded", folder);
        assert_contains(weft_error(context), exclusions[_i].message);
        weft_clear_error(context);
        count++;
    }
    ck_assert_int_gt(count, 0);
}

TEST(every_operator_is_in_a_case_or_a_known_model)
{
    pointer_list used = {0};
    chosen_cases(&used);
    for (int i = 0; i < known_model_count; i++) {
        const char *text = known_model_text(&known_models[i]);
        const model_file *model = onnx_read_text(context, text, strlen(text), "known", NULL);
        ck_assert(model && has_operators_of(model, &used));
    }
    const char *untested = "";
    for (const operator_table *const *table = operator_tables; *table; table++)
        for (const model_operator *row = (*table)->rows; row->name; row++)
            if (list_find(&used, row) < 0)
                untested = formatted("%s %s", untested, row->name);
    ck_assert_msg(!*untested, "add a model to tests/compiler/known_models.c for:%s", untested);
}

static const char *const other_targets[] = {"aarch64", "armv7", "cortex-m4", "cortex-m55", "hifi4"};

TEST_EACH(a_pool_and_a_reduction_pass_on_each_processor, COUNT(other_targets))
{
    pointer_list folders = folders_matching(
        "node/test_{averagepool_2d_ceil,maxpool_2d_uint8,reduce_l2_keep_dims_random}");
    ck_assert_int_eq(folders.count, 3);
    check_cases(&folders, formatted("--target=%s", other_targets[_i]));
}

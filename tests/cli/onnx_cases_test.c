/* ONNX's own cases, from Debian's libonnx-testdata, through `weft check`. */
#include "tests/support/test.h"

#include "compiler/model/operators/table.h"
#include "compiler/onnx/onnx.h"
#include "targets/target.h"
#include "tests/compiler/known_models.h"

#include <fnmatch.h>
#include <glob.h>
#include <string.h>

#define CASES "/usr/share/libonnx-testdata/data/"

/* Cases that fail although weft has their operators, and what `weft check` says of each. */
static const struct exclusion {
    const char *pattern;
    const char *message;
} exclusions[] = {
    /* weft does inference only. */
    {"test_batchnorm_*_training_mode", "it has 3 outputs"},
    {"test_training_dropout?(_default)?(_mask)", "inference only"},
    /* Its tensors hold neither bfloat16 nor strings, and it has no sequences or optional values. */
    {"test_cast*BFLOAT16*", "bfloat16"},
    {"test_cast*STRING*", "string"},
    {"test_identity_@(opt|sequence)", "input_0.pb"},
    /* These align the corners of a result 2.4 elements long. ONNX's text, like weft, aligns
     * those of the result as it is. */
    {"test_resize_downsample_scales_linear_align_corners", "is 4, expected 3.14"},
    {"test_resize_downsample_scales_cubic_align_corners", "expected 2.39"},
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

/* The cases that must pass. Their operators are added to `used`. */
static pointer_list chosen_cases(pointer_list *used)
{
    pointer_list all = all_cases(), chosen = {0};
    FOR_EACH (const char, folder, all) {
        bool is_excluded = false;
        for (int i = 0; i < COUNT(exclusions); i++)
            is_excluded |= is_excluded_by(&exclusions[i], folder);
        if (is_excluded)
            continue;
        size_t size = 0;
        const char *bytes = load_bytes(formatted("%s/model.onnx", folder), &size);
        const model_file *model = onnx_read_binary(context, bytes, size, folder, NULL);
        assert_ok();
        if (has_operators_of(model, used))
            list_append(harness, &chosen, folder);
    }
    return chosen;
}

static void check_cases(const pointer_list *folders, const char *target)
{
    pointer_list arguments = {0};
    for (const char *const *word = WORDS(BUILD_FOLDER "/tests/weft", "check", "--target", target);
         *word; word++)
        list_append(harness, &arguments, *word);
    list_extend(harness, &arguments, folders);
    list_append(harness, &arguments, NULL);
    outcome result = run_arguments((const char *const *)arguments.items);
    ck_assert_msg(result.status == 0, "%s", result.errors);
}

TEST(every_case_whose_operators_weft_has_passes)
{
    pointer_list used = {0}, chosen = chosen_cases(&used);
    ck_assert_int_gt(chosen.count, 600);
    check_cases(&chosen, "host");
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
    check_cases(&folders, other_targets[_i]);
}

/* ONNX's own cases, from Debian's libonnx-testdata, through `weft check`. */
#include "tests/support/test.h"

#include "targets/target.h"

#include <glob.h>

#define CASES "/usr/share/libonnx-testdata/data/node/test_"

/* Checks the cases whose names match, and gives their number. */
static size_t check_cases(const char *pattern, const char *target)
{
    glob_t found = {0};
    ck_assert_msg(glob(formatted(CASES "%s", pattern), GLOB_BRACE, NULL, &found) == 0,
                  "no case matches %s; they are in Debian's package libonnx-testdata", pattern);
    pointer_list arguments = {0};
    for (const char *const *word = WORDS(BUILD_FOLDER "/tests/weft", "check", "--target", target);
         *word; word++)
        list_append(harness, &arguments, *word);
    list_extend(harness, &arguments,
                &(pointer_list){(int)found.gl_pathc + 1, (void **)found.gl_pathv});
    assert_success(run_arguments((const char *const *)arguments.items));
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

static const char *const families[] = {
    "{averagepool,maxpool,globalaveragepool,globalmaxpool}*",
    "{reduce,argmax,argmin}_*",
    "{softmax,logsoftmax,layer_normalization}_*[0-9]",
    "{add,sub,mul,div,relu,sigmoid,tanh,erf,exp,log,sqrt,clip,where_example}",
    "{reshape,transpose,concat,slice,flatten,squeeze,unsqueeze,expand,cumsum}_*",
    "{conv_with,basic_conv,gemm,matmul_,qlinear,quantizelinear,dequantizelinear}*",
};

TEST_EACH(a_family_of_operators_passes, COUNT(families))
{
    ck_assert_uint_gt(check_cases(families[_i], "host"), 10);
}

static const char *const other_targets[] = {"aarch64", "armv7", "cortex-m4", "cortex-m55", "hifi4"};

TEST_EACH(a_pool_and_a_reduction_pass_on_each_processor, COUNT(other_targets))
{
    ck_assert_uint_eq(
        check_cases("{averagepool_2d_ceil,maxpool_2d_uint8,reduce_l2_keep_dims_random}",
                    other_targets[_i]),
        3);
}

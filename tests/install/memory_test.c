/* The command when memory runs out. This is the one that is installed, since the sanitizers cannot
 * start under a limit. */
#include "tests/support/models.h"
#include "tests/support/onnx_writer.h"

#include <string.h>

/* Raising the limit moves the failure from weft's own allocations into LLVM's. */
TEST(running_out_of_memory_gives_a_message_and_status_1)
{
    const char *nodes = "";
    for (int i = 0; i < 60; i++)
        nodes = formatted("%s t%d = MaxPool <kernel_shape = [2, 3]> (t%d)", nodes, i + 1, i);
    save_text("deep.onnxtxt",
              model_text(formatted("(float[1, 3, 99, 199] t0) => (t60) {%s }", nodes)));
    int failures = 0;
    for (int64_t limit = 16 << 20;; limit += limit / 2, failures++) {
        outcome result = RUN("prlimit", formatted("--data=%lld", (long long)limit),
                             build_path("bin/weft"), "compile", "deep.onnxtxt", "-o", "out");
        if (result.status == 0)
            break;
        ck_assert_msg(result.status == 1, "status %d: %s", result.status, result.errors);
        assert_contains(result.errors, "weft: out of memory");
    }
    ck_assert_int_gt(failures, 0);
}

TEST(compiling_holds_the_weights_only_twice)
{
    enum {
        SIDE = 4096,
        WEIGHT_BYTES = sizeof(float[SIDE][SIDE]),
    };
    const char *text = model_text("(float[2, 4096] x) => (float y) <float[1, 1] w = {0}>"
                                  " { y = MatMul(x, w) }");
    Onnx__Model *message =
        onnx_message_of(onnx_read_text(context, text, strlen(text), "model.onnxtxt", NULL));
    Onnx__Tensor *weights = message->graph->initializer[0];
    weights->dims = (int64_t[]){SIDE, SIDE};
    weights->raw_data = (ProtobufCBinaryData){WEIGHT_BYTES, arena_allocate(context, WEIGHT_BYTES)};
    size_t size = 0;
    const void *bytes = pack_message(context, &message->base, &size);
    assert_success(RUN("prlimit", formatted("--data=%d", WEIGHT_BYTES / 2 * 5),
                       build_path("bin/weft"), "compile", save_bytes("heavy.onnx", bytes, size),
                       "-o", "out"));
}

/* ONNX's binary format, and the data that lies beside a model. */
#include "tests/support/onnx_writer.h"
#include "tests/support/test.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const float weights[] = {9, 9, 1, 2, 3};

static Onnx__Model *sample(void)
{
    const char *text = "<opset_import: [\"\" : 17]> g (float[N, 3] x) => (float[N, 3] y)"
                       " <float[3] w = {1, 2, 3}>"
                       " { [first] t = Op <i = 7, r = [0.5], s = \"a\"> (x, , w) y = Neg(t) }";
    return onnx_message_of(onnx_read_text(harness, text, strlen(text), "m.onnxtxt", NULL));
}

static const model_file *read_back(const Onnx__Model *message)
{
    size_t size = 0;
    const void *bytes = pack_message(harness, &message->base, &size);
    return onnx_read_binary(context, bytes, size, "m.onnx", "model");
}

static void assert_weights(const model_file *model)
{
    assert_ok();
    assert_close(model->graph.nodes[0]->inputs[2]->initializer,
                 array_of(WEFT_F32, SHAPE(3), VALUES(1, 2, 3)), 0);
}

TEST(unsorted_nodes_come_back_in_order_with_their_attributes)
{
    Onnx__Model *message = sample();
    Onnx__Node *reversed[] = {message->graph->node[1], message->graph->node[0]};
    message->graph->node = reversed;
    const model_file *model = read_back(message);
    assert_weights(model);
    const model_node *node = model->graph.nodes[0];
    ck_assert_str_eq(describe_node(context, node), "Op node 'first'");
    ck_assert_int_eq(find_attribute(node, "i")->integers[0], 7);
    ck_assert_float_eq(find_attribute(node, "r")->reals[0], 0.5F);
    ck_assert_str_eq(find_attribute(node, "s")->strings[0], "a");
    ck_assert_str_eq(model->graph.inputs[0]->declared.dims[0].name, "N");
}

TEST(values_in_a_typed_field_read_as_raw_data_does)
{
    Onnx__Model *message = sample();
    Onnx__Tensor *tensor = message->graph->initializer[0];
    tensor->has_raw_data = false;
    tensor->float_data = (float *)weights + 2;
    tensor->n_float_data = 3;
    assert_weights(read_back(message));
    tensor->n_float_data = 2;
    read_back(message);
    assert_error(WEFT_BAD_FILE, "initializer 'w': it has 2 values of data, but its shape needs 3");
}

TEST(a_file_that_is_cut_anywhere_says_so)
{
    size_t size = 0;
    const void *bytes = pack_message(harness, &sample()->base, &size);
    for (size_t length = 1; length < size; length++) {
        ck_assert_ptr_null(onnx_read_binary(context, bytes, length, "m.onnx", NULL));
        assert_error(WEFT_BAD_FILE, "m.onnx: the file is cut short");
    }
}

TEST(text_under_a_binary_name_gets_advice)
{
    const char *text = "<ir_version: 8, opset_import: [\"\" : 17]>";
    onnx_read_binary(context, text, strlen(text), "m.onnx", NULL);
    assert_error(WEFT_BAD_FILE, "must end in .onnxtxt");
}

TEST(a_bad_initializer_is_named)
{
    Onnx__Model *message = sample();
    Onnx__Tensor *tensor = message->graph->initializer[0];
    tensor->dims = (int64_t[]){-3};
    read_back(message);
    assert_error(WEFT_BAD_FILE, "initializer 'w': its shape has the negative size -3");
    tensor->dims = (int64_t[]){INT64_MAX};
    read_back(message);
    assert_error(WEFT_UNSUPPORTED, "past the limit of 2^44 elements");
    tensor->data_type = 16;
    read_back(message);
    assert_error(WEFT_UNSUPPORTED, "bfloat16");
}

static const model_file *read_external(const char *location, const char *offset)
{
    Onnx__Model *message = sample();
    Onnx__Entry entries[] = {ONNX__ENTRY__INIT, ONNX__ENTRY__INIT};
    entries[0].key = "location", entries[0].value = (char *)location;
    entries[1].key = "offset", entries[1].value = (char *)offset;
    Onnx__Tensor *tensor = message->graph->initializer[0];
    tensor->has_raw_data = false;
    tensor->has_data_location = true;
    tensor->data_location = 1;
    tensor->n_external_data = 2;
    tensor->external_data = (Onnx__Entry *[]){&entries[0], &entries[1]};
    return read_back(message);
}

TEST(external_data_is_read_from_its_offset)
{
    save_bytes("model/data/the weights.bin", weights, sizeof weights);
    assert_weights(read_external("data/the weights.bin", "8"));
    assert_weights(read_external("./data/../data/the weights.bin", "8"));
}

TEST(missing_or_short_external_data_is_named)
{
    save_bytes("model/w.bin", weights, sizeof weights);
    read_external("other.bin", "0");
    assert_error(WEFT_BAD_FILE, "cannot open its external data 'model/other.bin'");
    read_external("w.bin", "12");
    assert_error(WEFT_BAD_FILE, "'w.bin' is cut short");
    read_external("w.bin", "9223372036854775807");
    assert_error(WEFT_BAD_FILE, "'w.bin' is cut short");
    read_external("w.bin", "-4");
    assert_error(WEFT_BAD_FILE, "not a number of bytes");
    ck_assert_int_eq(mkfifo("model/pipe", 0600), 0);
    read_external("pipe", "0");
    assert_error(WEFT_BAD_FILE, "is not a plain file");
}

TEST(a_git_lfs_pointer_is_named_as_one)
{
    const char *pointer = "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a\nsize 99\n";
    save_text("model/w.bin", pointer);
    read_external("w.bin", "0");
    assert_error(WEFT_BAD_FILE, "'w.bin' is a Git LFS pointer");
    weft_model_load(context, save_text("a.onnx", pointer));
    assert_error(WEFT_BAD_FILE, "'a.onnx' is a Git LFS pointer");
    weft_array_load(context, save_text("x.npy", pointer));
    assert_error(WEFT_BAD_FILE, "'x.npy' is a Git LFS pointer");
}

TEST(external_data_stays_in_the_models_folder)
{
    char outside[4096];
    ck_assert(realpath(save_bytes("model2/w.bin", weights, sizeof weights), outside));
    ck_assert(mkdir("model", 0700) == 0 && symlink("../model2", "model/link") == 0);
    const char *locations[] = {"../model2/w.bin", outside, "link/w.bin", "../absent"};
    for (int i = 0; i < COUNT_OF(locations); i++) {
        read_external(locations[i], "8");
        assert_error(WEFT_BAD_FILE, "is not inside the model's folder");
    }
}

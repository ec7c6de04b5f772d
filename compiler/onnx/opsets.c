/* Finds the operator that an ONNX node means. The operators of compiler/model/operators/ have the
 * names and the attributes of ONNX's newest opset, so most nodes mean the one of their name. */
#include "compiler/model/call.h"
#include "compiler/onnx/draft.h"

#include <inttypes.h>
#include <string.h>

/* By opset, the operators that weft takes from there on. It takes any other from opset 1. */
static const char *const first_taken[ONNX_NEWEST_OPSET + 1] = {
    [2] = "Pad Split",
    [4] = "Concat",
    [5] = "Reshape",
    [6] = "Cast Selu Tile",
    [7] = "Acos Asin Atan Cos Sin Tan Upsample",
    [8] = "Expand Scan",
    [9] = "Acosh Asinh Atanh ConstantOfShape Cosh Erf EyeLike IsNaN MeanVarianceNormalization "
          "OneHot Shrink Sign Sinh Where MaxUnpool Scatter",
    [10] = "ConvInteger DequantizeLinear MatMulInteger Mod QLinearConv QLinearMatMul "
           "QuantizeLinear Resize IsInf ReverseSequence ThresholdedRelu",
    [11] =
        "BitShift CumSum DynamicQuantizeLinear GatherElements GatherND Range Round "
        "ScatterElements ScatterND ConcatFromSequence SequenceAt SequenceConstruct SequenceEmpty "
        "SequenceErase SequenceInsert SequenceLength SplitToSequence",
    [12] = "Celu Einsum GreaterOrEqual LessOrEqual",
    [14] = "HardSwish Trilu",
    [15] = "CastLike",
    [16] = "GridSample",
    [17] = "BlackmanWindow DFT HammingWindow HannWindow LayerNormalization STFT",
    [18] = "BitwiseAnd BitwiseNot BitwiseOr BitwiseXor Col2Im GroupNormalization Mish",
    [20] = "AffineGrid Gelu",
    [23] = "Attention RMSNormalization RotaryEmbedding",
    [24] = "Swish TensorScatter",
};

int onnx_first_opset(const char *domain, const char *name)
{
    for (int opset = 1; opset <= ONNX_NEWEST_OPSET && !*domain; opset++)
        if (first_taken[opset] && find_word(first_taken[opset], name) >= 0)
            return opset;
    return 1;
}

static const char *advice_for(const model_node *node)
{
    if (strcmp(node->domain, ONNX_RUNTIME_DOMAIN) == 0)
        return "; use the model as it was before ONNX Runtime's optimiser fused it";
    if (strcmp(node->op_type, "NonMaxSuppression") == 0)
        return ", since the size of its result depends on data; end the model at the boxes and "
               "scores, or at their TopK, and suppress in the caller";
    if (find_word("NonZero Compress Unique", node->op_type) >= 0)
        return ", since the size of its result depends on data; keep the whole size and mask it "
               "with Where, or take a fixed number with TopK";
    if (strncmp(node->op_type, "Random", strlen("Random")) == 0)
        return ", since a model's results depend on its inputs alone; make the noise an input";
    return "";
}

/* Why weft cannot take the node, or NULL. */
static const char *refusal_of(weft_context *context, const model_node *node, bool has_operator)
{
    const char *domain = *node->domain ? node->domain : "ai.onnx";
    int first = onnx_first_opset(node->domain, node->op_type);
    if (!has_operator)
        return weft_format(context, "weft has no operator %s%s%s%s", node->domain,
                           *node->domain ? "." : "", node->op_type, advice_for(node));
    if (node->version == 0)
        return weft_format(context, "the model does not import the domain '%s'", domain);
    if (node->version < first)
        return weft_format(context, "%s needs opset %d or newer, and the model has %" PRId64,
                           node->op_type, first, node->version);
    if (*node->domain && node->version > 1)
        return weft_format(context, "'%s' has only version 1, and the model asks for %" PRId64,
                           domain, node->version);
    return NULL;
}

void onnx_choose_operator(weft_context *context, model_node *node)
{
    if (node->row || node->refusal)
        return;
    const model_operator *row = find_operator(node->domain, node->op_type);
    node->refusal = refusal_of(context, node, row != NULL);
    if (!node->refusal)
        node->row = *node->domain ? row : onnx_old_form(context, row, node->version);
}

/* Your own operators in an ONNX model. A function builds the node's formulas with the same
 * interface as the stock operators use, so every target and every schedule then has the operator.
 */
#ifndef WEFT_OPERATOR_H
#define WEFT_OPERATOR_H

#include <weft/tensor.h>

/* A node of a model. It is valid only while the function that is given it runs. */
typedef struct weft_node weft_node;

/* Fills outputs[weft_node_output_count(node)], or refuses the node with weft_fail. It is called for
 * each such node, in each graph that is made from the model. */
typedef void weft_operator(const weft_node *node, weft_tensor **outputs, void *state);

/* Has `build` define that operator in the models that the context loads from now on. It replaces an
 * earlier registration, a stock operator, and a model's own function of that name. ONNX's default
 * domain is "". The models need not import the domain. `state` must outlive them. */
WEFT_API weft_status weft_register_operator(weft_context *context, const char *domain,
                                            const char *name, weft_operator *build, void *state);

WEFT_API weft_context *weft_node_context(const weft_node *node);
WEFT_API int weft_node_input_count(const weft_node *node);
WEFT_API int weft_node_output_count(const weft_node *node);
/* NULL for an input that is left out, or past the last. One that depends on none of the model's
 * inputs is a constant, whose values weft_tensor_values gives. */
WEFT_API weft_tensor *weft_node_input(const weft_node *node, int index);

/* Attributes. One that the node lacks gives `otherwise`, and one of another kind is an error. */
WEFT_API int64_t weft_node_integer(const weft_node *node, const char *name, int64_t otherwise);
WEFT_API double weft_node_real(const weft_node *node, const char *name, double otherwise);
WEFT_API const char *weft_node_text(const weft_node *node, const char *name, const char *otherwise);
/* A tensor, or a list as a vector of int64 or float32. The context owns it. NULL if it is lacking.
 */
WEFT_API const weft_array *weft_node_array(const weft_node *node, const char *name);

#endif

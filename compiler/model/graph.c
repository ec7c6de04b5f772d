/* Questions about a model's nodes and types. */
#include "compiler/model/graph.h"

#include <inttypes.h>
#include <string.h>

const char *describe_node(weft_context *context, const model_node *node)
{
    const char *place = node->line ? weft_format(context, " on line %d", node->line) : "";
    if (*node->name)
        return weft_format(context, "%s node '%s'%s", node->op_type, node->name, place);
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i])
            return weft_format(context, "%s node that makes '%s'%s", node->op_type,
                               node->outputs[i]->name, place);
    return weft_format(context, "%s node%s", node->op_type, place);
}

const model_attribute *find_attribute(const model_node *node, const char *name)
{
    for (int i = 0; i < node->attribute_count; i++)
        if (strcmp(node->attributes[i].name, name) == 0)
            return &node->attributes[i];
    return NULL;
}

const char *describe_type(weft_context *context, const model_type *type)
{
    const char *shape = type->rank == MODEL_UNKNOWN ? "..." : "";
    for (int axis = 0; axis < type->rank; axis++) {
        const model_dim *dim = &type->dims[axis];
        const char *open = dim->name ? dim->name : "?";
        shape = weft_format(context, "%s%s%s", shape, axis ? "," : "",
                            dim->size < 0 ? open : weft_format(context, "%" PRId64, dim->size));
    }
    const char *name = type->element.name ? type->element.name : "?";
    return weft_format(context, "%s[%s]",
                       type->element.is_supported ? weft_type_name(type->element.type) : name,
                       shape);
}

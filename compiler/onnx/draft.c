/* What both readers do to a draft: keep it within the limits, and spell things one way. */
#include "compiler/onnx/draft.h"

#include <string.h>

#define TEXT_BYTES_PER_ITEM 128

bool draft_count_node(draft_model *draft)
{
    if (++draft->node_count > ONNX_MAX_NODES)
        weft_fail(draft->context, WEFT_UNSUPPORTED, "the model is past the limit of %d nodes",
                  ONNX_MAX_NODES);
    return !context_failed(draft->context);
}

bool draft_count_items(draft_model *draft, size_t count)
{
    draft->item_count += count > ONNX_MAX_ITEMS ? ONNX_MAX_ITEMS + 1 : (int64_t)count;
    if (draft->item_count > ONNX_MAX_ITEMS)
        weft_fail(draft->context, WEFT_UNSUPPORTED,
                  "the model is past the limit of %d names, dimensions and attribute values",
                  ONNX_MAX_ITEMS);
    return !context_failed(draft->context);
}

const char *draft_text(draft_model *draft, const char *text)
{
    if (!draft_count_items(draft, 1 + (strlen(text) / TEXT_BYTES_PER_ITEM)))
        return "";
    return intern_text(draft->context, text);
}

const char *draft_domain(draft_model *draft, const char *text)
{
    if (!*text || strcmp(text, "ai.onnx") == 0)
        return intern_text(draft->context, "");
    return draft_text(draft, text);
}

model_dim draft_dim(draft_model *draft, int64_t size, const char *name)
{
    if (size < 0 && *name && strcmp(name, "?") != 0)
        return (model_dim){MODEL_UNKNOWN, draft_text(draft, name)};
    draft_count_items(draft, 1);
    return (model_dim){size < 0 ? MODEL_UNKNOWN : size, NULL};
}

void draft_add_attribute(draft_model *draft, pointer_list *list, draft_attribute *attribute)
{
    if (list->count == ONNX_MAX_ATTRIBUTES)
        weft_fail(draft->context, WEFT_UNSUPPORTED, "a node is past the limit of %d attributes",
                  ONNX_MAX_ATTRIBUTES);
    for (int i = 0; i < list->count; i++) {
        const draft_attribute *other = list->items[i];
        if (other->value.name == attribute->value.name)
            weft_fail(draft->context, WEFT_BAD_FILE, "attribute '%s' is given twice",
                      attribute->value.name);
    }
    if (!context_failed(draft->context))
        list_append(draft->context, list, attribute);
}

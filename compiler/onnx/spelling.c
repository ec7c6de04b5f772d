/* Writes the parts of a node that is being spelled out. */
#include "compiler/onnx/spelling.h"

#include <string.h>

value node_input(const spelling *self, int index)
{
    return given_input(self->node, index);
}

model_value *new_value(spelling *self, const char *role)
{
    const model_value *result = self->node->outputs[self->node->output_count - 1];
    model_value made = {
        intern_text(self->context, weft_format(self->context, "%s.%s", result->name, role)),
        self->values->count, .declared.rank = MODEL_UNKNOWN};
    list_append(self->context, self->values, arena_copy(self->context, &made, sizeof made));
    return self->values->items[made.index];
}

model_node *last_part(const spelling *self)
{
    return self->parts.items[self->parts.count - 1];
}

value add_part(spelling *self, const char *name, const char *role, int count, const value *inputs)
{
    model_node part = *self->node;
    while (count > 0 && !inputs[count - 1])
        count--;
    part.row = find_operator("", name);
    part.input_count = count;
    part.inputs = ARENA_NEW(self->context, value, count + 1);
    memcpy(part.inputs, inputs, count * sizeof(value));
    part.output_count = 1;
    part.outputs = ARENA_NEW(self->context, value, 1);
    part.outputs[0] = new_value(self, role);
    part.attribute_count = 0;
    list_append(self->context, &self->parts, arena_copy(self->context, &part, sizeof part));
    return part.outputs[0];
}

void set_attribute(spelling *self, const char *name, model_attribute attribute)
{
    model_node *part = last_part(self);
    model_attribute *all = ARENA_NEW(self->context, model_attribute, part->attribute_count + 1);
    for (int i = 0; i < part->attribute_count; i++)
        all[i] = part->attributes[i];
    attribute.name = intern_text(self->context, name);
    all[part->attribute_count++] = attribute;
    part->attributes = all;
}

void set_integers(spelling *self, const char *name, int count, const int64_t *items)
{
    set_attribute(
        self, name,
        (model_attribute){.kind = ATTRIBUTE_INTEGERS,
                          .count = count,
                          .integers = arena_copy(self->context, items, count * sizeof *items)});
}

void set_integer(spelling *self, const char *name, int64_t number)
{
    set_attribute(self, name,
                  (model_attribute){.kind = ATTRIBUTE_INTEGER,
                                    .count = 1,
                                    .integers = arena_copy(self->context, &number, sizeof number)});
}

void copy_real_or(spelling *self, const char *name, float otherwise)
{
    const model_attribute *found = find_attribute(self->node, name);
    model_attribute usual = {.kind = ATTRIBUTE_REAL,
                             .count = 1,
                             .reals = arena_copy(self->context, &otherwise, sizeof otherwise)};
    set_attribute(self, name, found ? *found : usual);
}

void set_string(spelling *self, const char *name, const char *text)
{
    set_attribute(self, name,
                  (model_attribute){.kind = ATTRIBUTE_STRING,
                                    .count = 1,
                                    .strings = arena_copy(self->context, &text, sizeof text)});
}

void copy_attribute(spelling *self, const char *name, const char *new_name)
{
    const model_attribute *found = find_attribute(self->node, name);
    if (found)
        set_attribute(self, new_name, *found);
}

void copy_attributes(spelling *self, const char *except)
{
    for (int i = 0; i < self->node->attribute_count; i++)
        if (find_word(except, self->node->attributes[i].name) < 0)
            set_attribute(self, self->node->attributes[i].name, self->node->attributes[i]);
}

int64_t integer_or(spelling *self, const char *name, int64_t otherwise)
{
    const model_attribute *found = find_attribute(self->node, name);
    if (found && found->kind != ATTRIBUTE_INTEGER)
        self->refusal = weft_format(self->context, "the attribute '%s' must be an integer", name);
    return found && found->kind == ATTRIBUTE_INTEGER ? found->integers[0] : otherwise;
}

/* Spells one node out as several of ONNX's own, which are its parts. */
#ifndef WEFT_COMPILER_ONNX_SPELLING_H
#define WEFT_COMPILER_ONNX_SPELLING_H

#include "compiler/model/call.h"

typedef const model_value *value;

/* A node that is being spelled out. */
typedef struct spelling {
    weft_context *context;
    const model_node *node;
    const char *plain; /* the operator of ONNX that it is a form of */
    pointer_list *values;
    int output_count; /* of the node's outputs, these first ones are the last part's */
    pointer_list parts;
    const char *refusal;
} spelling;

#define INPUTS(...) (int)(sizeof((value[]){__VA_ARGS__}) / sizeof(value)), ((value[]){__VA_ARGS__})

/* NULL if the node leaves it out. */
value node_input(const spelling *self, int index);
int64_t integer_or(spelling *self, const char *name, int64_t otherwise);

model_value *new_value(spelling *self, const char *role);
/* Adds a node with no attributes, which messages call by the whole's name. Gives its result. */
value add_part(spelling *self, const char *name, const char *role, int count, const value *inputs);
model_node *last_part(const spelling *self);

/* These give an attribute to the part that was added last. */

void set_attribute(spelling *self, const char *name, model_attribute attribute);
void set_integer(spelling *self, const char *name, int64_t number);
void set_integers(spelling *self, const char *name, int count, const int64_t *items);
void set_string(spelling *self, const char *name, const char *text);
/* The node's own attribute of that name, or else `otherwise`. */
void copy_real_or(spelling *self, const char *name, float otherwise);
void copy_attribute(spelling *self, const char *name, const char *new_name);
/* All but those in `except`, which has spaces between them. */
void copy_attributes(spelling *self, const char *except);

#endif

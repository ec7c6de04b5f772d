/* The parser of ONNX's text syntax: text.c has models, graphs and nodes, and text_values.c has
 * types, tensors and attributes. Each function starts at the first token of what it parses. */
#ifndef WEFT_COMPILER_ONNX_TEXT_H
#define WEFT_COMPILER_ONNX_TEXT_H

#include "compiler/onnx/scanner.h"

/* From the graph's inputs to its closing brace. */
void parse_graph(scanner *self, draft_graph *graph);

bool at_type(const scanner *self);
model_type parse_type(scanner *self);
/* `{1, 2}` or `["location" : "weights.bin"]`. The context owns the array. */
const weft_array *parse_tensor_data(scanner *self, const model_type *type);
/* What follows an attribute's name. The attribute joins `list`. */
void parse_attribute(scanner *self, const char *name, pointer_list *list);

#endif

/* The reader's inside: one subgraph as it is being read. */
#ifndef WEFT_COMPILER_TFLITE_READER_H
#define WEFT_COMPILER_TFLITE_READER_H

#include "compiler/tflite/flatbuffer.h"
#include "compiler/tflite/tflite.h"

/* Memory that keeps its value from call to call: a variable tensor, or a resource variable. A model
 * never changes a value, so each assignment makes another value the current one. */
typedef struct tflite_variable {
    const model_value *initial; /* NULL until it is known */
    const model_value *before;  /* as a call begins; NULL unless that is read */
    const model_value *current; /* NULL until a call reads or assigns it */
} tflite_variable;

typedef struct reader {
    weft_context *context;
    flat_vector codes;
    flat_vector subgraphs;
    flat_vector buffers;
    pointer_list values;
    pointer_list nodes;
    pointer_list variables;
    pointer_map *resources; /* interned name -> tflite_variable */
    pointer_map *names;     /* that values have */
    int64_t variable_elements;
    bool has_initialized; /* CALL_ONCE has been followed */
} reader;

/* What one of a subgraph's tensors holds at this point. */
typedef struct tensor_slot {
    const model_value *value;  /* NULL until it is made or read */
    tflite_variable *variable; /* that it is, or is a handle of */
    bool is_handle;
    const char *name; /* of an input or an output; otherwise NULL */
} tensor_slot;

typedef struct subgraph {
    reader *owner;
    flat_table table;
    flat_vector tensors;
    tensor_slot *slots;
    bool is_initializer;
} subgraph;

/* tensors.c. An `index` is that of a tensor, as the file gives it. */

/* NULL after an error. */
tensor_slot *slot_at(const subgraph *graph, int64_t index);
/* The name in the file, which may be empty or very long. */
const char *name_in_file(const subgraph *graph, int64_t index);
/* `wanted`, with a number after it if another value has that name. */
const char *unique_name(reader *self, const char *wanted);
/* A new value with the tensor's type, shape and scales. NULL after an error. */
model_value *declare_value(const subgraph *graph, int64_t index, const char *name);
/* What an operator reads from the tensor. NULL after an error. */
const model_value *read_tensor(const subgraph *graph, int64_t index);
/* What a read of the variable gives, where the tensor declares its form. */
const model_value *read_variable(const subgraph *graph, tflite_variable *kept, int64_t index);
/* Has later reads of the tensor give `value`. */
void write_tensor(const subgraph *graph, int64_t index, const model_value *value);
tflite_variable *add_variable(reader *self);

#endif

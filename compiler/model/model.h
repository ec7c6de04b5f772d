/* The way from a file format's reader to the public weft_model. */
#ifndef WEFT_COMPILER_MODEL_MODEL_H
#define WEFT_COMPILER_MODEL_MODEL_H

#include "compiler/model/graph.h"

#include <weft/model.h>

/* NULL if `file` is, as after a reader's error. */
weft_model *model_create(model_file *file);

#endif

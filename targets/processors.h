/* Choosing a processor and its features by name. LLVM aborts or prints at a name that it does not
 * know, and its C API lists none, so each family has a table of the names that weft accepts. */
#ifndef WEFT_TARGETS_PROCESSORS_H
#define WEFT_TARGETS_PROCESSORS_H

#include "targets/target.h"

/* Abilities are bits that each family defines for itself. So are subfamilies, such as Cortex-M,
 * which are 0 in a family that has none. */

/* Processors that weft treats alike. */
typedef struct processor_kind {
    int subfamily;
    unsigned abilities;
    const char *architecture; /* the first part of the triple */
    const char *features;     /* LLVM's, besides those that it knows the processor to have */
    const char *names;        /* LLVM's, with a blank after each */
} processor_kind;

typedef struct processor_feature {
    const char *name;
    int subfamily;
    unsigned gives; /* with a plus */
    unsigned takes; /* with a minus */
    unsigned needs; /* of the processor, for a plus */
} processor_feature;

typedef struct processor_table {
    int subfamily; /* only its rows count */
    const processor_kind *kinds;
    int kind_count;
    const processor_feature *features;
    int feature_count;
    unsigned found_abilities; /* what this machine has, if the processor is its own */
} processor_table;

typedef struct processor_choice {
    const char *cpu;
    const processor_kind *kind;
    unsigned abilities;
    const char *features; /* the kind's and then the user's, as LLVM takes them */
} processor_choice;

/* Applies the target's options, with `usual` for the processor if they name none. A mistake in them
 * is an error, and gives false. */
bool choose_processor(weft_context *context, const weft_target *target,
                      const processor_table *table, const char *usual, processor_choice *choice);
/* Joins two of LLVM's lists of features. The first may be empty. */
const char *add_features(weft_context *context, const char *list, const char *more);

#endif

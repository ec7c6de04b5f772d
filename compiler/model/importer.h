/* The importer's inside: what it knows of each value, and how it computes constants and sizes. */
#ifndef WEFT_COMPILER_MODEL_IMPORTER_H
#define WEFT_COMPILER_MODEL_IMPORTER_H

#include "compiler/model/import.h"
#include "ir/ops/draft.h"

/* The most that decides a value. */
typedef enum dependence {
    ON_NOTHING,
    ON_SIZES,
    ON_DATA,
} dependence;

typedef struct imported_value {
    weft_tensor *tensor;
    dependence depends;
    int use_count;
    const model_node *last_reader;
    weft_quantized integers; /* what it is the dequantised form of, once that has been found */
    bool has_no_integers;
    bool holds_all_bags; /* in place of one turn's; see bags.c */
    /* The tensors of a sequence, whose own `tensor` is only their number. Otherwise NULL. */
    const pointer_list *items;
} imported_value;

typedef struct importer {
    weft_context *context;
    const model_file *model;
    const import_bindings *bindings;
    imported_value *values;
    pointer_list inputs;      /* of the graph */
    int depth;                /* of the search for a quantised operator's inputs */
    int64_t folded_steps;     /* so far, against MOST_FOLDED_STEPS */
    int64_t unrolled_nodes;   /* so far, by count_unrolled */
    int64_t listed_items;     /* so far, in all sequences */
    pointer_map folded;       /* tensor -> the constant that it was computed as */
    pointer_map entries;      /* small tensor that sizes decide -> an expression for each element */
    bool keeps_to_version_1;  /* it makes the formulas that version 1 schedule files name */
    bool has_left_version_1;  /* it has made others */
    pointer_list size_checks; /* that sizes which were computed without their floats are right */
} importer;

imported_value *imported(const importer *owner, const model_value *value);
/* The value's tensor. It is an error if the value is a sequence. */
weft_tensor *plain_tensor(const importer *owner, const model_value *value);
/* Each gives tensors to the outputs of nodes whose operands have theirs. */
void convert_node(importer *owner, const model_node *node);
void convert_nodes(importer *self, const model_graph *graph);

/* Gives `tensor`, and whatever it is made from that has none yet, the node's operator as its own.
 */
void name_operator(weft_tensor *tensor, const model_node *node);

/* fold.c */

/* The largest tensor that is computed at compile time, and the most steps that a model gets beyond
 * a few for each of its weights. Whatever is past them is left to run time. */
#define MOST_FOLDED_BYTES ((int64_t)256 << 20)
#define MOST_FOLDED_STEPS ((int64_t)1 << 26)

/* The tensor as a constant, if it depends on nothing and is within the limits. Otherwise itself. */
weft_tensor *folded(importer *owner, weft_tensor *tensor);
/* Replaces `roots` by tensors that read constants wherever that is possible, but not where a few
 * values would become many. */
void fold_constants(importer *owner, int count, weft_tensor **roots);
/* The number of elements, or -1 if a run-time size decides it. */
int64_t fixed_count(const weft_tensor *tensor);

/* replace.c */

/* Replaces `roots` by copies in which each tensor that `replacements` maps has given way. */
void replace_tensors(int count, weft_tensor **roots, const pointer_map *replacements);

/* sizes.c */

/* A tensor of these elements, each made of constants and sizes. */
weft_tensor *tensor_of_entries(importer *owner, const char *name, weft_exprs shape,
                               weft_expr **entries);
/* For a tensor that sizes decide: the same from its entries, if it is small enough to list. */
weft_tensor *settle_entries(importer *owner, weft_tensor *tensor);
/* An element of a constant or of a listed tensor; otherwise NULL. */
weft_expr *entry_at(const importer *owner, const weft_tensor *tensor, int64_t position);
weft_expr *entry_as_index(importer *owner, weft_expr *entry);
/* The product of `dividend` over that of `divisor`, with common factors cancelled. */
weft_expr *quotient_of_products(weft_context *context, weft_exprs dividend, weft_exprs divisor);

/* float_sizes.c */

/* The index that equals an integer entry with floats inside, or NULL if none is known. */
weft_expr *index_without_floats(importer *owner, weft_expr *entry);
/* What a float entry would be if nothing were rounded. Its terms are NULL if that is not known. */
fraction exact_fraction(weft_expr *entry);

#endif

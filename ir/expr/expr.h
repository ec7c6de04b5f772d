/* Expression nodes. They are interned, so equality is a pointer test, and each integer node knows
 * constant bounds on its value, because every variable carries its own range. */
#ifndef WEFT_IR_EXPR_EXPR_H
#define WEFT_IR_EXPR_EXPR_H

#include "ir/expr/kinds.h"
#include "ir/support/context.h"

#include <uthash.h>
#include <weft/tensor.h>

typedef enum variable_role {
    VARIABLE_SIZE,
    VARIABLE_AXIS,
    VARIABLE_REDUCE_AXIS,
    VARIABLE_LOOP,
    VARIABLE_TURN,  /* of a loop around whole stages, so fixed while any one of them runs */
    VARIABLE_VALUE, /* a stand-in of any type, such as an argument of a merge; it has no range */
} variable_role;

typedef struct variable {
    const char *name;
    variable_role role;
    weft_expr *begin; /* begin <= variable < end. NULL for sizes and values */
    weft_expr *end;
    int64_t least; /* of a size: least <= size <= most */
    int64_t most;
} variable;

/* What an expression has somewhere inside it. */
enum {
    HAS_AXIS = 1 << 0, /* any variable but a size or a turn */
    HAS_SIZE = 1 << 1,
    HAS_READ = 1 << 2, /* a read or a load */
    HAS_STATE = 1 << 3,
    HAS_MOVING_RANGE = 1 << 4, /* a variable whose range is not constant */
    HAS_FLOAT = 1 << 5, /* which the simplifier leaves alone, so that it cannot be in a shape */
    HAS_TURN = 1 << 6,
};

struct weft_expr {
    weft_context *context;
    uint32_t id;
    uint32_t fingerprint; /* of its structure, to order terms whichever was made first */
    uint32_t last_walk;   /* the walk that saw it last, so that shared nodes are seen once */
    int depth;
    unsigned contents;
    uint64_t variable_bits; /* a Bloom filter of the variables inside */
    int64_t low; /* inclusive bounds on every lane; the int64 range where nothing is known */
    int64_t high;
    weft_expr *simplified;
    UT_hash_handle hh;

    /* From here to the last operand is the node's identity. */
    expr_kind kind;
    weft_type type;
    int lanes;
    int operand_count;
    union {
        int64_t integer; /* a constant that is no float, held as ir/support/number.h says */
        double real;     /* a float constant, already rounded to its type */
    };
    union {
        const void *subject;
        const variable *variable;
        weft_tensor *tensor;
        const struct reduction *reduction;
        struct buffer *buffer;
        const int *picks;
        const struct dot_instruction *instruction;
    };
    weft_expr *operands[];
};

/* The makers below trust their arguments and never fail. The public ones check, then call them. */

typedef struct expr_parts {
    expr_kind kind;
    weft_type type;
    int lanes; /* 0 means 1 */
    int64_t integer;
    const void *subject;
    int operand_count;
    weft_expr *const *operands;
} expr_parts;

weft_expr *make_expr(weft_context *context, expr_parts parts);
/* The same node over other operands. */
weft_expr *remake_expr(weft_expr *expr, weft_expr *const *operands);

weft_expr *make_integer(weft_context *context, weft_type type, int64_t value);
weft_expr *make_real(weft_context *context, weft_type type, double value);
weft_expr *make_index(weft_context *context, int64_t value);
weft_expr *make_bool(weft_context *context, bool value);
/* A constant with the type and lanes of `model`. */
weft_expr *make_like(weft_expr *model, double value);
weft_expr *make_ranged(const char *name, variable_role role, weft_expr *begin, weft_expr *end);
weft_expr *make_value(weft_context *context, const char *name, weft_type type);
weft_expr *make_size_between(weft_context *context, const char *name, int64_t low, int64_t high);

weft_expr *make_unary(expr_kind kind, weft_expr *value);
weft_expr *make_binary(expr_kind kind, weft_expr *left, weft_expr *right);
/* A binary operation whose right operand is a constant. */
weft_expr *make_binary_int(expr_kind kind, weft_expr *left, int64_t right);
/* `kind` is EXPR_CAST, EXPR_CONVERT or EXPR_BITCAST. */
weft_expr *make_conversion(expr_kind kind, weft_type type, weft_expr *value);
weft_expr *make_cast(weft_type type, weft_expr *value);
weft_expr *make_select(weft_expr *condition, weft_expr *if_true, weft_expr *if_false);
weft_expr *make_mul_add(weft_expr *left, weft_expr *right, weft_expr *addend);
/* `left && right`, without the constant trues. */
weft_expr *make_both(weft_expr *left, weft_expr *right);
/* `guard` is NULL in a definition. */
weft_expr *make_read(weft_tensor *tensor, weft_expr *const *indices, weft_expr *guard);
weft_expr *make_ramp(weft_expr *base, weft_expr *stride, int lanes);
weft_expr *make_broadcast(weft_expr *value, int lanes);
weft_expr *make_shuffle(int count, weft_expr *const *vectors, int lanes, const int *picks);

/* Sets a new node's bounds from its operands'. */
void infer_bounds(weft_expr *expr);

static inline int64_t lesser(int64_t left, int64_t right)
{
    return left < right ? left : right;
}

static inline int64_t greater(int64_t left, int64_t right)
{
    return left > right ? left : right;
}

/* The ends of the int64 range stay where they are, as infinities do. */
int64_t saturating_add(int64_t left, int64_t right);
int64_t saturating_mul(int64_t left, int64_t right);
/* 0 unless the divisor is positive. */
int64_t floor_quotient(int64_t dividend, int64_t divisor);

bool is_constant(const weft_expr *expr);
/* Whether `expr` is the integer, index or bool constant `value`. */
bool is_integer(const weft_expr *expr, int64_t value);

#endif

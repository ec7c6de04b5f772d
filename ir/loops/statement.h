/* Lowered code: buffers, statements and kernels.
 * Statements are immutable, like expressions; a pass returns new ones. NULL does nothing. */
#ifndef WEFT_IR_LOOPS_STATEMENT_H
#define WEFT_IR_LOOPS_STATEMENT_H

#include "ir/expr/rewrite.h"
#include "ir/tensor/tensor.h"

typedef enum buffer_home {
    BUFFER_INPUT,
    BUFFER_OUTPUT,
    BUFFER_STATE,
    BUFFER_CONSTANT,
    BUFFER_WORKSPACE,
    BUFFER_STACK,   /* of constant size, and declared by a STATEMENT_ALLOCATE */
    BUFFER_LOCAL,   /* of constant size, and shared by the work-items of a group */
    BUFFER_TEXTURE, /* of constant size, four elements to a texel; it may have `values` */
} buffer_home;

/* A flat run of elements. */
typedef struct buffer {
    const char *name;
    weft_type type;
    buffer_home home;
    weft_expr *count;
    bool is_accumulator;      /* then every lane may be read and rewritten, masked or not */
    bool has_lone_sums;       /* an accumulator whose elements belong in scalar registers */
    bool is_sliced;           /* each worker has a part, for a stage that it computes and reads */
    const weft_array *values; /* of a constant */
    /* In the workspace: the steps between which it is alive, and the byte offset planned for it.
     * A buffer of the state also has an offset. */
    int first_step;
    int last_step;
    weft_expr *offset;
    struct buffer *replaces; /* the one whose bytes it overwrites in its first step, or NULL */
} buffer;

typedef enum statement_kind {
    STATEMENT_BLOCK,
    STATEMENT_FOR,
    STATEMENT_IF,
    STATEMENT_ALLOCATE,
    STATEMENT_STORE,
    STATEMENT_PREFETCH,
    STATEMENT_BARRIER, /* the work-items of a group wait for each other */
    STATEMENT_CALL,
    STATEMENT_RETURN,
} statement_kind;

typedef enum loop_kind {
    LOOP_SERIAL,
    LOOP_UNROLLED,
    LOOP_VECTOR,
    LOOP_DOT, /* one instruction sums the products of all its iterations */
    LOOP_PARALLEL,
    LOOP_GROUPS, /* each iteration is a work-group; a kernel has one such loop at most */
    LOOP_ITEMS,  /* of constant range; each point of a nest of them is a work-item */
} loop_kind;

/* Whether different threads, work-groups or work-items run its iterations. */
static inline bool is_concurrent(loop_kind kind)
{
    return kind == LOOP_PARALLEL || kind == LOOP_GROUPS || kind == LOOP_ITEMS;
}

typedef struct statement statement;
struct statement {
    statement_kind kind;
    weft_context *context;
    pointer_list children; /* BLOCK */
    statement *body;       /* FOR, IF, ALLOCATE */
    statement *otherwise;  /* IF */
    /* FOR: the variable, which carries the range. A parallel CALL has its loop's variable here. */
    weft_expr *variable;
    loop_kind loop;
    /* IF: the condition. FOR: NULL, or in the entry a condition that ends the loop once it fails.
     * PREFETCH: the load whose address is wanted. RETURN: the status. */
    weft_expr *expr;
    buffer *buffer; /* ALLOCATE */
    /* STORE: each place is an EXPR_LOAD, whose predicate masks the store (or an EXPR_READ, until
     * it is flattened). Every value is computed before any is stored, as merging a tuple needs. */
    int store_count;
    weft_expr *places[WEFT_MAX_TUPLE];
    weft_expr *values[WEFT_MAX_TUPLE];
    bool is_nontemporal;
    bool orders_global; /* BARRIER: it orders accesses to global memory too, and not only local */
    /* Inside a LOOP_DOT: the instruction, whose operands are the factors of `place + a * b`. */
    const struct dot_instruction *dot;
    const struct kernel *kernel; /* CALL */
};

/* A function whose parameters are the buffers and variables that it uses from its caller. */
typedef struct kernel {
    const char *name;
    pointer_list buffers;
    pointer_list variables;
    /* The task of a parallel loop also gets a share of that loop's range. Otherwise NULL. */
    weft_expr *share_begin;
    weft_expr *share_end;
    statement *body;
    const struct kernel *same_code_as; /* an earlier one whose code serves for it too, or NULL */
    /* In place of a body. Such a function is C, and gives a status. Its buffers are the input, the
     * output, the scratch memory if there is any, and the constants that the call names. */
    const struct vendor_call *call;
    weft_expr *lacks_scratch; /* the statuses that it may give */
    weft_expr *is_refused;
} kernel;

weft_expr *make_load(buffer *source, weft_expr *index, weft_expr *predicate);
weft_expr *buffer_bytes(const buffer *storage);

/* These give NULL for a statement that would do nothing. */
statement *make_sequence(statement *first, statement *second);
statement *make_block(weft_context *context, const pointer_list *children);
statement *make_for(weft_expr *counter, loop_kind loop, statement *body);
statement *make_if(weft_expr *condition, statement *body, statement *otherwise);
statement *make_allocate(buffer *storage, statement *body);
statement *make_store(int count, weft_expr *const *places, weft_expr *const *values);
statement *make_prefetch(weft_expr *load);
statement *make_barrier(weft_context *context, bool orders_global);
statement *make_return(weft_expr *status);
statement *copy_statement(const statement *original);

/* The statement with `change` applied to each statement directly inside it. */
typedef statement *statement_change(statement *code, void *data);
statement *change_children(statement *code, statement_change *change, void *data);
/* The statement with every expression inside it rewritten. */
statement *rewrite_statement(rewriter *self, statement *code);

/* Appends the statement's own expressions, its loop's range among them. */
void own_exprs(const statement *code, pointer_list *exprs);
/* Appends `code` and each statement inside it, outer ones first. */
void collect_statements(const statement *code, pointer_list *found);
/* The buffers that `code` stores to, each once. */
pointer_list buffers_stored_in(const statement *code);
/* Appends every distinct expression node inside `code`. */
void collect_statement_nodes(const statement *code, pointer_list *nodes);

bool uses_type(const statement *code, weft_type type);
/* Whether `code` is a statement of that kind, or has one inside. */
bool holds_statement(const statement *code, statement_kind kind);
/* Whether `code` is a loop of that kind, or has one inside. */
bool holds_loop(const statement *code, loop_kind kind);
/* The work-items that the widest nest of loops in `code` takes. */
int64_t count_items(const statement *code);
/* The extent of its longest loop over work-groups, or 1. */
weft_expr *count_groups(const statement *code);

#endif

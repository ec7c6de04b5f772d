/* A module: all the lowered code of one graph, which a back end translates. */
#ifndef WEFT_IR_LOOPS_MODULE_H
#define WEFT_IR_LOOPS_MODULE_H

#include "ir/loops/statement.h"
#include "ir/support/text.h"

/* One stage at the top level, with all that was fused into it or placed inside it. */
typedef struct step {
    const char *name;
    pointer_list origins; /* the names of the tensors that it computes */
    pointer_list reads;   /* buffers outside the step */
    pointer_list writes;
    int lanes; /* of its widest vector loop, or 1 */
    bool is_parallel;
    statement *loops;      /* as scheduled, before any pass */
    statement *code;       /* what the entry runs for it, as the passes so far have left it */
    statement *checks;     /* of its results, which outlining puts after the call of its kernel */
    const char *function;  /* of a vendor, if it calls one; then `loops` is that call */
    const scope *scope;    /* the innermost loop or arm that it lies in, or NULL */
    weft_expr *operations; /* the arithmetic of its definitions, in terms of the graph's sizes */
} step;

/* What became of an operator that vendors have kernels for. One of the two is NULL. */
typedef struct offload_note {
    const char *node;
    const char *function;
    const char *reason;
} offload_note;

/* The entry takes the inputs, the outputs, the graph's sizes, the state if the graph has any, and
 * the workspace. It runs `checks`, then each step, and returns 0, or a status s whose text is
 * messages[s - 1]. */
typedef struct module {
    const weft_graph *graph;
    pointer_list inputs;  /* buffer */
    pointer_list outputs; /* buffer */
    /* Each tensor of the state has a buffer in both. The two may have one address, but no kernel
     * takes both. */
    pointer_list old_state;
    pointer_list new_state;
    pointer_list constants; /* buffer */
    pointer_list workspace; /* buffer */
    pointer_list textures;  /* buffer */
    weft_expr *workspace_bytes;
    statement *checks;
    pointer_list steps;      /* those of a scope are neighbours */
    pointer_map *conditions; /* scope -> the buffer of its condition */
    pointer_list kernels;    /* callees before callers */
    pointer_list messages;
    /* On a device, kernels leave the status of a failed check in this int32 of the workspace. The
     * entry clears it first, and returns it last. NULL if no check reads data. */
    buffer *status;
    pointer_list offloads; /* offload_note */
} module;

/* module.c */

/* The steps as the entry runs them: each outermost scope is one, with the loop or the branch around
 * the code of its own steps. */
pointer_list entry_steps(const module *code);
bool uses_threads(const module *code);
bool calls_vendor(const module *code);
/* The bytes in a list of buffers, as an expression of the graph's sizes. */
weft_expr *total_bytes(weft_context *context, const pointer_list *buffers);
/* The module's checks, returning 0 in place of a status. <name>_workspace_size starts with them,
 * because `workspace_bytes` holds only for sizes that the entry accepts. */
statement *workspace_size_checks(const module *code);

/* print.c */

void print_statement(UT_string *text, const statement *code, int depth);
void print_module(UT_string *text, const module *code);

/* verify.c */

/* What is wrong with a module's scopes or types, or NULL. A fault is weft's own. */
const char *verify_module(const module *code);

#endif

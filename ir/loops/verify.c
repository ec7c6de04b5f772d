/* The verifier: every variable and buffer is in scope where it is used, and types and lanes agree.
 * It runs after the last pass, so that a pass's fault is a message and never reaches a back end. */
#include "ir/loops/module.h"
#include "ir/support/number.h"

typedef struct verifier {
    pointer_map scope;
    bool is_in_kernel;
    const char *fault;
} verifier;

static bool operand_fits(const weft_expr *expr, int position)
{
    const weft_expr *operand = expr->operands[position];
    bool same_lanes = operand->lanes == expr->lanes;
    switch (expr->kind) {
    case EXPR_LOAD:
        return same_lanes && (position ? operand->type == WEFT_BOOL
                                       : operand->type == WEFT_INDEX || operand->type == WEFT_I32);
    case EXPR_CAST:
    case EXPR_CONVERT:
        return same_lanes;
    case EXPR_BITCAST:
        return same_lanes && type_bits(operand->type) == type_bits(expr->type);
    case EXPR_SELECT:
        return same_lanes && operand->type == (position ? expr->type : WEFT_BOOL);
    case EXPR_RAMP:
    case EXPR_BROADCAST:
        return operand->lanes == 1 && operand->type == expr->type;
    case EXPR_DOT:
        return position ? weft_type_size(operand->type) <= 2
                        : same_lanes && operand->type == expr->type;
    case EXPR_SHUFFLE:
        return operand->lanes == expr->operands[0]->lanes && operand->type == expr->type;
    default:
        return same_lanes &&
               operand->type == (is_comparison(expr->kind) ? expr->operands[0] : expr)->type;
    }
}

static const char *node_fault(const verifier *state, const weft_expr *node)
{
    if (node->kind == EXPR_READ || node->kind == EXPR_STATE)
        return "was never lowered";
    if (node->kind == EXPR_VARIABLE && !map_get(&state->scope, node))
        return "is out of scope";
    if (node->kind == EXPR_LOAD && node->buffer->home == BUFFER_STACK &&
        !map_get(&state->scope, node->buffer))
        return "is outside its buffer's allocation";
    if (node->kind == EXPR_LOAD && state->is_in_kernel && !map_get(&state->scope, node->buffer))
        return "is of a buffer that its kernel is not given";
    for (int i = 0; i < node->operand_count; i++)
        if (!operand_fits(node, i))
            return "has an operand of the wrong type or width";
    return NULL;
}

static const char *statement_fault(const verifier *state, const statement *code)
{
    pointer_list exprs = {0};
    pointer_list nodes = {0};
    own_exprs(code, &exprs);
    for (int i = 0; code->kernel && i < code->kernel->variables.count; i++)
        list_append(code->context, &exprs, code->kernel->variables.items[i]);
    collect_nodes(&exprs, &nodes);
    for (int i = 0; i < nodes.count; i++) {
        const char *fault = node_fault(state, nodes.items[i]);
        if (fault)
            return weft_format(code->context, "%s %s", weft_expr_text(nodes.items[i]), fault);
    }
    for (int k = 0; k < code->store_count; k++)
        if (code->places[k]->kind != EXPR_LOAD || code->places[k]->type != code->values[k]->type ||
            code->places[k]->lanes != code->values[k]->lanes)
            return weft_format(code->context, "%s cannot be stored in %s",
                               weft_expr_text(code->values[k]), weft_expr_text(code->places[k]));
    if (code->kind == STATEMENT_IF && (code->expr->type != WEFT_BOOL || code->expr->lanes != 1))
        return weft_format(code->context, "%s cannot steer a branch", weft_expr_text(code->expr));
    return NULL;
}

static void verify_statement(verifier *state, const statement *code)
{
    if (!code || state->fault)
        return;
    state->fault = statement_fault(state, code);
    const void *declared = code->variable ? (void *)code->variable : (void *)code->buffer;
    if (declared)
        map_put(&state->scope, declared, code);
    for (int i = 0; i < code->children.count; i++)
        verify_statement(state, code->children.items[i]);
    verify_statement(state, code->body);
    verify_statement(state, code->otherwise);
    if (declared)
        map_put(&state->scope, declared, NULL);
}

static void verify_kernel(verifier *state, const kernel *function)
{
    for (int i = 0; i < function->buffers.count; i++)
        map_put(&state->scope, function->buffers.items[i], function);
    for (int i = 0; i < function->variables.count; i++)
        map_put(&state->scope, function->variables.items[i], function);
    map_put(&state->scope, function->share_begin, function);
    map_put(&state->scope, function->share_end, function);
    state->is_in_kernel = true;
    verify_statement(state, function->body);
    state->is_in_kernel = false;
    map_clear(&state->scope);
}

const char *verify_module(const module *code)
{
    verifier state = {0};
    for (int i = 0; i < code->kernels.count; i++)
        verify_kernel(&state, code->kernels.items[i]);
    for (int i = 0; i < code->graph->size_count; i++)
        map_put(&state.scope, code->graph->sizes[i], code);
    verify_statement(&state, code->checks);
    pointer_list steps = entry_steps(code);
    FOR_EACH (const step, work, steps)
        verify_statement(&state, work->code);
    map_clear(&state.scope);
    return state.fault;
}

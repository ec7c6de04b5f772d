/* A concatenation picks among its parts with a tree of selects. Where partitioning has left such a
 * tree, each element would load every part. This turns it into a tree of branches, so that only the
 * parts that a vector meets are loaded. */
#include "schedules/passes/passes.h"

enum {
    /* A branch that all lanes take together costs no more than the guards of the loads it skips. */
    MOST_SELECTED_PARTS = 3,
    /* One that lanes take apart also masks the store, so it has to skip more. */
    MOST_BLENDED_PARTS = 8,
    /* What the store computes from the chosen part is copied to each branch. */
    MOST_COPIED_NODES = 16,
};

static bool picks_by_index(const weft_expr *expr)
{
    return expr->kind == EXPR_SELECT && expr->type != WEFT_INDEX &&
           !(expr->operands[0]->contents & HAS_READ) && inequality_margin(expr->operands[0]);
}

/* Stops counting soon after `enough`. */
static int count_parts(const weft_expr *expr, int enough)
{
    if (enough <= 1 || !picks_by_index(expr))
        return 1;
    int early = count_parts(expr->operands[1], enough - 1);
    return early + count_parts(expr->operands[2], enough - early);
}

/* The tree of selects in a value that does little else; or NULL. */
static weft_expr *find_tree(weft_expr *value, int *nodes_left)
{
    if (picks_by_index(value))
        return value;
    weft_expr *found = NULL;
    *nodes_left -= family_of(value->kind) == FAMILY_TRANSCENDENTAL ? MOST_COPIED_NODES / 2 : 1;
    for (int i = 0; *nodes_left >= 0 && value->kind != EXPR_LOAD && i < value->operand_count; i++) {
        weft_expr *inner = find_tree(value->operands[i], nodes_left);
        found = found ? found : inner;
    }
    return *nodes_left >= 0 ? found : NULL;
}

static statement *branch_within(statement *code, void *lane);

static statement *arm_where(statement *store, weft_expr *holds, weft_expr *fails, weft_expr *lane)
{
    pointer_map facts = {0};
    map_put(&facts, holds, make_bool(store->context, true));
    map_put(&facts, fails, make_bool(store->context, false));
    statement *arm = simplify_assuming(store, &facts);
    return arm ? branch_within(arm, lane) : NULL;
}

/* Runs `arm` in the lanes where the condition holds, and skips it if there is none. */
static statement *if_any_lane(weft_expr *condition, weft_expr *lane, statement *arm)
{
    weft_expr *best = bound_over(inequality_margin(condition), lane, true);
    arm = make_if(condition, arm, NULL);
    return best ? make_if(fold(EXPR_LESS_EQUAL, make_like(best, 0), best), arm, NULL) : arm;
}

static statement *branch_store(statement *store, weft_expr *lane)
{
    const weft_expr *tree = find_tree(store->values[0], &(int){MOST_COPIED_NODES});
    if (!tree || store->store_count > 1)
        return store;
    weft_expr *early = tree->operands[0];
    weft_expr *late = simplify(make_unary(EXPR_NOT, early));
    bool varies = lane && depends_on(early, lane);
    int most = varies ? MOST_BLENDED_PARTS : MOST_SELECTED_PARTS;
    if (count_parts(tree, most + 1) <= most || !inequality_margin(late))
        return store;
    statement *first = arm_where(store, early, late, lane);
    statement *second = arm_where(store, late, early, lane);
    if (!varies)
        return make_if(early, first, second);
    return make_sequence(if_any_lane(early, lane, first), if_any_lane(late, lane, second));
}

/* `lane` is the counter of the vector loop around the code, or NULL. */
static statement *branch_within(statement *code, void *lane)
{
    if (code->kind == STATEMENT_STORE)
        return branch_store(code, lane);
    bool is_vector = code->kind == STATEMENT_FOR && code->loop == LOOP_VECTOR;
    return change_children(code, branch_within, is_vector ? code->variable : lane);
}

statement *branch_selects(statement *code, const weft_target *target)
{
    (void)target;
    return branch_within(code, NULL);
}

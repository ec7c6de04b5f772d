/* Chains of products. In attention, one product makes a row of scores for each query, a softmax
 * works along that row, and a second product sums over it. So the whole chain can run inside the
 * last product, a strip of rows at a time, and no matrix of scores is ever stored. */
#ifndef WEFT_SCHEDULES_RULES_CHAINS_H
#define WEFT_SCHEDULES_RULES_CHAINS_H

#include "schedules/rules/rules.h"

typedef struct chain {
    pointer_list stages; /* producers first: a product, those between, and the root */
    weft_stage *root;
    int strip_rows;
    weft_loop *place; /* the root's loop in which a strip is computed, once it has one */
} chain;

/* A stage's part in a chain. */
typedef struct chain_link {
    chain *whole;
    double extents[WEFT_MAX_RANK]; /* of its region for one strip */
} chain_link;

/* Finds the chains, and changes no stage. */
void find_chains(planner *rules);
/* Forgets a chain if one of its products gets no register tile from its operands' layouts. */
void confirm_chain(planner *rules, const chain *found);
/* Computes a stage inside the root of its chain, if it has one and has no place yet. Its readers
 * have to be placed first. */
void place_in_chain(planner *rules, weft_stage *stage);

/* Each of these gives NULL for a stage outside any chain. */

static inline const chain_link *link_of(const planner *rules, const weft_stage *stage)
{
    return map_get(&rules->links, stage);
}

static inline chain *chain_of(const planner *rules, const weft_stage *stage)
{
    const chain_link *link = link_of(rules, stage);
    return link ? link->whole : NULL;
}

static inline const double *strip_extents(const planner *rules, const weft_stage *stage)
{
    const chain_link *link = link_of(rules, stage);
    return link ? link->extents : NULL;
}

#endif

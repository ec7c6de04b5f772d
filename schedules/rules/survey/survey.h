/* The survey of a stage: how it walks through memory, and what it costs with the vectors that suit
 * it best. Surveying changes nothing. */
#ifndef WEFT_SCHEDULES_RULES_SURVEY_SURVEY_H
#define WEFT_SCHEDULES_RULES_SURVEY_SURVEY_H

#include "schedules/rules/survey/costs.h"

typedef struct memory_access {
    weft_expr *element; /* an EXPR_READ, for a store too */
    double element_bytes;
    double bytes; /* of the whole tensor */
    bool is_store;
    bool is_in_reduction;
    weft_expr *strides[MAX_AXES]; /* in elements; NULL where the offset is not linear */
} memory_access;

/* Coalesced axes: every access walks them as if they were one, so one loop can run through them.
 * An axis of extent 1 is in no dimension. */
typedef struct dimension {
    int count;
    int axes[WEFT_MAX_RANK]; /* outermost first */
    uint32_t mask;           /* a bit for each of them */
    bool reduces;
    bool is_constant; /* its extent */
    double extent;
    double stride; /* the shortest in any large access, in bytes */
} dimension;

/* What a stage's place among others rules out. Masks have a bit for each axis. */
typedef struct constraints {
    uint32_t uncoalesced;  /* these axes stay dimensions of their own */
    uint32_t scalar;       /* these are not vectorized */
    const double *extents; /* of the output axes, if it is computed one region at a time */
} constraints;

#define UNCONSTRAINED ((constraints){0, 0, NULL})

typedef struct survey {
    const weft_stage *stage;
    constraints limits; /* those given, and those that its own formula adds */

    pointer_list accesses; /* memory_access */
    double largest_bytes;  /* of any tensor that it reads or writes */
    double bytes_read;     /* of the largest tensor that it reads */

    int dimension_count;
    dimension dimensions[MAX_AXES]; /* outputs, then the reduction; in each, long strides first */
    int first_reducing;
    double outputs;
    double terms; /* of each output's reduction */

    double term_cost;            /* of computing one term and merging it */
    double merge_cost;           /* of the merge alone */
    double value_cost;           /* of an output, after its reduction */
    uint32_t bordered_axes;      /* that a condition or a clamp uses */
    pointer_list slow_quotients; /* of its indices: those with a run-time divisor */

    vector_config vector; /* the cheapest */
    double work;          /* of the whole stage, with those vectors */
} survey;

/* survey.c */

survey survey_stage(const planner *rules, const weft_stage *stage, constraints given);
/* The likely stride of an access along an axis, in elements. Infinite if it is not linear. */
double stride_of(const planner *rules, const memory_access *access, int axis);
/* Whether, in every access, a step along `outer` goes to where a run along `inner` ends. */
bool lie_end_to_end(const survey *found, const dimension *outer, const dimension *inner);
/* Whether every output's reduction has the same, constant ranges. */
bool has_constant_terms(const survey *found);

/* vectors.c */

/* Fills in `vector` and `work`, from the rest of the survey. */
void choose_vectors(const planner *rules, survey *found);
/* The registers that one vector works on in the innermost loop. In a reduction only its state
 * counts, and not wider values that come at the end, such as the positions that a search stores. */
int busy_registers(const planner *rules, const survey *found);

/* Whether the reduction has more than one term. */
static inline bool has_reducing_dimension(const survey *found)
{
    return found->first_reducing < found->dimension_count;
}

static inline bool vectorizes_reduction(const survey *found)
{
    return found->vector.dimension >= found->first_reducing;
}

static inline bool vectorizes_outputs(const survey *found)
{
    return found->vector.dimension >= 0 && !vectorizes_reduction(found);
}

/* Each of these needs a survey that has such a dimension. */

static inline const dimension *vector_dimension(const survey *found)
{
    return &found->dimensions[found->vector.dimension];
}

static inline const dimension *last_dimension(const survey *found)
{
    return &found->dimensions[found->dimension_count - 1];
}

#endif

/* How a stage walks through memory, and which way of vectorizing it suits that best. */
#ifndef WEFT_SCHEDULES_RULES_SURVEY_H
#define WEFT_SCHEDULES_RULES_SURVEY_H

#include "schedules/rules/rules.h"

/* Axes that every access walks as if they were one. Axes of extent 1 are in no run. */
typedef struct run {
    int count;
    int axes[WEFT_MAX_RANK]; /* outermost first */
    uint32_t mask;
    bool reduces;
    bool is_constant;
    double extent;
    double stride; /* the shortest in any large access, in bytes */
} run;

typedef struct survey {
    const weft_stage *stage;
    int run_count;
    run runs[MAX_AXES]; /* output runs, then those that reduce; in each, long strides first */
    int first_reducing;
    double outputs;
    double taps;
    double element_cost;
    double value_cost;
    double bytes_read; /* of the largest tensor that it reads */

    int vector;    /* the run to vectorize, or -1 */
    int lanes;     /* in one register of its narrowest elements */
    int registers; /* that so many lanes of its widest values take */
    double work;   /* for the whole stage */
} survey;

/* What a stage's place among others rules out. */
typedef struct constraints {
    uint32_t apart;        /* axes that join no run with another */
    uint32_t scalar;       /* axes that are not to be vectorized */
    const double *extents; /* of the output axes, if it is computed in parts */
} constraints;

#define UNCONSTRAINED ((constraints){0, 0, NULL})

survey survey_stage(const weft_stage *stage, constraints given);
/* How many lanes to give the vector loop: several registers, where one would leave the core
 * waiting for the last result. */
int vector_width(const survey *self);
/* A reduction down long columns would read narrow strips of many pages, which no prefetcher
 * follows. It takes whole rows instead, a few at a time. */
bool wants_whole_rows(const survey *plan);

typedef struct loop_list {
    int count;
    weft_loop *items[MAX_LOOPS];
} loop_list;

/* Appends the loop, unless it is NULL. */
void push_loop(loop_list *list, weft_loop *loop);
/* Appends the loops of the axes that are in no run: those that reduce, or the others. */
void push_unit_loops(loop_list *list, const survey *plan, bool reducing);
/* weft_reorder, unless the loops are in that order. */
void reorder_if_needed(planner *rules, int count, weft_loop *const *loops);
/* Reorders the run's loops to be neighbours, and fuses them. */
weft_loop *fuse_run(planner *rules, const weft_stage *stage, const run *axes);

/* A stage's loops as the rules arranged them. */
typedef struct arrangement {
    int outer_count;
    weft_loop *outer[MAX_LOOPS]; /* the output loops outside the reduction */
    int width;                   /* of the vector loop */
} arrangement;

/* Orders, splits, vectorizes and unrolls. The runs within `shared` go outermost. */
arrangement arrange_loops(planner *rules, weft_stage *stage, const survey *plan, uint32_t shared);
/* Makes a parallel loop of the outermost ones, if the work pays for threads. It takes in no loop
 * from position `most` on. */
void share_among_threads(planner *rules, arrangement *loops, int most, double work);

/* ragged.c */

/* For a reduction over rows that an index picks, as in an embedding bag. */
void prefetch_gathered_rows(planner *rules, weft_stage *stage);
void arrange_ragged(planner *rules, weft_stage *stage, const survey *plan);

/* device.c */

/* How many work-items the outputs give work to, and how many more should share each reduction. */
double count_output_items(const survey *plan);
int count_sharers(const survey *plan);
/* Binds the outer loops, with one work-item for each point. */
void share_among_groups(planner *rules, arrangement *loops);
/* Gives the loop that is bound to groups, or NULL. With `shared` axes, it runs through just those.
 */
weft_loop *arrange_on_device(planner *rules, const survey *plan, uint32_t shared);
void arrange_ragged_on_device(planner *rules, const survey *plan);
void consider_texture(planner *rules, weft_stage *stage);

/* The most additions in a row into one float accumulator. The error grows with this. */
#define LONGEST_CHAIN 256.0
/* A sum that may take more steps than the first of these gets a subtotal after each second. */
#define LONGEST_WHOLE_SUM 65536
#define SUBTOTAL_STEPS 4096
/* Below this much work, waking the threads takes about as long as they save. */
#define LEAST_PARALLEL_WORK 12000.0
/* Iterations of a parallel loop that are enough to keep the threads of most machines even. */
#define ENOUGH_TASKS 48.0

#endif

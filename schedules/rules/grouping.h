/* Fusion groups. Stages that work on the same rows run row by row inside the last of them, the
 * root, so that each row comes from memory once. The statistics of a softmax, the blocks of a sum
 * and the two passes of a separable window are examples. */
#ifndef WEFT_SCHEDULES_RULES_GROUPING_H
#define WEFT_SCHEDULES_RULES_GROUPING_H

#include "schedules/rules/survey/survey.h"

enum {
    MAX_MEMBERS = 8
};

typedef struct member {
    weft_stage *stage;
    int root_axis[WEFT_MAX_RANK]; /* that each of its output axes always equals, or -1 */
} member;

/* The configuration that the grouping rule chooses. Masks have a bit for each of the root's axes.
 */
typedef struct fusion_group {
    int count;
    member members[MAX_MEMBERS]; /* the root, then the others, readers first */
    uint32_t shared;             /* the axes that every member has; one value of them is a row */
    bool has_scalar_rows;        /* none of those axes is vectorized */
    uint32_t vector_axes;        /* the root's */
    int width;                   /* of the root's vector loop */
    uint32_t batched_axes;       /* along which a region has `batch` rows */
    int batch;
} fusion_group;

/* grouping.c */

fusion_group group_of_root(const planner *rules, weft_stage *root);
/* The latest producer of any member that is not among `tried`, or NULL. */
weft_stage *next_candidate(const fusion_group *group, const pointer_list *tried);
/* Whether the rules are free to compute the stage inside its readers. */
bool can_move_inside(const planner *rules, const weft_stage *stage);
/* Finds each axis of a candidate that all its readers index by the same axis of the root. Gives
 * those axes of the root, or none if a reader is outside the group. */
uint32_t match_axes(const fusion_group *group, member *candidate);
/* Surveys the root as the group constrains it, and notes its vectors in the group. */
survey survey_root(const planner *rules, fusion_group *group);
/* In the next functions, the group's other stages are computed inside the root's loops over the
 * axes in `fixed`. Each then computes one region at a time. */
survey survey_region(const planner *rules, const fusion_group *group, int index, uint32_t fixed);
/* The bytes of all those regions, which on a device are infinite unless they are a constant. */
double group_footprint(const planner *rules, const fusion_group *group, uint32_t fixed);
/* How many times the regions are computed, if the axes in `fixed` have no vector. */
double count_rows(const planner *rules, const fusion_group *group, uint32_t fixed);
/* Computes a member at a loop of the root, and says whether that was accepted. */
bool place_member(planner *rules, const fusion_group *group, int index, weft_loop *loop);

/* cpu/groups.c */

bool group_pays_on_cpu(const planner *rules, fusion_group *group);
void arrange_group_on_cpu(planner *rules, fusion_group *group);

/* cpu/sliding.c */

/* Schedules the root with one of its producers as a sliding window inside it. False, with no
 * change, unless an adviser asks for that. */
bool slide_producer(planner *rules, weft_stage *root);

/* device/groups.c */

bool group_pays_on_device(const planner *rules, const fusion_group *group);
void arrange_group_on_device(planner *rules, fusion_group *group);

#endif

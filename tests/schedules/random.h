/* Random definitions and random schedules, from the harness's seeded numbers. */
#ifndef WEFT_TESTS_SCHEDULES_RANDOM_H
#define WEFT_TESTS_SCHEDULES_RANDOM_H

#include "tests/schedules/oracle.h"

#include "ir/support/context.h"

#define ONE_IN(count) (random_between(1, count) == 1)
#define ONE_OF(...)                                                                                \
    ((const int[]){__VA_ARGS__})[random_bits() % (sizeof((int[]){__VA_ARGS__}) / sizeof(int))]

/* A few operators at awkward sizes. On whole numbers, only the last can round. */
weft_graph *random_graph(void);

/* Appends the outputs of a few stock operators, whose tensors' names start with `name`. Every
 * run-time size has to be from 1 to TYPICAL_SIZE. */
void add_random_network(const char *name, bool may_be_offloaded, pointer_list *outputs);
/* The tensor's elements, where each extent that is not constant counts as TYPICAL_SIZE. */
int64_t typical_count(const weft_tensor *tensor);
/* An environment variable that lengthens a run, or picks its cases. */
int64_t random_setting(const char *name, int64_t otherwise);

enum {
    TYPICAL_SIZE = 20,
    PRIMITIVE_COUNT = 21,
};

typedef struct tally {
    int64_t tried[PRIMITIVE_COUNT];
    int64_t accepted[PRIMITIVE_COUNT];
} tally;

const char *primitive_name(int index);
/* Tries random primitives. The context is left with an error only if it is not a refusal. */
void apply_random_steps(weft_schedule *schedule, tally *counts);

#endif

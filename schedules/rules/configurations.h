/* What the rules choose. Each rule surveys a stage, fills in one of these, and applies it with
 * public primitives. They are plain numbers: choosing changes nothing, and applying has no
 * thresholds. A dimension is given by its position in the survey. */
#ifndef WEFT_SCHEDULES_RULES_CONFIGURATIONS_H
#define WEFT_SCHEDULES_RULES_CONFIGURATIONS_H

#include <stdbool.h>
#include <stdint.h>

typedef struct vector_config {
    int dimension; /* to vectorize, or -1 */
    int lanes;     /* in one register of the stage's narrowest elements */
    int registers; /* that so many lanes of its widest values take */
    int width;     /* the lanes of the vector loop, which may fill several registers */
} vector_config;

/* A reduction's loops are unrolled from the inside out, while the body stays within a limit. */
typedef struct unroll_config {
    double body_size; /* before unrolling, in instructions */
    double limit;
    uint32_t border_axes; /* the loops of these meet padding, and have a limit of their own */
    double border_limit;
} unroll_config;

/* A reduction in two stages: the first reduces blocks, and the second merges them. */
typedef struct block_config {
    double terms; /* in a block; 0 leaves the reduction whole */
} block_config;

/* A scan in three stages: scans within blocks, a scan of their totals, and the merge of the two. */
typedef struct scan_config {
    int64_t block;   /* in elements; 0 leaves the scan whole */
    int merge_lanes; /* of the last stage's vectors */
} scan_config;

/* A register tile for a sum of products. */
typedef struct tile_config {
    int column_lanes;       /* the accumulators in one register; 1 without vectors */
    int dot_group;          /* the terms that one dot product takes, or 0 without those */
    int dot_cost;           /* its instructions, each of which but the last needs a register */
    bool has_depth_vectors; /* that group is a plain vector, and each lane has a sum of its own */
    int rows;
    int columns;
    int panel;        /* the columns whose packed weights lie side by side */
    int shared_panel; /* the columns that an earlier product packed the same weights in, or 0 */
    /* Packed weights change their place in a byte, and their scale, after so many terms; or 0. */
    int weights_per_byte;
    int weights_per_scale;
    int depth_unroll; /* the most copies of a loop that is too long to unroll whole */
    /* Only an adviser sets this. A block of this many tiles of rows stays in the cache
     * while every column goes by; 0 makes one block of all. */
    int64_t row_block;
    bool packs_panels; /* even of weights that come at run time */
    /* If not 0, the depth goes by in blocks of this many terms, and each block serves `block_tiles`
     * tiles of rows before the next one starts. */
    int depth_block;
    int block_tiles;
    bool has_columns_outermost; /* otherwise the tiles of one row are neighbours in time */
    unroll_config unroll;
} tile_config;

/* The loops of any other stage on a processor. */
typedef struct cpu_config {
    vector_config vector;
    int64_t tile_vectors; /* of outputs, accumulated together while whole rows go by; or 0 */
    int tile_rows;        /* that are added to such a tile at a time */
    int unrolled_copies;  /* the most points that one turn of a copy or an update takes; or 0 */
    int64_t run_length;   /* of a flattened axis, after which the vectors start afresh; or 0 */
    /* So many outputs along a dimension are unrolled inside the reduction; or 0. */
    int jammed_outputs;
    int jammed_dimension;
    bool jams_outside_last_loop; /* whose range differs among those outputs */
    bool has_row_subtotals;      /* for each turn of the reduction's first loop */
    /* So many rows become one, whose vectors are unrolled inside the reduction; or 0. */
    int joined_rows;
    unroll_config unroll;
} cpu_config;

typedef struct thread_config {
    int loop_count; /* of outer loops that are fused into the parallel one; 0 for one thread */
    int64_t chunk;  /* iterations of the last of them that stay together in a task; or 0 */
} thread_config;

/* A ragged copy on a processor. */
typedef struct ragged_config {
    int lanes;
    bool is_nontemporal;
    int64_t prefetch_distance; /* in segments, or 0 */
} ragged_config;

/* The loops of a stage on a device. Counts of items are for one work-group. */
typedef struct device_config {
    vector_config vector;
    int reduction_items; /* that share each output's reduction */
    int output_items;
    /* If not 0, this many items take neighbouring outputs instead, and vary faster than those of
     * the reduction. That needs a reduction of the same length for each output. */
    int coalesced_output_items;
    /* Each item takes `jammed_outputs` outputs along a dimension, unrolled inside the reduction; or
     * one if that is 0. Along the vector's dimension they lie far apart, so that items do not. */
    int jammed_dimension;
    int jammed_outputs;
    unroll_config unroll;
} device_config;

/* A sum of products on a device. Each item has `rows` vectors of accumulators. */
typedef struct device_tile_config {
    int lanes;
    int rows;
    int depth_step;       /* the terms that one load of the data takes; 0 for all that adjoin */
    int window_dimension; /* along which the rows of a tile read the same data; or -1 */
    int column_items;     /* these vary fastest */
    int row_items;
    int depth_items;  /* that share each tile's reduction */
    int staged_terms; /* that a group fetches into local memory at a time; or 0 */
    bool stages_data; /* besides the weights */
    unroll_config unroll;
} device_tile_config;

/* A ragged copy on a device. */
typedef struct device_ragged_config {
    bool has_groups; /* the outermost loop is bound to work-groups */
    int dimension;   /* whose loop gets most of the items */
    int items;
    int lanes;         /* of each */
    int segment_items; /* for the loop around that one */
} device_ragged_config;

#endif

/* Dot-product instructions. Each multiplies groups of narrow integers in pairs, and adds each
 * group's products to one sum of 32 bits. A family's file has a table of them for each kind of
 * processor. */
#ifndef WEFT_TARGETS_DOTS_H
#define WEFT_TARGETS_DOTS_H

#include <stdbool.h>
#include <weft/array.h>

/* What a back end writes. It picks the signed or the unsigned form by the operands' types. */
typedef enum dot_sequence {
    DOT_VPDPBUSD,
    DOT_PMADDUBSW, /* then pmaddwd by ones, and an addition */
    DOT_PMADDWD,   /* then an addition; with VNNI the two are one vpdpwssd */
    DOT_SDOT,
    DOT_SMULL_SADALP,
    DOT_VMLADAV,
    DOT_SMLAD, /* of bytes, twice, after sxtb16 has spread each word's even and odd ones */
} dot_sequence;

typedef struct dot_instruction {
    dot_sequence sequence;
    weft_type types[2]; /* of its two operands */
    int group;          /* the products in one sum; 0 ends a table */
    bool is_vector;     /* it has a sum in each 32-bit lane of a register, and otherwise just one */
    int cost;           /* in instructions */
    /* It adds neighbouring products in 16 bits first, and that sum saturates. */
    bool saturates_pairs;
} dot_instruction;

#endif

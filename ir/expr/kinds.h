/* The kinds of expression. One table gives each its constant, its name and its family, so a kind
 * cannot lack any of them. Passes ask for a kind's family, and never compare kinds by order. */
#ifndef WEFT_IR_EXPR_KINDS_H
#define WEFT_IR_EXPR_KINDS_H

#include <stdbool.h>

typedef enum expr_family {
    FAMILY_LEAF,
    FAMILY_MEMORY,
    FAMILY_CONVERSION,
    /* The next four compute on operands of one type, lane by lane. */
    FAMILY_ARITHMETIC,     /* about one instruction each */
    FAMILY_DIVISION,       /* slow, and with integers, in need of care for a zero divisor */
    FAMILY_TRANSCENDENTAL, /* the legalize pass expands these into polynomials */
    FAMILY_COMPARISON,
    FAMILY_SELECT,
    FAMILY_LANES, /* they make vectors, or move values between lanes or work-items */
} expr_family;

/* clang-format off */
#define EXPR_KINDS(KIND) \
    KIND(EXPR_CONSTANT,       "constant",       FAMILY_LEAF) \
    KIND(EXPR_VARIABLE,       "variable",       FAMILY_LEAF) \
    /* tensor[operands]. In a stage, one more operand says whether to read at all. */ \
    KIND(EXPR_READ,           "read",           FAMILY_MEMORY) \
    /* Value number `integer` of a reduction's state. */ \
    KIND(EXPR_STATE,          "state",          FAMILY_LEAF) \
    KIND(EXPR_CAST,           "cast",           FAMILY_CONVERSION) \
    KIND(EXPR_NEG,            "neg",            FAMILY_ARITHMETIC) \
    KIND(EXPR_ABS,            "abs",            FAMILY_ARITHMETIC) \
    KIND(EXPR_NOT,            "not",            FAMILY_ARITHMETIC) \
    KIND(EXPR_FLOOR,          "floor",          FAMILY_ARITHMETIC) \
    KIND(EXPR_CEIL,           "ceil",           FAMILY_ARITHMETIC) \
    KIND(EXPR_ROUND,          "round",          FAMILY_ARITHMETIC) \
    KIND(EXPR_SQRT,           "sqrt",           FAMILY_ARITHMETIC) \
    KIND(EXPR_EXP,            "exp",            FAMILY_TRANSCENDENTAL) \
    KIND(EXPR_LOG,            "log",            FAMILY_TRANSCENDENTAL) \
    KIND(EXPR_TANH,           "tanh",           FAMILY_TRANSCENDENTAL) \
    KIND(EXPR_ERF,            "erf",            FAMILY_TRANSCENDENTAL) \
    KIND(EXPR_SIN,            "sin",            FAMILY_TRANSCENDENTAL) \
    KIND(EXPR_COS,            "cos",            FAMILY_TRANSCENDENTAL) \
    KIND(EXPR_ATAN,           "atan",           FAMILY_TRANSCENDENTAL) \
    KIND(EXPR_POW,            "pow",            FAMILY_TRANSCENDENTAL) \
    KIND(EXPR_ADD,            "add",            FAMILY_ARITHMETIC) \
    KIND(EXPR_SUB,            "sub",            FAMILY_ARITHMETIC) \
    KIND(EXPR_MUL,            "mul",            FAMILY_ARITHMETIC) \
    KIND(EXPR_DIV,            "div",            FAMILY_DIVISION) \
    KIND(EXPR_REMAINDER,      "remainder",      FAMILY_DIVISION) \
    KIND(EXPR_FLOOR_DIV,      "floor_div",      FAMILY_DIVISION) \
    KIND(EXPR_FLOOR_MOD,      "floor_mod",      FAMILY_DIVISION) \
    KIND(EXPR_MIN,            "min",            FAMILY_ARITHMETIC) \
    KIND(EXPR_MAX,            "max",            FAMILY_ARITHMETIC) \
    KIND(EXPR_AND,            "and",            FAMILY_ARITHMETIC) \
    KIND(EXPR_OR,             "or",             FAMILY_ARITHMETIC) \
    KIND(EXPR_XOR,            "xor",            FAMILY_ARITHMETIC) \
    KIND(EXPR_SHIFT_LEFT,     "shift_left",     FAMILY_ARITHMETIC) \
    KIND(EXPR_SHIFT_RIGHT,    "shift_right",    FAMILY_ARITHMETIC) \
    KIND(EXPR_EQUAL,          "equal",          FAMILY_COMPARISON) \
    KIND(EXPR_NOT_EQUAL,      "not_equal",      FAMILY_COMPARISON) \
    KIND(EXPR_LESS,           "less",           FAMILY_COMPARISON) \
    KIND(EXPR_LESS_EQUAL,     "less_equal",     FAMILY_COMPARISON) \
    KIND(EXPR_SELECT,         "select",         FAMILY_SELECT) \
    /* The rest appear only in lowered code. */ \
    /* buffer[operand 0] in the lanes where operand 1 holds, and zero elsewhere. */ \
    KIND(EXPR_LOAD,           "load",           FAMILY_MEMORY) \
    /* A cast whose operand is known to fit, so that it need not saturate. */ \
    KIND(EXPR_CONVERT,        "convert",        FAMILY_CONVERSION) \
    /* The same bits as another type. */ \
    KIND(EXPR_BITCAST,        "bitcast",        FAMILY_CONVERSION) \
    /* a * b + c, rounded once or twice. It is never of float16. */ \
    KIND(EXPR_MUL_ADD,        "mul_add",        FAMILY_ARITHMETIC) \
    /* (a * b + 2^30) >> 31 of int32, where the product has 64 bits and the result fits. */ \
    KIND(EXPR_MUL_FRACTIONS,  "mul_fractions",  FAMILY_ARITHMETIC) \
    /* a * 2^b of float32, where b is whole and 0 < a < 2. Where b alone makes that 0 or \
     * infinite, a may be any larger, or NaN if b is infinite. It needs `scales_floats`. */ \
    KIND(EXPR_SCALE,          "scale",          FAMILY_ARITHMETIC) \
    /* <base, base + stride, ...> */ \
    KIND(EXPR_RAMP,           "ramp",           FAMILY_LANES) \
    /* One scalar in every lane. */ \
    KIND(EXPR_BROADCAST,      "broadcast",      FAMILY_LANES) \
    /* Operand 0, of int32, plus in each lane the products of one group of lanes of operands 1 and
     * 2. An operand of a single group serves every lane. The subject is a target's instruction. */ \
    KIND(EXPR_DOT,            "dot",            FAMILY_LANES) \
    /* Lanes picked from one or two operands laid end to end. */ \
    KIND(EXPR_SHUFFLE,        "shuffle",        FAMILY_LANES) \
    /* Whether the device has sub-groups. */ \
    KIND(EXPR_HAS_SUB_GROUPS, "has_sub_groups", FAMILY_LEAF) \
    /* The operand of the work-item whose number differs from this one's in the bits of `integer`. */ \
    KIND(EXPR_EXCHANGE,       "exchange",       FAMILY_LANES)
/* clang-format on */

#define KIND_CONSTANT(constant, name, family) constant,
typedef enum expr_kind {
    EXPR_KINDS(KIND_CONSTANT)
} expr_kind;

/* A table that is indexed by kind has this length, whichever rows it fills. */
#define KIND_NAME(constant, name, family) name,
enum {
    EXPR_KIND_COUNT = sizeof((const char *[]){EXPR_KINDS(KIND_NAME)}) / sizeof(const char *)
};

/* The operation's name in messages and printed code. */
const char *expr_kind_name(expr_kind kind);
expr_family family_of(expr_kind kind);
bool is_comparison(expr_kind kind);
/* Whether it computes on operands of one type, lane by lane. */
bool is_computation(expr_kind kind);

#endif

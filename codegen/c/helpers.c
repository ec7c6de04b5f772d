/* The operations whose operator in C is missing, or undefined for some operands, as functions.
 * In a definition, $T is the type, $U an unsigned type that is at least as wide and is not
 * promoted, and $B the number of the type's highest bit. */
#include "codegen/c/printer.h"

#include "ir/support/number.h"

#include <assert.h>
#include <string.h>

enum {
    SIGNED = 1 << 0,
    UNSIGNED = 1 << 1,
    REAL = 1 << 2,
    INTEGER = SIGNED | UNSIGNED,
};

typedef struct helper {
    const char *operation;
    int types;
    const char *result;
    const char *parameters;
    const char *body;
} helper;

#define UNARY "$T", "$T a"
#define BINARY "$T", "$T a, $T b"

static const char from_half[] =
    "union { uint32_t bits; float real; } value;\n"
    "    const uint32_t magnitude = a & 0x7fffu;\n"
    "    if (magnitude < 0x400u)\n"
    "        value.real = (float)magnitude / 16777216.0f;\n"
    "    else\n"
    "        value.bits = (magnitude << 13) + (magnitude < 0x7c00u ? 0x38000000u : 0x70000000u);\n"
    "    value.bits |= (uint32_t)(a & 0x8000u) << 16;\n"
    "    return value.real;";

/* Rounds once, to nearest and ties to even, from float or double. */
static const char to_half[] =
    "union { double real; uint64_t bits; } value;\n"
    "    value.real = a;\n"
    "    const uint64_t sign = (value.bits >> 48) & 0x8000u;\n"
    "    const int exponent = (int)((value.bits >> 52) & 0x7ffu) - 1008;\n"
    "    if (a != a || exponent > 30)\n"
    "        return (uint16_t)(sign | (a != a ? 0x7e00u : 0x7c00u));\n"
    "    if (exponent < -10)\n"
    "        return (uint16_t)sign;\n"
    "    const int dropped = exponent > 0 ? 42 : 43 - exponent;\n"
    "    const uint64_t one = 1;\n"
    "    uint64_t digits = (value.bits & ((one << 52) - 1)) | (one << 52);\n"
    "    digits = (digits + (one << (dropped - 1)) - 1 + ((digits >> dropped) & 1)) >> dropped;\n"
    "    return (uint16_t)(sign | (digits + ((uint64_t)(exponent > 0 ? exponent - 1 : 0) << 10)));";

static const helper helpers[] = {
    {"add", INTEGER, BINARY, "return ($T)(($U)a + ($U)b);"},
    {"sub", INTEGER, BINARY, "return ($T)(($U)a - ($U)b);"},
    {"mul", INTEGER, BINARY, "return ($T)(($U)a * ($U)b);"},
    {"neg", INTEGER, UNARY, "return ($T)(0 - ($U)a);"},
    {"abs", SIGNED, UNARY, "return a < 0 ? ($T)(0 - ($U)a) : a;"},
    {"min", INTEGER, BINARY, "return a < b ? a : b;"},
    {"max", INTEGER, BINARY, "return a > b ? a : b;"},
    {"min", REAL, BINARY, "return a < b || a != a ? a : b;"},
    {"max", REAL, BINARY, "return a > b || a != a ? a : b;"},
    {"div", SIGNED, BINARY, "return ($T)(b == 0 ? 0 : b == -1 ? ($T)(0 - ($U)a) : a / b);"},
    {"div", UNSIGNED, BINARY, "return ($T)(b == 0 ? 0 : a / b);"},
    {"remainder", SIGNED, BINARY, "return ($T)(b == 0 ? a : b == -1 ? 0 : a % b);"},
    {"remainder", UNSIGNED, BINARY, "return ($T)(b == 0 ? a : a % b);"},
    {"floor_div", SIGNED, BINARY,
     "if (b == 0 || b == -1)\n        return ($T)(b == 0 ? 0 : 0 - ($U)a);\n"
     "    return ($T)(a / b - (a % b != 0 && (a < 0) != (b < 0)));"},
    {"floor_mod", SIGNED, BINARY,
     "if (b == 0 || b == -1)\n        return ($T)(b == 0 ? a : 0);\n"
     "    return ($T)(a % b + (a % b != 0 && (a < 0) != (b < 0) ? b : 0));"},
    {"shift_left", INTEGER, BINARY, "return ($T)(($U)a << (b & $B));"},
    {"shift_right", SIGNED, BINARY, "return ($T)(a < 0 ? ~(~a >> (b & $B)) : a >> (b & $B));"},
    {"shift_right", UNSIGNED, BINARY, "return ($T)(a >> (b & $B));"},
    {"bits_of", REAL, "$U", "$T a",
     "union { $T real; $U bits; } value;\n    value.real = a;\n    return value.bits;"},
    {"from_bits", REAL, "$T", "$U a",
     "union { $T real; $U bits; } value;\n    value.bits = a;\n    return value.real;"},
    {"from_half", REAL, "float", "uint16_t a", from_half},
    {"to_half", REAL, "uint16_t", "double a", to_half},
};

static const helper *find_helper(const char *operation, weft_type type)
{
    int kind = weft_type_is_float(type) ? REAL : weft_type_is_signed(type) ? SIGNED : UNSIGNED;
    for (int i = 0; i < COUNT_OF(helpers); i++)
        if ((helpers[i].types & kind) && strcmp(helpers[i].operation, operation) == 0)
            return &helpers[i];
    return NULL;
}

static void expand(c_printer *printer, const char *pattern, weft_type type)
{
    const char *const *types = printer->dialect->types;
    for (const char *mark; (mark = strchr(pattern, '$')); pattern = mark + 2) {
        append_text(&printer->helpers, "%.*s", (int)(mark - pattern), pattern);
        weft_type wide_unsigned = type_bits(type) == 64 ? WEFT_U64 : WEFT_U32;
        if (mark[1] == 'B')
            append_text(&printer->helpers, "%d", type_bits(type) - 1);
        else
            append_text(&printer->helpers, "%s", types[mark[1] == 'T' ? type : wide_unsigned]);
    }
    append_text(&printer->helpers, "%s", pattern);
}

const char *c_helper(c_printer *printer, const char *operation, weft_type type)
{
    weft_context *context = printer->context;
    const char *name = intern_text(context, weft_format(context, "%s_%s_%s", printer->helper_prefix,
                                                        operation, weft_type_name(type)));
    if (map_get(&printer->defined, name))
        return name;
    map_put(&printer->defined, name, ARENA_NEW(context, int, 1));
    const helper *row = find_helper(operation, type);
    assert(row);
    expand(printer,
           weft_format(context, "\n%sstatic inline %s %s(%s)\n{\n    %s\n}\n",
                       c_section(printer, WEFT_TARGET_CODE_SECTION), row->result, name,
                       row->parameters, row->body),
           type);
    return name;
}

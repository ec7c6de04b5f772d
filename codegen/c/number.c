/* Numbers as literals that give back exactly their value. */
#include "codegen/c/printer.h"

#include "ir/support/number.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static const char *or_nothing(const char *text)
{
    return text ? text : "";
}

void c_write_integer(const c_printer *printer, char *text, weft_type type, int64_t value)
{
    bool is_negative = weft_type_is_signed(type) && value < 0;
    /* C has only positive literals, and the lowest integer's negation does not fit its type. */
    bool is_lowest = is_negative && type_bits(type) >= 32 && value == integer_lowest(type);
    uint64_t magnitude = is_negative ? -(uint64_t)value - is_lowest : (uint64_t)value;
    snprintf(text, C_NUMBER_BYTES, "%s%s%" PRIu64 "%s%s", is_negative ? "-" : "",
             or_nothing(printer->dialect->literals[type]), magnitude,
             or_nothing(printer->dialect->literal_ends[type]), is_lowest ? " - 1" : "");
}

void c_write_digits(char *digits, size_t size, weft_type type, double value)
{
    for (int count = 6; count <= 17; count++) {
        snprintf(digits, size, "%.*g", count, value);
        if ((type == WEFT_F32 ? strtof(digits, NULL) : strtod(digits, NULL)) == value)
            break;
    }
    /* The application's locale may have another decimal point. */
    char *point = digits + strspn(digits, "-0123456789");
    size_t width = strcspn(point, "0123456789e");
    if (width) {
        *point = '.';
        memmove(point + 1, point + width, strlen(point + width) + 1);
    } else if (!*point) {
        memcpy(point, ".0", sizeof ".0");
    }
}

void c_write_real(c_printer *printer, char *text, weft_type type, double value)
{
    if (type == WEFT_F16) {
        snprintf(text, C_NUMBER_BYTES, "0x%04x", real_to_half(value));
    } else if (isfinite(value)) {
        char digits[C_NUMBER_BYTES - 8];
        c_write_digits(digits, sizeof digits, type, value);
        snprintf(text, C_NUMBER_BYTES, "%s%s", digits,
                 or_nothing(printer->dialect->literal_ends[type]));
    } else {
        c_include(printer, printer->dialect->math_header);
        snprintf(text, C_NUMBER_BYTES, "%s%s%s", type == WEFT_F64 ? "(double)" : "",
                 value < 0 ? "-" : "", isnan(value) ? "NAN" : "INFINITY");
    }
}

static c_value literal(c_printer *printer, weft_type type, const char *text)
{
    c_binding binding = *text == '-' || *text == '(' ? BINDS_AS_PREFIX : BINDS_AS_NAME;
    return c_format(printer, strchr(text, ' ') ? BINDS_AS_SUM : binding, type, "%s", text);
}

c_value c_integer(c_printer *printer, weft_type type, int64_t value)
{
    char text[C_NUMBER_BYTES];
    c_write_integer(printer, text, type, value);
    return literal(printer, type, text);
}

c_value c_real(c_printer *printer, weft_type type, double value)
{
    char text[C_NUMBER_BYTES];
    c_write_real(printer, text, type, value);
    return literal(printer, type, text);
}

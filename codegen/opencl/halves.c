/* float16 in OpenCL C. A value is kept as its bits, since the type `half` needs an extension. */
#include "codegen/opencl/dialect.h"

/* The functions that load and store halves need no extension, and work on private memory too. */
c_value convert_half(c_printer *printer, c_value value, weft_type type)
{
    weft_context *context = printer->context;
    const char *lanes = value.lanes > 1 ? weft_format(context, "%d", value.lanes) : "";
    const char *name =
        weft_format(context, "weft_%s_half%s", type == WEFT_F16 ? "to" : "from", lanes);
    if (type == WEFT_F16)
        c_define(printer, name,
                 "static inline ushort%s %s(float%s a)\n{\n    ushort%s bits;\n"
                 "    vstore_half%s_rte(a, 0, (half *)&bits);\n    return bits;\n}",
                 lanes, name, lanes, lanes, lanes);
    else
        c_define(printer, name,
                 "static inline float%s %s(ushort%s bits)\n{\n"
                 "    return vload_half%s(0, (const half *)&bits);\n}",
                 lanes, name, lanes, lanes);
    return opencl_format(printer, BINDS_AS_NAME, type, value.lanes, "%s(%s)", name, value.text);
}

/* The operation on two names, of `half` or of `float`. fmin and fmax would drop a NaN. */
static const char *spell(weft_context *context, expr_kind kind, int lanes)
{
    if (kind != EXPR_MIN && kind != EXPR_MAX)
        return kind == EXPR_ADD ? "a + b" : kind == EXPR_SUB ? "a - b" : "a * b";
    return weft_format(context,
                       lanes > 1 ? "select(b, a, (a %c b) | isnan(a))" : "a %c b || a != a ? a : b",
                       kind == EXPR_MIN ? '<' : '>');
}

/* The host defines WEFT_EXACT_HALVES if the device's float16 arithmetic changes no result. */
c_value half_operation(c_printer *printer, const weft_expr *expr)
{
    weft_context *context = printer->context;
    c_value left = c_translate(printer, expr->operands[0]);
    c_value right = c_translate(printer, expr->operands[1]);
    int count = left.lanes;
    const char *lanes = count > 1 ? weft_format(context, "%d", count) : "";
    const char *name = weft_format(context, "weft_%s_half%s", expr_kind_name(expr->kind), lanes);
    const char *result = spell(context, expr->kind, count);
    c_value x = convert_half(printer, (c_value){"x", BINDS_AS_NAME, WEFT_F16, count}, WEFT_F32);
    c_value y = convert_half(printer, (c_value){"y", BINDS_AS_NAME, WEFT_F16, count}, WEFT_F32);
    c_value rounded =
        convert_half(printer, (c_value){result, BINDS_LOOSELY, WEFT_F32, count}, WEFT_F16);
    c_define(printer, "cl_khr_fp16",
             "#ifdef WEFT_EXACT_HALVES\n#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n#endif");
    c_define(printer, name,
             "static inline ushort%s %s(ushort%s x, ushort%s y)\n{\n"
             "#ifdef WEFT_EXACT_HALVES\n"
             "    const half%s a = as_half%s(x), b = as_half%s(y), result = %s;\n"
             "    return as_ushort%s(result);\n"
             "#else\n"
             "    const float%s a = %s, b = %s;\n"
             "    return %s;\n"
             "#endif\n}",
             lanes, name, lanes, lanes, lanes, lanes, lanes, result, lanes, lanes, x.text, y.text,
             rounded.text);
    return opencl_format(printer, BINDS_AS_NAME, WEFT_F16, count, "%s(%s, %s)", name, left.text,
                         right.text);
}

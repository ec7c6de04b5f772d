/* Buffers as RGBA images. Element i is component i % 4 of texel i / 4, and texels fill the image
 * row by row. A float16 is kept as its bits. */
#include "codegen/opencl/dialect.h"

#include <inttypes.h>

static int64_t count_texels(const buffer *texture)
{
    return (texture->count->integer + TEXEL - 1) / TEXEL;
}

/* A power of two, so that a texel's place takes no division. */
int64_t texture_width(const buffer *texture, const weft_target *target)
{
    int64_t width = 1;
    while (width * width < count_texels(texture) && width < target->device.texture_side)
        width *= 2;
    return width;
}

int64_t texture_height(const buffer *texture, const weft_target *target)
{
    int64_t width = texture_width(texture, target);
    return (count_texels(texture) + width - 1) / width;
}

/* What the image functions take and give for it. */
static weft_type component_type(const buffer *texture)
{
    if (texture->type == WEFT_F32)
        return WEFT_F32;
    return texture->type != WEFT_F16 && weft_type_is_signed(texture->type) ? WEFT_I32 : WEFT_U32;
}

static const char *function_suffix(const buffer *texture)
{
    weft_type type = component_type(texture);
    return type == WEFT_F32 ? "f" : type == WEFT_I32 ? "i" : "ui";
}

/* The quotient or the remainder by a power of two. The lane of a vector is no index, but an int. */
static weft_expr *divide(expr_kind kind, weft_expr *number, int64_t divisor)
{
    if (number->type == WEFT_INDEX)
        return fold_int(kind, number, divisor);
    return kind == EXPR_FLOOR_MOD
               ? make_binary_int(EXPR_AND, number, divisor - 1)
               : make_binary_int(EXPR_SHIFT_RIGHT, number, __builtin_ctzll((uint64_t)divisor));
}

/* The coordinates of an element's texel. Where rows of the tensor are rows of the image, they
 * simplify to its own indices. */
static const char *place_of(c_printer *printer, const buffer *texture, weft_expr *index)
{
    weft_expr *texel = divide(EXPR_FLOOR_DIV, index, TEXEL);
    int64_t width = texture_width(texture, printer->target);
    c_value x = c_translate(printer, divide(EXPR_FLOOR_MOD, texel, width));
    c_value y = c_translate(printer, divide(EXPR_FLOOR_DIV, texel, width));
    return weft_format(printer->context, "(int2)(%s, %s)", c_convert(printer, x, WEFT_I32).text,
                       c_convert(printer, y, WEFT_I32).text);
}

c_value read_texel(c_printer *printer, buffer *texture, weft_expr *start)
{
    c_define(printer, "weft_sampler",
             "__constant sampler_t weft_sampler =\n"
             "    CLK_NORMALIZED_COORDS_FALSE | CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_NEAREST;");
    c_value texel =
        opencl_format(printer, BINDS_AS_NAME, component_type(texture), TEXEL,
                      "read_image%s(%s, weft_sampler, %s)", function_suffix(texture),
                      c_buffer_name(printer, texture), place_of(printer, texture, start));
    return opencl_convert(printer, texel, texture->type);
}

c_value read_texture_element(c_printer *printer, buffer *texture, weft_expr *index)
{
    c_value texel = read_texel(printer, texture, index);
    weft_expr *component = fold_int(EXPR_FLOOR_MOD, index, TEXEL);
    if (is_constant(component))
        return (c_value){opencl_swizzle(printer, texel.text, (int)component->integer, 1),
                         BINDS_AS_NAME, texture->type, 1};
    const char *type = c_type_name(printer, texture->type, 1);
    const char *name = weft_format(printer->context, "weft_component_%s", type);
    c_define(
        printer, name,
        "static inline %s %s(%s4 texel, int k)\n{\n"
        "    return k < 2 ? (k == 0 ? texel.s0 : texel.s1) : (k == 2 ? texel.s2 : texel.s3);\n}",
        type, name, type);
    return c_format(printer, BINDS_AS_NAME, texture->type, "%s(%s, %s)", name, texel.text,
                    c_translate(printer, component).text);
}

const char *write_texel(c_printer *printer, buffer *texture, weft_expr *start, c_value value)
{
    return weft_format(printer->context, "write_image%s(%s, %s, %s)", function_suffix(texture),
                       c_buffer_name(printer, texture), place_of(printer, texture, start),
                       opencl_convert(printer, value, component_type(texture)).text);
}

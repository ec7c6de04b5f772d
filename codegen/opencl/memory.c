/* Loads and stores in OpenCL C. vloadn and vstoren need only an element's alignment, so a dense
 * access is one of those wherever all its lanes are on. */
#include "codegen/opencl/dialect.h"
#include "ir/expr/linear.h"

#include <inttypes.h>

enum {
    MOST_LANES = 16
};

/* The first index of a dense access, or NULL. */
static weft_expr *dense_start(const weft_expr *access)
{
    weft_expr *index = access->operands[0];
    if (index->lanes == 1)
        return index;
    return index->kind == EXPR_RAMP && is_integer(index->operands[1], 1) ? index->operands[0]
                                                                         : NULL;
}

/* The predicate as a scalar if all lanes share it, or NULL. */
static weft_expr *shared_predicate(const weft_expr *access)
{
    weft_expr *predicate = access->operands[1];
    if (predicate->low == 1)
        return make_bool(access->context, true);
    if (predicate->lanes == 1)
        return predicate;
    return predicate->kind == EXPR_BROADCAST ? predicate->operands[0] : NULL;
}

static bool is_multiple(weft_expr *start, int64_t width)
{
    return start && is_integer(fold_int(EXPR_FLOOR_MOD, start, width), 0);
}

static bool is_whole_vector(const weft_expr *access)
{
    return dense_start(access) && padded_lanes(access->lanes) == access->lanes;
}

/* Whether an access is one element of an array of vectors, or a known part of one. */
static bool fits_vectors(const weft_expr *access, int width)
{
    weft_expr *start = dense_start(access);
    if (!is_whole_vector(access) || !shared_predicate(access))
        return false;
    if (access->lanes == width)
        return is_multiple(start, width);
    weft_expr *lane = fold_int(EXPR_FLOOR_MOD, start, width);
    return is_constant(lane) && lane->integer + access->lanes <= width;
}

/* Whether an access takes lanes of several elements of such an array, but known ones. */
static bool has_known_lanes(const weft_expr *access)
{
    return dense_start(access) && is_constant(dense_start(access)) && shared_predicate(access);
}

bool opencl_declare_vectors(c_printer *printer, const statement *allocation)
{
    const buffer *storage = allocation->buffer;
    pointer_map *widths = &((opencl_printer *)printer)->widths;
    pointer_list nodes = {0};
    collect_statement_nodes(allocation->body, &nodes);
    map_put(widths, storage, NULL);
    const weft_expr *widest = NULL;
    FOR_EACH (const weft_expr, node, nodes)
        if (node->kind == EXPR_LOAD && node->buffer == storage &&
            (!widest || node->lanes > widest->lanes))
            widest = node;
    if (!widest || widest->lanes == 1 || !is_whole_vector(widest))
        return false;
    FOR_EACH (const weft_expr, node, nodes)
        if (node->kind == EXPR_LOAD && node->buffer == storage &&
            !fits_vectors(node, widest->lanes) && !has_known_lanes(node))
            return false;
    map_put(widths, storage, widest);
    c_line(printer, "%s %s[%" PRId64 "];", c_type_name(printer, storage->type, widest->lanes),
           c_buffer_name(printer, storage),
           (storage->count->integer + widest->lanes - 1) / widest->lanes);
    return true;
}

/* Whether it has to go lane by lane: it is no whole vector, or it straddles those of its array. */
static bool needs_lanes(c_printer *printer, const weft_expr *access)
{
    const weft_expr *widest = map_get(&((opencl_printer *)printer)->widths, access->buffer);
    return widest ? !fits_vectors(access, widest->lanes) : !is_whole_vector(access);
}

/* The access as a part of an array of vectors, or NULL if it is none. */
static const char *vector_element(c_printer *printer, const weft_expr *access)
{
    const weft_expr *widest = map_get(&((opencl_printer *)printer)->widths, access->buffer);
    if (!widest || needs_lanes(printer, access))
        return NULL;
    weft_expr *start = dense_start(access);
    const char *element =
        weft_format(printer->context, "%s[%s]", c_buffer_name(printer, access->buffer),
                    c_translate(printer, fold_int(EXPR_FLOOR_DIV, start, widest->lanes)).text);
    if (access->lanes == widest->lanes)
        return element;
    return opencl_swizzle(printer, element,
                          (int)fold_int(EXPR_FLOOR_MOD, start, widest->lanes)->integer,
                          access->lanes);
}

/* Takes `part` out of `*start`, and gives it, if neither is then negative. Otherwise gives 0. */
static weft_expr *take_part(weft_expr **start, weft_expr *part)
{
    weft_expr *rest = part && part->low >= 0 ? fold(EXPR_SUB, *start, part) : NULL;
    if (!rest || rest->low < 0)
        return make_index((*start)->context, 0);
    *start = rest;
    return simplify(part);
}

/* The offset and the pointer that vloadn and vstoren take. A constant goes in the offset, so that
 * the accesses of a tile share their pointer. What the innermost loop adds comes last, so that the
 * rest is plainly the same in each iteration. */
static const char *address(c_printer *printer, const weft_expr *access)
{
    weft_expr *counter = ((opencl_printer *)printer)->counter;
    weft_expr *start = dense_start(access);
    weft_expr *constant = make_index(printer->context, 0);
    weft_expr *moving = constant;
    if (start->type == WEFT_INDEX) {
        int64_t vectors = linear_of(start).constant / access->lanes;
        weft_expr *stride = counter ? linear_stride(start, counter, NULL) : NULL;
        constant = take_part(&start, make_index(printer->context, vectors * access->lanes));
        moving = take_part(&start, stride ? make_binary(EXPR_MUL, counter, stride) : NULL);
    }
    const char *text =
        weft_format(printer->context, "%" PRId64 ", %s", constant->integer / access->lanes,
                    c_buffer_name(printer, access->buffer));
    weft_expr *parts[] = {start, moving};
    for (int i = 0; i < COUNT_OF(parts); i++)
        if (!is_integer(parts[i], 0))
            text =
                weft_format(printer->context, "%s + %s", text,
                            c_operand(printer, c_translate(printer, parts[i]), BINDS_AS_PRODUCT));
    return text;
}

static weft_expr *lane_access(c_printer *printer, const weft_expr *access, int lane)
{
    weft_expr *index = opencl_lane(printer, access->operands[0], lane);
    weft_expr *predicate = shared_predicate(access);
    return make_load(access->buffer, index,
                     predicate ? predicate : opencl_lane(printer, access->operands[1], lane));
}

static c_value gather(c_printer *printer, const weft_expr *load)
{
    const char *lanes[MOST_LANES];
    for (int k = 0; k < load->lanes; k++)
        lanes[k] = c_translate(printer, lane_access(printer, load, k)).text;
    return opencl_literal(printer, load->type, load->lanes, lanes);
}

/* Defines the function that loads or stores a dense vector under a mask, and gives its name. */
static const char *masked_helper(c_printer *printer, const weft_expr *access, bool stores)
{
    weft_context *context = printer->context;
    buffer_home home = access->buffer->home;
    const char *space = home == BUFFER_STACK   ? "private"
                        : home == BUFFER_LOCAL ? "local"
                                               : "global";
    int lanes = access->lanes;
    const char *element = c_type_name(printer, access->type, 1);
    const char *vector = c_type_name(printer, access->type, lanes);
    const char *name =
        weft_format(context, "weft_%s_%s_%s", stores ? "store" : "load", space, vector);
    const char *each = "";
    for (int k = 0; k < lanes; k++)
        each = stores
                   ? weft_format(context,
                                 "%s    if (mask.s%x)\n        memory[start + %d] = value.s%x;\n",
                                 each, k, k, k)
                   : weft_format(context, "%s    value.s%x = mask.s%x ? memory[start + %d] : 0;\n",
                                 each, k, k, k);
    if (stores)
        c_define(printer, name,
                 "static inline void %s(%s value, __%s %s *memory, long start, int%d mask)\n{\n"
                 "    if (all(mask)) {\n        vstore%d(value, 0, memory + start);\n"
                 "        return;\n    }\n%s}",
                 name, vector, space, element, lanes, lanes, each);
    else
        c_define(printer, name,
                 "static inline %s %s(const __%s %s *memory, long start, int%d mask)\n{\n"
                 "    if (all(mask))\n        return vload%d(0, memory + start);\n"
                 "    %s value;\n%s    return value;\n}",
                 vector, name, space, element, lanes, lanes, vector, each);
    return name;
}

static const char *masked_arguments(c_printer *printer, const weft_expr *access)
{
    const char *start = c_translate(printer, dense_start(access)).text;
    return weft_format(printer->context, "%s, %s, %s", c_buffer_name(printer, access->buffer),
                       start, opencl_mask(printer, access->operands[1], WEFT_I32).text);
}

/* The value where the load's predicate holds, and zero elsewhere. */
static c_value or_zero(c_printer *printer, const weft_expr *load, c_value value)
{
    weft_expr *predicate = shared_predicate(load);
    if (predicate && predicate->low == 1)
        return value;
    const char *zero =
        weft_format(printer->context, "(%s)(0)", c_type_name(printer, value.type, value.lanes));
    if (!predicate)
        return opencl_format(printer, BINDS_AS_NAME, value.type, value.lanes, "select(%s, %s, %s)",
                             zero, value.text,
                             opencl_mask(printer, load->operands[1], value.type).text);
    return opencl_format(printer, BINDS_LOOSELY, value.type, value.lanes, "%s ? %s : %s",
                         c_operand(printer, c_translate(printer, predicate), BINDS_AS_CONJUNCTION),
                         value.text, zero);
}

/* Any place may be read, but what the sampler gives outside the image is never used. */
static c_value load_texture(c_printer *printer, const weft_expr *load)
{
    weft_expr *start = dense_start(load);
    if (load->lanes == 1)
        return or_zero(printer, load, read_texture_element(printer, load->buffer, start));
    if (load->lanes % TEXEL || !is_whole_vector(load) || !is_multiple(start, TEXEL))
        return gather(printer, load);
    c_value value = read_texel(printer, load->buffer, start);
    const char *list = value.text;
    for (int k = TEXEL; k < load->lanes; k += TEXEL)
        list = weft_format(printer->context, "%s, %s", list,
                           read_texel(printer, load->buffer, fold_int(EXPR_ADD, start, k)).text);
    if (load->lanes > TEXEL)
        value = opencl_format(printer, BINDS_AS_PREFIX, load->type, load->lanes, "(%s)(%s)",
                              c_type_name(printer, load->type, load->lanes), list);
    return or_zero(printer, load, value);
}

c_value opencl_load(c_printer *printer, weft_expr *load)
{
    weft_type type = load->type;
    int lanes = load->lanes;
    map_put(&printer->used, load->buffer, load);
    if (load->buffer->home == BUFFER_TEXTURE)
        return load_texture(printer, load);
    const char *element = vector_element(printer, load);
    if (element)
        return or_zero(printer, load, (c_value){element, BINDS_AS_NAME, type, lanes});
    if (lanes == 1)
        return (c_value){0};
    if (needs_lanes(printer, load))
        return gather(printer, load);
    if (!shared_predicate(load))
        return opencl_format(printer, BINDS_AS_NAME, type, lanes, "%s(%s)",
                             masked_helper(printer, load, false), masked_arguments(printer, load));
    return or_zero(printer, load,
                   opencl_format(printer, BINDS_AS_NAME, type, lanes, "vload%d(%s)", lanes,
                                 address(printer, load)));
}

/* The lines of a store are all worked out before any is printed, since that may print loads. */
static void add_line(c_printer *printer, pointer_list *lines, weft_expr *predicate,
                     const char *text)
{
    weft_context *context = printer->context;
    if (predicate->low == 0) {
        c_value test = c_translate(printer, predicate);
        test = predicate->contents & HAS_READ ? opencl_name(printer, test) : test;
        list_append(context, lines, weft_format(context, "if (%s)", test.text));
    }
    list_append(context, lines, weft_format(context, "%s%s;", predicate->low ? "" : "    ", text));
}

/* The lanes that are off in a texel whose first lane is on are padding. */
static void store_texels(c_printer *printer, const weft_expr *place, c_value value,
                         pointer_list *lines)
{
    value = place->lanes > TEXEL ? opencl_name(printer, value) : value;
    for (int k = 0; k < place->lanes; k += TEXEL) {
        weft_expr *first = lane_access(printer, place, k);
        c_value texel = value;
        if (place->lanes > TEXEL)
            texel = (c_value){opencl_swizzle(printer, value.text, k, TEXEL), BINDS_AS_NAME,
                              value.type, TEXEL};
        add_line(printer, lines, first->operands[1],
                 write_texel(printer, place->buffer, first->operands[0], texel));
    }
}

static void store_place(c_printer *printer, weft_expr *place, c_value value, pointer_list *lines)
{
    weft_context *context = printer->context;
    weft_expr *predicate = shared_predicate(place);
    const char *element = vector_element(printer, place);
    if (place->buffer->home == BUFFER_TEXTURE) {
        store_texels(printer, place, value, lines);
    } else if (element || place->lanes == 1) {
        add_line(printer, lines, predicate,
                 weft_format(context, "%s = %s", element ? element : c_element(printer, place),
                             value.text));
    } else if (needs_lanes(printer, place)) {
        value = opencl_name(printer, value);
        for (int k = 0; k < place->lanes; k++)
            store_place(printer, lane_access(printer, place, k),
                        (c_value){.text = opencl_swizzle(printer, value.text, k, 1)}, lines);
    } else if (predicate) {
        add_line(printer, lines, predicate,
                 weft_format(context, "vstore%d(%s, %s)", place->lanes, value.text,
                             address(printer, place)));
    } else {
        add_line(printer, lines, make_bool(context, true),
                 weft_format(context, "%s(%s, %s)", masked_helper(printer, place, true), value.text,
                             masked_arguments(printer, place)));
    }
}

static c_value stored_value(c_printer *printer, weft_expr *expr)
{
    c_value value = c_translate(printer, expr);
    if (expr->lanes == 1)
        return value;
    if (expr->type != WEFT_BOOL)
        return opencl_convert(printer, value, expr->type == WEFT_INDEX ? WEFT_I64 : expr->type);
    return opencl_format(printer, BINDS_AS_NAME, WEFT_U8, value.lanes, "convert_uchar%d(-%s)",
                         value.lanes, c_operand(printer, value, BINDS_AS_NAME));
}

void opencl_store(c_printer *printer, const statement *store)
{
    c_value values[WEFT_MAX_TUPLE];
    for (int k = 0; k < store->store_count; k++) {
        values[k] = stored_value(printer, store->values[k]);
        if (store->store_count > 1 && store->values[k]->contents & HAS_READ)
            values[k] = c_hold(printer, values[k]);
    }
    pointer_list lines = {0};
    for (int k = 0; k < store->store_count; k++)
        store_place(printer, store->places[k], values[k], &lines);
    FOR_EACH (const char, line, lines)
        c_line(printer, "%s", line);
}

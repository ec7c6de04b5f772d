/* The parts of the OpenCL dialect.
 *
 * A vector is padded to a length that OpenCL has, and the lanes past its own hold any value. A
 * vector of bools is a mask: its c_value has a signed integer type, and is -1 where it is true. */
#ifndef WEFT_CODEGEN_OPENCL_DIALECT_H
#define WEFT_CODEGEN_OPENCL_DIALECT_H

#include "codegen/c/printer.h"
#include "codegen/opencl/opencl.h"

typedef struct opencl_printer {
    c_printer base;
    int64_t items;      /* of the current kernel */
    int64_t items_here; /* of the loop of items around the current statement, or 0 */
    const char *fences; /* of its barriers */
    pointer_map widths; /* private buffer -> an access, if it is an array of vectors like that */
    int turn_arguments;
} opencl_printer;

/* vector.c */

int padded_lanes(int lanes);
c_value opencl_format(c_printer *printer, c_binding binding, weft_type type, int lanes,
                      const char *format, ...) __attribute__((format(printf, 5, 6)));
/* The value under a name, so that it can be used more than once. */
c_value opencl_name(c_printer *printer, c_value value);
/* A vector as another type, with the same number in each lane. */
c_value opencl_convert(c_printer *printer, c_value value, weft_type type);
/* The mask that steers lanes of `steered`. */
c_value opencl_mask(c_printer *printer, weft_expr *condition, weft_type steered);
/* One lane as a scalar expression. */
weft_expr *opencl_lane(c_printer *printer, weft_expr *vector, int lane);
/* "(float4)(a, b, c, d)" from `count` texts. */
c_value opencl_literal(c_printer *printer, weft_type type, int count, const char *const *lanes);
/* `lanes` lanes of a named vector, such as "t.s23". */
const char *opencl_swizzle(c_printer *printer, const char *vector, int first, int lanes);
c_value opencl_translate(c_printer *printer, weft_expr *expr);

/* memory.c */

/* No text if the plain C for it will do. A vector of bools comes as its bytes. */
c_value opencl_load(c_printer *printer, weft_expr *load);
void opencl_store(c_printer *printer, const statement *store);
/* Declares a private buffer as an array of vectors if its accesses allow, and says so. */
bool opencl_declare_vectors(c_printer *printer, const statement *allocation);

/* texture.c */

/* In texels. */
int64_t texture_width(const buffer *texture, const weft_target *target);
int64_t texture_height(const buffer *texture, const weft_target *target);
/* The texel that holds the elements from a multiple of four on. */
c_value read_texel(c_printer *printer, buffer *texture, weft_expr *start);
c_value read_texture_element(c_printer *printer, buffer *texture, weft_expr *index);
const char *write_texel(c_printer *printer, buffer *texture, weft_expr *start, c_value value);

/* kernel.c */

/* The buffers that the host passes to a kernel, before the graph's sizes. One of those in the
 * workspace stands for all of it. */
pointer_list kernel_memories(const kernel *function);
/* After its memories, every kernel takes the graph's sizes and then this many turns of loops, of
 * which it uses those that kernel_turns lists. */
int count_turn_arguments(const module *code);
pointer_list kernel_turns(const kernel *function);
bool needs_float64(const module *code);

#endif

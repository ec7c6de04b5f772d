/* The parts of the OpenCL dialect.
 *
 * A vector is padded to a length that OpenCL has, and the lanes past its own hold any value. A
 * vector of bools is a mask: its c_value has a signed integer type, and is -1 where it is true. */
#ifndef WEFT_CODEGEN_OPENCL_DIALECT_H
#define WEFT_CODEGEN_OPENCL_DIALECT_H

#include "codegen/c/printer.h"
#include "codegen/opencl/opencl.h"

/* What the kernels take for granted of the run-time sizes, so as to index in 32 bits. */
typedef struct narrowing {
    pointer_map reaches;  /* of each index so far */
    pointer_list current; /* the limits of the kernel that is being printed */
    pointer_list limits; /* expressions of the sizes, none of which may pass LARGEST_NARROW_INDEX */
} narrowing;

enum {
    /* A loop's counter ends one past its last value. */
    LARGEST_NARROW_INDEX = INT32_MAX - 1
};

typedef struct opencl_printer {
    c_printer base;
    int64_t items;      /* of the current kernel */
    int64_t items_here; /* of the loop of items around the current statement, or 0 */
    weft_expr *counter; /* of the innermost serial loop around it, or NULL */
    pointer_map widths; /* private buffer -> an access, if it is an array of vectors like that */
    int turn_arguments;
    narrowing *indices; /* NULL if only their own bounds make indices narrow */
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

/* halves.c */

/* To float16 from float32, or back. */
c_value convert_half(c_printer *printer, c_value value, weft_type type);
/* A minimum, a maximum, a sum, a difference or a product of float16, in any number of lanes. */
c_value half_operation(c_printer *printer, const weft_expr *expr);

/* indices.c */

/* The type in which an operation on indices has room for its result and for each operand. */
weft_type common_index_type(const c_printer *printer, const weft_expr *expr);
/* No text unless OpenCL has a shorter form of the scalar operation than C has. */
c_value index_operation(c_printer *printer, const weft_expr *expr);
/* Whether the sizes bound the index. If so, that bound joins the limits. */
bool narrow_index(narrowing *self, const weft_expr *index);
/* Ends a kernel's limits. */
void collect_limits(narrowing *self);
/* A limit as a float64, which no sizes make overflow. */
weft_expr *limit_as_real(weft_expr *limit);

/* memory.c */

/* No text if the plain C for it will do. A vector of bools comes as its bytes. */
c_value opencl_load(c_printer *printer, weft_expr *load);
void opencl_store(c_printer *printer, const statement *store);
/* Declares a private buffer as an array of vectors if its accesses allow, and says so. */
bool opencl_declare_vectors(c_printer *printer, const statement *allocation);

/* texture.c */
enum {
    TEXEL = 4 /* elements */
};

/* In texels. */
int64_t texture_width(const buffer *texture, const weft_target *target);
int64_t texture_height(const buffer *texture, const weft_target *target);
/* The texel that holds the elements from a multiple of four on. */
c_value read_texel(c_printer *printer, buffer *texture, weft_expr *start);
c_value read_texture_element(c_printer *printer, buffer *texture, weft_expr *index);
const char *write_texel(c_printer *printer, buffer *texture, weft_expr *start, c_value value);

/* kernel.c */

/* The text of opencl_kernels, with limits in `indices`; or for any sizes if that is NULL. */
const char *print_kernels(const module *code, const weft_target *target, const char *model,
                          const char *opening, narrowing *indices);
/* The buffers that the host passes to a kernel, before the graph's sizes. One of those in the
 * workspace stands for all of it. */
pointer_list kernel_memories(const kernel *function);
/* After its memories, every kernel takes the graph's sizes and then this many turns of loops, of
 * which it uses those that kernel_turns lists. */
int count_turn_arguments(const module *code);
pointer_list kernel_turns(const kernel *function);
bool needs_float64(const module *code);

#endif

/* What the files of the LLVM back end share.
 *
 * A bool is an i1 in a register and a byte in memory. A float16 is an i16 everywhere, since it is
 * only moved and converted. An index is as wide as codegen/index_width.h says. */
#ifndef WEFT_CODEGEN_LLVM_TRANSLATOR_H
#define WEFT_CODEGEN_LLVM_TRANSLATOR_H

#include "codegen/index_width.h"
#include "codegen/llvm/llvm.h"

#include <llvm-c/Core.h>

/* A constant that LLVM only sees declared, since it would copy the bytes several times. */
typedef struct outside_constant {
    const char *symbol;
    const weft_array *values;
} outside_constant;

enum {
    WORD_BITS = 32,
};

typedef struct translator {
    weft_context *context;
    const weft_target *target;
    const module *code;
    const char *name;
    llvm_product product;
    LLVMContextRef llvm;
    LLVMModuleRef output;
    LLVMBuilderRef builder;
    LLVMTypeRef pointer;
    pointer_map globals; /* for kernels and constants */
    pointer_list outside_constants;
    pointer_map listed; /* a buffer in the function's `tensor_list` -> its position, an LLVM i32 */
    LLVMValueRef hooks[2]; /* to call before and after each step, or NULL */

    /* Of the function being written. */
    LLVMValueRef function;
    LLVMValueRef workspace; /* NULL in a kernel, as is `state` */
    LLVMValueRef state;
    pointer_map scope;    /* for variables and buffers, and scratch space by its LLVM type */
    pointer_map computed; /* the expressions of the current statement */
    LLVMValueRef tensor_list;
    bool needs_fence;
} translator;

/* See parts.h. */
static inline bool is_made_in_parts(const translator *self)
{
    return self->target->pointer_bytes == 8 &&
           (self->product == LLVM_OBJECT || self->product == LLVM_LIVE_OBJECT);
}

/* builder.c */
LLVMTypeRef integer_type(const translator *self, int bits);
/* `element` itself for one lane. */
LLVMTypeRef with_lanes(LLVMTypeRef element, int lanes);
LLVMTypeRef value_type(const translator *self, const weft_expr *expr);
/* The type of one element in memory. */
LLVMTypeRef stored_type(const translator *self, weft_type type);
int lanes_of(LLVMValueRef value);
/* An integer in each lane of `type`. */
LLVMValueRef constant_of(LLVMTypeRef type, int64_t value);
LLVMValueRef constant_32(const translator *self, int value);
LLVMValueRef splat(translator *self, LLVMValueRef value, int lanes);
/* `count` lanes from `first` on, as a vector. Lanes that `vector` lacks are zero. */
LLVMValueRef slice(translator *self, LLVMValueRef vector, int first, int count);
LLVMValueRef concatenate(translator *self, LLVMValueRef *parts, int count);
/* A signed integer in another width. */
LLVMValueRef resize(translator *self, LLVMValueRef value, int bits);

typedef struct intrinsic_call {
    const char *name;
    LLVMTypeRef overloads[4]; /* these and the arguments end at the first NULL */
    LLVMValueRef arguments[6];
} intrinsic_call;

LLVMValueRef call_intrinsic(translator *self, intrinsic_call call);
LLVMValueRef call_function(translator *self, LLVMValueRef callee, LLVMValueRef *arguments);
/* A fence is no instruction, but LLVM merges nothing across it. */
LLVMValueRef fence(translator *self, LLVMValueRef real);
void add_attribute(translator *self, LLVMValueRef function, unsigned place, const char *name);
LLVMBasicBlockRef new_block(translator *self, const char *name);
/* Jumps to `block` unless the current one has ended, and goes on at `next`. */
void jump(translator *self, LLVMBasicBlockRef block, LLVMBasicBlockRef next);
/* Memory in the function's frame. */
LLVMValueRef reserve_stack(translator *self, LLVMTypeRef type, const char *name);

/* The blocks of `if (condition) ... else ...`. */
typedef struct fork_in_code {
    LLVMBasicBlockRef otherwise;
    LLVMBasicBlockRef after;
} fork_in_code;

fork_in_code begin_if(translator *self, LLVMValueRef condition, bool is_likely);
void begin_else(translator *self, fork_in_code blocks);
void end_else(translator *self, fork_in_code blocks);

/* A loop that runs at least once. Its counter is a phi node. */
LLVMValueRef begin_loop(translator *self, LLVMValueRef first, const char *name);
void end_loop(translator *self, LLVMValueRef counter, LLVMValueRef end);

/* values.c */
LLVMValueRef translate_expr(translator *self, weft_expr *expr);
/* An index or other signed integer, in the given width. */
LLVMValueRef translate_as(translator *self, weft_expr *expr, int bits);

/* arithmetic.c: an operation with one, two or three operands of its own type, or a comparison. */
LLVMValueRef translate_arithmetic(translator *self, const weft_expr *expr, LLVMValueRef *operands);

/* memory.c and masks.c */
LLVMValueRef translate_load(translator *self, weft_expr *load);
void translate_store(translator *self, const statement *store);
void translate_prefetch(translator *self, weft_expr *load);

/* helium.c */
/* Hides where a vector of floats came from, if the target has Helium. It is for the operand or the
 * result of a conversion between integers and floats, and for the right operand of `<` or `<=`. */
LLVMValueRef fence_on_helium(translator *self, LLVMValueRef real);
/* Keeps shuffles apart from the widening of their lanes, where the target needs that. It runs after
 * LLVM's passes, which bring the two together. */
void fence_widened_shuffles(translator *self);
/* Which lanes of a vector of float32 are not NaN. */
LLVMValueRef helium_is_number(translator *self, LLVMValueRef floats);

/* fixed_point.c */
LLVMValueRef translate_dot(translator *self, const weft_expr *dot, LLVMValueRef *operands);
LLVMValueRef multiply_fractions(translator *self, LLVMValueRef left, LLVMValueRef right);
/* Whether the expression is a vector of bytes that the target holds in one ordinary register. */
bool is_packed_word(const translator *self, const weft_expr *expr);
LLVMValueRef packed_extreme(translator *self, const weft_expr *expr, LLVMValueRef *operands);

/* statements.c */
void translate_statement(translator *self, const statement *code);

/* functions.c */
LLVMValueRef buffer_address(translator *self, buffer *storage);
void return_if_nonzero(translator *self, LLVMValueRef status);
void translate_call(translator *self, const statement *call);
void translate_kernel(translator *self, const kernel *function);
/* A function with no body yet. Unless it is exported, `name` may be any text. */
LLVMValueRef add_function(translator *self, const char *name, LLVMTypeRef type, bool is_exported);
void begin_function(translator *self, LLVMValueRef function);

/* entry.c */
void translate_module(translator *self);

#endif

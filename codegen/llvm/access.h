/* One load or store, taken apart. */
#ifndef WEFT_CODEGEN_LLVM_ACCESS_H
#define WEFT_CODEGEN_LLVM_ACCESS_H

#include "codegen/llvm/translator.h"

typedef struct memory_access {
    const weft_expr *place; /* the EXPR_LOAD */
    LLVMTypeRef element;
    int element_bytes;
    int lanes;
    bool is_dense;
    LLVMValueRef position; /* of the first lane, if it is dense */
    LLVMValueRef address;  /* of the first lane if it is dense, and otherwise of each */
    /* Unless it is dense, each lane is at its own offset, in elements, from one address. */
    LLVMValueRef base;
    weft_expr *offsets;
    /* The predicate's two parts, each NULL if it is true: one for all lanes, and one for each. */
    LLVMValueRef guard;
    LLVMValueRef mask;
} memory_access;

/* NULL if the condition is known to hold in every lane. */
LLVMValueRef unless_true(LLVMValueRef condition);
bool is_constant_mask(LLVMValueRef mask);

LLVMValueRef advance_address(translator *self, const memory_access *where, LLVMValueRef address,
                             LLVMValueRef elements);

/* Plain accesses of the lanes from `first` on. They have only an element's alignment. */
LLVMValueRef load_lanes(translator *self, const memory_access *where, int first, LLVMTypeRef type);
LLVMValueRef store_lanes(translator *self, const memory_access *where, int first,
                         LLVMValueRef value);
void prefetch_address(translator *self, LLVMValueRef address);

/* Whether LLVM has a masked load and store for these lanes. It has none wider than a pointer. */
bool has_masked_access(const translator *self, const memory_access *where);
/* Dense accesses that have a mask. Neither looks at the guard. */
LLVMValueRef load_masked(translator *self, const memory_access *where);
void store_masked(translator *self, const memory_access *where, LLVMValueRef value);

/* Accesses that are not dense, of the lanes in `mask`. A gather gives zero in the others. */
LLVMValueRef helium_gather(translator *self, const memory_access *where, LLVMValueRef mask);
void helium_scatter(translator *self, const memory_access *where, LLVMValueRef mask,
                    LLVMValueRef value);

#endif

/* Dense loads and stores under a mask. Where a target has no instruction for one, LLVM would branch
 * around each lane. So a constant mask becomes narrower plain accesses, and any other gets a plain
 * memory_access where that is safe, beside a small loop for the rest. */
#include "codegen/llvm/access.h"

bool has_masked_access(const translator *self, const memory_access *where)
{
    return can_mask(self->target, where->element_bytes) &&
           where->element_bytes <= self->target->pointer_bytes;
}

/* Helium masks only whole registers, and LLVM does not split for it. */
static int native_lanes(const translator *self, const memory_access *where)
{
    int lanes = 4;
    while (lanes < where->lanes)
        lanes *= 2;
    return (int)lesser(lanes, self->target->vector_bytes / where->element_bytes);
}

static LLVMValueRef load_natively(translator *self, const memory_access *where)
{
    int width = native_lanes(self, where);
    int count = (where->lanes + width - 1) / width;
    LLVMTypeRef type = with_lanes(where->element, width);
    LLVMValueRef *parts = ARENA_NEW(self->context, LLVMValueRef, count);
    bool is_far = where->place->buffer->home != BUFFER_STACK;
    /* Rows shorter than a vector are read by masked loads alone, so each line would be a miss. */
    if (self->target->prefetcher_ignores_masked_loads && is_far)
        prefetch_address(self, where->address);
    for (int i = 0; i < count; i++) {
        LLVMValueRef address =
            advance_address(self, where, where->address, constant_32(self, i * width));
        parts[i] =
            call_intrinsic(self, (intrinsic_call){"llvm.masked.load",
                                                  {type, self->pointer},
                                                  {address, constant_32(self, where->element_bytes),
                                                   slice(self, where->mask, i * width, width),
                                                   LLVMConstNull(type)}});
    }
    return slice(self, concatenate(self, parts, count), 0, where->lanes);
}

static void store_natively(translator *self, const memory_access *where, LLVMValueRef value)
{
    int width = native_lanes(self, where);
    for (int first = 0; first < where->lanes; first += width) {
        LLVMValueRef address =
            advance_address(self, where, where->address, constant_32(self, first));
        call_intrinsic(self, (intrinsic_call){"llvm.masked.store",
                                              {with_lanes(where->element, width), self->pointer},
                                              {slice(self, value, first, width), address,
                                               constant_32(self, where->element_bytes),
                                               slice(self, where->mask, first, width)}});
    }
}

static bool is_on(const memory_access *where, int lane)
{
    return !LLVMIsNull(LLVMGetAggregateElement(where->mask, (unsigned)lane));
}

/* What lies between two elements of a buffer is in the buffer too. */
static LLVMValueRef load_span(translator *self, const memory_access *where)
{
    LLVMValueRef zero = LLVMConstNull(with_lanes(where->element, where->lanes));
    int first = 0;
    int end = where->lanes;
    while (first < end && !is_on(where, first))
        first++;
    while (first < end && !is_on(where, end - 1))
        end--;
    if (first == end)
        return zero;
    LLVMValueRef span =
        load_lanes(self, where, first, LLVMVectorType(where->element, (unsigned)(end - first)));
    return LLVMBuildSelect(self->builder, where->mask, slice(self, span, -first, where->lanes),
                           zero, "");
}

static void store_runs(translator *self, const memory_access *where, LLVMValueRef value)
{
    for (int first = 0, end = 0; first < where->lanes; first = ++end) {
        while (end < where->lanes && is_on(where, end))
            end++;
        if (end > first)
            store_lanes(self, where, first, slice(self, value, first, end - first));
    }
}

/* Space that the slow paths of a function share. */
static LLVMValueRef scratch(translator *self, LLVMTypeRef element, int count)
{
    LLVMTypeRef type = LLVMArrayType2(element, (uint64_t)count);
    LLVMValueRef space = map_get(&self->scope, type);
    if (!space) {
        space = reserve_stack(self, type, "lanes");
        map_put(&self->scope, type, space);
    }
    return space;
}

static void copy_masked_lanes(translator *self, const memory_access *where, LLVMValueRef from,
                              LLVMValueRef to)
{
    LLVMBuilderRef builder = self->builder;
    LLVMTypeRef byte = integer_type(self, 8);
    /* Seven bits take a byte too, and keep this space apart from that of a vector of bytes. */
    LLVMValueRef flags = scratch(self, integer_type(self, 7), where->lanes);
    LLVMValueRef bytes = LLVMBuildSExt(builder, where->mask, with_lanes(byte, where->lanes), "");
    LLVMSetAlignment(LLVMBuildStore(builder, bytes, flags), 1);
    LLVMTypeRef word = LLVMTypeOf(where->position);
    LLVMValueRef lane = begin_loop(self, constant_of(word, 0), "lane");
    LLVMValueRef flag =
        LLVMBuildLoad2(builder, byte, LLVMBuildGEP2(builder, byte, flags, &lane, 1, ""), "");
    fork_in_code blocks = begin_if(self, LLVMBuildIsNotNull(builder, flag, ""), false);
    memory_access source = *where;
    memory_access destination = *where;
    source.address = advance_address(self, where, from, lane);
    destination.address = advance_address(self, where, to, lane);
    store_lanes(self, &destination, 0, load_lanes(self, &source, 0, where->element));
    begin_else(self, blocks);
    end_else(self, blocks);
    end_loop(self, lane, constant_of(word, where->lanes));
}

static LLVMValueRef is_on_at(translator *self, const memory_access *where, int lane)
{
    return LLVMBuildExtractElement(self->builder, where->mask, constant_32(self, lane), "");
}

static bool is_in_scope(translator *self, weft_expr *size)
{
    pointer_list variables = {0};
    collect(size, EXPR_VARIABLE, &variables);
    FOR_EACH (weft_expr, each, variables)
        if (!map_get(&self->scope, each))
            return false;
    return true;
}

static LLVMValueRef lies_inside(translator *self, const memory_access *where)
{
    LLVMBuilderRef builder = self->builder;
    weft_expr *count = where->place->buffer->count;
    if (!is_in_scope(self, count))
        return LLVMBuildAnd(builder, is_on_at(self, where, 0),
                            is_on_at(self, where, where->lanes - 1), "");
    weft_expr *starts = fold_int(EXPR_MAX, fold_int(EXPR_ADD, count, 1 - where->lanes), 0);
    return LLVMBuildICmp(builder, LLVMIntULT, where->position,
                         translate_as(self, starts, 8 * self->target->pointer_bytes), "");
}

static LLVMValueRef load_by_cases(translator *self, const memory_access *where)
{
    LLVMValueRef is_safe = lies_inside(self, where);
    LLVMValueRef sources[] = {where->address, scratch(self, where->element, where->lanes)};
    LLVMBasicBlockRef paths[2];
    fork_in_code blocks = begin_if(self, is_safe, true);
    paths[0] = LLVMGetInsertBlock(self->builder);
    begin_else(self, blocks);
    copy_masked_lanes(self, where, sources[0], sources[1]);
    paths[1] = LLVMGetInsertBlock(self->builder);
    end_else(self, blocks);
    memory_access safe = *where;
    safe.address = LLVMBuildPhi(self->builder, self->pointer, "");
    LLVMAddIncoming(safe.address, sources, paths, 2);
    LLVMTypeRef type = with_lanes(where->element, where->lanes);
    return LLVMBuildSelect(self->builder, where->mask, load_lanes(self, &safe, 0, type),
                           LLVMConstNull(type), "");
}

static void store_by_cases(translator *self, const memory_access *where, LLVMValueRef value)
{
    LLVMValueRef is_whole = call_intrinsic(
        self, (intrinsic_call){"llvm.vector.reduce.and", {LLVMTypeOf(where->mask)}, {where->mask}});
    fork_in_code blocks = begin_if(self, is_whole, true);
    store_lanes(self, where, 0, value);
    begin_else(self, blocks);
    memory_access copy = *where;
    copy.address = scratch(self, where->element, where->lanes);
    store_lanes(self, &copy, 0, value);
    copy_masked_lanes(self, where, copy.address, where->address);
    end_else(self, blocks);
}

bool is_constant_mask(LLVMValueRef mask)
{
    return LLVMIsConstant(mask) && !LLVMIsAConstantExpr(mask);
}

LLVMValueRef load_masked(translator *self, const memory_access *where)
{
    if (has_masked_access(self, where))
        return load_natively(self, where);
    return is_constant_mask(where->mask) ? load_span(self, where) : load_by_cases(self, where);
}

void store_masked(translator *self, const memory_access *where, LLVMValueRef value)
{
    /* A target that masks only wide lanes has no mask registers, and its masked stores are slow. */
    bool is_cheap = masks_cheaply(self->target) || !is_constant_mask(where->mask);
    if (has_masked_access(self, where) && is_cheap)
        store_natively(self, where, value);
    else if (is_constant_mask(where->mask))
        store_runs(self, where, value);
    else
        store_by_cases(self, where, value);
}

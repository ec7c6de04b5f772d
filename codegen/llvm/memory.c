/* Loads and stores: their addresses, their predicates, and which kind of access serves each. */
#include "codegen/llvm/access.h"

#include <string.h>

LLVMValueRef advance_address(translator *self, const memory_access *where, LLVMValueRef address,
                             LLVMValueRef elements)
{
    return LLVMBuildGEP2(self->builder, where->element, address, &elements, 1, "");
}

LLVMValueRef load_lanes(translator *self, const memory_access *where, int first, LLVMTypeRef type)
{
    LLVMValueRef address =
        first ? advance_address(self, where, where->address, constant_32(self, first))
              : where->address;
    LLVMValueRef load = LLVMBuildLoad2(self->builder, type, address, "");
    LLVMSetAlignment(load, (unsigned)where->element_bytes);
    return load;
}

LLVMValueRef store_lanes(translator *self, const memory_access *where, int first,
                         LLVMValueRef value)
{
    LLVMValueRef address =
        first ? advance_address(self, where, where->address, constant_32(self, first))
              : where->address;
    LLVMValueRef store = LLVMBuildStore(self->builder, value, address);
    LLVMSetAlignment(store, (unsigned)where->element_bytes);
    return store;
}

static LLVMValueRef both(translator *self, LLVMValueRef left, LLVMValueRef right)
{
    if (!left || !right)
        return left ? left : right;
    return LLVMBuildAnd(self->builder, left, right, "");
}

LLVMValueRef unless_true(LLVMValueRef condition)
{
    return condition && condition == LLVMConstAllOnes(LLVMTypeOf(condition)) ? NULL : condition;
}

static void translate_predicate(translator *self, memory_access *where)
{
    pointer_list parts = {0};
    split_conjunction(where->place->operands[1], &parts);
    FOR_EACH (weft_expr, part, parts) {
        weft_expr *uniform = part->kind == EXPR_BROADCAST ? part->operands[0] : part;
        LLVMValueRef *half = uniform->lanes == 1 ? &where->guard : &where->mask;
        *half = both(self, *half, translate_expr(self, uniform));
    }
    where->guard = unless_true(where->guard);
    where->mask = unless_true(where->mask);
}

/* The address of an element. A constant term goes last, where it can be part of the instruction. */
static LLVMValueRef element_address(translator *self, const memory_access *where, weft_expr *index)
{
    int bits = 8 * self->target->pointer_bytes;
    bool has_offset =
        index->type == WEFT_INDEX && index->kind == EXPR_ADD && is_constant(index->operands[1]);
    LLVMValueRef address = has_offset ? element_address(self, where, index->operands[0])
                                      : buffer_address(self, where->place->buffer);
    return advance_address(self, where, address,
                           translate_as(self, has_offset ? index->operands[1] : index, bits));
}

static memory_access take_apart(translator *self, const weft_expr *place)
{
    weft_expr *index = place->operands[0];
    memory_access where = {.place = place,
                           .element = stored_type(self, place->type),
                           .element_bytes = (int)weft_type_size(place->type),
                           .lanes = place->lanes};
    translate_predicate(self, &where);
    bool is_ramp = index->kind == EXPR_RAMP;
    where.is_dense = index->lanes == 1 || (is_ramp && is_integer(index->operands[1], 1));
    if (where.is_dense) {
        weft_expr *first = is_ramp ? index->operands[0] : index;
        where.position = translate_as(self, first, 8 * self->target->pointer_bytes);
        where.address = element_address(self, &where, first);
        return where;
    }
    where.base = is_ramp ? element_address(self, &where, index->operands[0])
                         : buffer_address(self, place->buffer);
    if (is_ramp)
        index = make_ramp(make_like(index->operands[1], 0), index->operands[1], index->lanes);
    int bits = (int)lesser(value_bits(index, self->target), 8L * self->target->pointer_bytes);
    where.offsets = index;
    where.address = advance_address(self, &where, where.base, translate_as(self, index, bits));
    return where;
}

/* The guard and the mask as one. */
static LLVMValueRef whole_predicate(translator *self, const memory_access *where)
{
    return both(self, where->guard ? splat(self, where->guard, where->lanes) : NULL, where->mask);
}

static bool stays_inside(const memory_access *where)
{
    const weft_expr *index = where->place->operands[0];
    const buffer *storage = where->place->buffer;
    return index->low >= 0 && index->high < storage->count->low;
}

/* Something to read in place of memory that must not be touched. */
static LLVMValueRef zeros(translator *self, int bytes)
{
    int size = 16;
    while (size < bytes)
        size *= 2;
    LLVMTypeRef type = LLVMArrayType2(integer_type(self, 8), (uint64_t)size);
    LLVMValueRef global = map_get(&self->globals, type);
    if (!global) {
        global =
            LLVMAddGlobal(self->output, type, weft_format(self->context, "%s_zeros", self->name));
        LLVMSetInitializer(global, LLVMConstNull(type));
        LLVMSetGlobalConstant(global, true);
        LLVMSetLinkage(global, LLVMInternalLinkage);
        LLVMSetAlignment(global, (unsigned)lesser(size, self->target->buffer_alignment));
        map_put(&self->globals, type, global);
    }
    return global;
}

static LLVMValueRef all_lanes(const translator *self, int lanes)
{
    return LLVMConstAllOnes(with_lanes(integer_type(self, 1), lanes));
}

static LLVMValueRef gather(translator *self, const memory_access *where)
{
    LLVMTypeRef type = with_lanes(where->element, where->lanes);
    LLVMValueRef addresses = where->address;
    LLVMValueRef mask = whole_predicate(self, where);
    if (self->target->has_helium)
        return helium_gather(self, where, mask ? mask : all_lanes(self, where->lanes));
    /* LLVM would branch around each lane of a gather that the target cannot mask. */
    if (mask && !masks_cheaply(self->target)) {
        LLVMValueRef nowhere = splat(self, zeros(self, where->element_bytes), where->lanes);
        addresses = LLVMBuildSelect(self->builder, mask, addresses, nowhere, "");
        mask = NULL;
    }
    return call_intrinsic(
        self, (intrinsic_call){"llvm.masked.gather",
                               {type, LLVMTypeOf(addresses)},
                               {addresses, constant_32(self, where->element_bytes),
                                mask ? mask : all_lanes(self, where->lanes), LLVMConstNull(type)}});
}

/* One load as a vector would make LLVM keep the whole accumulator in a vector register. */
static LLVMValueRef load_one_by_one(translator *self, const memory_access *where, LLVMTypeRef type)
{
    LLVMValueRef value = LLVMGetPoison(type);
    for (int lane = 0; lane < where->lanes; lane++)
        value = LLVMBuildInsertElement(self->builder, value,
                                       load_lanes(self, where, lane, where->element),
                                       constant_32(self, lane), "");
    return value;
}

static LLVMValueRef load_dense(translator *self, memory_access where)
{
    LLVMTypeRef type = with_lanes(where.element, where.lanes);
    const buffer *storage = where.place->buffer;
    bool has_native_mask = where.mask && has_masked_access(self, &where);
    bool reads_all = storage->is_accumulator ||
                     (stays_inside(&where) && (!has_native_mask || storage->home == BUFFER_STACK));
    if (reads_all || (!where.guard && !where.mask)) {
        LLVMValueRef value = storage->has_lone_sums && where.lanes > 1
                                 ? load_one_by_one(self, &where, type)
                                 : load_lanes(self, &where, 0, type);
        LLVMValueRef predicate = whole_predicate(self, &where);
        return predicate ? LLVMBuildSelect(self->builder, predicate, value, LLVMConstNull(type), "")
                         : value;
    }
    if (where.mask && (has_native_mask || !LLVMIsConstant(where.mask))) {
        where.mask = whole_predicate(self, &where);
    } else if (where.guard) {
        where.address = LLVMBuildSelect(self->builder, where.guard, where.address,
                                        zeros(self, where.lanes * where.element_bytes), "");
    }
    return where.mask ? load_masked(self, &where) : load_lanes(self, &where, 0, type);
}

LLVMValueRef translate_load(translator *self, weft_expr *load)
{
    memory_access where = take_apart(self, load);
    LLVMValueRef value = where.is_dense ? load_dense(self, where) : gather(self, &where);
    if (load->type != WEFT_BOOL)
        return value;
    return LLVMBuildICmp(self->builder, LLVMIntNE, value, LLVMConstNull(LLVMTypeOf(value)), "");
}

/* Where the target has no instruction, LLVM would take each lane's address out of a vector. */
static bool scatter_by_constant_stride(translator *self, const memory_access *where,
                                       LLVMValueRef mask, LLVMValueRef value)
{
    const weft_expr *offsets = where->offsets;
    bool has_instruction =
        masks_cheaply(self->target) && where->element_bytes >= (int)sizeof(int32_t);
    if (has_instruction || offsets->kind != EXPR_RAMP || !is_constant(offsets->operands[1]) ||
        !is_constant_mask(mask) || offsets->low < INT32_MIN || offsets->high > INT32_MAX)
        return false;
    memory_access first = *where;
    first.address = where->base;
    for (int lane = 0; lane < where->lanes; lane++) {
        LLVMValueRef position = constant_32(self, lane);
        if (!LLVMIsNull(LLVMConstExtractElement(mask, position)))
            store_lanes(self, &first, lane * (int)offsets->operands[1]->integer,
                        LLVMBuildExtractElement(self->builder, value, position, ""));
    }
    return true;
}

static void scatter(translator *self, const memory_access *where, LLVMValueRef value)
{
    LLVMValueRef mask = where->mask ? where->mask : all_lanes(self, where->lanes);
    if (self->target->has_helium) {
        helium_scatter(self, where, mask, value);
        return;
    }
    if (scatter_by_constant_stride(self, where, mask, value))
        return;
    call_intrinsic(self, (intrinsic_call){"llvm.masked.scatter",
                                          {LLVMTypeOf(value), LLVMTypeOf(where->address)},
                                          {value, where->address,
                                           constant_32(self, where->element_bytes), mask}});
}

/* The instruction needs an aligned address, which a tensor need not have. */
static void store_past_caches(translator *self, const memory_access *where, LLVMValueRef value)
{
    int bytes = where->lanes * where->element_bytes;
    int alignment = (int)lesser(bytes & -bytes, self->target->vector_bytes);
    LLVMTypeRef word = integer_type(self, 8 * self->target->pointer_bytes);
    LLVMValueRef excess =
        LLVMBuildAnd(self->builder, LLVMBuildPtrToInt(self->builder, where->address, word, ""),
                     constant_of(word, alignment - 1), "");
    fork_in_code blocks = begin_if(self, LLVMBuildIsNull(self->builder, excess, ""), true);
    LLVMValueRef store = store_lanes(self, where, 0, value);
    LLVMSetAlignment(store, (unsigned)alignment);
    LLVMMetadataRef one = LLVMValueAsMetadata(constant_32(self, 1));
    LLVMSetMetadata(store,
                    LLVMGetMDKindIDInContext(self->llvm, "nontemporal", strlen("nontemporal")),
                    LLVMMetadataAsValue(self->llvm, LLVMMDNodeInContext2(self->llvm, &one, 1)));
    begin_else(self, blocks);
    store_lanes(self, where, 0, value);
    end_else(self, blocks);
    self->needs_fence = true;
}

static void store_unguarded(translator *self, const memory_access *where, LLVMValueRef value,
                            bool is_nontemporal)
{
    if (!where->is_dense)
        scatter(self, where, value);
    else if (where->mask)
        store_masked(self, where, value);
    else if (is_nontemporal && self->target->has_nontemporal_stores && where->lanes > 1)
        store_past_caches(self, where, value);
    else
        store_lanes(self, where, 0, value);
}

static void store_one(translator *self, const memory_access *where, LLVMValueRef value,
                      bool is_nontemporal)
{
    LLVMTypeRef type = with_lanes(where->element, where->lanes);
    if (where->place->type == WEFT_BOOL)
        value = LLVMBuildZExt(self->builder, value, type, "");
    /* A blend keeps an accumulator in registers, which a masked store would not. */
    if (where->is_dense && where->place->buffer->is_accumulator) {
        LLVMValueRef predicate = whole_predicate(self, where);
        if (predicate)
            value = LLVMBuildSelect(self->builder, predicate, value,
                                    load_lanes(self, where, 0, type), "");
        store_lanes(self, where, 0, value);
    } else if (where->guard) {
        fork_in_code blocks = begin_if(self, where->guard, false);
        store_unguarded(self, where, value, is_nontemporal);
        begin_else(self, blocks);
        end_else(self, blocks);
    } else {
        store_unguarded(self, where, value, is_nontemporal);
    }
}

void translate_store(translator *self, const statement *store)
{
    memory_access places[WEFT_MAX_TUPLE];
    LLVMValueRef values[WEFT_MAX_TUPLE];
    for (int k = 0; k < store->store_count; k++) {
        values[k] = store->places[k]->type == WEFT_INDEX ? translate_as(self, store->values[k], 64)
                                                         : translate_expr(self, store->values[k]);
        places[k] = take_apart(self, store->places[k]);
    }
    for (int k = 0; k < store->store_count; k++)
        store_one(self, &places[k], values[k], store->is_nontemporal);
}

void prefetch_address(translator *self, LLVMValueRef address)
{
    enum {
        FOR_READING = 0,
        INTO_EVERY_LEVEL = 3,
        DATA_CACHE = 1
    };
    call_intrinsic(self, (intrinsic_call){"llvm.prefetch",
                                          {self->pointer},
                                          {address, constant_32(self, FOR_READING),
                                           constant_32(self, INTO_EVERY_LEVEL),
                                           constant_32(self, DATA_CACHE)}});
}

void translate_prefetch(translator *self, weft_expr *load)
{
    LLVMValueRef address = take_apart(self, load).address;
    if (lanes_of(address) > 1)
        address = LLVMBuildExtractElement(self->builder, address, constant_32(self, 0), "");
    prefetch_address(self, address);
}

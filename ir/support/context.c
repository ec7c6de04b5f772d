/* The context: an arena, the objects that it has adopted, and the first error. */
#include "ir/support/context.h"

#include "ir/expr/expr.h"

#include <stdalign.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    BLOCK_BYTES = 64 * 1024
};

typedef struct block {
    struct block *previous;
    size_t used;
    size_t capacity;
    alignas(max_align_t) char bytes[];
} block;

typedef struct adoption {
    struct adoption *previous;
    void (*release)(void *);
    void *object;
} adoption;

typedef struct interned {
    const void *bytes;
    UT_hash_handle hh;
} interned;

struct weft_context {
    weft_progress_observer *observe_progress;
    void *progress_state;
    block *blocks;
    adoption *adoptions;
    interned *interned;
    weft_expr *exprs;
    pointer_map sizes;
    pointer_map operators;
    uint64_t use_count;
    uint32_t last_id;
    weft_status status;
    const char *error;
    pointer_list warnings;
};

const char *weft_version(void)
{
    return WEFT_VERSION;
}

weft_context *weft_context_create(void)
{
    return calloc(1, sizeof(weft_context));
}

static void release_adoptions(weft_context *context, const adoption *first_kept)
{
    for (; context->adoptions != first_kept; context->adoptions = context->adoptions->previous)
        context->adoptions->release(context->adoptions->object);
}

static void free_blocks(weft_context *context, const block *first_kept)
{
    while (context->blocks != first_kept) {
        block *previous = context->blocks->previous;
        free(context->blocks);
        context->blocks = previous;
    }
}

void weft_context_free(weft_context *context)
{
    if (!context)
        return;
    release_adoptions(context, NULL);
    HASH_CLEAR(hh, context->interned);
    HASH_CLEAR(hh, context->exprs);
    map_clear(&context->sizes);
    map_clear(&context->operators);
    free_blocks(context, NULL);
    free(context);
}

__attribute__((weak)) void weft_out_of_memory(void)
{
    abort();
}

static block *add_block(block **position, size_t capacity)
{
    block *fresh = calloc(1, sizeof(block) + capacity);
    if (!fresh)
        weft_out_of_memory();
    fresh->capacity = capacity;
    fresh->previous = *position;
    *position = fresh;
    return fresh;
}

void *arena_allocate(weft_context *context, size_t bytes)
{
    bytes = (bytes + alignof(max_align_t) - 1) / alignof(max_align_t) * alignof(max_align_t);
    block *current = context->blocks;
    context->use_count++;
    /* A large request gets its own block, behind the current one, which stays in use. */
    if (current && bytes > BLOCK_BYTES / 4)
        current = add_block(&current->previous, bytes);
    else if (!current || current->capacity - current->used < bytes)
        current = add_block(&context->blocks, bytes > BLOCK_BYTES ? bytes : BLOCK_BYTES);
    current->used += bytes;
    return current->bytes + current->used - bytes;
}

void *arena_copy(weft_context *context, const void *source, size_t bytes)
{
    void *copy = arena_allocate(context, bytes);
    return bytes ? memcpy(copy, source, bytes) : copy;
}

void context_adopt(weft_context *context, void (*release)(void *), void *object)
{
    adoption entry = {context->adoptions, release, object};
    context->adoptions = arena_copy(context, &entry, sizeof entry);
}

static void release_array(void *array)
{
    weft_array_free(array);
}

weft_array *context_adopt_array(weft_context *context, weft_array *array)
{
    if (array)
        context_adopt(context, release_array, array);
    return array;
}

__attribute__((format(printf, 2, 0))) static const char *
format_list(weft_context *context, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(NULL, 0, format, again);
    va_end(again);
    if (length < 0)
        return "";
    char *text = arena_allocate(context, (size_t)length + 1);
    (void)vsnprintf(text, (size_t)length + 1, format, arguments);
    return text;
}

const char *weft_format(weft_context *context, const char *format, ...)
{
    if (!context)
        return "";
    va_list arguments;
    va_start(arguments, format);
    const char *text = format_list(context, format, arguments);
    va_end(arguments);
    return text;
}

weft_status weft_context_status(const weft_context *context)
{
    return context ? context->status : WEFT_BAD_ARGUMENT;
}

bool context_failed(const weft_context *context)
{
    return weft_context_status(context) != WEFT_OK;
}

const char *weft_error(const weft_context *context)
{
    return context ? context->error : "there is no context";
}

void weft_clear_error(weft_context *context)
{
    if (!context)
        return;
    context->status = WEFT_OK;
    context->error = NULL;
}

weft_status weft_fail(weft_context *context, weft_status status, const char *format, ...)
{
    if (context_failed(context))
        return weft_context_status(context);
    va_list arguments;
    va_start(arguments, format);
    context->error = format_list(context, format, arguments);
    va_end(arguments);
    context->status = status == WEFT_OK ? WEFT_BAD_ARGUMENT : status;
    return context->status;
}

void context_locate_error(weft_context *context, const char *format, ...)
{
    if (!context || !context->error)
        return;
    va_list arguments;
    va_start(arguments, format);
    const char *where = format_list(context, format, arguments);
    va_end(arguments);
    context->error = weft_format(context, "%s: %s", where, context->error);
}

void context_warn(weft_context *context, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    list_append(context, &context->warnings, format_list(context, format, arguments));
    va_end(arguments);
}

const char *weft_warning(const weft_context *context, int index)
{
    bool exists = context && index >= 0 && index < context->warnings.count;
    return exists ? context->warnings.items[index] : NULL;
}

const void *intern_bytes(weft_context *context, const void *bytes, size_t length)
{
    interned *entry = NULL;
    context->use_count++;
    HASH_FIND(hh, context->interned, bytes, length, entry);
    if (!entry) {
        entry = ARENA_NEW(context, interned, 1);
        entry->bytes = arena_copy(context, bytes, length);
        HASH_ADD_KEYPTR(hh, context->interned, entry->bytes, length, entry);
    }
    return entry->bytes;
}

const char *intern_text(weft_context *context, const char *text)
{
    return intern_bytes(context, text, strlen(text) + 1);
}

uint32_t context_next_id(weft_context *context)
{
    return ++context->last_id;
}

weft_expr **context_expr_table(weft_context *context)
{
    context->use_count++;
    return &context->exprs;
}

pointer_map *context_sizes(weft_context *context)
{
    return &context->sizes;
}

pointer_map *context_operators(weft_context *context)
{
    return &context->operators;
}

uint64_t context_use_count(const weft_context *context)
{
    return context->use_count;
}

scratch_mark begin_scratch(weft_context *context)
{
    scratch_mark start = {context->blocks,  context->adoptions, HASH_COUNT(context->interned),
                          context->last_id, context->warnings,  context->observe_progress};
    add_block(&context->blocks, BLOCK_BYTES);
    context->observe_progress = NULL;
    return start;
}

void keep_scratch(weft_context *context, const scratch_mark *start)
{
    context->observe_progress = start->observe_progress;
}

/* An older expression may remember a newer one as its simplest form, or a newer walk. */
static void forget_exprs(weft_context *context, uint32_t last_id)
{
    weft_expr *expr = NULL, *next = NULL;
    HASH_ITER (hh, context->exprs, expr, next) {
        expr->last_walk = 0;
        if (expr->simplified && expr->simplified->id > last_id)
            expr->simplified = NULL;
        if (expr->id > last_id)
            HASH_DEL(context->exprs, expr);
    }
    context->last_id = last_id;
}

/* The table lists its entries in the order in which they came. */
static void forget_interned(weft_context *context, unsigned kept_count)
{
    interned *entry = NULL, *next = NULL;
    unsigned position = 0;
    HASH_ITER (hh, context->interned, entry, next)
        if (position++ >= kept_count)
            HASH_DEL(context->interned, entry);
}

void end_scratch(weft_context *context, const scratch_mark *start)
{
    char *error = context->error ? strdup(context->error) : NULL;
    if (context->error && !error)
        weft_out_of_memory();
    release_adoptions(context, start->adoptions);
    forget_exprs(context, start->last_id);
    forget_interned(context, start->interned_count);
    free_blocks(context, start->blocks);
    context->warnings = start->warnings;
    keep_scratch(context, start);
    if (error)
        context->error = weft_format(context, "%s", error);
    free(error);
}

void weft_observe_progress(weft_context *context, weft_progress_observer *observe, void *state)
{
    if (!context)
        return;
    context->observe_progress = observe;
    context->progress_state = state;
}

void context_tell_progress(weft_context *context, const char *activity, int done, int total)
{
    if (context->observe_progress)
        context->observe_progress(context->progress_state, activity, done, total);
}

/* The context's inside: its arena, its error, and the small containers that live in it. */
#ifndef WEFT_IR_SUPPORT_CONTEXT_H
#define WEFT_IR_SUPPORT_CONTEXT_H

#include <weft/array.h>
#include <weft/context.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))

/* What uthash's tables do when they cannot grow. */
#undef uthash_fatal
#define uthash_fatal(message) weft_out_of_memory()

/* Zeroed memory that lasts as long as the context. It is for the IR's small objects, and so cannot
 * fail; whatever a user's file can make large is an array, or is checked against a limit first. */
void *arena_allocate(weft_context *context, size_t bytes);
void *arena_copy(weft_context *context, const void *source, size_t bytes);
#define ARENA_NEW(context, type, count) ((type *)arena_allocate(context, sizeof(type) * (count)))

/* Has the context call `release(object)` when it is freed, latest first. */
void context_adopt(weft_context *context, void (*release)(void *), void *object);
/* Makes `array`, which may be NULL, the context's own. Returns it. */
weft_array *context_adopt_array(weft_context *context, weft_array *array);
/* A copy for the caller to free, or NULL after an error. */
weft_array *copy_array(weft_context *context, const weft_array *array);

/* Whether an int8 or uint8 array stands for a file's 4-bit integers, with a byte for each. */
bool array_holds_nibbles(const weft_array *array);
void mark_as_nibbles(weft_array *array);

/* Whether the context is NULL or holds an error. */
bool context_failed(const weft_context *context);
/* Puts "<where>: " in front of the error's message, if there is an error. */
void context_locate_error(weft_context *context, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void context_warn(weft_context *context, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

void context_tell_progress(weft_context *context, const char *activity, int done, int total);

/* A list of pointers in the arena. Zeroed, it is empty. */
typedef struct pointer_list {
    int count;
    void **items;
} pointer_list;

void list_append(weft_context *context, pointer_list *list, const void *item);
/* The item's position, or -1. */
int list_find(const pointer_list *list, const void *item);
/* Appends the item unless it is there. */
void list_include(weft_context *context, pointer_list *list, const void *item);
void list_extend(weft_context *context, pointer_list *list, const pointer_list *more);
/* Takes the item out if it is there, and keeps the order of the rest. */
void list_remove(pointer_list *list, const void *item);

/* FOR_EACH(weft_expr, read, reads) { ... } visits each item as a `weft_expr *read`. No item is
 * NULL. The list may grow meanwhile. */
/* NOLINTBEGIN(bugprone-macro-parentheses): a declaration takes none */
#define FOR_EACH(type, item, list)                                                                 \
    for (int item##_index = 0, item##_goes_on = 1; item##_goes_on; item##_goes_on = 0)             \
        for (type * item; item##_index < (list).count && (item = (list).items[item##_index]);      \
             item##_index++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* A hash table from pointers to pointers. Zeroed, it is empty; map_clear frees it. */
typedef struct pointer_map {
    struct map_entry *entries;
} pointer_map;

void *map_get(const pointer_map *map, const void *key);
void map_put(pointer_map *map, const void *key, const void *value);
void map_clear(pointer_map *map);
/* An empty map that the context clears. */
pointer_map *context_new_map(weft_context *context);

/* The context's one copy of `text`, so that names can be compared and hashed as pointers. */
const char *intern_text(weft_context *context, const char *text);
const void *intern_bytes(weft_context *context, const void *bytes, size_t length);

/* Numbers that grow with each call, to order objects the same way in every run. */
uint32_t context_next_id(weft_context *context);
/* Where ir/expr/expr.c keeps the interned expressions, and the sizes by name. */
struct weft_expr **context_expr_table(weft_context *context);
pointer_map *context_sizes(weft_context *context);
/* Where compiler/model/ keeps the operators that a user has registered. */
pointer_map *context_operators(weft_context *context);

/* Scratch memory. Ending it frees all that the context has made or adopted since it began, and
 * forgets those warnings, so no older object may have been changed to point to any of that. An
 * error is kept. Scratches nest. */
typedef struct scratch_mark {
    struct block *blocks;
    struct adoption *adoptions;
    unsigned interned_count;
    uint32_t last_id;
    pointer_list warnings;
    weft_progress_observer *observe_progress; /* which hears nothing meanwhile */
} scratch_mark;

scratch_mark begin_scratch(weft_context *context);
void end_scratch(weft_context *context, const scratch_mark *start);
/* Ends it without freeing anything. */
void keep_scratch(weft_context *context, const scratch_mark *start);
/* A number that changes whenever the context makes an object, or hands out an interned one. */
uint64_t context_use_count(const weft_context *context);

#endif

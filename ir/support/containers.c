/* Lists and maps of pointers. */
#include "ir/support/context.h"

#include <stdlib.h>
#include <string.h>
#include <uthash.h>

typedef struct map_entry {
    const void *key;
    const void *value;
    UT_hash_handle hh;
} map_entry;

void list_append(weft_context *context, pointer_list *list, const void *item)
{
    /* The capacity is the next power of two, so it need not be stored. */
    if ((list->count & (list->count - 1)) == 0) {
        void **items = ARENA_NEW(context, void *, list->count ? 2 * (size_t)list->count : 1);
        for (int i = 0; i < list->count; i++)
            items[i] = list->items[i];
        list->items = items;
    }
    list->items[list->count++] = (void *)item;
}

int list_find(const pointer_list *list, const void *item)
{
    for (int i = 0; i < list->count; i++)
        if (list->items[i] == item)
            return i;
    return -1;
}

void list_include(weft_context *context, pointer_list *list, const void *item)
{
    if (list_find(list, item) < 0)
        list_append(context, list, item);
}

void list_extend(weft_context *context, pointer_list *list, const pointer_list *more)
{
    for (int i = 0; i < more->count; i++)
        list_append(context, list, more->items[i]);
}

void list_remove(pointer_list *list, const void *item)
{
    int position = list_find(list, item);
    if (position < 0)
        return;
    list->count--;
    for (int i = position; i < list->count; i++)
        list->items[i] = list->items[i + 1];
}

static map_entry *find_entry(const pointer_map *map, const void *key)
{
    map_entry *entry = NULL;
    HASH_FIND_PTR(map->entries, &key, entry);
    return entry;
}

void *map_get(const pointer_map *map, const void *key)
{
    map_entry *entry = find_entry(map, key);
    return entry ? (void *)entry->value : NULL;
}

void map_put(pointer_map *map, const void *key, const void *value)
{
    map_entry *entry = find_entry(map, key);
    if (!entry) {
        entry = calloc(1, sizeof *entry);
        if (!entry)
            weft_out_of_memory();
        entry->key = key;
        HASH_ADD_PTR(map->entries, key, entry);
    }
    entry->value = value;
}

void map_clear(pointer_map *map)
{
    map_entry *entry = map->entries;
    HASH_CLEAR(hh, map->entries);
    while (entry) {
        map_entry *next = entry->hh.next;
        free(entry);
        entry = next;
    }
}

static void release_map(void *map)
{
    map_clear(map);
}

pointer_map *context_new_map(weft_context *context)
{
    pointer_map *map = ARENA_NEW(context, pointer_map, 1);
    context_adopt(context, release_map, map);
    return map;
}

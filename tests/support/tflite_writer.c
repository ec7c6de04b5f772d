/* The text becomes a tree of tables and vectors, which is then laid out parents first. */
#include "tests/support/tflite_writer.h"

#include "compiler/tflite/tflite.h"

#include <assert.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_FIELDS = 8,
    MOST_WORDS = 16,
    MOST_BYTES = 1 << 16,
    CUSTOM_CODE = 32,
};

/* A table, whose fields have four bytes each; a vector of tables; or a vector of numbers. */
typedef struct part {
    bool is_table;
    int32_t numbers[MOST_FIELDS];
    bool has_number[MOST_FIELDS];
    const struct part *children[MOST_FIELDS];
    pointer_list tables;
    const weft_array *elements;
} part;

typedef struct writer {
    weft_context *context;
    part *model;
    part *graph;
    pointer_list names; /* of the graph's tensors */
    const char *inputs; /* the graph's, with commas between */
    const char *outputs;
    uint8_t *bytes;
    size_t size;
} writer;

void fill_with_pattern(weft_array *array, uint32_t seed)
{
    weft_type type = weft_array_type(array);
    for (int64_t i = 0; i < weft_array_count(array); i++) {
        seed = (seed * 1664525U) + 1013904223U;
        int32_t bits = (int32_t)(seed >> 16) - 32768;
        if (weft_type_is_float(type))
            weft_array_set_real(array, i, bits / 16384.0);
        else
            weft_array_set_integer(array, i, weft_type_size(type) > 2 ? bits / 16 : bits);
    }
}

static part *new_part(writer *self, bool is_table)
{
    return arena_copy(self->context, &(part){.is_table = is_table}, sizeof(part));
}

static void set_number(part *table, int field, int64_t number)
{
    table->numbers[field] = (int32_t)number;
    table->has_number[field] = true;
}

/* Appends a table to the vector in `field`. Sets its position there, unless that is NULL. */
static part *add_table(writer *self, part *parent, int field, int *position)
{
    if (!parent->children[field])
        parent->children[field] = new_part(self, false);
    pointer_list *tables = &((part *)parent->children[field])->tables;
    if (position)
        *position = tables->count;
    list_append(self->context, tables, new_part(self, true));
    return tables->items[tables->count - 1];
}

static weft_array *set_vector(writer *self, part *table, int field, weft_type type, int64_t count)
{
    part *vector = new_part(self, false);
    weft_array *elements = weft_array_create(self->context, type, 1, &count);
    vector->elements = context_adopt_array(self->context, elements);
    table->children[field] = vector;
    return elements;
}

static void set_bytes(writer *self, part *table, int field, const void *bytes, size_t size)
{
    memcpy(weft_array_data(set_vector(self, table, field, WEFT_U8, (int64_t)size)), bytes, size);
}

/* The numbers at the start of `text`, with commas between. */
static weft_array *set_numbers(writer *self, part *table, int field, weft_type type, char *text)
{
    int64_t count = strspn(text, "-0123456789") > 0;
    for (size_t i = 0; i < strspn(text, "-0123456789.e,"); i++)
        count += text[i] == ',';
    weft_array *numbers = set_vector(self, table, field, type, count);
    for (int64_t i = 0; i < count; i++, text++)
        weft_array_set_real(numbers, i, strtod(text, &text));
    return numbers;
}

static void set_tensors(writer *self, part *table, int field, const char *names)
{
    const char *numbers = "";
    char *rest = strcmp(names, "-") == 0 ? NULL : (char *)weft_format(self->context, "%s", names);
    for (const char *name; (name = strsep(&rest, ",")) && *name;)
        numbers = weft_format(self->context, "%s%s%d", numbers, *numbers ? "," : "",
                              list_find(&self->names, intern_text(self->context, name)));
    set_numbers(self, table, field, WEFT_I32, (char *)numbers);
}

static void add_scales(writer *self, part *tensor, char *text)
{
    part *scales = new_part(self, true);
    tensor->children[4] = scales;
    int64_t count = weft_array_count(set_numbers(self, scales, 2, WEFT_F32, text));
    weft_array *zeros = set_vector(self, scales, 3, WEFT_I64, count);
    for (int64_t i = 0; i < count; i++)
        weft_array_set_integer(zeros, i, strtol(strchr(text, '@') + 1, NULL, 10));
    if (strchr(text, '/'))
        set_number(scales, 6, strtol(strchr(text, '/') + 1, NULL, 10));
}

static void add_data(writer *self, part *tensor, weft_type type, int64_t count, char *listed)
{
    int position = 0;
    part *buffer = add_table(self, self->model, 4, &position);
    set_number(tensor, 2, position);
    weft_array *values = listed ? set_numbers(self, buffer, 0, type, listed)
                                : set_vector(self, buffer, 0, type, count);
    if (!listed)
        fill_with_pattern(values, (uint32_t)position);
    set_bytes(self, buffer, 0, weft_array_data(values), weft_array_bytes(values));
}

static void add_tensor(writer *self, char **words, int count)
{
    part *tensor = add_table(self, self->graph, 0, NULL);
    list_append(self->context, &self->names, intern_text(self->context, words[1]));
    set_bytes(self, tensor, 3, words[1], strlen(words[1]));
    const char *type_name = strsep(&words[2], "[");
    int type = 0;
    while (strcmp(tflite_element(type).name, type_name) != 0)
        type++;
    set_number(tensor, 1, type);
    const weft_array *shape = set_numbers(self, tensor, 0, WEFT_I32, words[2]);
    int64_t elements = 1;
    for (int64_t axis = 0; axis < weft_array_count(shape); axis++)
        elements *= weft_array_get_integer(shape, axis);
    if (count > 3 && strchr(words[3], '@'))
        add_scales(self, tensor, words[3]);
    if (strcmp(words[0], "const") == 0)
        add_data(self, tensor,
                 tflite_element(type).is_supported ? tflite_element(type).type : WEFT_I8, elements,
                 *words[count - 1] == '=' ? words[count - 1] + 1 : NULL);
    set_number(tensor, 5, strcmp(words[0], "var") == 0);
    const char **list = strcmp(words[0], "in") == 0 ? &self->inputs : &self->outputs;
    if (strcmp(words[0], "in") == 0 || strcmp(words[0], "out") == 0)
        *list = weft_format(self->context, "%s%s,", *list, words[1]);
}

static part *options_of(writer *self, char **words, int count)
{
    part *options = new_part(self, true);
    for (int field = 0; field < count; field++) {
        float real = strtof(words[field], NULL);
        if (isalpha((unsigned char)*words[field]))
            set_bytes(self, options, field, words[field], strlen(words[field]));
        else
            set_number(options, field, (int64_t)real);
        if (strchr(words[field], '.'))
            memcpy(&options->numbers[field], &real, sizeof real);
    }
    return options;
}

static void add_operator(writer *self, char **words, int count)
{
    const char *name = strsep(&words[0], "/");
    int number = 0, position = 0;
    while (tflite_operator_name(number) && strcmp(tflite_operator_name(number), name) != 0)
        number++;
    part *code = add_table(self, self->model, 1, &position);
    if (!tflite_operator_name(number)) {
        number = CUSTOM_CODE;
        set_bytes(self, code, 1, name, strlen(name));
    }
    /* As in old files, a small code is in the first field alone. */
    set_number(code, 0, number < INT8_MAX ? number : INT8_MAX);
    set_number(code, 3, number < INT8_MAX ? 0 : number);
    part *made = add_table(self, self->graph, 3, NULL);
    set_number(made, 0, position);
    set_tensors(self, made, 1, words[1]);
    set_tensors(self, made, 2, words[2]);
    if (words[0]) {
        set_number(made, 3, strtol(words[0], NULL, 10));
        made->children[4] = options_of(self, words + 3, count - 3);
    }
}

static void begin_subgraph(writer *self)
{
    self->graph = add_table(self, self->model, 2, NULL);
    self->names = (pointer_list){0};
    self->inputs = self->outputs = "";
}

static void add_statement(writer *self, char *text)
{
    char *words[MOST_WORDS], *rest = NULL;
    int count = 0;
    for (char *word = strtok_r(text, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
        words[count++] = word;
    if (count == 1)
        begin_subgraph(self);
    else if (count > 2)
        (islower((unsigned char)*words[0]) ? add_tensor : add_operator)(self, words, count);
    set_tensors(self, self->graph, 1, self->inputs);
    set_tensors(self, self->graph, 2, self->outputs);
}

static size_t append(writer *self, const void *bytes, size_t size)
{
    assert(self->size + size < MOST_BYTES);
    memcpy(self->bytes + self->size, bytes, size);
    self->size += size;
    return self->size - size;
}

static size_t append_word(writer *self, int64_t word)
{
    return append(self, &(int32_t){(int32_t)word}, 4);
}

static size_t lay_out(writer *self, const part *item);

static void link_to(writer *self, size_t from, const part *item)
{
    uint32_t distance = (uint32_t)(lay_out(self, item) - from);
    memcpy(self->bytes + from, &distance, sizeof distance);
}

static size_t lay_out_table(writer *self, const part *table)
{
    uint16_t offsets[2 + MOST_FIELDS] = {sizeof offsets, 4 + sizeof table->numbers};
    for (int i = 0; i < MOST_FIELDS; i++)
        offsets[2 + i] = table->has_number[i] || table->children[i] ? 4 + (4 * i) : 0;
    append(self, offsets, sizeof offsets);
    size_t start = append_word(self, sizeof offsets);
    append(self, table->numbers, sizeof table->numbers);
    for (int i = 0; i < MOST_FIELDS; i++)
        if (table->children[i])
            link_to(self, start + offsets[2 + i], table->children[i]);
    return start;
}

static size_t lay_out(writer *self, const part *item)
{
    /* This ends a string with a NUL, and aligns a vector's elements to 8 bytes. */
    self->size = ((self->size + 4) / 8 * 8) + 4;
    if (item->is_table)
        return lay_out_table(self, item);
    if (item->elements) {
        size_t start = append_word(self, weft_array_count(item->elements));
        append(self, weft_array_data(item->elements), weft_array_bytes(item->elements));
        return start;
    }
    size_t start = append_word(self, item->tables.count);
    self->size += 4 * (size_t)item->tables.count;
    FOR_EACH (const part, table, item->tables)
        link_to(self, start + 4 + (4 * (size_t)table_index), table);
    return start;
}

void *write_tflite(weft_context *context, const char *text, size_t *size)
{
    writer self = {context, .bytes = arena_allocate(context, MOST_BYTES)};
    self.model = new_part(&self, true);
    set_number(self.model, 0, 3);
    add_table(&self, self.model, 4, NULL); /* the empty buffer */
    begin_subgraph(&self);
    for (char *rest = (char *)weft_format(context, "%s", text); rest;)
        add_statement(&self, strsep(&rest, ";"));
    append_word(&self, 0);
    append(&self, "TFL3", 4);
    link_to(&self, 0, self.model);
    *size = self.size + 1;
    return self.bytes;
}

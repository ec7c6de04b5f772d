/* Joins 64-bit ELF objects into one, as `ld -r` does. Each keeps its own sections, so no code moves
 * and only the numbers of sections and symbols change. The constants come last in the file, which
 * lets the caller write them from where they lie. */
#include "codegen/llvm/parts.h"

#include <elf.h>
#include <string.h>

/* The sections that come before those of the parts. */
enum {
    SYMBOLS = 1,
    NAMES,
    CONSTANTS,
    OWN_SECTIONS,
};

/* One of the objects that are joined. */
typedef struct input {
    const char *bytes;
    Elf64_Shdr *sections;
    int section_count;
    Elf64_Sym *symbols;
    int symbol_count;
    const char *names; /* LLVM has one table for those of sections and symbols */
    uint32_t *new_section;
    uint32_t *new_symbol;
} input;

typedef struct linker {
    weft_context *context;
    UT_string file;
    UT_string names;
    UT_string symbols;
    Elf64_Shdr *sections;
    int section_count;
    pointer_map numbers; /* the interned name of a symbol that parts share -> its new number */
} linker;

/* Gives the offset of the bytes. The text doubles as it grows, which utstring's own does not. */
static size_t append_bytes(UT_string *text, const void *bytes, size_t size)
{
    size_t offset = utstring_len(text);
    if (text->n - offset <= size)
        utstring_reserve(text, text->n + size + 1);
    utstring_bincpy(text, bytes, size);
    return offset;
}

static size_t padding(size_t size, size_t alignment)
{
    return alignment ? (alignment - size % alignment) % alignment : 0;
}

static size_t append_aligned(linker *self, const void *bytes, size_t size, size_t alignment)
{
    while (padding(utstring_len(&self->file), alignment))
        append_bytes(&self->file, "", 1);
    return append_bytes(&self->file, bytes, size);
}

static uint32_t add_name(linker *self, const char *name)
{
    return *name ? (uint32_t)append_bytes(&self->names, name, strlen(name) + 1) : 0;
}

static uint32_t symbol_count(const linker *self)
{
    return (uint32_t)(utstring_len(&self->symbols) / sizeof(Elf64_Sym));
}

static uint32_t add_symbol(linker *self, const char *name, Elf64_Sym symbol, bool is_shared)
{
    uint32_t number = symbol_count(self);
    symbol.st_name = add_name(self, name);
    append_bytes(&self->symbols, &symbol, sizeof symbol);
    if (is_shared)
        map_put(&self->numbers, intern_text(self->context, name),
                arena_copy(self->context, &number, sizeof number));
    return number;
}

/* Also gives the object's sections their new numbers. */
static input read_input(linker *self, const char *bytes)
{
    Elf64_Ehdr header;
    memcpy(&header, bytes, sizeof header);
    input object = {bytes, .section_count = header.e_shnum};
    object.sections =
        arena_copy(self->context, bytes + header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr));
    object.names = bytes + object.sections[header.e_shstrndx].sh_offset;
    object.new_section = ARENA_NEW(self->context, uint32_t, header.e_shnum);
    for (int i = 1; i < object.section_count; i++) {
        const Elf64_Shdr *section = &object.sections[i];
        if (section->sh_type == SHT_SYMTAB) {
            object.symbols =
                arena_copy(self->context, bytes + section->sh_offset, section->sh_size);
            object.symbol_count = (int)(section->sh_size / sizeof(Elf64_Sym));
        } else if (section->sh_type != SHT_STRTAB) {
            object.new_section[i] = (uint32_t)self->section_count++;
        }
    }
    object.new_symbol = ARENA_NEW(self->context, uint32_t, object.symbol_count + 1);
    return object;
}

/* In the order in which they are numbered: ELF wants local symbols first. */
typedef enum symbol_class {
    PRIVATE, /* local, or hidden only so that another part can use it */
    EXPORTED,
    UNDEFINED,
} symbol_class;

static symbol_class class_of(const Elf64_Sym *symbol)
{
    if (symbol->st_shndx == SHN_UNDEF)
        return UNDEFINED;
    bool is_hidden = ELF64_ST_VISIBILITY(symbol->st_other) == STV_HIDDEN;
    return is_hidden || ELF64_ST_BIND(symbol->st_info) == STB_LOCAL ? PRIVATE : EXPORTED;
}

static void add_symbols(linker *self, const input *object, symbol_class wanted)
{
    for (int i = 1; i < object->symbol_count; i++) {
        Elf64_Sym symbol = object->symbols[i];
        if (class_of(&symbol) != wanted)
            continue;
        const char *name = object->names + symbol.st_name;
        bool is_shared = ELF64_ST_BIND(symbol.st_info) != STB_LOCAL;
        const uint32_t *known =
            is_shared ? map_get(&self->numbers, intern_text(self->context, name)) : NULL;
        if (symbol.st_shndx < SHN_LORESERVE)
            symbol.st_shndx = (Elf64_Section)object->new_section[symbol.st_shndx];
        if (wanted == PRIVATE) {
            symbol.st_info = ELF64_ST_INFO(STB_LOCAL, ELF64_ST_TYPE(symbol.st_info));
            symbol.st_other = STV_DEFAULT;
        }
        object->new_symbol[i] = known ? *known : add_symbol(self, name, symbol, is_shared);
    }
}

static void add_piece(weft_context *context, pointer_list *pieces, const void *bytes, size_t size)
{
    struct iovec piece = {(void *)bytes, size};
    list_append(context, pieces, arena_copy(context, &piece, sizeof piece));
}

/* Defines a symbol for each constant, and gives the bytes of their section. */
static pointer_list add_constants(linker *self, const translator *translation, size_t alignment)
{
    const char *chosen = translation->target->options[WEFT_TARGET_WEIGHTS_SECTION];
    const char *zeros = arena_allocate(self->context, alignment);
    pointer_list pieces = {0};
    size_t end = 0;
    FOR_EACH (const outside_constant, constant, translation->outside_constants) {
        size_t size = weft_array_bytes(constant->values);
        Elf64_Sym symbol = {.st_info = ELF64_ST_INFO(STB_LOCAL, STT_OBJECT),
                            .st_shndx = CONSTANTS,
                            .st_value = end,
                            .st_size = size};
        add_symbol(self, constant->symbol, symbol, true);
        add_piece(self->context, &pieces, weft_array_data(constant->values), size);
        add_piece(self->context, &pieces, zeros, padding(size, alignment));
        end += size + padding(size, alignment);
    }
    self->sections[CONSTANTS] =
        (Elf64_Shdr){add_name(self, chosen ? chosen : ".rodata"), SHT_PROGBITS, SHF_ALLOC,
                     .sh_size = end, .sh_addralign = alignment};
    return pieces;
}

static void renumber_relocations(const input *object, Elf64_Shdr *section, char *bytes)
{
    section->sh_link = SYMBOLS;
    section->sh_info = object->new_section[section->sh_info];
    for (size_t at = 0; at < section->sh_size; at += sizeof(Elf64_Rela)) {
        Elf64_Rela entry;
        memcpy(&entry, bytes + at, sizeof entry);
        entry.r_info =
            ELF64_R_INFO(object->new_symbol[ELF64_R_SYM(entry.r_info)], ELF64_R_TYPE(entry.r_info));
        memcpy(bytes + at, &entry, sizeof entry);
    }
}

static void add_sections(linker *self, const input *object)
{
    for (int i = 1; i < object->section_count; i++) {
        if (!object->new_section[i])
            continue;
        Elf64_Shdr section = object->sections[i];
        section.sh_name = add_name(self, object->names + section.sh_name);
        section.sh_offset = append_aligned(self, object->bytes + section.sh_offset, section.sh_size,
                                           section.sh_addralign);
        if (section.sh_type == SHT_RELA)
            renumber_relocations(object, &section, utstring_body(&self->file) + section.sh_offset);
        self->sections[object->new_section[i]] = section;
    }
}

static void add_table(linker *self, int number, const UT_string *content)
{
    Elf64_Shdr *section = &self->sections[number];
    section->sh_size = utstring_len(content);
    section->sh_offset =
        append_aligned(self, utstring_body(content), section->sh_size, section->sh_addralign);
}

/* Appends the tables, and completes the header, which began as a copy of the first part's. */
static void finish_file(linker *self, uint32_t local_count, size_t alignment)
{
    self->sections[SYMBOLS] =
        (Elf64_Shdr){add_name(self, ".symtab"), SHT_SYMTAB,        .sh_link = NAMES,
                     .sh_info = local_count,    .sh_addralign = 8, .sh_entsize = sizeof(Elf64_Sym)};
    self->sections[NAMES] = (Elf64_Shdr){add_name(self, ".strtab"), SHT_STRTAB, .sh_addralign = 1};
    add_table(self, SYMBOLS, &self->symbols);
    add_table(self, NAMES, &self->names);
    Elf64_Ehdr header;
    memcpy(&header, utstring_body(&self->file), sizeof header);
    header.e_shnum = (Elf64_Half)self->section_count;
    header.e_shstrndx = NAMES;
    header.e_shoff = append_aligned(self, "", 0, sizeof(Elf64_Off));
    memcpy(utstring_body(&self->file), &header, sizeof header);
    size_t table_bytes = header.e_shnum * sizeof(Elf64_Shdr);
    size_t end = header.e_shoff + table_bytes;
    self->sections[CONSTANTS].sh_offset = end + padding(end, alignment);
    append_bytes(&self->file, self->sections, table_bytes);
    append_aligned(self, "", 0, alignment);
}

machine_code *link_objects(const translator *translation, int count, const char *const *objects)
{
    weft_context *context = translation->context;
    size_t alignment = (size_t)translation->target->buffer_alignment;
    linker self = {context, .section_count = OWN_SECTIONS};
    input *inputs = ARENA_NEW(context, input, count);
    for (int i = 0; i < count; i++)
        inputs[i] = read_input(&self, objects[i]);
    self.sections = ARENA_NEW(context, Elf64_Shdr, self.section_count);
    append_bytes(&self.file, objects[0], sizeof(Elf64_Ehdr));
    append_bytes(&self.names, "", 1);
    add_symbol(&self, "", (Elf64_Sym){0}, false);

    machine_code *joined = ARENA_NEW(context, machine_code, 1);
    joined->rest = add_constants(&self, translation, alignment);
    uint32_t local_count = 0;
    for (symbol_class wanted = PRIVATE; wanted <= UNDEFINED; wanted++) {
        for (int i = 0; i < count; i++)
            add_symbols(&self, &inputs[i], wanted);
        local_count = wanted == PRIVATE ? symbol_count(&self) : local_count;
    }
    for (int i = 0; i < count; i++)
        add_sections(&self, &inputs[i]);
    finish_file(&self, local_count, alignment);
    joined->size = utstring_len(&self.file);
    joined->bytes = arena_copy(context, utstring_body(&self.file), joined->size + 1);
    utstring_done(&self.file);
    utstring_done(&self.names);
    utstring_done(&self.symbols);
    map_clear(&self.numbers);
    return joined;
}

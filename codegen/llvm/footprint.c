/* Reads what a 32-bit ELF object will take of a device's flash. */
#include "codegen/llvm/llvm.h"

#include <assert.h>
#include <elf.h>
#include <string.h>

static Elf32_Shdr section_at(const machine_code *object, size_t position)
{
    Elf32_Ehdr header;
    Elf32_Shdr section;
    memcpy(&header, object->bytes, sizeof header);
    assert(header.e_ident[EI_CLASS] == ELFCLASS32);
    memcpy(&section, object->bytes + header.e_shoff + position * sizeof section, sizeof section);
    return section;
}

static size_t section_count(const machine_code *object)
{
    Elf32_Ehdr header;
    memcpy(&header, object->bytes, sizeof header);
    /* A count that does not fit the header is in the first section's place. */
    return header.e_shnum ? header.e_shnum : section_at(object, 0).sh_size;
}

static void list_undefined(weft_context *context, const machine_code *object, Elf32_Shdr table,
                           pointer_list *names)
{
    const char *texts = object->bytes + section_at(object, table.sh_link).sh_offset;
    for (size_t at = 0; at < table.sh_size; at += sizeof(Elf32_Sym)) {
        Elf32_Sym symbol;
        memcpy(&symbol, object->bytes + table.sh_offset + at, sizeof symbol);
        if (symbol.st_shndx == SHN_UNDEF && symbol.st_name)
            list_append(context, names, texts + symbol.st_name);
    }
}

footprint object_footprint(weft_context *context, const machine_code *object)
{
    footprint result = {.stack_bytes = object->entry->stack_bytes};
    for (size_t i = 0; i < section_count(object); i++) {
        Elf32_Shdr section = section_at(object, i);
        if (section.sh_type == SHT_SYMTAB)
            list_undefined(context, object, section, &result.library_calls);
        if (section.sh_type != SHT_PROGBITS || !(section.sh_flags & SHF_ALLOC))
            continue;
        *(section.sh_flags & SHF_EXECINSTR ? &result.code_bytes : &result.constant_bytes) +=
            section.sh_size;
    }
    return result;
}

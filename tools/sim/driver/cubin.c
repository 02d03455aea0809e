#include "driver/cubin.h"

#include <elf.h>
#include <string.h>

enum {
    /* From this version of the format on, the chip is in the second byte of the flags. */
    NEWER_FORMAT = 8,
    /* An entry of .nv.info has a format, an attribute, and 16 bits that with this format are the
       size of what follows. */
    ENTRY_BYTES = 4,
    SIZED_ENTRY = 4
};

typedef struct {
    const char *bytes;
    uint64_t size;
} section;

static Elf64_Ehdr header_of(const void *image)
{
    Elf64_Ehdr header;
    memcpy(&header, image, sizeof header);
    return header;
}

bool sim_is_cubin(const void *image)
{
    return strncmp(image, ELFMAG, SELFMAG) == 0;
}

int sim_cubin_chip(const void *image)
{
    Elf64_Ehdr header = header_of(image);
    return (int)(header.e_flags >> (header.e_ident[EI_ABIVERSION] >= NEWER_FORMAT ? 8 : 0) & 0xFF);
}

/* ptxas puts the table of sections after their contents. */
static section section_at(const void *image, unsigned index, uint32_t *name)
{
    Elf64_Ehdr header = header_of(image);
    Elf64_Shdr entry;
    memcpy(&entry, (const char *)image + header.e_shoff + index * sizeof entry, sizeof entry);
    *name = entry.sh_name;
    if (entry.sh_offset > header.e_shoff || entry.sh_size > header.e_shoff - entry.sh_offset)
        return (section){0};
    return (section){(const char *)image + entry.sh_offset, entry.sh_size};
}

static bool is_named(section names, uint32_t offset, const char *name)
{
    size_t size = strlen(name) + 1;
    return names.bytes && offset + size <= names.size &&
           memcmp(names.bytes + offset, name, size) == 0;
}

static section section_named(const void *image, const char *name)
{
    Elf64_Ehdr header = header_of(image);
    if (header.e_ident[EI_CLASS] != ELFCLASS64 || header.e_machine != EM_CUDA ||
        header.e_shentsize != sizeof(Elf64_Shdr) || header.e_shstrndx >= header.e_shnum)
        return (section){0};
    uint32_t offset = 0;
    section names = section_at(image, header.e_shstrndx, &offset);
    for (unsigned i = 0; i < header.e_shnum; i++) {
        section found = section_at(image, i, &offset);
        if (is_named(names, offset, name))
            return found;
    }
    return (section){0};
}

/* Each line ends in a NUL. */
const char *sim_cubin_ptx(tw_compiler *c, const void *image)
{
    section lines = section_named(image, ".nv_debug_ptx_txt");
    if (!lines.size)
        return NULL;
    char *text = tw_arena_string(c, lines.bytes, lines.size);
    for (uint64_t i = 0; i < lines.size; i++) {
        if (!text[i])
            text[i] = '\n';
    }
    return text;
}

static bool symbol_is(const void *image, uint32_t index, const char *name)
{
    section symbols = section_named(image, ".symtab");
    Elf64_Sym symbol;
    if (index >= symbols.size / sizeof symbol)
        return false;
    memcpy(&symbol, symbols.bytes + index * sizeof symbol, sizeof symbol);
    return is_named(section_named(image, ".strtab"), symbol.st_name, name);
}

int sim_cubin_read(const void *image, const char *kernel, sim_cubin_figure figure)
{
    section info = section_named(image, ".nv.info");
    struct {
        uint8_t format;
        uint8_t attribute;
        uint16_t size;
        uint32_t symbol;
        int32_t value;
    } entry;
    for (uint64_t at = 0; at + sizeof entry <= info.size;) {
        memcpy(&entry, info.bytes + at, sizeof entry);
        if (entry.format == SIZED_ENTRY && entry.attribute == figure &&
            symbol_is(image, entry.symbol, kernel))
            return entry.value > 0 && entry.value < (1 << 20) ? entry.value : 0;
        at += ENTRY_BYTES + (entry.format == SIZED_ENTRY ? entry.size : 0);
    }
    return 0;
}

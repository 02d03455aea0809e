/* An object becomes one mapping: code, constants and links, which end up executable and read-only,
   then any writable data on pages of its own. Every offset in the object is checked before use. */
#include "device/loader.h"

#include "base/status.h"
#include "device/system.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>

/* Within reach of every relative branch. */
#define MAX_LOADED_SIZE ((size_t)128 << 20)
#define NOT_LOADED SIZE_MAX

typedef struct {
    Elf64_Shdr header;
    size_t offset; /* in the mapping */
} section;

typedef struct {
    const unsigned char *bytes;
    size_t size;
    section *sections;
    size_t section_count;
    size_t section_names; /* an index into `sections` */
    const Elf64_Shdr *symbols;
    size_t symbol_count;
    size_t links_offset;
    size_t sealed_size;
    size_t mapped_size;
    unsigned char *pages;
} loader;

static tw_status malformed(const char *how)
{
    tw_fail(TW_ERROR_VALUE, "cannot load a kernel's code: %s", how);
    return TW_ERROR_VALUE;
}

static bool holds(size_t size, uint64_t offset, uint64_t length)
{
    return offset <= size && length <= size - offset;
}

static size_t round_up(size_t size, size_t alignment)
{
    return (size + alignment - 1) / alignment * alignment;
}

/* "" when there is no such string. */
static const char *string_at(const loader *l, size_t table, uint64_t offset)
{
    if (table >= l->section_count)
        return "";
    const Elf64_Shdr *strings = &l->sections[table].header;
    if (strings->sh_type != SHT_STRTAB || offset >= strings->sh_size)
        return "";
    const char *text = (const char *)l->bytes + strings->sh_offset + offset;
    return memchr(text, 0, strings->sh_size - offset) ? text : "";
}

static tw_status read_header(const loader *l, Elf64_Ehdr *header)
{
    if (l->size < sizeof *header)
        return malformed("it is too short");
    memcpy(header, l->bytes, sizeof *header);
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_ident[EI_CLASS] != ELFCLASS64 ||
        header->e_ident[EI_DATA] != ELFDATA2LSB || header->e_type != ET_REL)
        return malformed("it is not a 64-bit relocatable ELF object");
    if (header->e_machine != tw_elf_machine())
        return malformed("it was compiled for another kind of processor");
    if (header->e_shentsize != sizeof(Elf64_Shdr) || header->e_shnum == 0 ||
        !holds(l->size, header->e_shoff, header->e_shnum * sizeof(Elf64_Shdr)))
        return malformed("its table of sections is out of bounds");
    return TW_OK;
}

static tw_status read_sections(loader *l)
{
    Elf64_Ehdr file;
    tw_status status = read_header(l, &file);
    if (status != TW_OK)
        return status;
    l->sections = calloc(file.e_shnum, sizeof *l->sections);
    if (!l->sections) {
        tw_fail_memory();
        return TW_ERROR_MEMORY;
    }
    l->section_count = file.e_shnum;
    l->section_names = file.e_shstrndx;
    for (size_t i = 0; i < l->section_count; i++) {
        Elf64_Shdr *header = &l->sections[i].header;
        memcpy(header, l->bytes + file.e_shoff + i * sizeof *header, sizeof *header);
        l->sections[i].offset = NOT_LOADED;
        if (header->sh_type != SHT_NOBITS && !holds(l->size, header->sh_offset, header->sh_size))
            return malformed("a section is out of bounds");
        if (header->sh_type == SHT_REL || (header->sh_flags & SHF_TLS))
            return malformed("it has a kind of section that kernels never need");
        if (header->sh_type == SHT_SYMTAB)
            l->symbols = header;
    }
    if (!l->symbols)
        return malformed("it has no symbols");
    l->symbol_count = l->symbols->sh_size / sizeof(Elf64_Sym);
    return TW_OK;
}

static bool is_needed(const loader *l, const Elf64_Shdr *header)
{
    return (header->sh_flags & SHF_ALLOC) &&
           strcmp(string_at(l, l->section_names, header->sh_name), ".eh_frame") != 0;
}

/* Constants that hold addresses are marked writable only for their relocations. */
static bool stays_writable(const loader *l, const Elf64_Shdr *header)
{
    static const char constants[] = ".data.rel.ro";
    const char *name = string_at(l, l->section_names, header->sh_name);
    return (header->sh_flags & SHF_WRITE) && strncmp(name, constants, sizeof constants - 1) != 0;
}

static bool place_sections(loader *l, bool writable)
{
    for (size_t i = 0; i < l->section_count; i++) {
        const Elf64_Shdr *header = &l->sections[i].header;
        if (!is_needed(l, header) || stays_writable(l, header) != writable)
            continue;
        if (header->sh_addralign > tw_page_size())
            return false;
        size_t offset = round_up(l->mapped_size, header->sh_addralign ? header->sh_addralign : 1);
        if (!holds(MAX_LOADED_SIZE, offset, header->sh_size))
            return false;
        l->sections[i].offset = offset;
        l->mapped_size = offset + header->sh_size;
    }
    return true;
}

static bool place_links(loader *l)
{
    l->links_offset = round_up(l->mapped_size, TW_LINK_SIZE);
    l->sealed_size = round_up(l->links_offset + l->symbol_count * TW_LINK_SIZE, tw_page_size());
    l->mapped_size = l->sealed_size;
    return l->sealed_size <= MAX_LOADED_SIZE;
}

static tw_status map_sections(loader *l)
{
    if (!place_sections(l, false) || !place_links(l) || !place_sections(l, true))
        return malformed("it needs more than 128 MiB, or alignment beyond a page");
    l->pages = tw_pages_map(l->mapped_size);
    if (!l->pages) {
        tw_fail_memory();
        return TW_ERROR_MEMORY;
    }
    for (size_t i = 0; i < l->section_count; i++) {
        const section *s = &l->sections[i];
        if (s->offset != NOT_LOADED && s->header.sh_type != SHT_NOBITS)
            memcpy(l->pages + s->offset, l->bytes + s->header.sh_offset, s->header.sh_size);
    }
    return TW_OK;
}

static Elf64_Sym symbol_at(const loader *l, size_t index)
{
    Elf64_Sym symbol;
    memcpy(&symbol, l->bytes + l->symbols->sh_offset + index * sizeof symbol, sizeof symbol);
    return symbol;
}

/* NULL unless the symbol lies in a loaded section. */
static const section *section_of(const loader *l, const Elf64_Sym *symbol)
{
    if (symbol->st_shndx == SHN_UNDEF || symbol->st_shndx >= l->section_count)
        return NULL;
    const section *home = &l->sections[symbol->st_shndx];
    return home->offset != NOT_LOADED && symbol->st_value <= home->header.sh_size ? home : NULL;
}

static tw_status resolve(const loader *l, size_t index, tw_relocation *relocation)
{
    if (index >= l->symbol_count)
        return malformed("a relocation names a symbol that does not exist");
    Elf64_Sym symbol = symbol_at(l, index);
    relocation->imported = symbol.st_shndx == SHN_UNDEF;
    if (relocation->imported) {
        const char *name = string_at(l, l->symbols->sh_link, symbol.st_name);
        relocation->symbol = tw_import_find(name);
        if (!relocation->symbol)
            return tw_fail(TW_ERROR_VALUE,
                           "cannot load a kernel's code: it needs '%.80s', which the CPU device "
                           "does not provide",
                           name);
    } else {
        const section *home = section_of(l, &symbol);
        if (!home)
            return malformed("a symbol lies outside the loaded sections");
        relocation->symbol = (uintptr_t)(l->pages + home->offset + symbol.st_value);
    }
    unsigned char *link = l->pages + l->links_offset + index * TW_LINK_SIZE;
    tw_link_write(link, relocation->symbol);
    relocation->link = (uintptr_t)link;
    return TW_OK;
}

static tw_status relocate_section(const loader *l, const Elf64_Shdr *table)
{
    if (table->sh_info >= l->section_count)
        return malformed("it has relocations for a section that does not exist");
    const section *target = &l->sections[table->sh_info];
    if (target->offset == NOT_LOADED)
        return TW_OK;
    for (size_t i = 0; i < table->sh_size / sizeof(Elf64_Rela); i++) {
        Elf64_Rela entry;
        memcpy(&entry, l->bytes + table->sh_offset + i * sizeof entry, sizeof entry);
        if (entry.r_offset >= target->header.sh_size)
            return malformed("a relocation lies outside its section");
        tw_relocation relocation = {
            .type = ELF64_R_TYPE(entry.r_info),
            .place = l->pages + target->offset + entry.r_offset,
            .room = target->header.sh_size - entry.r_offset,
            .addend = (uint64_t)entry.r_addend,
        };
        tw_status status = resolve(l, ELF64_R_SYM(entry.r_info), &relocation);
        if (status != TW_OK)
            return status;
        if (!tw_relocation_apply(&relocation))
            return tw_fail(TW_ERROR_VALUE,
                           "cannot load a kernel's code: a relocation of type %u is unsupported "
                           "or out of range",
                           relocation.type);
    }
    return TW_OK;
}

static tw_status find_entry(const loader *l, tw_cpu_entry **entry)
{
    for (size_t i = 0; i < l->symbol_count; i++) {
        Elf64_Sym symbol = symbol_at(l, i);
        const section *home = section_of(l, &symbol);
        if (home && (home->header.sh_flags & SHF_EXECINSTR) && home->offset < l->sealed_size &&
            symbol.st_value < home->header.sh_size &&
            strcmp(string_at(l, l->symbols->sh_link, symbol.st_name), TW_CPU_ENTRY_NAME) == 0) {
            const unsigned char *address = l->pages + home->offset + symbol.st_value;
            memcpy(entry, &address, sizeof address);
            return TW_OK;
        }
    }
    return malformed("it does not define " TW_CPU_ENTRY_NAME);
}

static tw_status load(loader *l, tw_cpu_entry **entry)
{
    tw_status status = read_sections(l);
    if (status == TW_OK)
        status = map_sections(l);
    for (size_t i = 0; status == TW_OK && i < l->section_count; i++) {
        if (l->sections[i].header.sh_type == SHT_RELA)
            status = relocate_section(l, &l->sections[i].header);
    }
    if (status == TW_OK)
        status = find_entry(l, entry);
    if (status == TW_OK && !tw_pages_seal_code(l->pages, l->sealed_size))
        return tw_fail(TW_ERROR_DEVICE, "the system refused to make a kernel's code executable");
    return status;
}

tw_status tw_code_load(const void *object, size_t size, tw_loaded_code *code)
{
    loader l = {.bytes = object, .size = size};
    tw_cpu_entry *entry = NULL;
    tw_status status = load(&l, &entry);
    free(l.sections);
    if (status == TW_OK)
        *code = (tw_loaded_code){entry, l.pages, l.mapped_size};
    else
        tw_pages_unmap(l.pages, l.mapped_size);
    return status;
}

void tw_code_unload(tw_loaded_code *code)
{
    tw_pages_unmap(code->pages, code->size);
    *code = (tw_loaded_code){0};
}

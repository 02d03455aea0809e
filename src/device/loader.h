/* Maps the relocatable ELF objects that LLVM makes for this processor. */
#ifndef TW_DEVICE_LOADER_H
#define TW_DEVICE_LOADER_H

#include "device/cpu_abi.h"

typedef struct tw_loaded_code {
    tw_cpu_entry *entry;
    void *pages;
    size_t size;
} tw_loaded_code;

/* Keeps nothing of `object`, which needs no alignment. A malformed one is TW_ERROR_VALUE. */
tw_status tw_code_load(const void *object, size_t size, tw_loaded_code *code);
void tw_code_unload(tw_loaded_code *code);

/* The address of a function that generated code may call, or 0. */
uintptr_t tw_import_find(const char *name);

/* Each symbol has a link, within reach of the code: its address, then a jump to that address. */
enum {
    TW_LINK_JUMP_OFFSET = 8,
    TW_LINK_SIZE = 16
};

typedef struct tw_relocation {
    uint32_t type;
    unsigned char *place;
    size_t room; /* bytes from `place` to the end of its section */
    uint64_t symbol;
    uint64_t addend;
    uint64_t link;
    bool imported; /* the symbol may be out of reach */
} tw_relocation;

/* The processor's part. */
uint16_t tw_elf_machine(void);
void tw_link_write(unsigned char *link, uint64_t address);
/* Returns false for an unknown type, or a value or place that does not fit. */
bool tw_relocation_apply(const tw_relocation *relocation);

#endif

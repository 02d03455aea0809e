/* The relocations of position-independent code in the small code model. */
#include "device/loader.h"

#include <elf.h>
#include <string.h>

static bool fits_signed(uint64_t value, int bits)
{
    return (value + (UINT64_C(1) << (bits - 1))) >> bits == 0;
}

static bool write_bytes(const tw_relocation *r, uint64_t value, size_t size)
{
    if (r->room < size)
        return false;
    memcpy(r->place, &value, size);
    return true;
}

static bool write_distance32(const tw_relocation *r, uint64_t target)
{
    uint64_t distance = target - (uintptr_t)r->place;
    return fits_signed(distance, 32) && write_bytes(r, distance, sizeof(uint32_t));
}

static uint64_t call_target(const tw_relocation *r)
{
    return (r->imported ? r->link + TW_LINK_JUMP_OFFSET : r->symbol) + r->addend;
}

#if defined(__x86_64__)

uint16_t tw_elf_machine(void)
{
    return EM_X86_64;
}

void tw_link_write(unsigned char *link, uint64_t address)
{
    static const unsigned char jump[] = {0xFF, 0x25, 0xF2, 0xFF, 0xFF, 0xFF}; /* jmp *-14(%rip) */
    memcpy(link, &address, sizeof address);
    memcpy(link + TW_LINK_JUMP_OFFSET, jump, sizeof jump);
}

bool tw_relocation_apply(const tw_relocation *r)
{
    switch (r->type) {
    case R_X86_64_64:
        return write_bytes(r, r->symbol + r->addend, sizeof(uint64_t));
    case R_X86_64_PC64:
        return write_bytes(r, r->symbol + r->addend - (uintptr_t)r->place, sizeof(uint64_t));
    case R_X86_64_PC32:
    case R_X86_64_PLT32:
        return write_distance32(r, call_target(r));
    case R_X86_64_GOTPCREL:
    case R_X86_64_GOTPCRELX:
    case R_X86_64_REX_GOTPCRELX:
        return write_distance32(r, r->link + r->addend);
    default:
        return false;
    }
}

#else

enum {
    PAGE_BITS = 12, /* of the adrp instruction, whatever the system's page size */
    PAGE_MASK = (1 << PAGE_BITS) - 1
};

uint16_t tw_elf_machine(void)
{
    return EM_AARCH64;
}

void tw_link_write(unsigned char *link, uint64_t address)
{
    static const uint32_t jump[] = {0x58FFFFD0, 0xD61F0200}; /* ldr x16, .-8; br x16 */
    memcpy(link, &address, sizeof address);
    memcpy(link + TW_LINK_JUMP_OFFSET, jump, sizeof jump);
}

static bool write_field(const tw_relocation *r, uint64_t value, int position, int bits)
{
    uint32_t instruction;
    if (r->room < sizeof instruction)
        return false;
    memcpy(&instruction, r->place, sizeof instruction);
    uint32_t mask = ((UINT32_C(1) << bits) - 1) << position;
    instruction = (instruction & ~mask) | ((uint32_t)value << position & mask);
    return write_bytes(r, instruction, sizeof instruction);
}

/* A distance in instructions. */
static bool write_branch(const tw_relocation *r, uint64_t target, int position, int bits)
{
    uint64_t distance = target - (uintptr_t)r->place;
    return distance % 4 == 0 && fits_signed(distance, bits + 2) &&
           write_field(r, distance >> 2, position, bits);
}

/* The split operand of adr and adrp. */
static bool write_address(const tw_relocation *r, uint64_t distance)
{
    return fits_signed(distance, 21) && write_field(r, distance, 29, 2) &&
           write_field(r, distance >> 2, 5, 19);
}

static bool write_page(const tw_relocation *r, uint64_t target)
{
    return write_address(r, (target >> PAGE_BITS) - ((uintptr_t)r->place >> PAGE_BITS));
}

static bool write_page_offset(const tw_relocation *r, uint64_t target, uint64_t access_size)
{
    return target % access_size == 0 && write_field(r, (target & PAGE_MASK) / access_size, 10, 12);
}

bool tw_relocation_apply(const tw_relocation *r)
{
    uint64_t target = call_target(r);
    switch (r->type) {
    case R_AARCH64_ABS64:
        return write_bytes(r, r->symbol + r->addend, sizeof(uint64_t));
    case R_AARCH64_PREL64:
        return write_bytes(r, target - (uintptr_t)r->place, sizeof(uint64_t));
    case R_AARCH64_PREL32:
        return write_distance32(r, target);
    case R_AARCH64_CALL26:
    case R_AARCH64_JUMP26:
        return write_branch(r, target, 0, 26);
    case R_AARCH64_CONDBR19:
    case R_AARCH64_LD_PREL_LO19:
        return write_branch(r, target, 5, 19);
    case R_AARCH64_TSTBR14:
        return write_branch(r, target, 5, 14);
    case R_AARCH64_ADR_PREL_LO21:
        return write_address(r, target - (uintptr_t)r->place);
    case R_AARCH64_ADR_PREL_PG_HI21:
        return write_page(r, target);
    case R_AARCH64_ADD_ABS_LO12_NC:
    case R_AARCH64_LDST8_ABS_LO12_NC:
        return write_page_offset(r, target, 1);
    case R_AARCH64_LDST16_ABS_LO12_NC:
        return write_page_offset(r, target, 2);
    case R_AARCH64_LDST32_ABS_LO12_NC:
        return write_page_offset(r, target, 4);
    case R_AARCH64_LDST64_ABS_LO12_NC:
        return write_page_offset(r, target, 8);
    case R_AARCH64_LDST128_ABS_LO12_NC:
        return write_page_offset(r, target, 16);
    /* A link holds the bare symbol, so it cannot serve an addend. */
    case R_AARCH64_ADR_GOT_PAGE:
        return r->addend == 0 && write_page(r, r->link);
    case R_AARCH64_LD64_GOT_LO12_NC:
        return r->addend == 0 && write_page_offset(r, r->link, 8);
    default:
        return false;
    }
}

#endif

/* Races on global memory between the threads of one block. A small table remembers, for recently
   used pieces of 16 bytes, the last thread that read and the last that wrote. What it remembers
   did happen, so it can miss a race but never invents one. */
#include "run/memory.h"
#include "run/order.h"

enum {
    PIECE_BYTES = 16,
    TABLE_BITS = 11,
    TABLE_SIZE = 1 << TABLE_BITS
};

typedef struct sim_witness {
    uint64_t piece;
    sim_stamp reader;
    sim_stamp writer;
    uint16_t bytes_read; /* a bit for each */
    uint16_t bytes_written;
    int source_line; /* of the write */
    bool is_agreed;  /* several threads wrote the same, so a reader may be one of them */
} sim_witness;

sim_witness *sim_witnesses_create(sim_launch *launch)
{
    return TW_NEW_ARRAY(&launch->arena, sim_witness, TABLE_SIZE);
}

void sim_witnesses_forget(sim_block *block)
{
    memset(block->witnesses, 0, TABLE_SIZE * sizeof *block->witnesses);
}

static sim_witness *witness_of(const sim_block *block, uint64_t piece)
{
    uint64_t scattered = (piece >> TABLE_BITS) * UINT64_C(0x9E3779B97F4A7C15) >> (64 - TABLE_BITS);
    sim_witness *witness = &block->witnesses[(piece + scattered) % TABLE_SIZE];
    if (witness->piece != piece)
        *witness = (sim_witness){.piece = piece};
    return witness;
}

static bool conflicts(const sim_access *access, unsigned lane, sim_stamp stamp)
{
    return !sim_stamp_precedes(stamp, access->step->warp, lane) &&
           !(access->is_strong && stamp & SIM_STAMP_STRONG);
}

static void object(const sim_access *access, unsigned lane, sim_rule rule, sim_stamp stamp,
                   const char *did)
{
    sim_order_object(access->step, lane, rule, sim_access_verb(access), access->addresses[lane],
                     stamp, did);
}

/* The lanes of one store in the source may collide, and any may win. Two stores have an order. */
static void check_overwrite(const sim_access *access, unsigned lane, sim_witness *witness)
{
    int line = access->step->instruction->source.line;
    witness->is_agreed =
        access->kind == SIM_STORE &&
        memcmp(access->places[lane], access->data[lane], (size_t)access->size) == 0;
    if (access->kind == SIM_UPDATE || witness->writer & SIM_STAMP_STRONG)
        object(access, lane, SIM_RULE_GLOBAL_RACE, witness->writer, "wrote");
    else if (!witness->is_agreed && line != witness->source_line)
        object(access, lane, SIM_RULE_GLOBAL_COLLISION, witness->writer, "gave another value");
}

static void check_write(const sim_access *access, unsigned lane, sim_witness *witness,
                        uint16_t bytes)
{
    if (witness->bytes_read & bytes && conflicts(access, lane, witness->reader))
        object(access, lane, SIM_RULE_GLOBAL_RACE, witness->reader, "read");
    witness->is_agreed = false;
    if (witness->bytes_written & bytes && conflicts(access, lane, witness->writer))
        check_overwrite(access, lane, witness);
    witness->source_line = access->step->instruction->source.line;
}

/* Within one store no lane has moved its bytes yet, so lanes that share a place are found here. */
static bool repeats_a_lane(const sim_access *access, sim_lanes lanes, unsigned lane,
                           const sim_witness *witness, sim_stamp stamp)
{
    unsigned other = witness->writer % SIM_LANES;
    return (witness->writer ^ stamp) < SIM_LANES && other < lane && lanes & sim_lane_bit(other) &&
           access->addresses[other] == access->addresses[lane];
}

void sim_witnesses_check(const sim_access *access, sim_lanes lanes)
{
    const sim_warp *warp = access->step->warp;
    sim_stamp first = sim_stamp_now(warp, 0) | (access->is_strong ? SIM_STAMP_STRONG : 0);
    SIM_EACH_LANE (lane, lanes) {
        uint64_t address = access->addresses[lane];
        int size = access->lengths ? (int)access->lengths[lane] : access->size;
        uint16_t bytes = (uint16_t)(sim_low_bits(size) << address % PIECE_BYTES);
        sim_witness *witness = witness_of(warp->block, address / PIECE_BYTES);
        sim_stamp stamp = first | lane;
        if (access->kind == SIM_LOAD) {
            if (witness->bytes_written & bytes && !witness->is_agreed &&
                conflicts(access, lane, witness->writer))
                object(access, lane, SIM_RULE_GLOBAL_RACE, witness->writer, "wrote");
            witness->bytes_read = bytes | (witness->reader == stamp ? witness->bytes_read : 0);
            witness->reader = stamp;
        } else if (access->kind == SIM_STORE &&
                   repeats_a_lane(access, lanes, lane, witness, stamp)) {
            witness->is_agreed = true;
        } else {
            check_write(access, lane, witness, bytes);
            witness->bytes_written =
                bytes | (witness->writer == stamp ? witness->bytes_written : 0);
            witness->writer = stamp;
        }
    }
}

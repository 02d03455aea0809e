/* Races on global memory between the threads of one block. A small table remembers, for recently
   used pieces of 16 bytes, the last thread that read and the last that wrote. What it remembers
   did happen, so it can miss a race but never invents one. */
#include "run/async.h"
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
    bool is_reduced;
    uint16_t bytes_copied_to;
    sim_ticket copy_from; /* the last bulk copies */
    sim_ticket copy_to;
    sim_stamp copied; /* when that was issued, and by what line of the source */
    int copy_line;
} sim_witness;

sim_witness *sim_witnesses_create(sim_launch *launch)
{
    return TW_NEW_ARRAY(&launch->arena, sim_witness, TABLE_SIZE);
}

void sim_witnesses_forget(sim_block *block)
{
    memset(block->witnesses, 0, TABLE_SIZE * sizeof *block->witnesses);
}

SIM_INLINE sim_witness *witness_at(const sim_block *block, uint64_t address)
{
    uint64_t piece = address / PIECE_BYTES;
    uint64_t scattered = (piece >> TABLE_BITS) * UINT64_C(0x9E3779B97F4A7C15) >> (64 - TABLE_BITS);
    sim_witness *witness = &block->witnesses[(piece + scattered) % TABLE_SIZE];
    if (witness->piece != piece)
        *witness = (sim_witness){.piece = piece};
    return witness;
}

SIM_INLINE sim_witness *witness_of(const sim_access *access, unsigned lane)
{
    return witness_at(access->step->warp->block, access->addresses[lane]);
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

static uint16_t bytes_of(const sim_access *access, unsigned lane)
{
    int size = access->lengths ? (int)access->lengths[lane] : access->size;
    return (uint16_t)(sim_low_bits(size) << access->addresses[lane] % PIECE_BYTES);
}

static sim_stamp stamp_of(const sim_access *access, unsigned lane)
{
    return sim_stamp_now(access->step->warp, lane) | (access->is_strong ? SIM_STAMP_STRONG : 0);
}

static void check_and_note_read(const sim_access *access, unsigned lane)
{
    sim_witness *witness = witness_of(access, lane);
    uint16_t bytes = bytes_of(access, lane);
    sim_stamp stamp = stamp_of(access, lane);
    if (witness->bytes_written & bytes && !witness->is_agreed &&
        conflicts(access, lane, witness->writer))
        object(access, lane, SIM_RULE_GLOBAL_RACE, witness->writer, "wrote");
    witness->bytes_read = bytes | (witness->reader == stamp ? witness->bytes_read : 0);
    witness->reader = stamp;
}

/* Returns whether the lane stores again what another thread has just stored. */
static bool check_write(const sim_access *access, unsigned lane)
{
    const sim_witness *witness = witness_of(access, lane);
    uint16_t bytes = bytes_of(access, lane);
    bool races_read = witness->bytes_read & bytes && conflicts(access, lane, witness->reader);
    bool races_write = witness->bytes_written & bytes && conflicts(access, lane, witness->writer);
    if ((races_read || races_write) && access->kind == SIM_STORE && witness->bytes_written &&
        witness->writer >= access->step->warp->block->settled &&
        memcmp(access->places[lane], access->data[lane], (size_t)access->size) == 0)
        return true;
    if (races_read)
        object(access, lane, SIM_RULE_GLOBAL_RACE, witness->reader, "read");
    if (races_write && (access->kind == SIM_UPDATE || witness->writer & SIM_STAMP_STRONG))
        object(access, lane, SIM_RULE_GLOBAL_RACE, witness->writer, "wrote");
    /* The lanes of one store in the source may collide, and any may win. Two stores have an order.
     */
    else if (races_write && witness->source_line != access->step->instruction->source.line)
        object(access, lane, SIM_RULE_GLOBAL_COLLISION, witness->writer, "gave another value");
    return false;
}

static void note_write(const sim_access *access, sim_lanes lanes, unsigned lane, bool is_agreed)
{
    sim_witness *witness = witness_of(access, lane);
    sim_stamp stamp = stamp_of(access, lane);
    unsigned other = witness->writer % SIM_LANES;
    bool repeats_a_lane = access->kind == SIM_STORE && (witness->writer ^ stamp) < SIM_LANES &&
                          other < lane && lanes & sim_lane_bit(other) &&
                          access->addresses[other] == access->addresses[lane];
    bool continues = witness->writer == stamp;
    witness->is_agreed = is_agreed || repeats_a_lane || (continues && witness->is_agreed);
    witness->bytes_written = bytes_of(access, lane) | (continues ? witness->bytes_written : 0);
    witness->writer = stamp;
    witness->source_line = access->step->instruction->source.line;
}

static void check_copies(const sim_step *step, unsigned lane, sim_access_kind kind,
                         uint64_t address, uint16_t bytes)
{
    const sim_witness *witness = witness_at(step->warp->block, address);
    const char *does = kind == SIM_LOAD ? "reads" : "writes";
    if (witness->bytes_copied_to & bytes && !(kind == SIM_UPDATE && witness->is_reduced) &&
        !sim_ticket_is_done(step->warp, witness->copy_to))
        sim_async_object(step, lane, does, SIM_GLOBAL, address, witness->copy_to, "writes");
    if (kind != SIM_LOAD && !sim_ticket_is_done(step->warp, witness->copy_from))
        sim_async_object(step, lane, does, SIM_GLOBAL, address, witness->copy_from, "reads");
}

void sim_witnesses_check_async(const sim_step *step, unsigned lane, sim_access_kind kind,
                               uint64_t address, int size, sim_ticket ticket)
{
    sim_witness *witness = witness_at(step->warp->block, address);
    uint16_t bytes = (uint16_t)(sim_low_bits(size) << address % PIECE_BYTES);
    const char *does = kind == SIM_LOAD ? "reads" : "writes";
    /* As with lanes, the parts of one store in the source may collide. */
    if (kind == SIM_STORE && witness->copied >= step->warp->block->settled &&
        witness->copy_line == step->instruction->source.line)
        witness->bytes_copied_to = 0;
    check_copies(step, lane, kind, address, bytes);
    if (witness->bytes_written & bytes &&
        !(kind == SIM_UPDATE && witness->writer & SIM_STAMP_STRONG))
        sim_async_check_after(step, lane, does, SIM_GLOBAL, address, witness->writer, "wrote");
    if (kind == SIM_LOAD) {
        witness->copy_from = ticket;
        return;
    }
    if (witness->bytes_read & bytes)
        sim_async_check_after(step, lane, does, SIM_GLOBAL, address, witness->reader, "read");
    witness->copy_to = ticket;
    witness->copied = sim_stamp_now(step->warp, lane);
    witness->copy_line = step->instruction->source.line;
    witness->bytes_copied_to = bytes;
    witness->is_reduced = kind == SIM_UPDATE;
}

void sim_witnesses_check(const sim_access *access, sim_lanes lanes)
{
    SIM_EACH_LANE (lane, access->step->warp->block->async ? lanes : 0)
        check_copies(access->step, lane, access->kind, access->addresses[lane],
                     bytes_of(access, lane));
    if (access->kind == SIM_LOAD) {
        SIM_EACH_LANE (lane, lanes)
            check_and_note_read(access, lane);
        return;
    }
    /* All are checked first, or a lane would displace the witness against its neighbour. */
    sim_lanes agreeing = 0;
    SIM_EACH_LANE (lane, lanes)
        agreeing |= (sim_lanes)check_write(access, lane) << lane;
    SIM_EACH_LANE (lane, lanes)
        note_write(access, lanes, lane, agreeing >> lane & 1);
}

/* tcgen05.mma. The sums lie in tensor memory, a row to a lane and an element to a column; 64 rows
   take 16 lanes of every 32. The left factor may lie there likewise, with its elements packed. */
#include "ops/formats.h"
#include "ops/scales.h"
#include "ops/tables.h"
#include "ops/tensor_cores.h"

#include <math.h>

enum {
    MAX_ROWS = 256,
    MAX_DEPTH = 64,
    DEPTH_COLUMNS = 8, /* of tensor memory, for the left factor */
    MAX_SCALES = 4,
    QUARTER = SIM_TENSOR_LANES / 4,
    EVEN_BANDS = 0x55,
    VECTOR = 8
};

/* The instruction's first inputs. */
enum {
    SUMS,
    LEFT,
    RIGHT,
    DESCRIPTOR,
    LEFT_SCALES,
    RIGHT_SCALES
};

/* A row of the right factor is a column of the product. */
typedef struct {
    sim_type type;
    uint32_t rows;
    bool is_negated;
    bool is_transposed;
    uint32_t first_scale; /* the byte of a word */
    float values[MAX_DEPTH][MAX_ROWS];
    double scales[MAX_SCALES][MAX_ROWS];
    uint32_t undefined[MAX_ROWS];
} factor;

typedef struct {
    sim_issue issue;
    sim_word kind;
    uint32_t depth;
    uint32_t scale_count; /* for each row; 0 if there are none */
    bool scales_are_powers;
    sim_type sum_type;
    bool saturates;
    sim_tensor_address sums;
    factor factors[2];
} product;

static uint32_t field(uint32_t descriptor, int first, int count)
{
    return descriptor >> first & ((1U << count) - 1);
}

static sim_type factor_type(sim_word kind, uint32_t code)
{
    static const sim_type narrow[8] = {SIM_E4M3, SIM_E5M2, SIM_NO_TYPE,
                                       SIM_E2M3, SIM_E3M2, SIM_E2M1};
    if (kind == SIM_KIND_F8F6F4 || kind == SIM_KIND_MXF8F6F4)
        return narrow[code];
    if (kind == SIM_KIND_TF32)
        return code == 2 ? SIM_TF32 : SIM_NO_TYPE;
    if (kind == SIM_KIND_F16 && code < 2)
        return code ? SIM_BF16 : SIM_F16;
    if (kind == SIM_KIND_I8 && code < 2)
        return code ? SIM_S8 : SIM_U8;
    return code == 1 ? SIM_E2M1 : SIM_NO_TYPE;
}

static void describe_plain(product *p, uint32_t descriptor)
{
    static const sim_type sum_types[4] = {SIM_F16, SIM_F32, SIM_S32};
    const factor *f = p->factors;
    bool is_integer = p->kind == SIM_KIND_I8;
    bool may_be_half = p->kind == SIM_KIND_F8F6F4 || f[0].type == SIM_F16;
    p->sum_type = sum_types[field(descriptor, 4, 2)];
    p->saturates = field(descriptor, 3, 1);
    p->factors[0].rows = field(descriptor, 24, 5) << 4;
    sim_issue_require(&p->issue, !(descriptor & (is_integer ? 0x20806040U : 0x20800048U)),
                      "the instruction descriptor sets a bit that this kind keeps clear");
    sim_issue_require(&p->issue,
                      is_integer
                          ? p->sum_type == SIM_S32
                          : p->sum_type == SIM_F32 || (p->sum_type == SIM_F16 && may_be_half),
                      "this kind of product cannot have such sums");
    sim_issue_require(&p->issue, p->kind != SIM_KIND_F16 || f[0].type == f[1].type,
                      "f16 and bf16 cannot be mixed");
    sim_issue_require(&p->issue, f[0].rows == 64 || f[0].rows == 128, "M is 64 or 128");
}

static void describe_scaled(product *p, uint32_t descriptor)
{
    factor *f = p->factors;
    bool is_packed = p->depth == MAX_DEPTH;
    p->sum_type = SIM_F32;
    p->scales_are_powers = field(descriptor, 23, 1);
    f[0].rows = field(descriptor, 27, 2) << 7;
    f[0].first_scale = field(descriptor, 29, 2);
    f[1].first_scale = field(descriptor, 4, 2);
    sim_issue_require(&p->issue, !(descriptor & (is_packed ? 0x8701804BU : 0x8700004BU)),
                      "the instruction descriptor sets a bit that this kind keeps clear");
    sim_issue_require(&p->issue, p->scales_are_powers || p->scale_count == MAX_SCALES,
                      "ue4m3 scales come four to a row");
    sim_issue_require(&p->issue, (f[0].first_scale | f[1].first_scale) % p->scale_count == 0,
                      "a row's scales start at a multiple of their count");
    sim_issue_require(&p->issue, f[0].rows == 128, "M is 128 in a product with scales");
}

static void describe(product *p)
{
    const sim_issue *issue = &p->issue;
    uint32_t descriptor = (uint32_t)sim_input_get(issue->step, DESCRIPTOR, issue->lane);
    p->kind = issue->step->spelling->mode;
    p->scale_count = sim_scale_count(issue->step->spelling);
    p->depth = p->kind == SIM_KIND_TF32 ? 8 : p->kind == SIM_KIND_F16 ? 16 : 32;
    p->depth = p->scale_count > 1 ? MAX_DEPTH : p->depth;
    sim_issue_require(issue, !field(descriptor, 2, 1), "sparse products are not simulated");
    for (int side = 0; side < 2; side++) {
        factor *f = &p->factors[side];
        f->type = factor_type(p->kind, field(descriptor, 7 + 3 * side, 3));
        f->is_negated = field(descriptor, 13 + side, 1);
        f->is_transposed = field(descriptor, 15 + side, 1);
        memset(f->undefined, 0, sizeof f->undefined);
        sim_issue_require(issue, f->type, "this kind of product cannot have such factors");
        sim_issue_require(issue, !f->is_transposed || f->type != SIM_TF32,
                          "transposing tf32 needs a swizzle that is not simulated");
    }
    (p->scale_count ? describe_scaled : describe_plain)(p, descriptor);

    uint32_t n = p->factors[1].rows = field(descriptor, 17, 6) << 3;
    bool is_coarse =
        (p->kind == SIM_KIND_I8 && n > 32) || (p->depth == 32 && p->factors[1].is_transposed);
    sim_issue_require(issue, n && n <= MAX_ROWS && !(is_coarse && n % 16),
                      "this kind of product cannot have such an N");
    p->sums = sim_issue_address(issue, SUMS);
    uint32_t lane = sim_tensor_lane(p->sums);
    sim_issue_require(issue, !lane || (lane == SIM_TENSOR_BAND && p->factors[0].rows == 64),
                      "sums start at lane 0, or 64 rows of them at lane 16");
}

static uint32_t lane_of_row(const product *p, uint32_t row)
{
    if (p->factors[0].rows == SIM_TENSOR_LANES)
        return row;
    return sim_tensor_lane(p->sums) + row / SIM_TENSOR_BAND * QUARTER + row % SIM_TENSOR_BAND;
}

static uint32_t bands_of_rows(const product *p)
{
    if (p->factors[0].rows == SIM_TENSOR_LANES)
        return SIM_ALL_BANDS;
    return (uint32_t)EVEN_BANDS << sim_tensor_lane(p->sums) / SIM_TENSOR_BAND;
}

/* `bytes` has room for a whole word at every element. */
SIM_INLINE uint32_t element_at(const uint8_t *bytes, uint32_t first_bit, int bits)
{
    uint32_t word = 0;
    memcpy(&word, bytes + first_bit / 8, sizeof word);
    return word >> first_bit % 8 & (uint32_t)sim_low_bits(bits);
}

static int bits_of(sim_type type)
{
    return type == SIM_E2M3 || type == SIM_E3M2 ? 6 : sim_types[type].bits;
}

/* Gives the factor's values from the bits that were stored in their place. */
SIM_VECTORISED static void decode(factor *f, uint32_t depth)
{
    sim_format format = sim_format_of(f->type == SIM_TF32 ? SIM_F32 : f->type);
    uint32_t kept = f->type == SIM_TF32 ? 0xFFFFE000 : UINT32_MAX;
    int32_t sign = f->type == SIM_S8 ? 0x80 : 0;
    float unit = f->is_negated ? -1.0F : 1.0F;
    uint32_t rows = f->rows;
    for (uint32_t k = 0; k < depth; k++) {
        float *values = f->values[k];
        if (sim_types[f->type].kind == SIM_FLOAT) {
            for (uint32_t row = 0; row < rows; row++)
                values[row] = unit * sim_decode(format, sim_f32_bits(values[row]) & kept);
        } else {
            for (uint32_t row = 0; row < rows; row++)
                values[row] = (float)(((int32_t)sim_f32_bits(values[row]) ^ sign) - sign);
        }
    }
}

/* Elements narrower than the kind's widest lie together at the start of each chunk. */
static void read_shared(const product *p, int input, factor *f)
{
    const sim_issue *issue = &p->issue;
    sim_canonical matrix = sim_issue_matrix(issue, input, !f->is_transposed);
    uint32_t lines = f->is_transposed ? p->depth : f->rows;
    uint32_t length = f->is_transposed ? f->rows : p->depth;
    uint32_t per_chunk = p->depth / 2;
    int bits = bits_of(f->type);
    uint8_t data[SIM_CHUNK + sizeof(uint32_t)] = {0};
    uint8_t undefined[SIM_CHUNK + sizeof(uint32_t)] = {0};
    for (uint32_t line = 0; line < lines; line++) {
        for (uint32_t first = 0; first < length; first += per_chunk) {
            uint32_t address = sim_canonical_address(&matrix, line, first / per_chunk * SIM_CHUNK);
            bool is_defined =
                sim_async_read(issue->step, issue->lane, issue->ticket, address, data, undefined);
            for (uint32_t i = 0; i < per_chunk; i++) {
                uint32_t row = f->is_transposed ? first + i : line;
                uint32_t k = f->is_transposed ? line : first + i;
                f->values[k][row] = sim_f32_value(element_at(data, i * (uint32_t)bits, bits));
                if (!is_defined && element_at(undefined, i * (uint32_t)bits, bits))
                    f->undefined[row] = UINT32_MAX;
            }
        }
    }
}

/* Here each element has a container of the kind's width, with e2m1 in the middle of a byte. */
static void read_left_from_tensor_memory(const product *p, factor *f)
{
    const sim_issue *issue = &p->issue;
    sim_tensor_address address = sim_issue_address(issue, LEFT);
    sim_issue_require(issue, sim_tensor_lane(address) == sim_tensor_lane(p->sums),
                      "the left factor starts at the same lane as the sums");
    sim_issue_require(issue, !f->is_transposed, "a factor in tensor memory cannot be transposed");
    sim_tensor_area area = {bands_of_rows(p), sim_tensor_column(address), DEPTH_COLUMNS};
    sim_tensor_access(issue->step, issue->lane, SIM_TENSOR_FACTOR, area, issue->ticket);
    uint32_t container = 32 * DEPTH_COLUMNS / p->depth;
    uint32_t padding = f->type == SIM_E2M1 && container == 8 ? 2 : 0;
    uint32_t mask = (uint32_t)sim_low_bits(bits_of(f->type));
    for (uint32_t row = 0; row < f->rows; row++) {
        uint32_t lane = lane_of_row(p, row);
        for (uint32_t k = 0; k < p->depth; k++) {
            uint32_t column = area.first + k * container / 32;
            uint32_t shift = k * container % 32 + padding;
            f->values[k][row] = sim_f32_value(issue->memory->cells[lane][column] >> shift & mask);
            if (issue->memory->undefined[lane][column] >> shift & mask)
                f->undefined[row] = UINT32_MAX;
        }
    }
}

/* A column has the scales of 32 rows, a word for each, repeated in every quarter of the lanes. */
static void read_scales(const product *p, int input, factor *f)
{
    const sim_issue *issue = &p->issue;
    const sim_tensor_memory *memory = issue->memory;
    sim_tensor_address address = sim_issue_address(issue, input);
    sim_issue_require(issue, !sim_tensor_lane(address), "scales start at lane 0");
    sim_tensor_area area = {SIM_ALL_BANDS, address, (f->rows + QUARTER - 1) / QUARTER};
    sim_tensor_access(issue->step, issue->lane, SIM_TENSOR_FACTOR, area, issue->ticket);
    uint32_t used = (uint32_t)sim_low_bits(8 * (int)p->scale_count) << 8 * f->first_scale;
    for (uint32_t row = 0; row < f->rows; row++) {
        uint32_t column = area.first + row / QUARTER;
        uint32_t word = memory->cells[row % QUARTER][column];
        uint32_t differences = 0;
        for (uint32_t lane = row % QUARTER; lane < SIM_TENSOR_LANES; lane += QUARTER) {
            differences |= (memory->cells[lane][column] ^ word) & used;
            f->undefined[row] |= memory->undefined[lane][column] & used ? UINT32_MAX : 0;
        }
        sim_issue_require(issue, !differences || f->undefined[row],
                          "the four quarters of the lanes hold different scales");
        for (uint32_t i = 0; i < p->scale_count; i++)
            f->scales[i][row] =
                sim_scale_value(word >> 8 * (f->first_scale + i), p->scales_are_powers);
    }
}

typedef float eight_floats __attribute__((vector_size(32), aligned(4), may_alias));

/* One row's sums over some terms. Integers of 8 bits and their sums are exact in float. */
SIM_VECTORISED static void sum_terms(const product *p, uint32_t row, uint32_t first, uint32_t count,
                                     float *sums)
{
    const factor *f = p->factors;
    memset(sums, 0, f[1].rows * sizeof *sums);
    for (uint32_t k = first; k < first + count; k++) {
        float left = f[0].values[k][row];
        for (uint32_t n = 0; n < f[1].rows; n += VECTOR)
            *(eight_floats *)&sums[n] += left * *(const eight_floats *)&f[1].values[k][n];
    }
}

static void multiply_row(const product *p, uint32_t row, float *sums)
{
    const factor *f = p->factors;
    if (!p->scale_count) {
        sum_terms(p, row, 0, p->depth, sums);
        return;
    }
    double scaled[MAX_ROWS] = {0};
    uint32_t block = p->depth / p->scale_count;
    for (uint32_t i = 0; i < p->scale_count; i++) {
        sum_terms(p, row, i * block, block, sums);
        for (uint32_t n = 0; n < f[1].rows; n++)
            scaled[n] += sums[n] * f[0].scales[i][row] * f[1].scales[i][n];
    }
    for (uint32_t n = 0; n < f[1].rows; n++)
        sums[n] = (float)scaled[n];
}

SIM_VECTORISED static void add_row(const product *p, const float *restrict sums,
                                   uint32_t *restrict cells)
{
    uint32_t count = p->factors[1].rows;
    if (p->sum_type == SIM_F32) {
        for (uint32_t n = 0; n < count; n++) {
            float sum = sim_f32_value(cells[n]) + sums[n];
            cells[n] = isnan(sum) ? SIM_F32_NAN : sim_f32_bits(sum);
        }
    } else if (p->sum_type == SIM_F16) {
        sim_format half = sim_format_of(SIM_F16);
        for (uint32_t n = 0; n < count; n++)
            cells[n] = sim_encode(half, sim_decode(half, cells[n]) + sums[n], SIM_RN, false);
    } else {
        for (uint32_t n = 0; n < count; n++) {
            int64_t sum = (int64_t)(int32_t)cells[n] + (int32_t)sums[n];
            if (p->saturates)
                sum = sum > INT32_MAX ? INT32_MAX : sum < INT32_MIN ? INT32_MIN : sum;
            cells[n] = (uint32_t)sum;
        }
    }
}

static void accumulate(const product *p, bool adds)
{
    const sim_issue *issue = &p->issue;
    const factor *f = p->factors;
    sim_tensor_area area = {bands_of_rows(p), sim_tensor_column(p->sums), f[1].rows};
    sim_tensor_access(issue->step, issue->lane, SIM_TENSOR_SUMS, area, issue->ticket);
    uint32_t used = p->sum_type == SIM_F16 ? UINT16_MAX : UINT32_MAX;
    for (uint32_t row = 0; row < f[0].rows; row++) {
        uint32_t *cells = &issue->memory->cells[lane_of_row(p, row)][area.first];
        uint32_t *undefined = &issue->memory->undefined[lane_of_row(p, row)][area.first];
        if (!adds) {
            memset(cells, 0, area.count * sizeof *cells);
            memset(undefined, 0, area.count * sizeof *undefined);
        }
        float sums[MAX_ROWS];
        multiply_row(p, row, sums);
        add_row(p, sums, cells);
        for (uint32_t n = 0; n < area.count; n++)
            undefined[n] = (undefined[n] & used ? UINT32_MAX : ~used) | f[0].undefined[row] |
                           f[1].undefined[n];
    }
}

static void multiply_for(product *p, bool left_is_shared)
{
    const sim_step *step = p->issue.step;
    describe(p);
    if (left_is_shared)
        read_shared(p, LEFT, &p->factors[0]);
    else
        read_left_from_tensor_memory(p, &p->factors[0]);
    read_shared(p, RIGHT, &p->factors[1]);
    for (int side = 0; side < 2; side++) {
        decode(&p->factors[side], p->depth);
        if (p->scale_count)
            read_scales(p, LEFT_SCALES + side, &p->factors[side]);
    }
    accumulate(p, sim_input_get(step, step->instruction->input_count - 1, p->issue.lane));
    tw_sim_counts *counts = step->warp->launch->counts;
    counts->matrix_instructions++;
    counts->matrix_multiply_adds += (uint64_t)p->factors[0].rows * p->factors[1].rows * p->depth;
}

static void multiply(const sim_step *step)
{
    /* Too large for the stack of the caller's thread. */
    sim_tensor_memory *memory = sim_tensor_memory_of(step->warp);
    if (!memory->workspace)
        memory->workspace = TW_NEW(&step->warp->launch->arena, product);
    product *p = memory->workspace;
    SIM_EACH_LANE (lane, step->lanes) {
        p->issue = sim_issue_begin(step, lane);
        multiply_for(p, step->instruction->inputs[LEFT].is_wide);
    }
}

/* clang-format off */
#define MMA(words, scales, ...) \
    {"tcgen05 mma cta_group::1 " words, "[t] [t] b64 b32 " scales "!pred", .execute = multiply, \
     .needs = {__VA_ARGS__}}, \
    {"tcgen05 mma cta_group::1 " words, "[t] b64 b64 b32 " scales "!pred", .execute = multiply, \
     .needs = {__VA_ARGS__}}
#define SCALED(kind, size, ...) MMA(kind " block_scale" size, "[t] [t] ", __VA_ARGS__)
/* clang-format on */

const sim_form sim_tensor_product_forms[] = {
    MMA("kind::f16|kind::tf32|kind::f8f6f4", "", 86, SIM_TENSOR_MEMORY),
    MMA("kind::i8", "", 86, SIM_TENSOR_INT8),
    SCALED("kind::mxf8f6f4|kind::mxf4", "", 86, SIM_TENSOR_MEMORY),
    SCALED("kind::mxf8f6f4", " scale_vec::1X", 86, SIM_TENSOR_SCALE_COUNTS),
    SCALED("kind::mxf4", " scale_vec::2X", 86, SIM_TENSOR_SCALE_COUNTS),
    SCALED("kind::mxf4nvf4", " scale_vec::2X|scale_vec::4X", 87, SIM_TENSOR_SCALE_COUNTS),
    SCALED("kind::mxf8f6f4|kind::mxf4|kind::mxf4nvf4", " block32", 88, SIM_TENSOR_MEMORY),
    SCALED("kind::mxf4nvf4", " block16", 88, SIM_TENSOR_MEMORY),
    {0},
};

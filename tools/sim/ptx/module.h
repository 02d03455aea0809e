/* A module of PTX, decoded once so that running it looks nothing up. Every operand is a slot in
   the warp's register file: constants, special registers and addresses get slots too. Nothing
   recurses, so each function has slots and local memory of its own and there is no stack. */
#ifndef TW_SIM_MODULE_H
#define TW_SIM_MODULE_H

#include "base/compiler.h"
#include "ptx/forms.h"

enum {
    SIM_SINK = 0,  /* the slot of `_` */
    SIM_CARRY = 1, /* and of the carry flag; like all others, they are renumbered in the end */
    SIM_MAX_PTX_BYTES = 256 << 20,
    SIM_MAX_NESTING = 100,
    /* Shared variables lie this far apart at least, so that overrunning one hits no other. */
    SIM_SHARED_GAP = 128
};

typedef struct sim_relocation {
    uint64_t offset;
    const struct sim_variable *variable;
} sim_relocation;

typedef struct sim_variable {
    const char *name;
    const struct sim_function *owner; /* of a local */
    sim_space space;                  /* SIM_LOCAL for the parameters of a .func or a call */
    bool is_parameter;
    bool is_dynamic; /* an .extern .shared array, whose size the launch gives */
    uint64_t size;
    uint64_t alignment;
    /* Local: its offset in the frame. A kernel's parameter: in the parameters. Shared: its index
       among the module's shared variables. Global or constant: set by whoever loads the module. */
    uint64_t address;
    TW_LIST(uint8_t) initial;
    TW_LIST(sim_relocation) relocations;
} sim_variable;

#define SIM_SPECIALS(X) /* id, text, has x, y and z */ \
    X(TID, "%tid", true)                               \
    X(NTID, "%ntid", true)                             \
    X(CTAID, "%ctaid", true)                           \
    X(NCTAID, "%nctaid", true)                         \
    X(LANEID, "%laneid", false)                        \
    X(WARPID, "%warpid", false)                        \
    X(NWARPID, "%nwarpid", false)                      \
    X(SMID, "%smid", false)                            \
    X(NSMID, "%nsmid", false)                          \
    X(LANEMASK_EQ, "%lanemask_eq", false)              \
    X(LANEMASK_LT, "%lanemask_lt", false)              \
    X(LANEMASK_LE, "%lanemask_le", false)              \
    X(LANEMASK_GT, "%lanemask_gt", false)              \
    X(LANEMASK_GE, "%lanemask_ge", false)              \
    X(DYNAMIC_SMEM_SIZE, "%dynamic_smem_size", false)  \
    X(CLOCK, "%clock", false)                          \
    X(CLOCK64, "%clock64", false)                      \
    X(GLOBALTIMER, "%globaltimer", false)

#define SIM_SPECIAL_ENUM(id, text, has_axes) SIM_##id,
typedef enum {
    SIM_SPECIALS(SIM_SPECIAL_ENUM)
} sim_special;

/* A slot that no instruction writes. */
typedef struct sim_preset {
    enum {
        SIM_CONSTANT,
        SIM_SPECIAL,
        SIM_ADDRESS
    } kind;
    uint32_t slot;
    bool is_wide;
    sim_special special;
    const sim_variable *variable;
    uint64_t value; /* the constant, the special register's axis, or what the address adds */
} sim_preset;

typedef struct sim_operand {
    uint32_t slot;
    uint8_t bits; /* that are read of an input; of an output's register */
    bool is_wide; /* the register has 64 bits, and takes two slots */
    bool negated;
    bool lingers;   /* an asynchronous instruction goes on using the register */
    int64_t offset; /* of an address */
} sim_operand;

/* An argument or result of a call, on either side of it. */
typedef struct sim_passed {
    sim_variable *variable; /* NULL for a register */
    sim_operand operand;
    uint64_t size;
} sim_passed;

typedef TW_LIST(sim_passed) sim_passed_list;

typedef struct sim_call {
    struct sim_function *callee;
    sim_passed_list arguments;
    sim_passed_list results;
} sim_call;

typedef struct sim_source {
    int file;
    int line; /* 0 without a .loc */
    int column;
} sim_source;

typedef struct sim_instruction {
    sim_compute *compute; /* the form's, kept at hand */
    const sim_spelling *spelling;
    sim_operand *outputs;
    sim_operand *inputs;
    uint8_t output_count;
    uint8_t input_count;
    bool is_guarded;
    bool is_watched; /* some instruction lingers on one of its registers */
    sim_space space;
    sim_operand guard;
    int *targets;
    int target_count;
    int line;
    sim_call *call;
    const struct sim_function *function;
    sim_source source;
    const char *text; /* within the module's, where a semicolon or NUL ends it */
} sim_instruction;

/* How a register's lanes lie in its slots. Only registers that lie alike can share one. */
typedef enum {
    SIM_ONE_BIT,
    SIM_ONE_WORD,
    SIM_TWO_WORDS,
    SIM_STORAGE_COUNT
} sim_storage;

typedef struct sim_extent {
    uint32_t address;
    uint32_t size;
} sim_extent;

typedef struct sim_function {
    const struct sim_module *module;
    const char *name;
    int index;
    bool is_kernel;
    bool is_defined;
    sim_passed_list parameters;
    sim_passed_list results;
    int begin; /* in the module's code */
    int end;   /* the instruction before is always a return */
    TW_LIST(sim_storage) registers;
    TW_LIST(sim_preset) presets;
    uint32_t return_slot;
    uint64_t local_base;
    uint64_t local_bytes;

    /* The rest is for kernels. */
    TW_LIST(const struct sim_function *) reached; /* itself and all that it may call */
    uint32_t slot_count;
    uint64_t parameter_bytes;
    uint32_t required_block[3]; /* zeros if any will do */
    uint64_t max_threads;       /* 0 if not stated */
    int max_registers;          /* likewise */
    uint64_t static_shared_bytes;
    TW_LIST(sim_extent) static_shared;
    uint32_t *shared_addresses; /* of each shared variable of the module; 0 if it is not used */
    uint32_t dynamic_shared_address;
} sim_function;

typedef struct sim_source_file {
    int number;
    const char *name;
} sim_source_file;

typedef struct sim_module {
    int version;
    sim_target target;
    TW_LIST(sim_instruction) code;
    int shared_grain; /* 1, 2 or 4: no access to shared memory has fewer bytes */
    TW_LIST(sim_function *) functions;
    TW_LIST(sim_variable *) globals; /* and constants */
    TW_LIST(sim_variable *) shared;
    TW_LIST(sim_source_file) files;
} sim_module;

/* Raises TW_ERROR_COMPILE with the line in `*line`, or TW_ERROR_VALUE if the PTX is newer than
   `newest_version`. The module lives in the arena, with its own copy of the text. */
sim_module *sim_module_parse(tw_compiler *c, const char *text, int newest_version, int *line);

/* Whether this declares one of the driver's own functions. */
bool sim_builtin_exists(const sim_function *declaration);

#endif

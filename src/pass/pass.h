/* The passes that every back end shares. Each returns a new function. */
#ifndef TW_PASS_PASS_H
#define TW_PASS_PASS_H

#include "device/checks.h"
#include "ir/ir.h"

typedef struct tw_pass_options {
    bool form_fma; /* Triton's enable_fp_fusion */
    bool wide_addresses;
    unsigned checks; /* of tw_check */
    bool verify;     /* check the IR after every pass */
} tw_pass_options;

/* Runs the passes below it, the first three only if asked to. */
tw_function *tw_pass_optimise(tw_compiler *c, tw_function *kernel, const tw_pass_options *options);

tw_function *tw_pass_widen_addresses(tw_compiler *c, const tw_function *kernel);
/* Asserts that no NaN which the kernel made is stored, nor if asked any that it loaded. */
tw_function *tw_pass_find_nan(tw_compiler *c, tw_function *kernel, bool reports_loads);
/* Checked mode. The result takes the further arguments that device/fault.h describes, and so, after
   this, does `kernel`. */
tw_function *tw_pass_add_checks(tw_compiler *c, tw_function *kernel);
/* Folds, shares equal ops, hoists from loops and drops dead code, as every other pass does too. */
tw_function *tw_pass_simplify(tw_compiler *c, const tw_function *kernel);
tw_function *tw_pass_carry_drift(tw_compiler *c, const tw_function *kernel);
tw_function *tw_pass_fuse_products(tw_compiler *c, const tw_function *kernel, bool form_fma);

/* For a target with no copy engine: turns block ops into masked loads, stores and atomics. The
   address analysis knows only those. Returns `kernel` itself if it has no block op. */
tw_function *tw_pass_spell_blocks(tw_compiler *c, tw_function *kernel);
/* The same for a target that has one, and takes the ops for which `keeps` is true. */
typedef bool tw_block_keeper(const tw_op *op, void *data);
tw_function *tw_pass_spell_blocks_except(tw_compiler *c, tw_function *kernel,
                                         tw_block_keeper *keeps, void *data);

/* For a target that does not run PTX: turns inline assembly into ordinary ops, or refuses it.
   Returns `kernel` itself if it has none. */
tw_function *tw_pass_emulate_ptx(tw_compiler *c, tw_function *kernel);

/* Supplies the prelude's scalar functions; the signature is tw_front_scalar_body's. */
typedef tw_function *tw_body_supplier(tw_compiler *c, const char *name, const tw_dtype *dtypes,
                                      int count);

typedef struct tw_expand_options {
    tw_body_supplier *scalar_body;
    unsigned converted; /* a bit for each narrow dtype that the target casts to and from fp32 */
    bool scales;        /* it has an instruction for `scale` */
    /* If set, tells the `math` ops on fp32 that the target has instructions for. */
    bool (*computes)(const char *name);
} tw_expand_options;

/* Leaves no float `rem`, no arithmetic on narrow floats, and only the casts and `math` that the
   target has. Scalar bodies become element-wise ops on tiles; the `map` ops that remain must run
   lane by lane. */
tw_function *tw_pass_expand(tw_compiler *c, const tw_function *kernel,
                            const tw_expand_options *options);

/* Whether a `map` does nothing and gives zeros in the lanes where its first operand is false. */
bool tw_map_is_guarded(const tw_op *map);

/* Returns `function`, having verified it as the output of `pass` if asked to. */
tw_function *tw_pass_checked(tw_compiler *c, tw_function *function, const char *pass, bool verify);

#endif

#include "pass/pass.h"

#include "ir/verify.h"
#include "pass/rewrite.h"

tw_function *tw_pass_checked(tw_compiler *c, tw_function *function, const char *pass, bool verify)
{
    if (verify)
        tw_ir_verify(c, function, pass, false);
    return function;
}

tw_function *tw_pass_simplify(tw_compiler *c, const tw_function *kernel)
{
    return tw_rewrite(c, kernel, tw_rewrite_copy, NULL);
}

tw_function *tw_pass_optimise(tw_compiler *c, tw_function *kernel, const tw_pass_options *options)
{
    bool verify = options->verify;
    if (options->wide_addresses)
        kernel = tw_pass_checked(c, tw_pass_widen_addresses(c, kernel), "widen addresses", verify);
    if (options->checks & TW_CHECK_NAN) {
        kernel = tw_pass_find_nan(c, kernel, options->checks & TW_CHECK_LOADED_NAN);
        tw_pass_checked(c, kernel, "find NaN", verify);
    }
    if (options->checks)
        kernel = tw_pass_checked(c, tw_pass_add_checks(c, kernel), "add checks", verify);
    kernel = tw_pass_checked(c, tw_pass_simplify(c, kernel), "simplify", verify);
    kernel = tw_pass_checked(c, tw_pass_carry_drift(c, kernel), "carry drift", verify);
    return tw_pass_checked(c, tw_pass_fuse_products(c, kernel, options->form_fma), "fuse products",
                           verify);
}

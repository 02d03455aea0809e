#include "derive/derive.h"

#include "derive/passes.h"
#include "pass/pass.h"
#include "pass/rewrite.h"

/* The survey and the way back must agree on the tape, whether or not assertions were kept. */
static void drop_messages(tw_rewriter *r, const tw_op *op)
{
    if (op->code != TW_OP_PRINT && op->code != TW_OP_ASSERT)
        tw_rewrite_copy(r, op);
}

/* The analysis goes by the original's groups, since the derivative may store less than it does. */
static tw_activity *analyse(tw_compiler *c, const tw_function *kernel,
                            const tw_derive_request *request)
{
    tw_function *grouped = TW_COPY_ARRAY(c, tw_function, kernel, 1);
    tw_parameter *parameters =
        TW_COPY_ARRAY(c, tw_parameter, kernel->parameters.items, kernel->parameters.count);
    for (int i = 0; i < request->parameter_count; i++)
        parameters[i].alias_group = TW_ALIAS_ANY + 1 + request->parameters[i].group;
    grouped->parameters.items = parameters;
    return tw_activity_find(c, grouped, request);
}

static tw_function *run_stage(const tw_activity *activity, const tw_function *kernel)
{
    switch (activity->request->stage) {
    case TW_DERIVE_FORWARD:
        return tw_derive_forward(activity, kernel);
    case TW_DERIVE_SURVEY:
        return tw_derive_survey(activity, kernel);
    case TW_DERIVE_REVERSE:
        return tw_derive_reverse(activity, kernel);
    }
    TW_BUG(activity->c, "an unknown stage of a derivative");
}

tw_function *tw_derive(tw_compiler *c, tw_function *kernel, const tw_derive_request *request)
{
    bool verify = request->verify;
    if (request->wide_addresses)
        kernel = tw_pass_checked(c, tw_pass_widen_addresses(c, kernel), "widen addresses", verify);
    if (request->stage != TW_DERIVE_FORWARD)
        kernel = tw_rewrite(c, kernel, drop_messages, NULL);
    kernel = tw_pass_checked(c, tw_pass_spell_blocks(c, kernel), "spell blocks", verify);
    kernel = tw_pass_checked(c, tw_derive_spell_lanes(c, kernel), "spell lanes", verify);
    kernel = tw_pass_checked(c, tw_pass_carry_drift(c, kernel), "carry drift", verify);
    kernel = tw_pass_checked(c, tw_derive_root_pointers(c, kernel, request), "root", verify);
    return tw_pass_checked(c, run_stage(analyse(c, kernel, request), kernel), "derive", verify);
}

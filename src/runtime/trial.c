#include "runtime/trial.h"

#include "runtime/kernel.h"

#include <tilewright/args.h>

enum {
    COUNT = 1000,
    BLOCK = 64
};

static const char source[] = "@triton.jit\n"
                             "def trial(out, count, BLOCK: tl.constexpr):\n"
                             "    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)\n"
                             "    tl.store(out + i, i * i, i < count)\n";

tw_status tw_trial_run(int device)
{
    int32_t squares[COUNT] = {0};
    tw_arg args[] = {tw_arg_array(squares, TW_I32, COUNT), tw_arg_int(COUNT), tw_arg_int(BLOCK)};
    tw_module *module = NULL;
    tw_kernel *kernel = NULL;
    tw_status status = tw_module_create("trial.py", source, sizeof source - 1, &module);
    if (status == TW_OK)
        status = tw_kernel_from_module(module, "trial", &kernel);
    if (status == TW_OK && device != TW_CPU)
        kernel->staging_device = device;
    if (status == TW_OK)
        status = tw_kernel_launch(kernel, COUNT / BLOCK + 1, 1, 1, args, TW_COUNT_OF(args));
    tw_kernel_release(kernel);
    tw_module_release(module);
    for (int i = 0; status == TW_OK && i < COUNT; i++) {
        if (squares[i] != i * i)
            status = tw_fail(TW_ERROR_INTERNAL, "it gave a wrong answer, so Tilewright has a bug; "
                                                "please report it with this output");
    }
    return status;
}

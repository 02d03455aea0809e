/* Compiles a Triton kernel from text and launches it, with no Python. */
#include <stdio.h>
#include <stdlib.h>
#include <tilewright/tilewright.h>

enum {
    COUNT = 100000,
    BLOCK = 1024
};

static const char source[] = "@triton.jit\n"
                             "def axpy(x, y, a, count, BLOCK: tl.constexpr):\n"
                             "    i = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)\n"
                             "    live = i < count\n"
                             "    total = a * tl.load(x + i, live) + tl.load(y + i, live)\n"
                             "    tl.store(y + i, total, live)\n";

static float x[COUNT];
static float y[COUNT];

static tw_status run_axpy(void)
{
    tw_module *module = NULL;
    tw_kernel *kernel = NULL;
    tw_status status = tw_module_create("axpy.py", source, sizeof source - 1, &module);
    if (status == TW_OK)
        status = tw_kernel_from_module(module, "axpy", &kernel);
    if (status == TW_OK) {
        tw_arg args[] = {
            tw_arg_const_array(x, TW_F32, COUNT),
            tw_arg_array(y, TW_F32, COUNT),
            tw_arg_float(2.0),
            tw_arg_int(COUNT),
            tw_arg_int(BLOCK),
        };
        /* The first launch compiles, or finds the code in the disk cache. */
        status = tw_kernel_launch(kernel, (COUNT + BLOCK - 1) / BLOCK, 1, 1, args, 5);
    }
    tw_kernel_release(kernel);
    tw_module_release(module);
    return status;
}

int main(void)
{
    for (int i = 0; i < COUNT; i++) {
        x[i] = (float)i;
        y[i] = 1.0F;
    }
    if (run_axpy() != TW_OK) {
        (void)fprintf(stderr, "%s\n", tw_last_error()->message);
        return EXIT_FAILURE;
    }
    int wrong = 0;
    for (int i = 0; i < COUNT; i++)
        wrong += y[i] != (float)(2 * i + 1);
    printf("axpy: %d of %d elements are right\n", COUNT - wrong, COUNT);
    return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}

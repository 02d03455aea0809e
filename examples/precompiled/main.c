/* Launches a kernel that was compiled ahead of time, so the program holds no compiler:

       tilewright compile kernels.py -k axpy -s '*fp32, *fp32, fp32, i32, BLOCK=1024'
       cc main.c axpy.o $(tilewright flags) */
#include "axpy.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    COUNT = 100000
};

static float x[COUNT];
static float y[COUNT];

int main(void)
{
    for (int i = 0; i < COUNT; i++) {
        x[i] = (float)i;
        y[i] = 1.0F;
    }
    int blocks = (COUNT + launch_axpy_BLOCK - 1) / launch_axpy_BLOCK;
    if (launch_axpy(blocks, 1, 1, x, y, 2.0F, COUNT) != TW_OK) {
        (void)fprintf(stderr, "%s\n", tw_last_error()->message);
        return EXIT_FAILURE;
    }
    int wrong = 0;
    for (int i = 0; i < COUNT; i++)
        wrong += y[i] != (float)(2 * i + 1);
    printf("axpy: %d of %d elements are right\n", COUNT - wrong, COUNT);
    return wrong ? EXIT_FAILURE : EXIT_SUCCESS;
}

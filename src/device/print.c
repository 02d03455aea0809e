/* tl.device_print, in Triton's format: one line on standard output for each element. */
#include "base/dtype.h"
#include "device/cpu_abi.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

static int digit_count(int64_t number)
{
    int digits = 1;
    for (; number >= 10; number /= 10)
        digits++;
    return digits;
}

static void print_program(const tw_printed *printed)
{
    printf("pid (%" PRId64 ", %" PRId64 ", %" PRId64 ")", printed->program[0], printed->program[1],
           printed->program[2]);
}

static void print_index(const tw_printed *printed, int64_t element, int64_t count)
{
    printf(" idx (");
    for (int64_t axis = 0; axis < printed->rank; axis++) {
        int64_t size = printed->shape[axis];
        count /= size;
        printf("%s%*" PRId64, axis ? ", " : "", digit_count(size - 1), element / count % size);
    }
    printf(")");
}

/* "x", "x:" and " x: " all come out as " x: ". */
static void print_label(const char *prefix)
{
    size_t size = strlen(prefix);
    if (size > 0 && prefix[size - 1] == ' ')
        size--;
    if (size > 0 && prefix[size - 1] == ':')
        size--;
    printf("%s%.*s: ", size > 0 && prefix[0] != ' ' ? " " : "", (int)size, prefix);
}

static void print_value(const tw_printed *printed, int64_t element)
{
    tw_dtype dtype = (tw_dtype)printed->dtype;
    size_t size = tw_dtype_size(dtype);
    uint64_t bits = 0;
    memcpy(&bits, (const char *)printed->data + (size_t)element * size, size);
    if (dtype == TW_BOOL)
        bits = bits != 0;

    if (dtype == TW_POINTER)
        printf("0x%" PRIx64 "\n", bits);
    else if (printed->hexadecimal)
        printf("0x%0*" PRIx64 "\n", (int)(2 * size), bits);
    else if (tw_dtype_is_float(dtype))
        printf("%f\n", tw_float_decode(dtype, bits));
    else if (tw_dtype_is_signed(dtype))
        printf("%" PRId64 "\n", (int64_t)tw_integer_wrap(dtype, bits));
    else
        printf("%" PRIu64 "\n", bits);
}

static void print_elements(const tw_printed *printed)
{
    int64_t count = 1;
    for (int64_t axis = 0; axis < printed->rank; axis++)
        count *= printed->shape[axis];
    for (int64_t element = 0; element < count; element++) {
        print_program(printed);
        print_index(printed, element, count);
        print_label(printed->prefix);
        if (printed->operand_count > 1)
            printf("(operand %" PRId64 ") ", printed->operand);
        print_value(printed, element);
    }
}

void tw_cpu_print(const tw_printed *printed)
{
    flockfile(stdout);
    if (printed->data) {
        print_elements(printed);
    } else {
        const char *prefix = printed->prefix;
        print_program(printed);
        printf("%s%s\n", *prefix && *prefix != ' ' ? " " : "", prefix);
    }
    (void)fflush(stdout);
    funlockfile(stdout);
}

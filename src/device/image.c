/* An image as a blob: a header of little-endian 64-bit fields, the parameters, the name with its
   NUL, the code, and a checksum of all that. */
#include "base/map.h"
#include "base/status.h"
#include "device/device.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define IMAGE_MAGIC UINT64_C(0x0A4547414D495754) /* "TWIMAGE\n" */

/* Raise the version when this layout, precompiled.h, cuda/code.c or either ABI changes. */
enum {
    IMAGE_VERSION = 2
};

enum {
    FIELD_MAGIC,
    FIELD_VERSION,
    FIELD_FLAGS,
    FIELD_SCRATCH_SIZE,
    FIELD_WORK,
    FIELD_PARAMETER_COUNT,
    FIELD_NAME_SIZE,
    FIELD_CODE_SIZE,
    FIELD_COUNT
};

enum {
    FLAG_WORK_VARIES = 1,
    FLAG_WAITS = 2,
    FLAG_WATCHES = 4,
    HEADER_SIZE = FIELD_COUNT * sizeof(uint64_t),
    CHECKSUM_SIZE = sizeof(uint64_t)
};

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "fields are copied as they are");
_Static_assert(sizeof(tw_image_parameter) == 2, "parameters are read in place, as two bytes");

static unsigned char *put(unsigned char *at, const void *bytes, size_t size)
{
    if (size > 0)
        memcpy(at, bytes, size);
    return at + size;
}

tw_status tw_image_serialise(const tw_image *image, void **blob, size_t *size)
{
    const char *name = image->name ? image->name : "";
    const uint64_t header[FIELD_COUNT] = {
        [FIELD_MAGIC] = IMAGE_MAGIC,
        [FIELD_VERSION] = IMAGE_VERSION,
        [FIELD_FLAGS] = (image->work_varies ? FLAG_WORK_VARIES : 0) |
                        (image->waits ? FLAG_WAITS : 0) | (image->watches ? FLAG_WATCHES : 0),
        [FIELD_SCRATCH_SIZE] = image->scratch_size,
        [FIELD_WORK] = image->work,
        [FIELD_PARAMETER_COUNT] = (uint64_t)image->parameter_count,
        [FIELD_NAME_SIZE] = strlen(name) + 1,
        [FIELD_CODE_SIZE] = image->code_size,
    };
    size_t parameters_size = (size_t)image->parameter_count * sizeof(tw_image_parameter);
    size_t checked_size =
        HEADER_SIZE + parameters_size + header[FIELD_NAME_SIZE] + image->code_size;
    unsigned char *bytes = malloc(checked_size + CHECKSUM_SIZE);
    if (!bytes)
        return tw_fail_memory();

    unsigned char *at = put(bytes, header, HEADER_SIZE);
    at = put(at, image->parameters, parameters_size);
    at = put(at, name, header[FIELD_NAME_SIZE]);
    at = put(at, image->code, image->code_size);
    uint64_t checksum = tw_hash_bytes(bytes, checked_size);
    put(at, &checksum, CHECKSUM_SIZE);
    *blob = bytes;
    *size = checked_size + CHECKSUM_SIZE;
    return TW_OK;
}

static tw_status damaged(const char *how)
{
    return tw_fail(TW_ERROR_VALUE, "not a usable compiled kernel: %s; compile it again", how);
}

static tw_status read_body(const uint64_t *header, const unsigned char *body, size_t size,
                           tw_image *image)
{
    uint64_t count = header[FIELD_PARAMETER_COUNT];
    uint64_t name_size = header[FIELD_NAME_SIZE];
    uint64_t code_size = header[FIELD_CODE_SIZE];
    if (count > INT_MAX || name_size > size || code_size > size ||
        count * sizeof(tw_image_parameter) + name_size + code_size != size)
        return damaged("its parts do not add up to its size");
    if (header[FIELD_FLAGS] & ~(uint64_t)(FLAG_WORK_VARIES | FLAG_WAITS | FLAG_WATCHES))
        return damaged("it has unknown flags");

    const unsigned char *name = body + count * sizeof(tw_image_parameter);
    for (const unsigned char *flag = body; flag < name; flag++) {
        if (*flag > 1)
            return damaged("a parameter has unknown flags");
    }
    if (name_size == 0 || memchr(name, 0, name_size) != name + name_size - 1)
        return damaged("its name is malformed");

    *image = (tw_image){
        .name = (const char *)name,
        .parameters = (const tw_image_parameter *)body,
        .parameter_count = (int)count,
        .scratch_size = header[FIELD_SCRATCH_SIZE],
        .work = header[FIELD_WORK],
        .work_varies = header[FIELD_FLAGS] & FLAG_WORK_VARIES,
        .waits = header[FIELD_FLAGS] & FLAG_WAITS,
        .watches = header[FIELD_FLAGS] & FLAG_WATCHES,
        .code = name + name_size,
        .code_size = code_size,
    };
    return TW_OK;
}

tw_status tw_image_deserialise(const void *blob, size_t size, tw_image *image)
{
    const unsigned char *bytes = blob;
    uint64_t header[FIELD_COUNT];
    uint64_t checksum;
    if (size < HEADER_SIZE + CHECKSUM_SIZE)
        return damaged("it is too short");
    memcpy(header, bytes, HEADER_SIZE);
    memcpy(&checksum, bytes + size - CHECKSUM_SIZE, CHECKSUM_SIZE);
    if (header[FIELD_MAGIC] != IMAGE_MAGIC)
        return damaged("it does not start as one");
    if (header[FIELD_VERSION] != IMAGE_VERSION)
        return damaged("another version of Tilewright made it");
    if (checksum != tw_hash_bytes(bytes, size - CHECKSUM_SIZE))
        return damaged("its checksum is wrong");
    return read_body(header, bytes + HEADER_SIZE, size - HEADER_SIZE - CHECKSUM_SIZE, image);
}

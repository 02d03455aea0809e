/* Links all of tw_device and tw_base and nothing else, then runs the object named by its argument.
 */
#include "device/device.h"

#include <stdio.h>
#include <stdlib.h>

static tw_status run(const void *object, size_t size, const uint64_t *argument)
{
    const tw_image_parameter parameter = {true, true};
    tw_image image = {"square", &parameter, 1, 64, 1000000, false, false, false, object, size};
    void *blob = NULL;
    size_t blob_size = 0;
    tw_program *program = NULL;
    tw_status status = tw_image_serialise(&image, &blob, &blob_size);
    if (status == TW_OK)
        status = tw_image_deserialise(blob, blob_size, &image);
    if (status == TW_OK)
        status = tw_program_load(tw_cpu_device(), &image, &program);
    free(blob);
    if (status == TW_OK)
        status = tw_program_launch(program, (const int32_t[]){2, 1, 1}, argument);
    tw_program_release(program);
    return status;
}

int main(int count, char **arguments)
{
    static char object[1 << 20];
    FILE *file = count == 2 ? fopen(arguments[1], "rb") : NULL;
    if (!file)
        return 1;
    size_t size = fread(object, 1, sizeof object, file);
    (void)fclose(file);

    float data[] = {1, 2, 3, 4, 0, 1, 1, 0};
    const float squares[] = {7, 10, 15, 22, 1, 0, 0, 1};
    if (run(object, size, &(uint64_t){(uintptr_t)data}) != TW_OK) {
        puts(tw_last_error()->message);
        return 1;
    }
    for (size_t i = 0; i < sizeof data / sizeof *data; i++) {
        if (data[i] != squares[i])
            return 1;
    }
    return 0;
}

#include "device_support.h"

#include "cpu/cpu.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

guarded guarded_create(size_t size, bool guard_before)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t usable = size ? (size + page - 1) / page * page : page;
    guarded memory = {.mapped = usable + 2 * page};
    memory.pages = mmap(NULL, memory.mapped, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    assert_true(memory.pages != MAP_FAILED);
    assert_int_equal(mprotect(memory.pages + page, usable, PROT_READ | PROT_WRITE), 0);
    memory.data = memory.pages + page + (guard_before ? 0 : usable - size);
    return memory;
}

void guarded_free(guarded *memory)
{
    munmap(memory->pages, memory->mapped);
}

int64_t random_below(int64_t bound)
{
    static uint64_t state = 1;
    state = state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return (int64_t)((state >> 24) % (uint64_t)bound);
}

void *object_from_text(const char *row, const char *text, size_t *size)
{
    void *object = NULL;
    *size = 0;
#ifdef TW_HAS_CPU_BACK_END
    const tw_cpu_features *features = row ? tw_cpu_features_named(row) : NULL;
    if (!features)
        assert_int_equal(tw_cpu_features_of_host(&features), TW_OK);
    if (tw_llvm_emit(features, text, strlen(text), false, true, &object, size) != TW_OK)
        fail_msg("%s", tw_last_error()->message);
#else
    (void)row;
    (void)text;
    skip();
#endif
    return object;
}

tw_program *forwarding_program(tw_image description)
{
    static const char text[] = ENTRY_SIGNATURE
        "{\n"
        "  %kernel = load ptr, ptr %arguments\n"
        "  call void %kernel(ptr %arguments, ptr %context, ptr %scratch, i64 %begin, i64 %end,"
        " i64 %y, i64 %z)\n"
        "  ret void\n"
        "}\n";
    static const tw_image_parameter parameters[] = {{false, false}, {true, true}};
    void *object = object_from_text(NULL, text, &description.code_size);
    description.name = "forwarder";
    description.parameters = parameters;
    description.parameter_count = TW_COUNT_OF(parameters);
    description.code = object;
    tw_program *program = NULL;
    assert_int_equal(tw_program_load(tw_cpu_device(), &description, &program), TW_OK);
    free(object);
    return program;
}

tw_status launch_kernel(tw_program *program, tw_cpu_entry *kernel, void *data, int32_t x, int32_t y,
                        int32_t z)
{
    const uint64_t arguments[] = {(uintptr_t)kernel, (uintptr_t)data};
    return tw_program_launch(program, (const int32_t[]){x, y, z}, arguments);
}

void *kernel_data(const uint64_t *arguments)
{
    return (void *)(uintptr_t)arguments[1];
}

bool holds_in_child(bool (*check)(void))
{
    (void)fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        alarm(120);
        _exit(check() ? 0 : 1);
    }
    int status = -1;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

#include "cpu/cpu.h"

#include <elf.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

enum {
    THREADS = 4
};

static const char doubling[] = "define void @twice(ptr %p) nounwind {\n"
                               "  %x = load <16 x float>, ptr %p, align 4\n"
                               "  %y = fadd <16 x float> %x, %x\n"
                               "  store <16 x float> %y, ptr %p, align 4\n"
                               "  ret void\n"
                               "}\n";

static const struct {
    const char *name;
    int machine;
    const char *registers;
} targets[] = {
    {"x86-64", EM_X86_64, "%xmm"},
    {"avx2", EM_X86_64, "%ymm"},
    {"avx512", EM_X86_64, "%zmm"},
    {"neon", EM_AARCH64, ".4s"},
};

static tw_status emit(const char *target, const char *text, bool assembly, void **output,
                      size_t *size)
{
    return tw_llvm_emit(tw_cpu_features_named(target), text, strlen(text), assembly, true, output,
                        size);
}

static void makes_objects_and_assembly_for_every_target(void **state)
{
    (void)state;
    for (int i = 0; i < TW_COUNT_OF(targets); i++) {
        void *output = NULL;
        size_t size = 0;
        assert_int_equal(emit(targets[i].name, doubling, false, &output, &size), TW_OK);
        const Elf64_Ehdr *header = output;
        assert_true(size > sizeof *header);
        assert_int_equal(header->e_type, ET_REL);
        assert_int_equal(header->e_machine, targets[i].machine);
        free(output);

        assert_int_equal(emit(targets[i].name, doubling, true, &output, &size), TW_OK);
        assert_int_equal(strlen(output), size);
        assert_non_null(strstr(output, targets[i].registers));
        free(output);
    }
}

static void check_refused(const char *text, const char *reason)
{
    void *output = NULL;
    size_t size = 0;
    assert_int_equal(emit("avx2", text, false, &output, &size), TW_ERROR_INTERNAL);
    assert_null(output);
    assert_non_null(strstr(tw_last_error()->message, reason));
    assert_int_equal(emit("avx2", doubling, false, &output, &size), TW_OK);
    free(output);
}

static void reports_bad_text(void **state)
{
    (void)state;
    setenv("TILEWRIGHT_VERIFY", "1", 1);
    check_refused("define void @f() {\n  return\n}", "kernel:2:3");
    check_refused("define i32 @f() {\n  %a = add i32 %b, 1\n  %b = add i32 %a, 1\n  ret i32 %b\n}",
                  "does not dominate");
}

/* Left to itself, LLVM would print this one and end the process. */
static void reports_a_diagnostic(void **state)
{
    (void)state;
    check_refused("declare void @g() \"dontcall-error\"=\"not this\"\n"
                  "define void @f() {\n  call void @g()\n  ret void\n}",
                  "not this");
}

/* In a child process, because the abandoned context would count as a leak. */
static void survives_a_fatal_error(void **state)
{
    (void)state;
#ifndef TW_LLVM_IS_PRIVATE
    skip();
#endif
    const char *foreign = "declare void @llvm.aarch64.dmb(i32)\n"
                          "define void @f() {\n  call void @llvm.aarch64.dmb(i32 0)\n  ret void\n}";
    pid_t child = fork();
    if (child == 0) {
        void *output = NULL;
        size_t size = 0;
        bool survived = emit("avx2", foreign, false, &output, &size) == TW_ERROR_INTERNAL &&
                        strstr(tw_last_error()->message, "Cannot select") &&
                        emit("avx2", doubling, false, &output, &size) == TW_OK;
        _exit(survived ? 0 : 1);
    }
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static void *emit_repeatedly(void *differences)
{
    void *first = NULL;
    size_t first_size = 0;
    if (emit("avx2", doubling, false, &first, &first_size) != TW_OK)
        return NULL;
    int count = 0;
    for (int i = 0; i < 12; i++) {
        void *output = NULL;
        size_t size = 0;
        const char *target = i % 3 ? "avx2" : "neon";
        tw_status status = emit(target, doubling, false, &output, &size);
        bool same = status == TW_OK && size == first_size && memcmp(output, first, size) == 0;
        count += status != TW_OK || same != (i % 3 != 0);
        free(output);
    }
    free(first);
    *(int *)differences = count;
    return NULL;
}

static void gives_the_same_code_on_any_thread(void **state)
{
    (void)state;
    pthread_t threads[THREADS];
    int differences[THREADS];
    for (int i = 0; i < THREADS; i++) {
        differences[i] = -1;
        assert_int_equal(pthread_create(&threads[i], NULL, emit_repeatedly, &differences[i]), 0);
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    for (int i = 0; i < THREADS; i++)
        assert_int_equal(differences[i], 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gives_the_same_code_on_any_thread),
        cmocka_unit_test(makes_objects_and_assembly_for_every_target),
        cmocka_unit_test(reports_bad_text),
        cmocka_unit_test(reports_a_diagnostic),
        cmocka_unit_test(survives_a_fatal_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

/* The only file that touches LLVM, which serves as a code generator and runs no IR passes.

   A statically linked LLVM is ours alone (TW_LLVM_IS_PRIVATE), so we may set its options and its
   handler of fatal errors. A shared one may have other users, and is left as they set it. */
#include "cpu/cpu.h"

#include <llvm-c/Analysis.h>
#include <llvm-c/Core.h>
#include <llvm-c/ErrorHandling.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/Support.h>
#include <llvm-c/Target.h>
#include <llvm-c/TargetMachine.h>
#include <llvm/Config/llvm-config.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#if LLVM_VERSION_MAJOR == 14
/* This version's C API can switch opaque pointers on only for the whole process, so we call the
   method that does it for one context. */
void enable_opaque_pointers(LLVMContextRef context) __asm__(
    "_ZNK4llvm11LLVMContext20enableOpaquePointersEv");
#endif

typedef struct {
    const tw_cpu_features *features;
    LLVMContextRef context;
    LLVMModuleRef module;
    LLVMTargetMachineRef machine;
    LLVMMemoryBufferRef output;
    tw_status status;
} emission;

static tw_status fail_in_llvm(const char *step, const char *reason)
{
    return tw_fail(TW_ERROR_INTERNAL,
                   "Tilewright has a bug (LLVM could not %s its code); please report it with the "
                   "kernel\n%s",
                   step, reason ? reason : "");
}

/* Takes over a message that LLVM allocated, which it may do even on success. */
static tw_status check(LLVMBool failed, const char *step, char *message)
{
    tw_status status = failed ? fail_in_llvm(step, message) : TW_OK;
    LLVMDisposeMessage(message);
    return status;
}

static void record_diagnostic(LLVMDiagnosticInfoRef diagnostic, void *data)
{
    emission *e = data;
    if (e->status == TW_OK && LLVMGetDiagInfoSeverity(diagnostic) == LLVMDSError)
        e->status = check(true, "compile", LLVMGetDiagInfoDescription(diagnostic));
}

static _Thread_local jmp_buf *fatal_exit;

#ifdef TW_LLVM_IS_PRIVATE
/* LLVM ends the process if this returns. Jumping out leaks one context, which is the lesser harm
   and what LLVM's own crash recovery does. */
static void leave_llvm(const char *reason)
{
    fail_in_llvm("compile", reason);
    if (fatal_exit)
        longjmp(*fatal_exit, 1);
}
#endif

static void initialise_llvm(void)
{
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmPrinter();
    LLVMInitializeAArch64TargetInfo();
    LLVMInitializeAArch64Target();
    LLVMInitializeAArch64TargetMC();
    LLVMInitializeAArch64AsmPrinter();
#ifdef TW_LLVM_IS_PRIVATE
    /* Our loops gain nothing from these passes. The first alone takes a quarter of the time. */
    static const char *const options[] = {
        "tilewright",
        "-disable-lsr",
        "-disable-constant-hoisting",
        "-disable-partial-libcall-inlining",
        "-disable-mergeicmps",
        "-disable-expand-reductions",
        "-disable-early-taildup",
        "-disable-early-ifcvt",
        "-disable-postra-machine-licm",
        "-disable-postra-machine-sink",
        "-enable-shrink-wrap=false",
        "-disable-x86-domain-reassignment",
        "-disable-x86-lea-opt",
        "-x86-disable-avoid-SFB",
        "-x86-cmov-converter=false",
        "-x86-machine-combiner=false",
    };
    LLVMParseCommandLineOptions(TW_COUNT_OF(options), options, NULL);
    LLVMInstallFatalErrorHandler(leave_llvm);
#endif
}

/* A target machine is slow to set up and serves one thread at a time. Each is lent out by an
   atomic exchange, so that a fork never inherits a held lock. */
typedef struct {
    const tw_cpu_features *features;
    LLVMTargetMachineRef machine;
} idle_machine;

static _Atomic(idle_machine *) spare;

static void discard_idle_machine(idle_machine *idle)
{
    if (idle && idle->machine)
        LLVMDisposeTargetMachine(idle->machine);
    free(idle);
}

static tw_status take_machine(emission *e)
{
    idle_machine *idle = atomic_exchange(&spare, NULL);
    if (idle && idle->features == e->features) {
        e->machine = idle->machine;
        free(idle);
        return TW_OK;
    }
    discard_idle_machine(idle);

    LLVMTargetRef target = NULL;
    char *message = NULL;
    LLVMBool failed = LLVMGetTargetFromTriple(e->features->llvm_triple, &target, &message);
    if (!failed)
        e->machine = LLVMCreateTargetMachine(
            target, e->features->llvm_triple, e->features->llvm_processor,
            e->features->llvm_features, LLVMCodeGenLevelLess, LLVMRelocPIC, LLVMCodeModelSmall);
    return check(!e->machine, "find the target for", message);
}

static void return_machine(const emission *e)
{
    idle_machine *idle = malloc(sizeof *idle);
    if (!idle) {
        LLVMDisposeTargetMachine(e->machine);
        return;
    }
    *idle = (idle_machine){e->features, e->machine};
    discard_idle_machine(atomic_exchange(&spare, idle));
}

static tw_status parse(emission *e, const char *text, size_t size)
{
    e->context = LLVMContextCreate();
#if LLVM_VERSION_MAJOR == 14
    enable_opaque_pointers(e->context);
#endif
    LLVMContextSetDiagnosticHandler(e->context, record_diagnostic, e);

    /* The parser takes the buffer over. */
    LLVMMemoryBufferRef source = LLVMCreateMemoryBufferWithMemoryRange(text, size, "kernel", true);
    char *message = NULL;
    LLVMBool failed = LLVMParseIRInContext(e->context, source, &e->module, &message);
    return check(failed, "parse", message);
}

static tw_status verify(const emission *e)
{
    char *message = NULL;
    LLVMBool failed = LLVMVerifyModule(e->module, LLVMReturnStatusAction, &message);
    return check(failed, "verify", message);
}

static tw_status generate(emission *e, bool assembly)
{
    LLVMSetTarget(e->module, e->features->llvm_triple);
    LLVMCodeGenFileType kind = assembly ? LLVMAssemblyFile : LLVMObjectFile;
    char *message = NULL;
    LLVMBool failed =
        LLVMTargetMachineEmitToMemoryBuffer(e->machine, e->module, kind, &message, &e->output);
    tw_status status = check(failed, "compile", message);
    return status != TW_OK ? status : e->status;
}

static tw_status copy_output(const emission *e, void **output, size_t *output_size)
{
    size_t size = LLVMGetBufferSize(e->output);
    char *copy = malloc(size + 1);
    if (!copy)
        return tw_fail_memory();
    memcpy(copy, LLVMGetBufferStart(e->output), size);
    copy[size] = '\0';
    *output = copy;
    *output_size = size;
    return TW_OK;
}

static void release(const emission *e)
{
    if (e->output)
        LLVMDisposeMemoryBuffer(e->output);
    if (e->module)
        LLVMDisposeModule(e->module);
    if (e->context)
        LLVMContextDispose(e->context);
    if (e->machine)
        return_machine(e);
}

static tw_status emit(const tw_cpu_features *features, const char *text, size_t size, bool assembly,
                      bool must_verify, void **output, size_t *output_size)
{
    emission e = {.features = features};
    tw_status status = take_machine(&e);
    if (status == TW_OK)
        status = parse(&e, text, size);
    if (status == TW_OK && must_verify)
        status = verify(&e);
    if (status == TW_OK)
        status = generate(&e, assembly);
    if (status == TW_OK)
        status = copy_output(&e, output, output_size);
    release(&e);
    return status;
}

tw_status tw_llvm_emit(const tw_cpu_features *features, const char *text, size_t size,
                       bool assembly, bool must_verify, void **output, size_t *output_size)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, initialise_llvm);
    *output = NULL;
    *output_size = 0;

    jmp_buf exit_point;
    if (setjmp(exit_point) != 0) {
        fatal_exit = NULL;
        return TW_ERROR_INTERNAL;
    }
    fatal_exit = &exit_point;
    tw_status status = emit(features, text, size, assembly, must_verify, output, output_size);
    fatal_exit = NULL;
    return status;
}

const char *tw_llvm_description(void)
{
#ifdef TW_LLVM_IS_PRIVATE
    return "LLVM " LLVM_VERSION_STRING ", built in";
#else
    return "LLVM " LLVM_VERSION_STRING ", as a shared library";
#endif
}

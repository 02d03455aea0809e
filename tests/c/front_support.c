#include "front_support.h"

#include "front/front.h"
#include "front/module.h"
#include "ir/text.h"
#include "ir/verify.h"

#include <string.h>

typedef struct {
    tw_module *module;
    const tw_module_kernel *kernel;
    void *host_state;
    tw_text *out;
} job;

static void find_kernel(tw_compiler *c, void *data)
{
    job *j = data;
    j->kernel = tw_module_find(c, j->module, "kernel");
}

static tw_binding bind(const tw_module_parameter *parameter)
{
    const tw_arg *given = &parameter->default_value;
    tw_binding binding = {.kind = TW_BIND_CONSTANT, .constant = *given, .dtype = TW_I32};
    if (parameter->is_constexpr || given->kind != TW_ARG_STRING)
        return binding;
    const char *name = given->as.string.text;
    binding.kind = strcmp(name, "one") == 0 ? TW_BIND_ONE : TW_BIND_RUNTIME;
    binding.is_pointer = *name == '*';
    binding.is_const = parameter->is_const;
    name += binding.is_pointer;
    if (!tw_dtype_parse(name, strlen(name), &binding.dtype) || binding.dtype == TW_POINTER)
        binding.dtype = TW_I32;
    return binding;
}

static void compile(tw_compiler *c, void *data)
{
    const job *j = data;
    int count = j->kernel->parameter_count;
    tw_binding *bindings = TW_NEW_ARRAY(c, tw_binding, count);
    for (int i = 0; i < count; i++)
        bindings[i] = bind(&j->kernel->parameters[i]);
    tw_front_request request = {
        j->kernel->host, j->host_state, j->kernel->function, bindings, count, .debug = true,
    };
    const tw_function *function = tw_front_compile(c, &request);
    tw_ir_verify(c, function, "the front end", false);
    if (j->out)
        tw_ir_print(j->out, function, false);
}

tw_status compile_kernel_text(const char *text, size_t size, tw_text *out)
{
    tw_compiler c = {0};
    job j = {.out = out};
    tw_status status = tw_module_create("case.py", text, size, &j.module);
    if (status == TW_OK)
        status = tw_compiler_run(&c, find_kernel, &j);
    if (status == TW_OK)
        status = j.kernel->host->begin(j.kernel->host->data, &j.host_state);
    if (status == TW_OK) {
        status = tw_compiler_run(&c, compile, &j);
        j.kernel->host->end(j.host_state);
    }
    tw_compiler_free(&c);
    tw_module_release(j.module);
    return status;
}

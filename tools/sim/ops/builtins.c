#include "ops/builtins.h"

#include "ops/formats.h"
#include "run/memory.h"

#include <stdio.h>

enum {
    MAX_STRING = 4096,
    MAX_OUTPUT = 16384, /* of one call; the rest is cut off */
    MAX_SPECIFIER = 32
};

typedef struct {
    const sim_step *step;
    unsigned lane;
    uint64_t next_argument;
    int argument_count;
    char output[MAX_OUTPUT];
    size_t size;
} printer;

static bool has_parameters(const sim_function *function, const char *name, const char *sizes)
{
    if (strcmp(function->name, name) != 0 || (size_t)function->parameters.count != strlen(sizes))
        return false;
    for (int i = 0; i < function->parameters.count; i++) {
        if (function->parameters.items[i].size != (uint64_t)(sizes[i] - '0'))
            return false;
    }
    return function->results.count == 0 ||
           (function->results.count == 1 && function->results.items[0].size == 4);
}

bool sim_builtin_exists(const sim_function *declaration)
{
    return has_parameters(declaration, "vprintf", "88") ||
           has_parameters(declaration, "__assertfail", "88488");
}

static void read_string(const sim_step *step, unsigned lane, uint64_t address,
                        char text[MAX_STRING])
{
    size_t size = 0;
    for (; size < MAX_STRING - 1; size++) {
        text[size] = (char)sim_memory_peek(step, lane, address + size);
        if (!text[size])
            break;
    }
    text[size] = 0;
}

static uint64_t take_argument(printer *p, unsigned size)
{
    uint64_t address = (p->next_argument + size - 1) / size * size;
    uint64_t value = 0;
    for (unsigned i = 0; i < size; i++)
        value |= (uint64_t)sim_memory_peek(p->step, p->lane, address + i) << (8 * i);
    p->next_argument = address + size;
    p->argument_count++;
    return value;
}

static void print(printer *p, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    int size = vsnprintf(p->output + p->size, MAX_OUTPUT - p->size, format, args);
    va_end(args);
    p->size += size > 0 ? (size_t)size : 0;
    p->size = p->size < MAX_OUTPUT ? p->size : MAX_OUTPUT - 1;
}

/* Takes the specifier that starts at `start` and returns what follows it. Only flags, a width and a
   precision go from the kernel's format into the host's. */
static const char *print_argument(printer *p, const char *start)
{
    const char *at = start + 1;
    at += strspn(at, "-+ #0");
    at += strspn(at, "0123456789");
    if (*at == '.')
        at += 1 + strspn(at + 1, "0123456789");
    int kept = (int)(at - start);
    size_t longs = strspn(at, "lz");
    size_t shorts = longs ? 0 : strspn(at, "h");
    at += longs + shorts;
    if (kept > MAX_SPECIFIER - 4 || !*at || !strchr("diouxXcpeEfFgGaAs", *at)) {
        print(p, "%c", '%');
        return start + (start[1] == '%' ? 2 : 1);
    }
    bool is_integer = strchr("diouxX", *at) != NULL;
    const char *length = !is_integer ? "" : longs ? "ll" : shorts > 1 ? "hh" : shorts ? "h" : "";
    char format[MAX_SPECIFIER];
    (void)snprintf(format, sizeof format, "%.*s%s%c", kept, start, length, *at);
    if (is_integer && longs) {
        print(p, format, (unsigned long long)take_argument(p, 8));
    } else if (is_integer || *at == 'c') {
        print(p, format, (unsigned)take_argument(p, 4));
    } else if (*at == 'p') {
        print(p, format, (void *)(uintptr_t)take_argument(p, 8));
    } else if (*at == 's') {
        char text[MAX_STRING] = "(null)";
        uint64_t address = take_argument(p, 8);
        if (address)
            read_string(p->step, p->lane, address, text);
        print(p, format, text);
    } else {
        print(p, format, sim_f64_value(take_argument(p, 8)));
    }
    return at + 1;
}

static uint64_t print_formatted(const sim_step *step, unsigned lane, const uint64_t *arguments)
{
    if (!arguments[0])
        return UINT32_MAX;
    char format[MAX_STRING];
    read_string(step, lane, arguments[0], format);
    printer p = {.step = step, .lane = lane, .next_argument = arguments[1]};
    for (const char *at = format; *at;) {
        int plain = (int)strcspn(at, "%");
        print(&p, "%.*s", plain, at);
        at = at[plain] ? print_argument(&p, at + plain) : at + plain;
    }
    const sim_settings *settings = &step->warp->launch->request->settings;
    if (settings->print) {
        settings->print(p.output, p.size, settings->print_data);
    } else {
        (void)fwrite(p.output, 1, p.size, stdout);
        (void)fflush(stdout);
    }
    return (uint64_t)p.argument_count;
}

uint64_t sim_builtin_call(const sim_step *step, unsigned lane, const uint64_t *arguments)
{
    if (strcmp(step->instruction->call->callee->name, "vprintf") == 0)
        return print_formatted(step, lane, arguments);
    char message[MAX_STRING];
    char file[MAX_STRING];
    read_string(step, lane, arguments[0], message);
    read_string(step, lane, arguments[1], file);
    sim_fault(step, lane, SIM_RULE_ASSERTION, "`%.800s` failed at %.400s:%u", message, file,
              (unsigned)arguments[2]);
}

/* A site's text is its numbers, each followed by a space, and then its strings end to end. */
#include "device/fault.h"

#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    PHRASE_SIZE = 512
};

typedef struct {
    char text[PHRASE_SIZE];
} phrase;

typedef struct {
    tw_fault_site site;
    phrase kernel;
    phrase file;
    const int64_t *program;
    const int64_t *details;
} report;

const char *tw_fault_site_text(tw_compiler *c, const tw_fault_site *site)
{
    tw_text text = {.c = c};
    tw_text_printf(&text, "%d %d %d %d %d ", (int)site->kind, site->line, site->column,
                   site->element_size, site->rank);
    for (int i = 0; i < site->rank; i++)
        tw_text_printf(&text, "%d ", site->shape[i]);
    tw_text_printf(&text, "%zu %zu %s%s%s", strlen(site->kernel), strlen(site->file), site->kernel,
                   site->file, site->text);
    return tw_text_string(&text);
}

TW_PRINTF(2, 3) static void append(phrase *to, const char *format, ...)
{
    size_t used = strlen(to->text);
    va_list args;
    va_start(args, format);
    (void)vsnprintf(to->text + used, PHRASE_SIZE - used, format, args);
    va_end(args);
}

static int read_number(const char **at)
{
    char *end = NULL;
    int number = (int)strtol(*at, &end, 10);
    *at = end + (*end != '\0');
    return number;
}

static const char *read_string(const char **at, int size, phrase *into)
{
    append(into, "%.*s", size, *at);
    *at += strnlen(*at, (size_t)size);
    return into->text;
}

static void read_site(const char *at, report *r)
{
    tw_fault_site *site = &r->site;
    site->kind = (tw_fault_kind)read_number(&at);
    site->line = read_number(&at);
    site->column = read_number(&at);
    site->element_size = read_number(&at);
    site->rank = read_number(&at);
    for (int i = 0; i < site->rank; i++)
        site->shape[i] = read_number(&at);
    int kernel_size = read_number(&at);
    int file_size = read_number(&at);
    site->kernel = read_string(&at, kernel_size, &r->kernel);
    site->file = read_string(&at, file_size, &r->file);
    site->text = at;
}

/* "lane (3, 7) of program (2, 0, 0) of matmul" */
static phrase describe_place(const report *r)
{
    const tw_fault_site *site = &r->site;
    int64_t index[TW_SITE_MAX_RANK] = {0};
    int64_t rest = r->details[TW_DETAIL_LANE];
    for (int i = site->rank - 1; i >= 0; rest /= site->shape[i--])
        index[i] = rest % site->shape[i];
    phrase place = {""};
    if (site->rank)
        append(&place, site->rank > 1 ? "lane (" : "lane ");
    for (int i = 0; i < site->rank; i++)
        append(&place, "%s%" PRId64, i ? ", " : "", index[i]);
    if (site->rank)
        append(&place, site->rank > 1 ? ") of " : " of ");
    append(&place, "program (%" PRId64 ", %" PRId64 ", %" PRId64 ") of %s", r->program[0],
           r->program[1], r->program[2], site->kernel);
    return place;
}

static phrase describe_origin(const report *r)
{
    phrase origin = {""};
    for (const char *at = r->site.text; *at;) {
        int slot = read_number(&at);
        int size = (int)strcspn(at, " ");
        if (slot == r->details[TW_DETAIL_ORIGIN])
            append(&origin, "'%.*s'", size, at);
        at += size + (at[size] != '\0');
    }
    if (!*origin.text)
        append(&origin, "a pointer that the kernel made");
    return origin;
}

/* Counts in elements, unless a cast has left some distance no whole number of them. */
static int64_t unit_of(const report *r)
{
    for (int i = TW_DETAIL_OFFSET; i <= TW_DETAIL_END; i++) {
        if (r->details[i] % r->site.element_size)
            return 1;
    }
    return r->site.element_size;
}

static phrase describe_offset(const report *r)
{
    const int64_t *details = r->details;
    int64_t unit = unit_of(r);
    phrase text = {""};
    append(&text, "%soffset %" PRId64, unit == r->site.element_size ? "" : "byte ",
           details[TW_DETAIL_OFFSET] / unit);
    if (details[TW_DETAIL_EXACT] != details[TW_DETAIL_OFFSET])
        append(&text, " in place of %" PRId64, details[TW_DETAIL_EXACT] / unit);
    if (details[TW_DETAIL_END] == TW_UNBOUNDED)
        append(&text, ", extent unknown");
    else
        append(&text, ", extent [%" PRId64 ", %" PRId64 ")", details[TW_DETAIL_BEGIN] / unit,
               details[TW_DETAIL_END] / unit);
    return text;
}

TW_PRINTF(2, 3) static tw_status fail_at(const tw_fault_site *site, const char *format, ...)
{
    tw_loc loc = {.file = site->file, .line = site->line, .column = site->column};
    va_list args;
    va_start(args, format);
    tw_fail_at(TW_ERROR_FAULT, site->line ? &loc : NULL, format, args);
    va_end(args);
    return TW_ERROR_FAULT;
}

/* "softmax.py:8:5" */
static phrase describe_position(const tw_fault_site *site)
{
    phrase position = {""};
    append(&position, "%s:%d:%d", site->file, site->line, site->column);
    return position;
}

static tw_status report_nan(const report *store)
{
    int64_t birth = store->details[TW_DETAIL_BIRTH];
    for (const char *at = store->site.text; *at;) {
        int first = read_number(&at);
        int end = read_number(&at);
        int size = read_number(&at);
        const char *text = at;
        at += strnlen(at, (size_t)size);
        if (birth < first || birth >= end)
            continue;
        int64_t details[TW_DETAIL_COUNT] = {[TW_DETAIL_LANE] = birth - first};
        report place = {.program = store->program, .details = details};
        read_site(text, &place);
        place.site.kernel = store->site.kernel;
        return fail_at(&place.site, "%.*s %s, on its way to the store at %s (in %s)",
                       (int)(at - place.site.text), place.site.text,
                       place.site.kind == TW_FAULT_NAN ? "made a NaN" : "read a NaN from memory",
                       describe_position(&store->site).text, describe_place(&place).text);
    }
    return fail_at(&store->site, "store of a NaN (in %s)", describe_place(store).text);
}

tw_status tw_fault_report(const char *site_text, const int64_t program[3],
                          const int64_t details[TW_DETAIL_COUNT])
{
    static const char *const accesses[] = {
        [TW_FAULT_LOAD] = "load", [TW_FAULT_STORE] = "store", [TW_FAULT_ATOMIC] = "atomic"};
    report r = {.program = program, .details = details};
    read_site(site_text, &r);
    if (r.site.kind == TW_FAULT_NAN)
        return report_nan(&r);
    phrase place = describe_place(&r);
    if (r.site.kind == TW_FAULT_ASSERTION)
        return fail_at(&r.site, "assertion failed%s%.*s (in %s)", *r.site.text ? ": " : "",
                       PHRASE_SIZE, r.site.text, place.text);
    phrase origin = describe_origin(&r);
    phrase offset = describe_offset(&r);
    if (details[TW_DETAIL_EXACT] == details[TW_DETAIL_OFFSET])
        return fail_at(&r.site, "%s outside %s: %s (in %s)", accesses[r.site.kind], origin.text,
                       offset.text, place.text);
    return fail_at(&r.site,
                   "int32 wrapped on its way to a%s %s through %s: %s (in %s); cast the index to "
                   "int64, or set wide_addresses",
                   r.site.kind == TW_FAULT_ATOMIC ? "n" : "", accesses[r.site.kind], origin.text,
                   offset.text, place.text);
}

/* Of the arguments that the site's pointer may come from, takes the nearest that holds the address.
   Fills in the offset and extent, and returns such words as "store to 'out'". */
static phrase locate(const tw_fault_site *site, uintptr_t address, const uint64_t *arguments,
                     int64_t details[TW_DETAIL_COUNT])
{
    static const char *const accesses[] = {[TW_FAULT_LOAD] = "load from",
                                           [TW_FAULT_STORE] = "store to",
                                           [TW_FAULT_ATOMIC] = "atomic on"};
    phrase words = {""};
    for (const char *at = site->text; *at;) {
        int64_t offset = (int64_t)(address - arguments[read_number(&at)]);
        const int64_t *extent = (const int64_t *)&arguments[read_number(&at)];
        int size = (int)strcspn(at, " ");
        /* As unsigned numbers, offsets below an argument's address come last. */
        bool is_nearer = !*words.text || (uint64_t)offset < (uint64_t)details[TW_DETAIL_OFFSET];
        if (extent[0] <= offset && offset < extent[1] && is_nearer) {
            details[TW_DETAIL_OFFSET] = details[TW_DETAIL_EXACT] = offset;
            details[TW_DETAIL_BEGIN] = extent[0];
            details[TW_DETAIL_END] = extent[1];
            words = (phrase){""};
            append(&words, "%s '%.*s'", accesses[site->kind], size, at);
        }
        at += size + (at[size] != '\0');
    }
    if (!*words.text)
        append(&words, "%s address %#" PRIxPTR, accesses[site->kind], address);
    return words;
}

tw_status tw_race_report(const tw_race *race, const uint64_t *arguments)
{
    int64_t details[TW_DETAIL_COUNT] = {
        [TW_DETAIL_LANE] = race->lane, [TW_DETAIL_END] = TW_UNBOUNDED};
    report stopped = {.program = race->stopped.program, .details = details};
    report earlier = {.program = race->earlier.program};
    read_site(race->stopped.site, &stopped);
    read_site(race->earlier.site, &earlier);
    phrase access = locate(&stopped.site, race->address, arguments, details);
    phrase rival =
        locate(&earlier.site, race->shared_byte, arguments, (int64_t[TW_DETAIL_COUNT]){0});
    return fail_at(&stopped.site,
                   "%s races with the %s at %s in program (%" PRId64 ", %" PRId64 ", %" PRId64
                   "): %s (in %s)",
                   access.text, rival.text, describe_position(&earlier.site).text,
                   earlier.program[0], earlier.program[1], earlier.program[2],
                   describe_offset(&stopped).text, describe_place(&stopped).text);
}

#include "runtime/profile/texts.h"

#include "runtime/kernel.h"
#include "runtime/stream/thread.h"

#include <locale.h>
#include <string.h>

enum {
    REPLACEMENT = 0xFFFD
};

/* Moves past one character, or past one byte that starts none. */
static uint32_t read_character(const unsigned char **at)
{
    static const uint32_t least[] = {0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (*at)++;
    if (*bytes < 0x80)
        return *bytes;
    if (*bytes < 0xC0 || *bytes > 0xF4)
        return REPLACEMENT;
    int following = 1 + (*bytes >= 0xE0) + (*bytes >= 0xF0);
    uint32_t code = *bytes & 0x3FU >> following;
    for (int i = 1; i <= following; i++) {
        if ((bytes[i] & 0xC0) != 0x80)
            return REPLACEMENT;
        code = code << 6 | (bytes[i] & 0x3FU);
    }
    if (code < least[following] || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF))
        return REPLACEMENT;
    *at += following;
    return code == 0xFFFE || code == 0xFFFF ? REPLACEMENT : code;
}

int tw_add_name(tw_text *out, const char *name, tw_quoting quoting)
{
    int width = 0;
    for (const unsigned char *at = (const unsigned char *)name; *at; width++) {
        const unsigned char *start = at;
        uint32_t code = read_character(&at);
        bool is_control = code < ' ' || (code >= 0x7F && code < 0xA0);
        if (quoting == TW_FOR_JSON && (is_control || code == '"' || code == '\\')) {
            tw_text_printf(out, "\\u%04x", code);
        } else if (is_control) {
            tw_text_printf(out, "\\x%02x", code);
            width += (int)strlen("x00");
        } else if (quoting == TW_FOR_XML && code < 0x80 && strchr("<>&\"'", (int)code)) {
            tw_text_printf(out, "&#%u;", code);
        } else if (code == REPLACEMENT) {
            tw_text_add(out, "\xEF\xBF\xBD");
        } else {
            tw_text_append(out, (const char *)start, (size_t)(at - start));
        }
    }
    return width;
}

const char *tw_place_name(tw_compiler *c, int device, bool is_simulated)
{
    if (device == TW_CPU)
        return "cpu";
    return tw_format(c, "%s%s", TW_NAME_OF_DEVICE(device), is_simulated ? " (simulated)" : "");
}

const char *tw_profile_kind_name(tw_profile_kind kind)
{
    static const char *const names[] = {
        [TW_PROFILE_KERNEL] = "kernel",         [TW_PROFILE_LIBRARY] = "library",
        [TW_PROFILE_GRAPH] = "graph",           [TW_PROFILE_COPY] = "copy",
        [TW_PROFILE_ALLOCATION] = "allocation", [TW_PROFILE_RANGE] = "range",
    };
    return names[kind];
}

typedef struct {
    const tw_profile *profile;
    tw_profile_format format;
    const tw_program_origin *origin; /* in place of those */
    const char *text;
} writing;

static void write_text(tw_compiler *c, void *data)
{
    static void (*const writers[])(tw_text *, const tw_profile *) = {
        [TW_PROFILE_TABLE] = tw_write_table,
        [TW_PROFILE_TRACE] = tw_write_trace,
        [TW_PROFILE_ROOFLINE] = tw_write_roofline,
        [TW_PROFILE_REPORT] = tw_write_reports,
    };
    writing *job = data;
    tw_text out = {.c = c};
    if (job->origin)
        tw_write_report(&out, job->origin);
    else
        writers[job->format](&out, job->profile);
    job->text = tw_text_string(&out);
}

/* In the C locale, since JSON and SVG take no decimal comma. */
static tw_status produce(writing *job, char **text)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return tw_fail_memory();
    locale_t own = uselocale(plain);
    tw_compiler arena = {0};
    tw_status status = tw_compiler_run(&arena, write_text, job);
    uselocale(own);
    freelocale(plain);
    if (status == TW_OK) {
        *text = strdup(job->text);
        status = *text ? TW_OK : tw_fail_memory();
    }
    tw_compiler_free(&arena);
    return status;
}

tw_status tw_profile_text(const tw_profile *profile, tw_profile_format format, char **text)
{
    if (text)
        *text = NULL;
    if (!profile || !text)
        return tw_fail(TW_ERROR_VALUE, "tw_profile_text: an argument is NULL");
    if ((unsigned)format > TW_PROFILE_REPORT)
        return tw_fail(TW_ERROR_VALUE, "%d is not a format of a profile", (int)format);
    if (!profile->has_rows)
        return tw_fail(TW_ERROR_VALUE, "the profile is still running; stop it first");
    return produce(&(writing){.profile = profile, .format = format}, text);
}

tw_status tw_variant_report(const tw_variant *variant, char **text)
{
    if (text)
        *text = NULL;
    if (!variant || !text)
        return tw_fail(TW_ERROR_VALUE, "tw_variant_report: an argument is NULL");
    return produce(&(writing){.origin = variant->compiled.program->origin}, text);
}

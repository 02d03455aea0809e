/* The table. A column that is empty throughout is left out, and so is a kind with no rows. */
#include "runtime/profile/texts.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum {
    NAME,
    DEVICE,
    CALLS,
    TIME,
    EACH,
    COMPILE,
    BYTES,
    BYTE_RATE,
    BYTE_SHARE,
    FLOP_RATE,
    FLOP_SHARE,
    COLUMNS
};

#define GIGA 1e9

typedef struct {
    const char *cells[COLUMNS];
    int name_width;
} line;

/* Three figures, with no exponent. */
static const char *figure(tw_compiler *c, double value)
{
    return tw_format(c, "%.*f", value < 9.995 ? 2 : value < 99.95, value);
}

static const char *scaled(tw_compiler *c, double value, const char *const *units, int count)
{
    int unit = 0;
    for (; unit + 1 < count && value >= 999.5; unit++)
        value /= 1000;
    return tw_format(c, "%s %s", unit ? figure(c, value) : tw_format(c, "%.0f", value),
                     units[unit]);
}

static const char *duration(tw_compiler *c, double seconds)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    return scaled(c, seconds * GIGA, units, TW_COUNT_OF(units));
}

static const char *amount(tw_compiler *c, double bytes)
{
    static const char *const units[] = {"B", "kB", "MB", "GB", "TB"};
    return scaled(c, bytes, units, TW_COUNT_OF(units));
}

/* Fills the cell of the rate, and the one after it. */
static void add_rate(tw_compiler *c, const char **cells, const tw_profile_row *row, double work,
                     double peak)
{
    if (!(work > 0) || row->seconds <= 0)
        return;
    double rate = work / row->seconds;
    cells[0] = tw_format(c, "%s%s", row->is_estimated ? "~" : "", figure(c, rate / GIGA));
    if (peak > 0 && !row->is_simulated)
        cells[1] = tw_format(c, "%.0f%%", 100 * rate / peak);
}

static line line_of(tw_compiler *c, const tw_profile_row *row)
{
    line l = {0};
    tw_text name = {.c = c};
    l.name_width = tw_add_name(&name, row->name, TW_FOR_TERMINAL);
    l.cells[NAME] = tw_text_string(&name);
    if (row->kind != TW_PROFILE_RANGE)
        l.cells[DEVICE] = tw_place_name(c, row->device, row->is_simulated);
    l.cells[CALLS] = tw_format(c, "%" PRIu64, row->calls);
    if (row->compile_seconds > 0)
        l.cells[COMPILE] = duration(c, row->compile_seconds);
    if (!row->calls)
        return l;
    l.cells[TIME] = duration(c, row->seconds);
    l.cells[EACH] = duration(c, row->seconds / (double)row->calls);
    if (row->kind != TW_PROFILE_KERNEL && !isnan(row->bytes))
        l.cells[BYTES] = amount(c, row->bytes);
    if (row->kind != TW_PROFILE_ALLOCATION)
        add_rate(c, &l.cells[BYTE_RATE], row, row->bytes, row->peak_bytes_per_second);
    add_rate(c, &l.cells[FLOP_RATE], row, row->flops, row->peak_flops_per_second);
    return l;
}

static int width_of(const line *l, int column)
{
    return column == NAME ? l->name_width : (int)strlen(l->cells[column] ? l->cells[column] : "-");
}

static void write_line(tw_text *out, const line *l, const int *widths)
{
    tw_text_printf(out, "%s%*s", l->cells[NAME], widths[NAME] - l->name_width, "");
    for (int column = DEVICE; column < COLUMNS; column++) {
        if (widths[column])
            tw_text_printf(out, "  %*s", column == DEVICE ? -widths[column] : widths[column],
                           l->cells[column] ? l->cells[column] : "-");
    }
    tw_text_add(out, "\n");
}

static void write_kind(tw_text *out, const tw_profile_row *rows, int count)
{
    const char *kind = tw_profile_kind_name(rows->kind);
    line heading = {
        {kind, "device", "calls", "time", "each", "compile", "bytes", "GB/s", "of peak", "GFLOP/s",
         "of peak"},
        (int)strlen(kind),
    };
    line *lines = TW_NEW_ARRAY(out->c, line, count);
    int widths[COLUMNS] = {0};
    for (int i = 0; i < count; i++) {
        lines[i] = line_of(out->c, &rows[i]);
        for (int column = 0; column < COLUMNS; column++) {
            int own = width_of(&lines[i], column);
            int least = width_of(&heading, column);
            int width = own > least ? own : least;
            if (lines[i].cells[column] && width > widths[column])
                widths[column] = width;
        }
    }
    tw_text_add(out, "\n");
    write_line(out, &heading, widths);
    for (int i = 0; i < count; i++)
        write_line(out, &lines[i], widths);
}

static void write_notes(tw_text *out, const tw_profile *profile)
{
    tw_compiler *c = out->c;
    tw_text notes = {.c = c};
    bool has_peaks[TW_MAX_DEVICES] = {false};
    bool any_estimated = false;
    bool any_simulated = false;
    for (int i = 0; i < profile->rows.count; i++) {
        const tw_profile_row *row = &profile->rows.items[i];
        any_estimated |= row->is_estimated;
        any_simulated |= row->is_simulated;
        if (row->is_simulated || isnan(row->peak_bytes_per_second) || has_peaks[row->device])
            continue;
        has_peaks[row->device] = true;
        tw_text_printf(&notes, "Peaks of %s: %s GB/s from memory, %s GFLOP/s in fp32.\n",
                       tw_place_name(c, row->device, false),
                       figure(c, row->peak_bytes_per_second / GIGA),
                       figure(c, row->peak_flops_per_second / GIGA));
    }
    if (profile->has_rough_peaks)
        tw_text_add(&notes, "The peaks of cpu are rough, since the machine was busy.\n");
    if (any_estimated)
        tw_text_add(&notes, "~ is from a sample of the programs.\n");
    if (any_simulated)
        tw_text_add(&notes, "Simulated times say nothing about a GPU.\n");
    for (int i = 0; i < profile->warnings.count; i++) {
        tw_text_add(&notes, "Warning: ");
        tw_add_name(&notes, profile->warnings.items[i], TW_FOR_TERMINAL);
        tw_text_add(&notes, ".\n");
    }
    if (notes.size)
        tw_text_printf(out, "\n%s", notes.data);
}

void tw_write_table(tw_text *out, const tw_profile *profile)
{
    const tw_profile_row *rows = profile->rows.items;
    tw_text_printf(out, "Profile of %s%s\n", duration(out->c, profile->seconds),
                   profile->rows.count ? "" : ", in which Tilewright did nothing");
    for (int first = 0, end = 0; first < profile->rows.count; first = end) {
        while (end < profile->rows.count && rows[end].kind == rows[first].kind)
            end++;
        write_kind(out, rows + first, end - first);
    }
    write_notes(out, profile);
}

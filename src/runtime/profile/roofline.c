/* The roofline plot: each kernel's flops a second against its flops a byte, on logarithmic axes,
   under its device's limits. Points are numbered, so that names never cover each other. */
#include "runtime/profile/texts.h"

#include <math.h>

enum {
    WIDTH = 900,
    HEIGHT = 480,
    LEFT = 70,
    RIGHT = 600,
    TOP = 30,
    BOTTOM = 420,
    LEGEND = RIGHT + 30,
    LINE_HEIGHT = 20,
    MOST_POINTS = 16
};

#define GIGA 1e9

/* In powers of ten. */
typedef struct {
    double low;
    double high;
} axis;

typedef struct {
    tw_text *out;
    const tw_profile_row *points[MOST_POINTS];
    int count;
    int left_out;
    axis x;
    axis y;
} plot;

static const char *colour_of(int device)
{
    static const char *const colours[] = {"#1f5fa8", "#2a7d3f", "#b5541c", "#7a3fa0"};
    return colours[device % TW_COUNT_OF(colours)];
}

static void widen(axis *a, double value)
{
    const double margin = 0.15;
    a->low = fmin(a->low, floor(log10(value) - margin));
    a->high = fmax(a->high, ceil(log10(value) + margin));
}

static double x_of(const plot *p, double intensity)
{
    return LEFT + (RIGHT - LEFT) * (log10(intensity) - p->x.low) / (p->x.high - p->x.low);
}

static double y_of(const plot *p, double rate)
{
    return BOTTOM - (BOTTOM - TOP) * (log10(rate / GIGA) - p->y.low) / (p->y.high - p->y.low);
}

static bool has_roof(const tw_profile_row *row)
{
    return row->peak_bytes_per_second > 0 && row->peak_flops_per_second > 0 && !row->is_simulated;
}

static void choose_points(plot *p, const tw_profile *profile)
{
    for (int i = 0; i < profile->rows.count; i++) {
        const tw_profile_row *row = &profile->rows.items[i];
        if (row->kind != TW_PROFILE_KERNEL || !row->calls)
            continue;
        if (!(row->bytes > 0 && row->flops > 0 && row->seconds > 0) || p->count == MOST_POINTS) {
            p->left_out++;
            continue;
        }
        p->points[p->count++] = row;
        widen(&p->x, row->flops / row->bytes);
        widen(&p->y, row->flops / row->seconds / GIGA);
        if (has_roof(row)) {
            widen(&p->x, row->peak_flops_per_second / row->peak_bytes_per_second);
            widen(&p->y, row->peak_flops_per_second / GIGA);
        }
    }
    if (!p->count)
        p->x = p->y = (axis){-1, 2};
}

static void draw_line(const plot *p, double x1, double y1, double x2, double y2)
{
    tw_text_printf(p->out, "<path d=\"M%.1f %.1fL%.1f %.1f\" stroke=\"#dddddd\"/>\n", x1, y1, x2,
                   y2);
}

static void draw_text(const plot *p, double x, double y, const char *anchor, const char *colour,
                      const char *text)
{
    tw_text_printf(p->out, "<text x=\"%.1f\" y=\"%.1f\" text-anchor=\"%s\" fill=\"%s\">", x, y,
                   anchor, colour);
    tw_add_name(p->out, text, TW_FOR_XML);
    tw_text_add(p->out, "</text>\n");
}

static void draw_axes(const plot *p)
{
    tw_compiler *c = p->out->c;
    for (int power = (int)p->x.low; power <= p->x.high; power++) {
        double x = x_of(p, pow(10, power));
        draw_line(p, x, TOP, x, BOTTOM);
        draw_text(p, x, BOTTOM + 18, "middle", "black", tw_format(c, "%g", pow(10, power)));
    }
    for (int power = (int)p->y.low; power <= p->y.high; power++) {
        double y = y_of(p, GIGA * pow(10, power));
        draw_line(p, LEFT, y, RIGHT, y);
        draw_text(p, LEFT - 8, y + 4, "end", "black", tw_format(c, "%g", pow(10, power)));
    }
    draw_text(p, (LEFT + RIGHT) / 2.0, BOTTOM + 42, "middle", "black",
              "flops for each byte loaded or stored");
    draw_text(p, LEFT - 8, TOP - 14, "end", "black", "GFLOP/s");
}

static void draw_roof(const plot *p, const tw_profile_row *row)
{
    double bytes = row->peak_bytes_per_second;
    double flops = row->peak_flops_per_second;
    double start = fmax(pow(10, p->x.low), GIGA * pow(10, p->y.low) / bytes);
    const char *colour = colour_of(row->device);
    tw_text_printf(p->out,
                   "<path d=\"M%.1f %.1fL%.1f %.1fH%d\" fill=\"none\" stroke=\"%s\" "
                   "stroke-width=\"2\"/>\n",
                   x_of(p, start), y_of(p, start * bytes), x_of(p, flops / bytes), y_of(p, flops),
                   RIGHT, colour);
    draw_text(p, RIGHT, y_of(p, flops) - 6, "end", colour,
              tw_format(p->out->c, "%s: %.0f GB/s, %.0f GFLOP/s",
                        tw_place_name(p->out->c, row->device, false), bytes / GIGA, flops / GIGA));
}

static void draw_marker(const plot *p, int index, double x, double y)
{
    tw_text_printf(p->out,
                   "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"9\" fill=\"%s\" stroke=\"white\"/>\n", x, y,
                   colour_of(p->points[index]->device));
    draw_text(p, x, y + 4, "middle", "white", tw_format(p->out->c, "%d", index + 1));
}

static void draw_point(const plot *p, int index)
{
    tw_compiler *c = p->out->c;
    const tw_profile_row *row = p->points[index];
    double y = TOP + LINE_HEIGHT * index;
    draw_marker(p, index, x_of(p, row->flops / row->bytes), y_of(p, row->flops / row->seconds));
    draw_marker(p, index, LEGEND, y);
    draw_text(p, LEGEND + 16, y + 4, "start", "black",
              row->device == TW_CPU ? row->name
                                    : tw_format(c, "%s on %s", row->name,
                                                tw_place_name(c, row->device, row->is_simulated)));
}

void tw_write_roofline(tw_text *out, const tw_profile *profile)
{
    plot p = {.out = out, .x = {INFINITY, -INFINITY}, .y = {INFINITY, -INFINITY}};
    choose_points(&p, profile);
    tw_text_printf(out,
                   "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%d\" "
                   "viewBox=\"0 0 %d %d\" font-family=\"sans-serif\" font-size=\"12\">\n"
                   "<rect width=\"%d\" height=\"%d\" fill=\"white\"/>\n",
                   WIDTH, HEIGHT, WIDTH, HEIGHT, WIDTH, HEIGHT);
    draw_axes(&p);
    bool is_drawn[TW_MAX_DEVICES] = {false};
    for (int i = 0; i < p.count; i++) {
        const tw_profile_row *row = p.points[i];
        if (has_roof(row) && !is_drawn[row->device])
            draw_roof(&p, row);
        is_drawn[row->device] |= has_roof(row);
    }
    for (int i = p.count - 1; i >= 0; i--)
        draw_point(&p, i);
    if (p.left_out)
        draw_text(&p, LEGEND - 9, TOP + LINE_HEIGHT * (p.count + 1), "start", "#666666",
                  tw_format(out->c, "and %d not shown", p.left_out));
    tw_text_add(out, "</svg>\n");
}

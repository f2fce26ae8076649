#include "info_peaks.h"

#include <stdio.h>

#include "base/number.h"
#include "report/details.h"

static void print_arithmetic(struct text *text, const struct peaks *peaks) {
    const char *separator = "  GFLOP/s  ";
    for (enum math_type type = 0; type < MATH_TYPE_COUNT; type++) {
        if (peaks->gflops[type] <= 0)
            continue;
        text_printf(text, "%s%s ", separator, peaks_type_name(type));
        details_print_rate(text, peaks->gflops[type], 0);
        separator = ", ";
    }
    text_add(text, *separator == ',' ? "\n" : "");
}

static void print_level(struct text *text, const struct level *level) {
    static const char *const words[TRAFFIC_COUNT] = {" GB/s read, ", " written, ", " together"};
    char name[sizeof level->name + 8];
    text_format(name, sizeof name, "  %-8s ", level->name);
    text_add_visible(text, name);
    for (enum traffic traffic = 0; traffic < TRAFFIC_COUNT; traffic++) {
        details_print_rate(text, level->gbps[traffic], 0);
        text_add(text, words[traffic]);
    }
    if (level->bytes > 0)
        text_printf(text, "; holds %s", number_size_text(level->bytes).text);
    text_add(text, "\n");
}

void info_peaks_print(struct machine_peaks *machine, const struct environment *environment,
                      const struct device_info *device, enum peaks_effort effort) {
    const struct cpu_limits limits = {device->threads, environment->plugin[0] ? "" : device->isa};
    struct peaks peaks;
    struct error why;
    struct text text = {0};
    if (!machine_peaks_get(machine, device, environment->engine.kind, limits, effort, &peaks,
                           &why)) {
        printf("peaks      unknown: %s\n", why.message);
        return;
    }
    text_printf(&text, "peaks      %s%s%s\n",
                environment->engine.kind == ENGINE_CPU ? "" : "from its ", peaks.source,
                peaks.is_disturbed ? " while the machine was busy, so some are estimates" : "");
    print_arithmetic(&text, &peaks);
    for (int i = 0; i < peaks.level_count; i++)
        print_level(&text, &peaks.levels[i]);
    fputs(text.data, stdout);
    text_free(&text);
}

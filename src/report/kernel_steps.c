#include "report/kernel_steps.h"

#include <string.h>

#include "base/number.h"
#include "report/duration.h"
#include "results/field.h"

// Adds nothing for a time that is not there.
static void add_time(struct text *text, const char **separator, const char *what, double ms) {
    if (!(ms > 0))
        return;
    text_printf(text, "%s%s ", *separator, what);
    duration_print(text, ms, false);
    *separator = ", ";
}

static void print_layouts(struct text *text, const json_t *packing, const char *indent) {
    const bool is_pinned = strcmp(field_text(packing, "flow"), "pin") == 0;
    text_printf(text, "%spacked: ", indent);
    text_add_visible(text, field_text(packing, "packed_layout"));
    text_printf(text, " (%lld bytes); ", (long long)field_integer(packing, "packed_bytes"));
    if (json_is_true(field_get(packing, "same_layout"))) {
        text_add(text, is_pinned ? "the two layouts are equal, so the pin costs nothing\n"
                                 : "the two layouts are equal, so there is no repack\n");
        return;
    }
    text_add(text, !is_pinned ? "the kernel wants "
                   : field_integer(packing, "repacks")
                       ? "pinned, but the library changed that to "
                       : "pinned, although the library would choose ");
    text_add_visible(text, field_text(packing, "kernel_layout"));
    text_printf(text, " (%lld bytes)\n", (long long)field_integer(packing, "kernel_bytes"));
    if (!field_integer(packing, "repacks"))
        return;
    text_printf(text, "%srepacks: %lld, on the first run, from the ", indent,
                (long long)field_integer(packing, "repacks"));
    text_add_visible(text, field_text(packing, "repacked_from"));
    text_add(text, *field_text(packing, "note") ? " weights, since " : " weights");
    text_add_visible(text, field_text(packing, "note"));
    text_add(text, "\n");
}

static void print_packing(struct text *text, const json_t *entry, const char *indent) {
    const json_t *packing = field_get(entry, "packing");
    const char *separator = "";
    print_layouts(text, packing, indent);
    if (!field_get(entry, "time"))
        return;
    text_printf(text, "%stimes: ", indent);
    add_time(text, &separator, "packing", field_number(packing, "pack_ms"));
    add_time(text, &separator, "first run", field_number(packing, "first_run_ms"));
    add_time(text, &separator, "of which the repack", field_number(packing, "repack_ms"));
    add_time(text, &separator, "later runs", field_number(entry, "time.median_ms"));
    text_add(text, "\n");
}

static void print_steps(struct text *text, const json_t *entry, const char *indent) {
    const json_t *steps = field_get(entry, "steps");
    const char *reorders = field_text(steps, "reorders");
    const char *separator = "";
    if (field_get(steps, "kernel_ms")) {
        text_printf(text, "%ssteps: ", indent);
        add_time(text, &separator, "reorders in", field_number(steps, "inputs_ms"));
        add_time(text, &separator, "weights' reorder", field_number(steps, "weights_ms"));
        add_time(text, &separator, "kernel", field_number(steps, "kernel_ms"));
        add_time(text, &separator, "reorder out", field_number(steps, "outputs_ms"));
        text_add(text, *reorders ? " (" : "; no reorder");
    } else {
        text_printf(text, "%sreorders: %s", indent, *reorders ? "" : "none");
    }
    text_add_visible(text, reorders);
    text_add(text, field_get(steps, "kernel_ms") && *reorders ? ")\n" : "\n");
}

static void print_partitions(struct text *text, const json_t *partitions, const char *indent) {
    struct text list = {0};
    for (size_t i = 0; i < json_array_size(partitions); i++) {
        const json_t *partition = json_array_get(partitions, i);
        text_add(&list, json_is_true(field_get(partition, "supported")) ? " [" : " [unsupported: ");
        field_join(&list, partition, "ops", ", ");
        text_add(&list, "]");
    }
    text_printf(text, "%spartitions:", indent);
    text_add_visible(text, text_string(&list));
    text_add(text, "\n");
    text_free(&list);
}

static void print_partition_kernels(struct text *text, const json_t *entry, const char *indent) {
    const json_t *partitions = field_get(entry, "partitions");
    if (!field_get(json_array_get(partitions, json_array_size(partitions) - 1), "kernel") ||
        !text_starts_with(field_text(entry, "kernel"), "graph:"))
        return;
    text_printf(text, "%skernels:", indent);
    for (size_t i = 0; i < json_array_size(partitions); i++) {
        const char *kernel = field_text(json_array_get(partitions, i), "kernel");
        text_add(text, i ? ", " : " ");
        text_add_visible(text, kernel);
    }
    text_add(text, "\n");
}

static void print_gpu(struct text *text, const json_t *gpu, const char *indent) {
    const double scratch = field_number(gpu, "scratch_bytes");
    const double workspace = field_number(gpu, "workspace_bytes");
    const char *before = field_text(gpu, "before");
    const char *after = field_text(gpu, "after");
    struct text line = {0};
    if (field_get(gpu, "kernels")) {
        field_join(&line, gpu, "kernels", ", ");
        text_printf(text, "%skernels: ", indent);
        text_add_visible(text, text_string(&line));
        text_add(text, "\n");
        text_clear(&line);
    }
    if (*field_text(gpu, "fault")) {
        text_printf(text, "%swarning: cuDNN returned ", indent);
        text_add_visible(text, field_text(gpu, "fault"));
        text_add(text, " while it planned, so a faster engine may be missing\n");
    }
    if ((*before || *after) && field_get(gpu, "library_ms")) {
        const char *separator = "";
        add_time(&line, &separator, before, field_number(gpu, "before_ms"));
        add_time(&line, &separator, "the kernel", field_number(gpu, "library_ms"));
        add_time(&line, &separator, after, field_number(gpu, "after_ms"));
    } else if (*before || *after) {
        text_printf(&line, "%s%sthe kernel%s%s", before, *before ? ", " : "", *after ? ", " : "",
                    after);
    }
    if (field_get(gpu, "after_gbps"))
        text_printf(&line, " (%.4g GB/s)", field_number(gpu, "after_gbps"));
    if (scratch > 0)
        text_printf(&line, "%s%s of scratch memory", line.length ? "; " : "",
                    number_size_text(scratch).text);
    if (workspace > 0)
        text_printf(&line, "%s%s of workspace", line.length ? "; " : "",
                    number_size_text(workspace).text);
    if (line.length) {
        text_printf(text, "%sgpu: ", indent);
        text_add_visible(text, line.data);
        text_add(text, "\n");
    }
    text_free(&line);
}

void kernel_steps_print(struct text *text, const json_t *entry, const char *indent) {
    if (field_get(entry, "partitions"))
        print_partitions(text, field_get(entry, "partitions"), indent);
    print_partition_kernels(text, entry, indent);
    if (field_get(entry, "gpu"))
        print_gpu(text, field_get(entry, "gpu"), indent);
    if (field_get(entry, "packing"))
        print_packing(text, entry, indent);
    if (field_get(entry, "steps"))
        print_steps(text, entry, indent);
    if (json_array_size(field_get(entry, "views"))) {
        struct text views = {0};
        field_join(&views, entry, "views", ", ");
        text_printf(text, "%sviews: the library reads the .npy of ", indent);
        text_add_visible(text, views.data);
        text_add(text, " in place\n");
        text_free(&views);
    }
}

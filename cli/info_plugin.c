#include "info_plugin.h"

#include <stdio.h>
#include <stdlib.h>

#include "cli.h"
#include "config.h"
#include "report/console/terminal.h"
#include "run/plugin_kernels.h"

enum { KEY_WIDTH = 11 };

// Prints nothing for an empty value.
static void print_fact(const char *indent, const char *key, const char *value) {
    struct text line = {0};
    struct text wrapped = {0};
    if (!*value)
        return;
    const int hang = printf("%s%-*s", indent, KEY_WIDTH, key);
    text_add_visible(&line, value);
    terminal_wrap(&wrapped, line.data, hang, hang, terminal_width(stdout));
    fputs(text_string(&wrapped), stdout);
    text_free(&line);
    text_free(&wrapped);
}

static void print_kernel(const struct listed_kernel *kernel) {
    printf("\n%s, for --%s%s\n", kernel->name, kernel->op, kernel->is_on_gpu ? " on a GPU" : "");
    print_fact("  ", "handles", *kernel->handles ? kernel->handles : "only the plain f32 case");
    print_fact("  ", "arithmetic", kernel->arithmetic);
}

int info_plugin_print(const struct environment *environment) {
    struct supervisor supervisor = {0};
    struct plugin_kernels kernels;
    struct error error;
    const struct device_info *device =
        plugin_kernels_list(&supervisor, environment, &kernels, &error)
            ? supervisor_prepare(&supervisor, environment, &error)
            : NULL;
    if (device) {
        print_fact("", "dnnprobe", DNNPROBE_VERSION);
        print_fact("", "plug-in", device->library_path);
        print_fact("", "with", device->companions);
        print_fact("", "gpu", device->gpu);
        printf("%-*s%d (%s)\n", KEY_WIDTH, "threads", device->threads, device->threading);
        print_fact("", "openmp", device->openmp_path);
        for (int i = 0; i < kernels.count; i++)
            print_kernel(&kernels.at[i]);
    }
    free(kernels.at);
    supervisor_stop(&supervisor);
    return device ? EXIT_OK : cli_fail(EXIT_UNUSABLE, &error);
}

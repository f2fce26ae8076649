// `dnnprobe info`: what a run would use.
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/machine.h"
#include "cli.h"
#include "config.h"
#include "info_peaks.h"
#include "info_plugin.h"
#include "input/normalize.h"
#include "run/supervisor.h"

static bool read_setting(const char *word, struct problem *problem, struct error *error) {
    static const enum option_id taken[] = {OPTION_LIB,    OPTION_ISA,       OPTION_THREADS,
                                           OPTION_ENGINE, OPTION_GPU_MODEL, OPTION_PLUGIN};
    for (int i = 0; i < COUNT_OF(taken); i++) {
        char prefix[32];
        text_format(prefix, sizeof prefix, "--%s=", option_get(taken[i])->name);
        if (text_starts_with(word, prefix))
            return option_apply(taken[i], word + strlen(prefix), problem, error) ||
                   FAIL_IN(error, "%s", word);
    }
    return FAIL(error,
                "%.200s: info takes only --lib=, --plugin=, --isa=, --threads=, --engine=, "
                "--gpu-model= and --peaks",
                word);
}

// The suites lie beside an installed program, and in the checkout for one in its build folder.
static void print_suites(void) {
    struct text path = {0};
    if (file_find_beside_program(SUITES_FOLDER "/smoke.yaml", &path) ||
        file_find_beside_program("../cases/smoke.yaml", &path)) {
        char *folder = realpath(dirname(path.data), NULL);
        printf("suites     %s\n", folder ? folder : path.data);
        free(folder);
    }
    text_free(&path);
}

static void print_info(const struct device_info *device) {
    char cpu[128];
    machine_cpu_name(cpu, sizeof cpu);
    printf("dnnprobe   %s\n", DNNPROBE_VERSION);
    printf("library    %s\n", device->library_path);
    printf("version    %s %s%s%s\n", device->library_name, device->library_version,
           device->library_commit[0] ? ", commit " : "", device->library_commit);
    if (device->companions[0])
        printf("with       %s\n", device->companions);
    if (device->gpu[0])
        printf("gpu        %s\n", device->gpu);
    printf("cpu        %s\n", cpu);
    printf("isa        %s\n", device->isa);
    if (device->threads)
        printf("threads    %d (%s)\n", device->threads, device->threading);
    else
        printf("threads    unknown (%s): %s\n", device->threading, device->why_no_threads);
    if (device->runtime[0])
        printf("runtime    %s\n", device->runtime);
    if (device->openmp_path[0])
        printf("openmp     %s\n", device->openmp_path);
    if (device->gpu_count)
        printf("devices    cpu, %d gpu\n", device->gpu_count);
    else
        printf("devices    cpu\n");
    print_suites();
}

static int show(const struct environment *environment, struct machine_peaks *peaks, bool measures) {
    struct supervisor supervisor = {0};
    struct error error;
    const int code = environment->plugin[0] ? info_plugin_print(environment) : EXIT_OK;
    if (environment->plugin[0] && (!measures || code != EXIT_OK))
        return code;
    const struct device_info *device = supervisor_prepare(&supervisor, environment, &error);
    if (device) {
        if (environment->plugin[0])
            printf("\n");
        else
            print_info(device);
        fflush(stdout);
        supervisor_freeze(&supervisor);
        info_peaks_print(peaks, environment, device, measures ? PEAKS_AFRESH : PEAKS_IF_KNOWN);
    }
    supervisor_stop(&supervisor);
    return device ? EXIT_OK : cli_fail(EXIT_UNUSABLE, &error);
}

int command_info(int count, char **arguments) {
    struct problem problem = {0};
    struct machine_peaks peaks;
    struct error error;
    bool measures = false;
    for (int i = 0; i < count; i++) {
        if (strcmp(arguments[i], "--peaks") == 0)
            measures = true;
        else if (!read_setting(arguments[i], &problem, &error))
            return cli_fail(EXIT_BAD_INPUT, &error);
    }
    if (!normalize_check_isa(&problem.settings, &error) || !machine_peaks_open(&peaks, &error))
        return cli_fail(EXIT_BAD_INPUT, &error);
    const int code = show(&problem.settings.environment, &peaks, measures);
    machine_peaks_close(&peaks);
    return code;
}

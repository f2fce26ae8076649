#include "roof/machine_peaks.h"

#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/openmp.h"
#include "results/field.h"
#include "roof/gpu_peaks.h"
#include "run/launcher.h"

#define BUDGET_MS 1400.0

// A kernel that does less work than is counted would have the peaks doubted in every run.
enum { MOST_ATTEMPTS = 4, MOST_FILE_BYTES = 256 << 20 };

// The file has the peaks alone, or is the results of a run.
static bool read_given(const char *path, struct peaks *peaks, struct error *error) {
    struct text contents = {0};
    json_error_t fault;
    json_t *object = NULL;
    bool ok = file_read_text(path, MOST_FILE_BYTES, &contents, error);
    if (ok) {
        object = json_loads(text_string(&contents), 0, &fault);
        ok = object || FAIL(error, "line %d: %s", fault.line, fault.text);
    }
    const json_t *of_run = field_get(object, "machine.peaks");
    ok = ok && peaks_from_json(of_run ? of_run : object, peaks, error);
    json_decref(object);
    text_free(&contents);
    return ok;
}

bool machine_peaks_open(struct machine_peaks *machine, struct error *error) {
    const char *value = getenv(PEAKS_VARIABLE);
    *machine = (struct machine_peaks){.is_off = value && strcmp(value, "none") == 0};
    machine->is_given = value && *value && !machine->is_off;
    return !machine->is_given || read_given(value, &machine->given, error) ||
           FAIL_IN(error, PEAKS_VARIABLE "=%.300s", value);
}

void machine_peaks_close(struct machine_peaks *machine) {
    free(machine->known);
    *machine = (struct machine_peaks){0};
}

// More threads than CPUs reach no more than one on each.
static struct known_peaks *find_known(struct machine_peaks *machine, int threads) {
    if (!machine->known_count) {
        openmp_unbind_thread();
        sched_getaffinity(0, sizeof machine->allowed, &machine->allowed);
        machine->features = kernels_features();
    }
    const int cpus = CPU_COUNT(&machine->allowed);
    threads = threads && threads < cpus ? threads : cpus;
    for (int i = 0; i < machine->known_count; i++) {
        if (machine->known[i].threads == threads)
            return &machine->known[i];
    }
    machine->known = memory_make_room(machine->known, machine->known_count, sizeof *machine->known);
    struct known_peaks *known = &machine->known[machine->known_count++];
    *known = (struct known_peaks){threads};
    known->exists = store_load(&machine->allowed, threads, &known->stored);
    return known;
}

static void measure(struct machine_peaks *machine, struct known_peaks *known, bool merges) {
    struct topology topology;
    struct stored_measurement fresh = {.taken = time(NULL), .attempts = 1};
    if (machine->make_room)
        machine->make_room(machine->context);
    known->has_failed =
        !known->threads ||
        !topology_choose(TOPOLOGY_FOLDER, &machine->allowed, known->threads, &topology) ||
        !measurement_take(&topology, BUDGET_MS, &fresh.measurement);
    if (known->has_failed)
        return;
    if (merges) {
        measurement_merge(&known->stored.measurement, &fresh.measurement);
        known->stored.attempts++;
    } else {
        known->stored = fresh;
    }
    known->exists = true;
    store_save(&machine->allowed, &known->stored);
}

static bool get_measured(struct machine_peaks *machine, struct cpu_limits limits,
                         enum peaks_effort effort, struct peaks *peaks, struct error *why) {
    const char *launcher = getenv(LAUNCHER_VARIABLE);
    if (launcher && *launcher)
        return FAIL(why, LAUNCHER_VARIABLE " may give kernels another machine than this");
    struct known_peaks *known = find_known(machine, limits.threads);
    if (effort == PEAKS_AFRESH ||
        (effort != PEAKS_IF_KNOWN && !known->exists && !known->has_failed)) {
        measure(machine, known, false);
    } else if (effort == PEAKS_DOUBTED && known->exists && !known->was_doubted &&
               known->stored.attempts < MOST_ATTEMPTS) {
        known->was_doubted = true;
        measure(machine, known, true);
    }
    if (!known->exists)
        return known->has_failed
                   ? FAIL(why, "the system describes no caches, or lacks the memory or the threads "
                               "to measure them")
                   : FAIL(why,
                          "not measured yet; 'dnnprobe info --peaks' or a timed run does that");
    measurement_get_peaks(&known->stored.measurement, machine->features, limits.isa, peaks);
    return true;
}

bool machine_peaks_get(struct machine_peaks *machine, const struct device_info *device,
                       enum engine_kind engine, struct cpu_limits limits, enum peaks_effort effort,
                       struct peaks *peaks, struct error *why) {
    if (machine->is_off)
        return FAIL(why, PEAKS_VARIABLE " is none");
    if (engine != ENGINE_CPU)
        return gpu_peaks_get(device, peaks) ||
               FAIL(why, "this device does not give its properties");
    if (!machine->is_given)
        return get_measured(machine, limits, effort, peaks, why);
    *peaks = machine->given;
    return true;
}

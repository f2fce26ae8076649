#include "roof/store.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/machine.h"
#include "base/output.h"
#include "base/random.h"
#include "config.h"
#include "results/field.h"

// A virtual machine may move to another host, and a busy machine may come to rest.
enum { KEPT_S = 24 * 3600, DISTURBED_KEPT_S = 120 };

// Sets the folder, and says whether the user has one.
static bool find_folder(struct text *path) {
    const char *cache = getenv("XDG_CACHE_HOME");
    const char *home = getenv("HOME");
    if (cache && *cache == '/')
        text_printf(path, "%s/dnnprobe", cache);
    else if (home && *home == '/')
        text_printf(path, "%s/.cache/dnnprobe", home);
    return path->length;
}

// Machines that share a home folder share a file only if they are alike.
static void add_name(struct text *path, const cpu_set_t *allowed, int threads) {
    char cpu[128];
    struct text facts = {0};
    uint64_t key = 0;
    machine_cpu_name(cpu, sizeof cpu);
    text_printf(&facts, "%s %s %x %.0f %.0f", DNNPROBE_VERSION, cpu, kernels_features(),
                machine_cache_bytes(), file_find_number("/proc/meminfo", "MemTotal:", 0) / 1e6);
    for (size_t i = 0; i < facts.length; i++)
        key = random_key(key, (unsigned char)facts.data[i]);
    for (size_t i = 0; i < CPU_SETSIZE; i++)
        key = CPU_ISSET(i, allowed) ? random_key(key, i) : key;
    text_printf(path, "/peaks-%016" PRIx64 "-%d.json", key, threads);
    text_free(&facts);
}

static bool read_stored(const json_t *object, int threads, struct stored_measurement *stored) {
    *stored = (struct stored_measurement){{threads, json_is_true(field_get(object, "disturbed"))},
                                          (time_t)field_integer(object, "taken"),
                                          (int)(field_integer(object, "attempts") & INT16_MAX)};
    struct measurement *measurement = &stored->measurement;
    const double age_s = (double)time(NULL) - (double)stored->taken;
    bool ok = age_s >= 0 && age_s < (measurement->is_disturbed ? DISTURBED_KEPT_S : KEPT_S);
    for (int i = 0; ok && kernels_math[i].name; i++) {
        measurement->gflops[i] = field_number(field_get(object, "gflops"), kernels_math[i].name);
        ok = measurement->gflops[i] >= (kernels_math[i].needs ? 0 : 1e-6) &&
             measurement->gflops[i] < 1e15;
    }
    return ok && peaks_levels_from_json(field_get(object, "levels"), measurement->levels,
                                        &measurement->level_count, &(struct error){""});
}

bool store_load(const cpu_set_t *allowed, int threads, struct stored_measurement *stored) {
    struct text path = {0};
    if (!find_folder(&path))
        return false;
    add_name(&path, allowed, threads);
    json_t *object = file_is_stream(path.data) ? NULL : json_load_file(path.data, 0, NULL);
    const bool ok = object && read_stored(object, threads, stored);
    json_decref(object);
    text_free(&path);
    return ok;
}

static json_t *to_json(const struct stored_measurement *stored) {
    const struct measurement *measurement = &stored->measurement;
    json_t *object = json_object();
    field_set_integer(object, "taken", stored->taken);
    field_set_integer(object, "attempts", stored->attempts);
    json_object_set_new(object, "disturbed", json_boolean(measurement->is_disturbed));
    for (int i = 0; kernels_math[i].name; i++)
        field_set_real(field_object(object, "gflops"), kernels_math[i].name,
                       measurement->gflops[i]);
    json_object_set_new(object, "levels",
                        peaks_levels_to_json(measurement->levels, measurement->level_count));
    return object;
}

void store_save(const cpu_set_t *allowed, const struct stored_measurement *stored) {
    struct text path = {0};
    struct output_file file;
    struct error ignored;
    if (find_folder(&path) && output_make_folder(path.data, &ignored)) {
        add_name(&path, allowed, stored->measurement.threads);
        if (!file_is_stream(path.data) && output_begin(&file, path.data, &ignored)) {
            json_t *object = to_json(stored);
            json_dumpf(object, file.stream, JSON_INDENT(1) | JSON_REAL_PRECISION(10));
            output_commit(&file, &ignored);
            json_decref(object);
        }
    }
    text_free(&path);
}

#include "roof/roof.h"

#include <math.h>
#include <string.h>

#include "results/field.h"

// Clocks differ by this much from one moment to the next.
#define DOUBTED_SHARE 1.02

// The time for what the caches before a level cannot hold, were they filled with just the right
// bytes. Holding a byte that is rewritten saves a read and a write.
static double level_ms(const struct demand *demand, const struct level *level, double held) {
    const double read = fmax(demand->read_bytes - held, demand->cold_bytes);
    const double written = fmax(demand->written_bytes - held, 0);
    const double both =
        demand->read_bytes + demand->written_bytes - held - fmin(held, demand->rewritten_bytes);
    return 1e-6 * fmax(fmax(read / level->gbps[TRAFFIC_READ], written / level->gbps[TRAFFIC_WRITE]),
                       fmax(both, read + written) / level->gbps[TRAFFIC_BOTH]);
}

bool roof_find(const struct demand *demand, const struct peaks *peaks, struct roof *roof) {
    double gflops = 0;
    double held = 0;
    *roof = (struct roof){0};
    for (enum math_type type = 0; type < MATH_TYPE_COUNT; type++) {
        if (!(demand->types >> type & 1))
            continue;
        if (peaks->gflops[type] <= 0)
            return false;
        if (peaks->gflops[type] > gflops) {
            gflops = peaks->gflops[type];
            roof->type = type;
            roof->compute_ms = 1e-6 * demand->operations / gflops;
        }
    }
    for (int i = 0; i < peaks->level_count; i++) {
        const double ms = level_ms(demand, &peaks->levels[i], held);
        if (ms >= roof->memory_ms) {
            roof->memory_ms = ms;
            roof->level = i;
        }
        held += peaks->levels[i].bytes;
    }
    return gflops > 0 || demand->operations <= 0;
}

// A plug-in heeds neither --isa nor, if it starts threads of its own, --threads. Nor does another
// library to which oneDNN hands a case heed --isa.
struct cpu_limits roof_cpu_limits(const struct record *record) {
    const struct problem *problem = record->problem;
    const char *kernel = record->result->kernel;
    const int threads = problem->execution_threads && !problem->settings.environment.plugin[0]
                            ? problem->execution_threads
                            : record->device->threads;
    const bool heeds_isa = !problem->settings.environment.plugin[0] && !strstr(kernel, "blas") &&
                           !strstr(kernel, "acl");
    return (struct cpu_limits){record->result->busy_cores > threads + 0.25 ? 0 : threads,
                               heeds_isa ? record->device->isa : ""};
}

static double least_ms(const struct roof *roof) {
    return fmax(roof->compute_ms, roof->memory_ms);
}

static json_t *to_json(const struct roof *roof, const struct demand *demand,
                       const struct peaks *peaks, double median_ms) {
    json_t *object = json_object();
    field_set_real(object, "share", least_ms(roof) / median_ms);
    field_set_text(object, "limit", roof->compute_ms > roof->memory_ms ? "compute" : "memory");
    field_set_real(object, "ms", least_ms(roof));
    if (demand->operations > 0) {
        field_set_text(object, "type", peaks_type_name(roof->type));
        field_set_real(object, "peak_gflops", peaks->gflops[roof->type]);
        field_set_real(object, "operations", demand->operations);
        field_set_real(object, "compute_ms", roof->compute_ms);
    }
    field_set_text(object, "level", peaks->levels[roof->level].name);
    field_set_real(object, "bytes", demand->read_bytes + demand->written_bytes);
    field_set_real(object, "memory_ms", roof->memory_ms);
    if (peaks->threads)
        field_set_integer(object, "threads", peaks->threads);
    if (peaks->is_disturbed)
        json_object_set_new(object, "disturbed", json_true());
    return object;
}

static void set_head(json_t *head, const struct peaks *peaks) {
    const json_t *known = field_get(head, "machine.peaks");
    if (head && (!known || (field_integer(known, "threads") == peaks->threads &&
                            strcmp(field_text(known, "isa"), peaks->isa) == 0)))
        json_object_set_new(field_object(head, "machine"), "peaks", peaks_to_json(peaks));
}

// A simulator's time says nothing of the machine, and nor does an estimate.
void roof_add(struct machine_peaks *machine, const struct record *record, json_t *head) {
    const struct settings *settings = &record->problem->settings;
    const double median_ms = field_number(record->entry, "time.median_ms");
    struct demand demand;
    struct peaks peaks;
    struct roof roof;
    if (!(median_ms > 0) || !record->device || settings->mode == MODE_SIMULATION ||
        field_get(record->entry, "time.estimated") || machine->is_off ||
        !demand_count(record->problem, record->result, &demand))
        return;
    // Peaks that a case beats were probably measured while another tenant had part of the cores.
    for (enum peaks_effort effort = PEAKS_NEEDED; effort <= PEAKS_DOUBTED; effort++) {
        if (!machine_peaks_get(machine, record->device, settings->environment.engine.kind,
                               roof_cpu_limits(record), effort, &peaks, &(struct error){""}))
            return;
        set_head(head, &peaks);
        if (!roof_find(&demand, &peaks, &roof))
            return;
        if (least_ms(&roof) <= DOUBTED_SHARE * median_ms)
            break;
    }
    json_object_set_new(record->entry, "roof", to_json(&roof, &demand, &peaks, median_ms));
}

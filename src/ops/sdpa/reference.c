// The references of attention's forward pass: dst, and in training the statistics of its softmax.
#include <math.h>
#include <omp.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/vector.h"
#include "ops/sdpa/backward.h"
#include "ops/sdpa/fit.h"
#include "ref/references.h"

// The row that a thread has computed last. One element costs as much as its whole row.
struct kept_row {
    int64_t row; // -1 for none
    struct row_summary summary;
    double *values, *errors;
};

struct core {
    struct forward forward;
    bool is_stats;
    int64_t *table;   // see fit_mistake
    bool *is_spoiled; // for each head of keys and values: it holds a NaN or an infinity
    int threads;
    struct kept_row *kept;
};

// Such an element reaches all queries or only some, depending on which hidden keys a kernel skips.
static bool row_is_spoiled(const struct core *core, int64_t row) {
    const struct sdpa_geometry *geometry = &core->forward.attention.geometry;
    return core->is_spoiled[row / geometry->queries / geometry->group];
}

static void element(const void *context, int64_t index, double *value, double *error) {
    const struct core *core = context;
    const int64_t size = core->forward.attention.geometry.value_size;
    const int64_t row = core->is_stats ? index : index / size;
    struct kept_row own = {-1};
    struct kept_row *kept =
        omp_get_thread_num() < core->threads ? &core->kept[omp_get_thread_num()] : &own;
    if (!kept->values) {
        kept->values = memory_new(2 * (size_t)size + 1, sizeof *kept->values);
        kept->errors = kept->values + size;
    }
    if (kept->row != row)
        kept->summary = forward_row(&core->forward, row, kept->values, kept->errors);
    kept->row = row;
    *value = core->is_stats ? kept->summary.stats : kept->values[index % size];
    *error = core->is_stats ? kept->summary.stats_error : kept->errors[index % size];
    if (row_is_spoiled(core, row)) {
        *value = 0;
        *error = (double)INFINITY;
    }
    free(own.values);
}

struct relay {
    const struct core *core;
    core_sink *sink;
    void *context;
};

static void relay_row(void *context, int64_t row, const struct row_summary *summary,
                      const double *values, const double *errors) {
    const struct relay *relay = context;
    const bool is_stats = relay->core->is_stats;
    const int64_t size = is_stats ? 1 : relay->core->forward.attention.geometry.value_size;
    if (row_is_spoiled(relay->core, row)) {
        for (int64_t i = 0; i < size; i++)
            relay->sink(relay->context, row * size + i, 1, &(double){0}, &(double){INFINITY});
    } else if (is_stats) {
        relay->sink(relay->context, row, 1, &summary->stats, &summary->stats_error);
    } else {
        for (int64_t first = 0; first < size; first += RUN_LENGTH)
            relay->sink(relay->context, row * size + first, number_min(RUN_LENGTH, size - first),
                        values + first, errors + first);
    }
}

static bool fast_path(const void *context, core_sink *sink, void *sink_context) {
    const struct core *core = context;
    return forward_all_rows(&core->forward, !core->is_stats, relay_row,
                            &(struct relay){core, sink, sink_context});
}

static void release(void *context) {
    struct core *core = context;
    for (int i = 0; i < core->threads; i++)
        free(core->kept[i].values);
    free(core->kept);
    free(core->table);
    free(core->is_spoiled);
}

static void find_spoiled_heads(struct core *core) {
    const struct attention *attention = &core->forward.attention;
    const struct sdpa_geometry *geometry = &attention->geometry;
    const int64_t size = geometry->head_size + geometry->value_size;
    enum { KEYS_AT_ONCE = 32 };
    double *elements = memory_new((size_t)size * KEYS_AT_ONCE, sizeof *elements);
    for (int64_t head = 0; head < geometry->batch * geometry->kv_heads; head++) {
        for (int64_t first = 0; first < geometry->keys; first += KEYS_AT_ONCE) {
            const int64_t count = number_min(KEYS_AT_ONCE, geometry->keys - first);
            attention_load_keys(attention, head, first, count, elements);
            attention_load_values(attention, head, first, count,
                                  elements + count * geometry->head_size);
            for (int64_t i = 0; i < count * size; i++)
                core->is_spoiled[head] |= !isfinite(elements[i]);
        }
    }
    free(elements);
}

static void add_reference(const struct operands *operands, struct references *references,
                          const char *port) {
    static const struct core_type type = {element, fast_path, release};
    struct reference *reference = references_add(references, port, 0);
    struct core *core =
        reference_start(reference, &type, sizeof *core, operands_require(operands, port));
    *core = (struct core){forward_of(operands), port_is(port, PORT_STATS),
                          .threads = omp_get_max_threads()};
    const struct sdpa_geometry *geometry = &core->forward.attention.geometry;
    core->is_spoiled =
        memory_new((size_t)(geometry->batch * geometry->kv_heads) + 1, sizeof *core->is_spoiled);
    core->kept = memory_new((size_t)core->threads, sizeof *core->kept);
    for (int i = 0; i < core->threads; i++)
        core->kept[i].row = -1;
    reference->terms = geometry->keys * geometry->head_size;
    reference->is_wide = true;
    if (operands->structured)
        find_spoiled_heads(core);
    if (operands->has_results)
        core->table = fit_mistake(&core->forward, operands_require(operands, PORT_DST));
    epilogue_settle(&reference->epilogue, 0);
}

bool sdpa_reference(const struct operands *operands, struct references *references) {
    if (!problem_is_forward(operands->problem))
        return sdpa_backward_reference(operands, references);
    add_reference(operands, references, PORT_DST);
    if (sdpa_is_training(operands->problem))
        add_reference(operands, references, PORT_STATS);
    return true;
}

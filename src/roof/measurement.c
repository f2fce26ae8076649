#include "roof/measurement.h"

#include <math.h>
#include <string.h>

#include "base/memory.h"
#include "base/memory_limits.h"
#include "base/text.h"
#include "measure/cache.h"
#include "roof/bursts.h"

enum { CHUNK = 512 << 10, GRAIN = STREAM_LANES * 4096 };

#define LEAST_MEMORY_BYTES 256e6

// A way to move data. Which is fastest depends on the CPU and on the level.
static const struct stream {
    enum { LANES_APART, LANES_ADJACENT, LIBC_SET, LIBC_COPY } layout;
    enum stream_pattern pattern;
    double read, written;   // for each byte of its memory
    bool is_for_far_levels; // the last cache, and memory
} streams[] = {
    {LANES_ADJACENT, STREAM_RRRR, 1, 0},        {LANES_APART, STREAM_RRRR, 1, 0},
    {LANES_APART, STREAM_PPPP, 1, 0, true},     {LANES_ADJACENT, STREAM_WWWW, 0, 1},
    {LANES_ADJACENT, STREAM_NNNN, 0, 1, true},  {LIBC_SET, .written = 1},
    {LANES_APART, STREAM_RRWW, 0.5, 0.5},       {LANES_APART, STREAM_RRNN, 0.5, 0.5, true},
    {LIBC_COPY, .read = 0.5, .written = 0.5},   {LANES_APART, STREAM_RRW, 0.5, 0.25},
    {LANES_APART, STREAM_RRN, 0.5, 0.25, true}, {LANES_ADJACENT, STREAM_UUUU, 1, 1},
    {LANES_APART, STREAM_UUUU, 1, 1, true},     {LANES_ADJACENT, STREAM_PPPP, 1, 0, true},
};

struct probe_list {
    int count;
    struct probe at[MOST_MATH_KERNELS + (MOST_LEVELS + 2) * COUNT_OF(streams)];
};

static double
compute(const struct probe *probe, UNUSED char *memory,
        UNUSED size_t *cursor) { // NOLINT(readability-non-const-parameter): other probes write
    const struct math_kernel *kernel = probe->kernel;
    kernel->run(kernel->iterations);
    return kernel->operations * (double)kernel->iterations;
}

// A small part is passed over several times, and a large one a chunk at a time.
static double move(const struct probe *probe, char *memory, size_t *cursor) {
    const struct stream *stream = probe->kernel;
    const size_t bytes = probe->bytes < CHUNK ? probe->bytes : CHUNK;
    const size_t passes = CHUNK / bytes;
    const bool is_apart = stream->layout == LANES_APART;
    const size_t gap = is_apart ? bytes / STREAM_LANES : STREAM_RUN;
    stream_kernel *const kernel = kernels_stream(stream->pattern, probe->features);
    *cursor = *cursor + 2 * bytes <= probe->bytes ? *cursor + bytes : 0;
    char *start = memory + probe->offset + *cursor;
    char *const lanes[STREAM_LANES] = {start, start + gap, start + 2 * gap, start + 3 * gap};
    for (size_t pass = 0; pass < passes; pass++) {
        if (stream->layout == LIBC_SET)
            memset(start, 1, bytes);
        else if (stream->layout == LIBC_COPY)
            memcpy(start + bytes / 2, start, bytes / 2);
        else
            kernel(lanes, is_apart ? STREAM_RUN : STREAM_LANES * STREAM_RUN,
                   is_apart ? gap : bytes);
        __asm__ volatile("" : : : "memory"); // so that no pass is optimised away
    }
    return (double)(passes * bytes) * (stream->read + stream->written);
}

// Empties the caches of the chunks that `move` took last, and has it take them again.
static double flush_backwards(const struct probe *probe, char *memory, size_t *cursor) {
    cache_flush(memory + probe->offset + *cursor, CHUNK);
    *cursor = (*cursor ? *cursor : probe->bytes) - CHUNK;
    return CHUNK;
}

static size_t round_part(double bytes) {
    const size_t unit = bytes > CHUNK ? CHUNK : GRAIN;
    return bytes < GRAIN ? GRAIN : (size_t)bytes / unit * unit;
}

// Probes of a level have its index as that of their cursor.
static void add_stream(struct probe_list *list, const struct stream *stream, int level,
                       size_t offset, size_t bytes, double burst_ms) {
    // Enough to pass over a cache at 8 GB/s. In memory, it takes a while to fill the caches.
    const double warm_up_ms = offset ? burst_ms : 0.1 + (double)bytes / 8e6;
    list->at[list->count++] =
        (struct probe){move, stream, offset, bytes, level, warm_up_ms, burst_ms};
}

// Returns the bytes that a thread needs, or 0 if there is too little memory. The part for memory
// lies behind that for the caches, so that none of it is left in a cache by their probes.
static size_t add_streams(struct probe_list *list, const struct topology *topology) {
    const int caches = topology->cache_count;
    double inner = 0;
    for (int level = 0; level < caches; level++) {
        const double own = topology->caches[level].bytes / topology->threads;
        const size_t bytes = round_part(inner + (level ? fmin(3 * inner, own / 2) : own * 0.7));
        for (int i = 0; i < COUNT_OF(streams); i++) {
            if (level + 1 == caches || !streams[i].is_for_far_levels)
                add_stream(list, &streams[i], level, 0, bytes, level + 1 == caches ? 0.8 : 0.3);
        }
        inner += own;
    }
    const size_t offset = round_part(2 * inner);
    const size_t bytes = round_part(fmax(3 * inner, LEAST_MEMORY_BYTES / topology->threads));
    for (int i = 0; i < COUNT_OF(streams); i++) {
        add_stream(list, &streams[i], caches, offset, bytes, 1.5);
        // Reads just after a flush, as under --cold-cache, are faster than a steady stream.
        if (streams[i].written == 0)
            list->at[list->count++] =
                (struct probe){move, &streams[i], offset, bytes, caches, 1, 0.2, flush_backwards};
    }
    add_stream(list, &streams[0], caches + 1, 0, offset, 3);
    return (double)(offset + bytes) * topology->threads < memory_available() / 2 ? offset + bytes
                                                                                 : 0;
}

// A virtual machine may have more cache than it is told of. Then twice as much as it is told of is
// read faster than it could be if half of that came from memory.
static void find_hidden_cache(const struct probe *probe, struct measurement *measurement) {
    struct level *memory = &measurement->levels[measurement->level_count - 1];
    double kept = (double)probe->bytes * measurement->threads *
                  (1 - memory->gbps[TRAFFIC_READ] / probe->rate);
    for (const struct level *cache = measurement->levels; cache < memory - 1; cache++)
        kept -= cache->bytes;
    if (!probe->is_disturbed)
        memory[-1].bytes = fmax(memory[-1].bytes, round(kept));
}

static void take_rate(const struct probe *probe, struct measurement *measurement) {
    if (probe->work == compute) {
        measurement->gflops[(const struct math_kernel *)probe->kernel - kernels_math] = probe->rate;
        return;
    }
    const struct stream *stream = probe->kernel;
    const double read_share = stream->read / (stream->read + stream->written);
    const double shares[TRAFFIC_COUNT] = {read_share, 1 - read_share, 1};
    // What a level gives, the nearer ones pass on.
    for (int level = 0; level <= probe->cursor_index; level++) {
        double *gbps = measurement->levels[level].gbps;
        for (enum traffic traffic = 0; traffic < TRAFFIC_COUNT; traffic++)
            gbps[traffic] = fmax(gbps[traffic], shares[traffic] * probe->rate);
    }
}

// The bursts after a flush are so short that slow threads finish none, which is no disturbance.
// They come last, since the size of the cache follows from the steady rate.
static void conclude(const struct probe_list *list, struct measurement *measurement) {
    const struct probe *last = &list->at[list->count - 1];
    for (const struct probe *probe = list->at; probe < last; probe++) {
        if (probe->warm_up == flush_backwards)
            continue;
        take_rate(probe, measurement);
        measurement->is_disturbed |= probe->is_disturbed;
    }
    find_hidden_cache(last, measurement);
    for (const struct probe *probe = list->at; probe < last; probe++) {
        if (probe->warm_up == flush_backwards && !probe->is_disturbed)
            take_rate(probe, measurement);
    }
}

bool measurement_take(const struct topology *topology, double budget_ms,
                      struct measurement *measurement) {
    const unsigned features = kernels_enable();
    struct probe_list list = {0};
    for (const struct math_kernel *kernel = kernels_math; kernel->name; kernel++) {
        if (!(kernel->needs & ~features))
            list.at[list.count++] =
                (struct probe){compute, kernel, .warm_up_ms = 0.5, .burst_ms = 0.5};
    }
    const size_t bytes = add_streams(&list, topology);
    // Streams use the widest vectors, since a library may copy with those at any --isa.
    for (int i = 0; i < list.count; i++)
        list.at[i].features = features;
    if (!bytes ||
        !bursts_run(list.at, list.count, topology->cpus, topology->threads, bytes, budget_ms))
        return false;
    *measurement =
        (struct measurement){topology->threads, .level_count = topology->cache_count + 1};
    memcpy(measurement->levels, topology->caches, sizeof topology->caches);
    measurement->levels[topology->cache_count] = (struct level){"memory"};
    conclude(&list, measurement);
    return true;
}

void measurement_merge(struct measurement *measurement, const struct measurement *other) {
    if (other->level_count != measurement->level_count ||
        (measurement->is_disturbed && !other->is_disturbed)) {
        *measurement = *other;
        return;
    }
    measurement->is_disturbed = other->is_disturbed;
    for (int i = 0; i < MOST_MATH_KERNELS; i++)
        measurement->gflops[i] = fmax(measurement->gflops[i], other->gflops[i]);
    for (int i = 0; i < measurement->level_count; i++) {
        struct level *level = &measurement->levels[i];
        level->bytes = fmax(level->bytes, other->levels[i].bytes);
        for (enum traffic traffic = 0; traffic < TRAFFIC_COUNT; traffic++)
            level->gbps[traffic] = fmax(level->gbps[traffic], other->levels[i].gbps[traffic]);
    }
}

void measurement_get_peaks(const struct measurement *measurement, unsigned features,
                           const char *isa, struct peaks *peaks) {
    const unsigned allowed = features & kernels_isa_features(isa);
    *peaks = (struct peaks){"measured", .threads = measurement->threads,
                            .is_disturbed = measurement->is_disturbed,
                            .level_count = measurement->level_count};
    text_copy(peaks->isa, sizeof peaks->isa, isa);
    memcpy(peaks->levels, measurement->levels, sizeof peaks->levels);
    for (int i = 0; kernels_math[i].name; i++) {
        double *peak = &peaks->gflops[kernels_math[i].type];
        if (!(kernels_math[i].needs & ~allowed))
            *peak = fmax(*peak, measurement->gflops[i]);
    }
    peaks_add_emulation(peaks);
    for (enum math_type type = 0; type < MATH_TYPE_COUNT; type++) {
        if (kernels_untried_types(allowed) >> type & 1)
            peaks->gflops[type] = 0;
    }
}

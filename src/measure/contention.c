#include "measure/contention.h"

#include <math.h>
#include <omp.h>
#include <stdatomic.h>
#include <stdint.h>

#include "base/clock.h"
#include "base/number.h"

#define MOST_DRIFT 1.15 // of the figure on free cores
#define FREE_MS 20.0    // for which cores must stay free to be worth a measurement

enum { STEPS = 512, FIRST_SEARCHES = 3 };

// Keeps the compiler from merging or vectorising the steps that make a value.
#define KEEP(value) __asm__ volatile("" : "+r"(value))

// Independent additions fill all of a core's units, so a busy hyperthread slows them.
static int64_t time_additions_ns(void) {
    uint64_t sums[8] = {0};
    uint64_t term = 3;
    KEEP(term);
    const int64_t start = clock_now_ns();
    for (int step = 0; step < STEPS; step++) {
#pragma GCC unroll 32
        for (int i = 0; i < 32; i++) {
            sums[i % 8] += term;
            KEEP(sums[i % 8]);
        }
    }
    return clock_now_ns() - start;
}

// Each multiplication waits for the last, so they leave room for a hyperthread, and keep their
// pace.
static int64_t time_multiplications_ns(void) {
    uint64_t product = 1;
    uint64_t factor = 3;
    KEEP(factor);
    const int64_t start = clock_now_ns();
#pragma GCC unroll 4
    for (int step = 0; step < 4 * STEPS; step++) {
        product *= factor;
        KEEP(product);
    }
    return clock_now_ns() - start;
}

// Our own threads may be each other's hyperthreads. They weigh the same in every probe, since each
// goes on adding until all have come this far.
static void add_until_all_arrive(_Atomic int *arrived) {
    atomic_fetch_add(arrived, 1);
    while (atomic_load(arrived) < omp_get_num_threads())
        time_additions_ns();
}

double contention_probe(void) {
    _Atomic int ready = 0;
    _Atomic int finished = 0;
    double worst = 0;
#pragma omp parallel reduction(max : worst)
    {
        const int64_t before_ns = time_multiplications_ns();
        add_until_all_arrive(&ready);
        const int64_t additions_ns = time_additions_ns();
        add_until_all_arrive(&finished);
        // An interrupt may raise the figure, but must not lower it.
        const int64_t multiplications_ns = number_min(before_ns, time_multiplications_ns());
        worst = multiplications_ns > 0 ? (double)additions_ns / (double)multiplications_ns : 0;
    }
    return worst;
}

bool contention_exceeds(double figure, double other) {
    return other > 0 && figure > MOST_DRIFT * other;
}

double contention_look(struct contention *contention) {
    const double figure = contention->probe();
    if (figure > 0 && (contention->least == 0 || figure < contention->least))
        contention->least = figure;
    return figure;
}

// Interrupts spoil a few probes on free cores too.
static bool is_free(struct contention *contention) {
    int free_lead = 0;
    for (const int64_t start = clock_now_ns(); clock_ms_since(start) < FREE_MS;)
        free_lead += contention_exceeds(contention_look(contention), contention->least) ? -3 : 1;
    return free_lead > 0;
}

void contention_outlast(struct contention *contention, double patience_ms,
                        double (*measure)(void *context), void *context) {
    contention->waited_ms = fmax(0, contention->waited_ms - patience_ms / 100);
    const bool is_first = contention->least == 0;
    double figure = measure(context);
    // A series may start on busy cores. Probes without a pause find the neighbour's short breaks.
    for (int i = 0; is_first && figure > 0 && i < FIRST_SEARCHES; i++)
        is_free(contention);
    while (contention_exceeds(figure, contention->least) && contention->waited_ms < patience_ms) {
        const int64_t start = clock_now_ns();
        if (is_free(contention))
            figure = measure(context);
        contention->waited_ms += clock_ms_since(start);
    }
}

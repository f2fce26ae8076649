// The threads never wait for each other. They follow one timetable by the clock, so a thread that
// loses its core spoils only the bursts that it misses.
#include "roof/bursts.h"

#include <math.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/memory.h"
#include "base/number.h"

enum { BURSTS_IN_ROW = 2, FEWEST_CLEAN = 2, MOST_CATCH_UPS = 6, HUGE_PAGE = 2 << 20 };

// The share of a burst that a thread may lose and still count as having run through it.
#define MOST_LOST 0.2

// What one thread did in one burst.
struct burst {
    double rate;
    bool is_clean;
};

struct timetable {
    const struct probe *probes;
    int count, rounds;
    size_t thread_bytes;
    atomic_int ready;         // threads that have their memory
    _Atomic int64_t start_ns; // 0 until all are
};

struct runner {
    struct timetable *timetable;
    pthread_t thread;
    int cpu;
    char *memory;
    size_t cursors[MOST_CURSORS];
    struct burst *bursts; // by probe, then by round
};

static int bursts_of_probe(const struct timetable *timetable) {
    return timetable->rounds * BURSTS_IN_ROW + 1;
}

// The burst before the first is the warm-up.
static int64_t length_ns(const struct probe *probe, int in_row) {
    return (int64_t)(1e6 * (in_row < 0 ? probe->warm_up_ms : probe->burst_ms));
}

// Works until the burst ends, and at least once.
static struct burst run_burst(struct runner *runner, const struct probe *probe, int in_row,
                              int64_t start_ns) {
    probe_work *const work = in_row < 0 && probe->warm_up ? probe->warm_up : probe->work;
    const int64_t end_ns = start_ns + length_ns(probe, in_row);
    const int64_t first_ns = clock_now_ns();
    int64_t now = first_ns;
    int64_t shortest = INT64_MAX;
    int64_t longest = 0;
    double done = 0;
    do {
        const int64_t before = now;
        done += work(probe, runner->memory, &runner->cursors[probe->cursor_index]);
        now = clock_now_ns();
        shortest = number_min(shortest, now - before);
        longest = number_max(longest, now - before);
    } while (now < end_ns);
    const double allowed = MOST_LOST * (double)(end_ns - start_ns) + (double)shortest;
    return (struct burst){done / (double)number_max(now - first_ns, 1),
                          (double)(first_ns - start_ns) <= allowed && first_ns < end_ns &&
                              (double)(longest - shortest) <= allowed &&
                              shortest < end_ns - start_ns};
}

// A thread that has missed the warm-up has cold caches. That can only lower a burst's rate.
static void follow_timetable(struct runner *runner, int64_t at_ns) {
    const struct timetable *timetable = runner->timetable;
    for (int round = 0; round < timetable->rounds; round++) {
        for (int i = 0; i < timetable->count; i++) {
            const struct probe *probe = &timetable->probes[i];
            struct burst *bursts = runner->bursts + (ptrdiff_t)i * bursts_of_probe(timetable);
            for (int in_row = -1; in_row < BURSTS_IN_ROW; in_row++) {
                const int64_t start_ns = at_ns;
                at_ns += length_ns(probe, in_row);
                if (clock_now_ns() >= at_ns)
                    continue;
                const struct burst burst = run_burst(runner, probe, in_row, start_ns);
                if (in_row >= 0)
                    bursts[round * BURSTS_IN_ROW + in_row] = burst;
            }
        }
    }
}

// A thread that has had no clean burst of a probe makes up for it alone. The last place is for
// that.
static void catch_up(struct runner *runner, const struct probe *probe, struct burst *bursts,
                     int count) {
    for (int i = 0; i < count; i++) {
        if (bursts[i].is_clean)
            return;
    }
    struct burst *best = &bursts[count - 1];
    for (int i = -1, clean = 0; i < MOST_CATCH_UPS && clean < BURSTS_IN_ROW; i++) {
        const struct burst burst = run_burst(runner, probe, i, clock_now_ns());
        clean += i >= 0 && burst.is_clean;
        best->rate = i >= 0 ? fmax(best->rate, burst.rate) : 0;
    }
}

// A thread touches its memory from its own CPU, which puts it on that CPU's node.
static void *run_thread(void *context) {
    struct runner *runner = context;
    struct timetable *timetable = runner->timetable;
    cpu_set_t only;
    CPU_ZERO(&only);
    CPU_SET((size_t)runner->cpu, &only);
    sched_setaffinity(0, sizeof only, &only);
    memset(runner->memory, 1, timetable->thread_bytes);
    atomic_fetch_add(&timetable->ready, 1);
    while (!atomic_load(&timetable->start_ns))
        sched_yield();
    follow_timetable(runner, atomic_load(&timetable->start_ns));
    const int count = bursts_of_probe(timetable);
    for (int i = 0; timetable->rounds && i < timetable->count; i++)
        catch_up(runner, &timetable->probes[i], runner->bursts + (ptrdiff_t)i * count, count);
    return NULL;
}

static void conclude(struct probe *probe, const struct runner *runners, int threads, int first,
                     int count) {
    double best_together = 0;
    double best_alone = 0;
    int clean_count = 0;
    for (int at = first; at < first + count; at++) {
        double rate = 0;
        bool is_clean = true;
        for (int i = 0; i < threads; i++) {
            const struct burst *burst = &runners[i].bursts[at];
            rate += burst->rate;
            is_clean = is_clean && burst->is_clean;
            best_alone = fmax(best_alone, burst->rate);
        }
        clean_count += is_clean;
        best_together = is_clean ? fmax(best_together, rate) : best_together;
    }
    probe->is_disturbed = clean_count < FEWEST_CLEAN;
    probe->rate = probe->is_disturbed ? threads * best_alone : best_together;
}

// As many as fit, and at least one.
static int count_rounds(const struct probe *probes, int count, double ms) {
    double round_ms = 0;
    for (int i = 0; i < count; i++)
        round_ms += probes[i].warm_up_ms + BURSTS_IN_ROW * probes[i].burst_ms;
    return (int)fmax(1, ms / round_ms);
}

bool bursts_run(struct probe *probes, int count, const int *cpus, int threads, size_t thread_bytes,
                double budget_ms) {
    const int64_t start = clock_now_ns();
    const size_t stride = (size_t)number_round_up((int64_t)thread_bytes, HUGE_PAGE);
    const size_t bytes = stride * (size_t)threads + HUGE_PAGE;
    char *mapping = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
        return false;
    madvise(mapping, bytes, MADV_HUGEPAGE);
    char *memory = mapping + -(uintptr_t)mapping % HUGE_PAGE;
    struct timetable timetable = {probes, count, count_rounds(probes, count, budget_ms),
                                  thread_bytes};
    struct runner *runners = memory_new((size_t)threads, sizeof *runners);
    const size_t room = (size_t)count * (size_t)bursts_of_probe(&timetable);
    struct burst *bursts = memory_new(room * (size_t)threads, sizeof *bursts);
    int started = 0;
    for (; started < threads; started++) {
        struct runner *runner = &runners[started];
        *runner = (struct runner){&timetable, .cpu = cpus[started],
                                  .memory = memory + stride * (size_t)started,
                                  .bursts = bursts + room * (size_t)started};
        if (pthread_create(&runner->thread, NULL, run_thread, runner) != 0)
            break;
    }
    while (atomic_load(&timetable.ready) < started)
        poll(NULL, 0, 1);
    timetable.rounds =
        started < threads ? 0 : count_rounds(probes, count, budget_ms - clock_ms_since(start));
    atomic_store(&timetable.start_ns, clock_now_ns());
    for (int i = 0; i < started; i++)
        pthread_join(runners[i].thread, NULL);
    for (int i = 0; started == threads && i < count; i++)
        conclude(&probes[i], runners, threads, i * bursts_of_probe(&timetable),
                 bursts_of_probe(&timetable));
    free(bursts);
    free(runners);
    munmap(mapping, bytes);
    return started == threads;
}

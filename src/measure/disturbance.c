#include "measure/disturbance.h"

#include <fcntl.h>
#include <glob.h>
#include <math.h>
#include <omp.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/library_threads.h"
#include "base/memory.h"
#include "base/text.h"

#define MOST_WAITING 0.05 // as a share of the time
#define MOST_STOLEN 0.10
#define WAKE_UP_MS 0.05 // a thread that slept may wait this long on an idle machine too

enum { STEAL_COLUMN = 8 };

static const char *proc_folder(void) {
    const char *folder = getenv("DNNPROBE_PROC");
    return folder && *folder ? folder : "/proc";
}

double disturbance_process_cpu_ms(void) {
    struct timespec used;
    clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
    return (double)used.tv_sec * 1e3 + (double)used.tv_nsec * 1e-6;
}

static double tick_ms(void) {
    return 1000.0 / (double)sysconf(_SC_CLK_TCK);
}

// The sum over the cores that this process may use.
static double read_stolen_ms(void) {
    char line[512];
    cpu_set_t allowed;
    double ticks = 0;
    text_format(line, sizeof line, "%s/stat", proc_folder());
    FILE *stream = sched_getaffinity(0, sizeof allowed, &allowed) ? NULL : fopen(line, "re");
    if (!stream)
        return 0;
    while (fgets(line, sizeof line, stream) && text_starts_with(line, "cpu")) {
        char *cursor = line + 3;
        const size_t core = *cursor == ' ' ? CPU_SETSIZE : strtoul(cursor, &cursor, 10);
        double value = 0;
        for (int column = 1; column <= STEAL_COLUMN; column++)
            value = strtod(cursor, &cursor);
        if (core < CPU_SETSIZE && CPU_ISSET(core, &allowed))
            ticks += value;
    }
    fclose(stream);
    return ticks * tick_ms();
}

// Returns how long the thread has waited for a core since the last call, apart from waking up. The
// file has the nanoseconds on a core, those in the run queue, and the number of slices.
static double read_wait_ms(struct watched_thread *thread) {
    char text[96] = "";
    char *cursor = text;
    if (pread(thread->descriptor, text, sizeof text - 1, 0) <= 0)
        return 0;
    const struct watched_thread before = *thread;
    thread->ran_ms = strtod(cursor, &cursor) * 1e-6;
    thread->waited_ms = strtod(cursor, &cursor) * 1e-6;
    thread->slices = strtoll(cursor, NULL, 10);
    return thread->waited_ms - before.waited_ms -
           WAKE_UP_MS * (double)(thread->slices - before.slices);
}

void disturbance_open(struct disturbance *disturbance) {
    char pattern[512];
    glob_t files = {0};
    text_format(pattern, sizeof pattern, "%s/self/task/*/schedstat", proc_folder());
    glob(pattern, GLOB_NOSORT, NULL, &files);
    *disturbance = (struct disturbance){
        memory_new(files.gl_pathc + 1, sizeof *disturbance->threads), (int)files.gl_pathc,
        omp_get_num_procs(), clock_now_ns(), .stolen_ms = read_stolen_ms()};
    for (size_t i = 0; i < files.gl_pathc; i++)
        disturbance->threads[i].descriptor = open(files.gl_pathv[i], O_RDONLY | O_CLOEXEC);
    globfree(&files);
    disturbance_was_quiet(disturbance);
}

void disturbance_close(struct disturbance *disturbance) {
    for (int i = 0; i < disturbance->thread_count; i++)
        close(disturbance->threads[i].descriptor);
    free(disturbance->threads);
    *disturbance = (struct disturbance){0};
}

static bool is_oversubscribed(const struct disturbance *disturbance) {
    return library_threads_count() > disturbance->cores;
}

// A look costs microseconds for each thread, and a process's CPU time lags by a scheduler tick.
bool disturbance_is_due(const struct disturbance *disturbance) {
    const double least_ms = is_oversubscribed(disturbance) ? 100 : 1;
    return clock_ms_since(disturbance->looked_ns) >=
           fmax(least_ms, 0.1 * disturbance->thread_count);
}

bool disturbance_was_quiet(struct disturbance *disturbance) {
    const double elapsed_ms = clock_ms_since(disturbance->looked_ns);
    double lost_ms = 0;
    for (int i = 0; i < disturbance->thread_count; i++)
        lost_ms = fmax(lost_ms, read_wait_ms(&disturbance->threads[i]));
    // More threads than cores wait for each other. Then only time that none of them got is lost.
    if (is_oversubscribed(disturbance)) {
        const double cpu_ms = disturbance_process_cpu_ms();
        lost_ms = fmin(lost_ms, elapsed_ms - (cpu_ms - disturbance->cpu_ms) / disturbance->cores);
        disturbance->cpu_ms = cpu_ms;
    }
    disturbance->looked_ns = clock_now_ns();
    return lost_ms <= MOST_WAITING * elapsed_ms;
}

bool disturbance_may_probe(const struct disturbance *disturbance) {
    const int team = omp_get_max_threads();
    return disturbance->thread_count == team && (team == 1 || !library_threads_are_apart()) &&
           !is_oversubscribed(disturbance) && strcmp(proc_folder(), "/proc") == 0;
}

// Each core's count may have been just short of its next tick.
bool disturbance_was_stolen(const struct disturbance *disturbance) {
    const double stolen_ms = (read_stolen_ms() - disturbance->stolen_ms) / disturbance->cores;
    return stolen_ms - tick_ms() > MOST_STOLEN * clock_ms_since(disturbance->opened_ns);
}

bool disturbance_has_been_quiet(void) {
    struct disturbance watch;
    double ran_ms = 0;
    double lost_ms = 0;
    disturbance_open(&watch);
    for (int i = 0; i < watch.thread_count && !is_oversubscribed(&watch); i++) {
        const struct watched_thread *thread = &watch.threads[i];
        ran_ms = fmax(ran_ms, thread->ran_ms);
        lost_ms = fmax(lost_ms, thread->waited_ms - WAKE_UP_MS * (double)thread->slices);
    }
    disturbance_close(&watch);
    return lost_ms <= 2 * MOST_WAITING * ran_ms;
}

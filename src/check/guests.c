#include "check/guests.h"

#include <omp.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/resource.h>

#include "base/library_threads.h"
#include "base/number.h"
#include "problem/runtime_sizes.h"

// The two threads start together until they have run side by side, with neither put off its core,
// for this long or this often; or until it is clear that the machine will not let them.
#define ENOUGH_OVERLAP_MS 2.0
#define MOST_MEETINGS_MS 150.0
enum { FEWEST_MEETINGS = 3, ENOUGH_OVERLAPS = 16, MOST_MEETINGS = 64 };

struct guest {
    struct problem problem;
    struct trial trial;
    struct checker checker;
};

static bool can_have_guests(const struct trial *host) {
    return host->library.backend->share && !host->problem->prepack && !host->signature.stored;
}

// A guest has generated data, whatever the host has.
static struct guest *new_guest(const struct checker *host) {
    struct guest *guest = memory_new(1, sizeof *guest);
    guest->problem = *host->trial->problem;
    guest->problem.settings.data[0] = '\0';
    return guest;
}

static bool open_guest(struct guest *guest, const struct checker *host, unsigned conditions,
                       enum pass pass) {
    const bool is_open =
        trial_open_guest(&guest->trial, host->trial, &guest->problem, host->outcome);
    guest->checker =
        (struct checker){&guest->trial, host->check, host->outcome, host->over_read, conditions};
    checker_start(&guest->checker);
    return is_open && trial_allocate(&guest->trial, host->outcome) &&
           checker_load(&guest->checker, pass, 0, CONDITION_AT_END) &&
           checker_execute(&guest->checker, CONDITION_AT_END, SCRUTINY_FULL);
}

// A guest that does not fit in memory is left out, and the report says so.
static bool close_guest(struct guest *guest, bool is_right, const char *what) {
    struct check_result *check = guest->checker.check;
    const bool is_left_out = !is_right && guest->checker.outcome->status == STATUS_SKIPPED;
    if (is_left_out)
        text_format(check->note, sizeof check->note, "%s not checked: %s", what,
                    guest->checker.outcome->reason);
    checker_finish(&guest->checker);
    if (!check->spoiled_memory)
        trial_close(&guest->trial);
    free(guest);
    return is_right || is_left_out;
}

static bool check_sizes(struct checker *host, unsigned condition) {
    struct guest *guest = new_guest(host);
    if (!execution_possible(host->trial, condition) ||
        !runtime_sizes_vary(&guest->problem, condition == CONDITION_LARGER_SIZES)) {
        free(guest);
        return true;
    }
    const bool is_right = open_guest(guest, host, condition, PASS_MAIN);
    if (!is_right && host->outcome->status != STATUS_SKIPPED) {
        struct text sizes = {0};
        guest->problem.name = string_pool_keep("");
        problem_print_descriptor(&sizes, &guest->problem);
        text_append(host->outcome->reason, sizeof host->outcome->reason,
                    ", when the %s is reused for %s",
                    trial_is_plugin(host->trial) ? "kernel" : "primitive", sizes.data);
        text_free(&sizes);
    }
    return close_guest(guest, is_right, "other run-time sizes were");
}

bool guests_check_other_sizes(struct checker *host, bool is_small) {
    return !runtime_sizes_exist(&host->trial->signature) || !can_have_guests(host->trial) ||
           (check_sizes(host, CONDITION_LARGER_SIZES) &&
            (!is_small || check_sizes(host, CONDITION_SMALLER_SIZES)));
}

struct runner {
    const struct trial *trial;
    _Atomic int *arrivals;
    int threads;
    bool has_run;
    struct outcome outcome;
    int64_t start_ns, end_ns;
    bool was_preempted;
};

struct overlap {
    bool has_happened;
    int count; // without preemption
    double ms;
};

// The first meeting may find the other thread asleep. After the second, both have a core.
static void meet(_Atomic int *arrivals) {
    enum { MEETINGS = 2, SPINS = 1 << 16 };
    for (int meeting = 1; meeting <= MEETINGS; meeting++) {
        atomic_fetch_add(arrivals, 1);
        for (int spins = 1; atomic_load(arrivals) < 2 * meeting; spins++) {
            if (spins % SPINS == 0)
                sched_yield();
        }
    }
}

static long preemptions(void) {
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nivcsw;
}

static void *run(void *context) {
    struct runner *runner = context;
    library_threads_set_count(runner->threads);
    meet(runner->arrivals);
    const long earlier = preemptions();
    runner->start_ns = clock_now_ns();
    runner->has_run =
        runner->trial->library.backend->execute(runner->trial->plan, 1, &runner->outcome);
    runner->end_ns = clock_now_ns();
    runner->was_preempted = preemptions() > earlier;
    return NULL;
}

static bool execute_both(struct trial *host, struct trial *guest, struct overlap *overlap,
                         struct outcome *outcome) {
    _Atomic int arrivals = 0;
    // With one thread each, the two run side by side even on two cores.
    const int threads = host->kernel.needs_all_threads ? execution_threads(host) : 1;
    struct runner runners[] = {{host, &arrivals, threads}, {guest, &arrivals, threads}};
    pthread_t thread;
    trial_reset(host, POISON_FIRST);
    trial_reset(guest, POISON_FIRST);
    // Idle OpenMP threads would spin on the core that the second thread needs.
    omp_pause_resource_all(omp_pause_soft);
    if (pthread_create(&thread, NULL, run, &runners[1]) != 0)
        return outcome_skip(outcome, SKIP_MEMORY, "the system refused a thread");
    atomic_store(&host->library.watch->conditions, CONDITION_SECOND_THREAD);
    trial_enter(host, ACTIVITY_EXECUTING);
    run(&runners[0]);
    pthread_join(thread, NULL);
    trial_leave(host);
    atomic_store(&host->library.watch->conditions, 0);
    const int64_t shared_ns = number_min(runners[0].end_ns, runners[1].end_ns) -
                              number_max(runners[0].start_ns, runners[1].start_ns);
    overlap->has_happened = overlap->has_happened || shared_ns > 0;
    if (shared_ns > 0 && !runners[0].was_preempted && !runners[1].was_preempted) {
        overlap->count++;
        overlap->ms += (double)shared_ns / 1e6;
    }
    if (runners[0].has_run && runners[1].has_run)
        return true;
    *outcome = runners[runners[0].has_run].outcome;
    return false;
}

static bool needs_meeting(int meetings, const struct overlap *overlap, int64_t start_ns) {
    return meetings < FEWEST_MEETINGS ||
           (meetings < MOST_MEETINGS && overlap->count < ENOUGH_OVERLAPS &&
            overlap->ms < ENOUGH_OVERLAP_MS && clock_ms_since(start_ns) < MOST_MEETINGS_MS);
}

bool guests_check_second_thread(struct checker *host) {
    struct trial *trial = host->trial;
    if (trial->problem->scratchpad != SCRATCHPAD_USER || !can_have_guests(trial) ||
        trial->library.is_remote || !execution_possible(trial, CONDITION_SECOND_THREAD))
        return true;
    const unsigned conditions = CONDITION_SECOND_THREAD |
                                execution_possible(trial, CONDITION_AT_END | CONDITION_ONE_THREAD);
    struct guest *guest = new_guest(host);
    bool is_right = checker_load(host, PASS_MAIN, 0, conditions) &&
                    checker_execute(host, CONDITION_AT_END, SCRUTINY_FULL);
    if (!is_right) {
        free(guest);
        return false;
    }
    is_right = open_guest(guest, host, 0, PASS_TIES);
    struct overlap overlap = {0};
    const int64_t start_ns = clock_now_ns();
    for (int i = 0; is_right && needs_meeting(i, &overlap, start_ns); i++)
        is_right = execute_both(trial, &guest->trial, &overlap, host->outcome) &&
                   checker_judge(host, conditions, POISON_FIRST, SCRUTINY_REPEAT) &&
                   checker_judge(&guest->checker, conditions, POISON_FIRST, SCRUTINY_REPEAT);
    if (is_right && !overlap.has_happened && !*host->check->note)
        text_copy(host->check->note, sizeof host->check->note,
                  "thread safety was not checked: the two threads never ran at the same time");
    return close_guest(guest, is_right, "a second thread was");
}

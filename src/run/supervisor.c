#include "run/supervisor.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "backend/plugin/compile.h"
#include "check/conditions.h"
#include "problem/line.h"
#include "problem/op.h"
#include "run/failure.h"
#include "run/interrupt.h"
#include "run/launcher.h"

#define DEFAULT_TIMEOUT_S 60.0
// Even a reference kernel does more than this many operations a second.
#define SLOWEST_RATE 2e7
// The scalar reference takes some seconds for this many.
#define MOST_SCALAR_COST 2e9

// The OpenMP runtime that a worker for the same library had to preload, or "". Finding that out
// again would load the library once more, which is slow for PyTorch's.
static const char *known_openmp(const struct supervisor *supervisor,
                                const struct environment *environment) {
    for (const struct worker_slot *slot = supervisor->slots; slot < supervisor->slots + MAX_WORKERS;
         slot++) {
        if (slot->openmp[0] && strcmp(slot->environment.library, environment->library) == 0 &&
            strcmp(slot->environment.plugin, environment->plugin) == 0 &&
            slot->environment.engine.kind == environment->engine.kind)
            return slot->openmp;
    }
    return "";
}

static struct worker_slot *find_slot(struct supervisor *supervisor,
                                     const struct environment *environment) {
    struct worker_slot *oldest = &supervisor->slots[0];
    for (int i = 0; i < MAX_WORKERS; i++) {
        struct worker_slot *slot = &supervisor->slots[i];
        if (slot->last_used && memcmp(&slot->environment, environment, sizeof *environment) == 0)
            return slot;
        oldest = slot->last_used < oldest->last_used ? slot : oldest;
    }
    if (oldest->process.pid)
        process_finish(&oldest->process);
    const char *openmp = known_openmp(supervisor, environment);
    memmove(oldest->openmp, openmp, strlen(openmp) + 1);
    oldest->environment = *environment;
    oldest->is_passive = supervisor->shares_cores;
    return oldest;
}

// Fills the slot's `info` even if the worker is not ready. `preload` is a descriptor, or -1.
static bool start_process(struct worker_slot *slot, int preload, struct error *error) {
    struct environment environment = slot->environment;
    // LD_PRELOAD cannot name a file whose path has a space or a colon.
    if (preload >= 0)
        text_format(environment.preload, sizeof environment.preload, "/proc/%ld/fd/%d",
                    (long)getpid(), preload);
    if ((environment.plugin[0] && !plugin_compile(&environment, error)) ||
        !process_start(&slot->process, &environment, slot->is_passive, error))
        return false;
    struct greeting greeting;
    const enum reply reply = process_await(&slot->process, &greeting, sizeof greeting,
                                           DEFAULT_TIMEOUT_S, DEFAULT_TIMEOUT_S);
    slot->info = reply == REPLY_RECEIVED ? greeting.info : (struct device_info){0};
    if (reply == REPLY_RECEIVED && greeting.ready)
        return true;
    const struct ending ending = process_kill(&slot->process);
    if (reply == REPLY_RECEIVED)
        return FAIL(error, "%s", greeting.error.message);
    if (reply == REPLY_DIED && ending.activity == ACTIVITY_OWN_WORK)
        return launcher_explain_failure(ending.cause, error);
    return FAIL(error, "loading %s ended in %s",
                environment.plugin[0]                   ? environment.plugin
                : environment.engine.kind != ENGINE_CPU ? "the GPU's libraries"
                : environment.library[0]                ? environment.library
                                                        : "oneDNN",
                ending.is_out_of_memory ? "a lack of memory"
                : reply == REPLY_DIED   ? ending.cause
                : reply == REPLY_LATE   ? "a time-out"
                                        : "an interrupt");
}

// With a second OpenMP runtime, our calls would not reach the library's threads, and each runtime's
// idle threads would spin beside the other's. So a worker that finds one is replaced by a worker
// that has only that one.
static bool start_worker(struct worker_slot *slot, struct error *error) {
    words_free(&slot->history);
    fflush(stdout);
    if (!slot->openmp[0]) {
        slot->info = (struct device_info){0};
        const bool is_ready = start_process(slot, -1, error);
        if (!slot->info.second_openmp[0])
            return is_ready;
        text_copy(slot->openmp, sizeof slot->openmp, slot->info.second_openmp);
        if (is_ready)
            process_kill(&slot->process);
    }
    const int runtime = open(slot->openmp, O_RDONLY | O_CLOEXEC);
    const bool is_ready = start_process(slot, runtime, error);
    if (runtime >= 0)
        close(runtime);
    return is_ready;
}

static struct worker_slot *ready_slot(struct supervisor *supervisor,
                                      const struct environment *environment, struct error *error) {
    struct worker_slot *slot = find_slot(supervisor, environment);
    slot->last_used = ++supervisor->requests;
    return slot->process.pid || start_worker(slot, error) ? slot : NULL;
}

// On shared cores, spinning threads wait for each other a whole time slice at every barrier, and a
// check can take thirty times as long. Timing needs them to spin, as they do in an application.
static void choose_waiting(struct supervisor *supervisor, const struct problem *problem) {
    struct worker_slot *slot = find_slot(supervisor, &problem->settings.environment);
    struct process *process = &slot->process;
    slot->is_passive = !problem_times(problem) &&
                       (slot->is_passive || supervisor->shares_cores ||
                        (process->pid && slot->info.threads > 1 && process_is_crowded(process)));
    if (process->pid && process->is_passive != slot->is_passive)
        process_finish(process);
}

const struct device_info *supervisor_prepare(struct supervisor *supervisor,
                                             const struct environment *environment,
                                             struct error *error) {
    const struct worker_slot *slot = ready_slot(supervisor, environment, error);
    return slot ? &slot->info : NULL;
}

static double default_limit(const struct problem *problem) {
    return DEFAULT_TIMEOUT_S + op_estimate_cost(problem) / SLOWEST_RATE;
}

double supervisor_time_limit(const struct problem *problem) {
    return problem->settings.timeout_s > 0 ? (double)problem->settings.timeout_s
                                           : default_limit(problem);
}

static enum reply attempt(struct worker_slot *slot, const struct problem *problem, const char *line,
                          struct request request, struct result *result) {
    const double default_s = default_limit(problem);
    const double limit_s = supervisor_time_limit(problem);
    struct process *process = &slot->process;
    request.length = strlen(line);
    request.precision = problem->settings.precision;
    if (request.kind != REQUEST_TURN)
        process->watch->kernel[0] = '\0';
    watch_set(process->watch, ACTIVITY_OWN_WORK);
    fflush(stdout);
    // If these fail the worker is gone, which the wait finds out.
    process_thaw(process);
    protocol_send_with_line(process->socket, &request, sizeof request, line);

    const enum reply reply =
        process_await(process, result, protocol_reply_size(request.kind), limit_s, 10 * default_s);
    // A library that has failed once may fail for good: after an error in its code generator,
    // oneDNN can create no more kernels on that thread.
    if (reply == REPLY_RECEIVED && result->outcome.status != STATUS_FAILED)
        return reply;
    const struct ending ending = process_kill(process);
    if (reply != REPLY_RECEIVED)
        failure_record_ending(&ending, reply, limit_s, slot->environment.plugin[0], result);
    return reply;
}

// OpenBLAS wants 128 MB of address space for each thread, which `ulimit -v` may not leave. The
// scalar reference needs none, and is fast enough for a case of moderate size.
static enum reply attempt_with_scalar_reference(struct worker_slot *slot,
                                                const struct problem *problem,
                                                struct request request, struct result *result) {
    if (!problem_checks(problem) || problem->settings.reference == REFERENCE_SCALAR ||
        op_estimate_cost(problem) > MOST_SCALAR_COST || !start_worker(slot, &(struct error){""}))
        return REPLY_DIED;
    struct problem *scalar = memory_new(1, sizeof *scalar);
    struct text line = {0};
    *scalar = *problem;
    scalar->settings.reference = REFERENCE_SCALAR;
    line_print(&line, scalar, LINE_WHOLE);
    const enum reply reply = attempt(slot, scalar, line.data, request, result);
    text_free(&line);
    free(scalar);
    return reply;
}

// Whether the case ends as it did, or passes, with those conditions left out. It is only checked.
static bool ends_as(struct worker_slot *slot, const struct problem *problem, unsigned omitted,
                    const struct result *expected) {
    struct problem *checked = memory_new(1, sizeof *checked);
    struct result *result = memory_new(1, sizeof *result);
    struct text line = {0};
    *checked = *problem;
    checked->settings.mode = MODE_CHECK;
    checked->settings.save_folder[0] = checked->settings.save_packed[0] = '\0';
    line_print(&line, checked, LINE_WHOLE);
    const bool has_run = (slot->process.pid || start_worker(slot, &(struct error){""})) &&
                         attempt(slot, checked, line.data,
                                 (struct request){REQUEST_RUN, .omitted_conditions = omitted},
                                 result) != REPLY_INTERRUPTED;
    const bool is_alike = expected ? result->outcome.status == expected->outcome.status &&
                                         result->check.conditions == expected->check.conditions
                                   : !outcome_is_failure(result->outcome.status);
    text_free(&line);
    free(result);
    free(checked);
    return has_run && is_alike;
}

// A worker that has died cannot experiment, so new ones run the case without each condition of its
// last execution. A crash must also come again with it; for a hang that would take too long.
static void diagnose_ending(struct worker_slot *slot, const struct problem *problem,
                            struct result *result) {
    unsigned needed = result->check.conditions & CONDITIONS_OF_SIZE;
    for (const struct condition_cause *cause = conditions_causes; cause->conditions; cause++) {
        if (!(result->check.conditions & cause->conditions) ||
            !ends_as(slot, problem, cause->conditions, NULL))
            continue;
        if (result->outcome.status == STATUS_TIMEOUT ||
            cause->conditions == CONDITION_SECOND_THREAD || ends_as(slot, problem, 0, result)) {
            check_result_diagnose(&result->check, cause->diagnosis, cause->advice);
            needed |= result->check.conditions & cause->conditions;
        }
        break;
    }
    char clause[128];
    conditions_describe(needed, clause, sizeof clause);
    text_append(result->outcome.reason, sizeof result->outcome.reason, "%s", clause);
}

static void remember(struct words *history, const char *line) {
    if (history->count == 2 * REMEMBERED_CASES) {
        struct words newer = {0};
        for (int i = REMEMBERED_CASES; i < history->count; i++)
            words_add(&newer, history->items[i].text, 0);
        words_free(history);
        *history = newer;
    }
    words_add(history, line, 0);
}

const struct device_info *supervisor_ask(struct supervisor *supervisor,
                                         const struct problem *problem, const char *line,
                                         struct request request, struct result *result,
                                         struct error *error) {
    if (request.kind != REQUEST_TURN)
        choose_waiting(supervisor, problem);
    struct worker_slot *slot = ready_slot(supervisor, &problem->settings.environment, error);
    if (!slot)
        return NULL;
    *result = (struct result){0};
    if (op_is_unsupported(problem, &result->outcome))
        return &slot->info;
    const int64_t start = clock_now_ns();
    enum reply reply = attempt(slot, problem, line, request, result);
    if (reply == REPLY_DIED && result->outcome.skip == SKIP_MEMORY)
        reply = attempt_with_scalar_reference(slot, problem, request, result);
    if ((reply == REPLY_DIED || reply == REPLY_LATE) &&
        outcome_is_failure(result->outcome.status) && request.kind != REQUEST_EXECUTE_ONCE)
        diagnose_ending(slot, problem, result);
    if (request.kind == REQUEST_RUN && result->kernel[0] &&
        !outcome_is_failure(result->outcome.status))
        remember(&slot->history, line);
    result->elapsed_ms = clock_ms_since(start);
    if (outcome_is_failure(result->outcome.status))
        failure_label(&slot->info, problem, result);
    if (reply != REPLY_INTERRUPTED)
        return &slot->info;
    error_set(error, "interrupted");
    return NULL;
}

const struct device_info *supervisor_run(struct supervisor *supervisor,
                                         const struct problem *problem, const char *line,
                                         struct result *result, struct error *error) {
    return supervisor_ask(supervisor, problem, line, (struct request){REQUEST_RUN}, result, error);
}

const struct device_info *supervisor_survey(struct supervisor *supervisor,
                                            const struct problem *problem, int kernels,
                                            struct survey *survey, struct error *error) {
    struct text line = {0};
    line_print(&line, problem, LINE_WHOLE);
    *survey = (struct survey){0};
    const struct device_info *device =
        supervisor_ask(supervisor, problem, line.data, (struct request){REQUEST_SURVEY, kernels},
                       &survey->result, error);
    text_free(&line);
    return device;
}

bool supervisor_list_kernel(struct supervisor *supervisor, const struct environment *environment,
                            int index, struct listed_kernel *listed, struct error *error) {
    const struct request request = {REQUEST_LIST, index};
    struct worker_slot *slot = ready_slot(supervisor, environment, error);
    if (!slot)
        return false;
    process_thaw(&slot->process);
    protocol_send(slot->process.socket, &request, sizeof request);
    const enum reply reply =
        process_await(&slot->process, listed, protocol_reply_size(request.kind), DEFAULT_TIMEOUT_S,
                      DEFAULT_TIMEOUT_S);
    if (reply == REPLY_RECEIVED)
        return true;
    const struct ending ending = process_kill(&slot->process);
    return FAIL(error, "listing the kernels of %s ended in %s", environment->plugin,
                reply == REPLY_INTERRUPTED ? "an interrupt" : ending.cause);
}

const struct words *supervisor_history(struct supervisor *supervisor,
                                       const struct environment *environment) {
    return &find_slot(supervisor, environment)->history;
}

void supervisor_freeze(struct supervisor *supervisor) {
    for (int i = 0; i < MAX_WORKERS; i++) {
        if (supervisor->slots[i].process.pid)
            process_freeze(&supervisor->slots[i].process);
    }
}

void supervisor_stop(struct supervisor *supervisor) {
    for (int i = 0; i < MAX_WORKERS; i++) {
        struct process *process = &supervisor->slots[i].process;
        if (process->pid && interrupt_signal())
            process_kill(process);
        else if (process->pid)
            process_finish(process);
        words_free(&supervisor->slots[i].history);
    }
}

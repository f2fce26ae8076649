#include "run/jobs.h"

#include <omp.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory_limits.h"
#include "base/number.h"
#include "run/interrupt.h"
#include "run/isolation.h"

enum {
    MOST_THREADS = 1024, // in all workers; containers often limit them
    MOST_SENT = 3,       // to one job, so that it need not wait for its next case
    SHORT_LINE = 4096,   // which the socket of a busy job has room for
    RUNS_AHEAD = 8,      // for each job, so that a slow case does not hold the others up
};

// What a worker may keep between cases.
#define WORKER_BYTES 600e6

struct queued_case {
    char *line;
    struct job_reply *reply; // NULL until it is done
    struct words lines;
};

struct job {
    struct job_process process;
    int64_t next, end;       // the cases of its run that are still to be sent
    int64_t sent[MOST_SENT]; // and not yet answered, the oldest first
    int sent_count;
};

// A plug-in may use files or devices of its own, and a GPU's memory is not budgeted. Shards usually
// run side by side already, and -v is for following one case at a time.
bool jobs_suit(const struct environment *environment, bool is_shard, bool is_verbose) {
    return !environment->plugin[0] && environment->engine.kind == ENGINE_CPU && !is_shard &&
           !is_verbose;
}

// A user who has limited the threads wants no more cores used than that.
int jobs_choose_count(int threads) {
    const int64_t by_cores = number_min(threads, omp_get_num_procs());
    const int64_t by_threads = MOST_THREADS / number_max(threads, 1);
    const double by_memory = memory_available() / 2 / WORKER_BYTES;
    const int64_t count = number_min(by_cores, by_threads);
    return by_memory < (double)count ? (int)by_memory : (int)count;
}

void jobs_start(struct jobs *jobs, int count, int run_length, bool finds_causes) {
    if (count < 2)
        return;
    *jobs = (struct jobs){count, run_length, {memory_available() / 2 / count, finds_causes}};
    jobs->capacity = count * run_length * RUNS_AHEAD;
    jobs->jobs = memory_new((size_t)count, sizeof *jobs->jobs);
    jobs->queue = memory_new((size_t)jobs->capacity, sizeof *jobs->queue);
}

static struct queued_case *case_at(const struct jobs *jobs, int64_t number) {
    return &jobs->queue[number % jobs->capacity];
}

static void hand_back(struct queued_case *queued) {
    queued->reply = memory_new(1, sizeof *queued->reply);
    queued->reply->ending = JOB_HANDED_BACK;
}

// Sends the job one more case, unless it has `depth` of them or there is none for it.
static void feed_job(struct jobs *jobs, struct job *job, int depth) {
    if (job->sent_count >= depth)
        return;
    if (job->next == job->end && jobs->assigned < jobs->added && job->sent_count < 2) {
        job->next = jobs->assigned;
        job->end = jobs->assigned += jobs->run_length;
    }
    if (job->next == job->end || job->next == jobs->added)
        return;
    struct queued_case *queued = case_at(jobs, job->next);
    if (job->sent_count && strlen(queued->line) > SHORT_LINE)
        return;
    if (job->process.pid || job_process_start(&job->process, jobs->rules)) {
        job_process_send(&job->process, queued->line);
        job->sent[job->sent_count++] = job->next;
    } else {
        hand_back(queued);
    }
    job->next++;
}

// Idle jobs come first.
static void feed(struct jobs *jobs) {
    for (int depth = 1; depth <= MOST_SENT; depth++) {
        for (int i = 0; i < jobs->count; i++)
            feed_job(jobs, &jobs->jobs[i], depth);
    }
}

// The cases of a job that has died are handed back.
static void receive(const struct jobs *jobs, struct job *job) {
    struct queued_case *queued = case_at(jobs, job->sent[0]);
    struct job_reply *reply = memory_new(1, sizeof *reply);
    if (job_process_receive(&job->process, reply, &queued->lines)) {
        queued->reply = reply;
        memmove(job->sent, job->sent + 1, (size_t)--job->sent_count * sizeof *job->sent);
        return;
    }
    free(reply);
    job_process_stop(&job->process, true);
    while (job->sent_count)
        hand_back(case_at(jobs, job->sent[--job->sent_count]));
}

// Takes the replies that have come, and may wait for one. False if no job is at work.
static bool collect(struct jobs *jobs, bool waits) {
    struct pollfd *sockets = memory_new((size_t)jobs->count + 1, sizeof *sockets);
    bool is_busy = false;
    for (int i = 0; i < jobs->count; i++) {
        const struct job *job = &jobs->jobs[i];
        sockets[i] = (struct pollfd){job->sent_count ? job->process.socket : -1, POLLIN, 0};
        is_busy = is_busy || job->sent_count;
    }
    sockets[jobs->count] = (struct pollfd){interrupt_descriptor(), POLLIN, 0};
    poll(sockets, (nfds_t)jobs->count + 1, waits && is_busy ? -1 : 0);
    for (int i = 0; i < jobs->count; i++) {
        if (sockets[i].revents)
            receive(jobs, &jobs->jobs[i]);
    }
    free(sockets);
    return is_busy;
}

void jobs_add(struct jobs *jobs, const char *line) {
    *case_at(jobs, jobs->added++) = (struct queued_case){memory_copy_string(line)};
    collect(jobs, false);
    feed(jobs);
}

const char *jobs_oldest_line(const struct jobs *jobs) {
    return case_at(jobs, jobs->taken)->line;
}

void jobs_pause(struct jobs *jobs) {
    while (jobs->count && !interrupt_signal() && collect(jobs, true)) {
    }
}

static void stop_processes(struct jobs *jobs) {
    for (int i = 0; i < jobs->count; i++)
        job_process_stop(&jobs->jobs[i].process, jobs->jobs[i].sent_count);
}

// Shared cores can make a case late, and another's memory can get its worker killed.
static bool may_be_due_to_others(const struct result *result) {
    return result->outcome.status == STATUS_TIMEOUT ||
           (result->outcome.status == STATUS_CRASHED && strstr(result->outcome.reason, "SIGKILL"));
}

// A case that is quick alone was not held up by the other jobs, but has hung by chance or after an
// earlier case.
static bool stays_a_hang(const struct jobs *jobs, const struct problem *problem,
                         const struct result *shared, const struct result *alone) {
    return shared->outcome.status == STATUS_TIMEOUT && !outcome_is_failure(alone->outcome.status) &&
           alone->elapsed_ms * 10 * jobs->count < 1000 * supervisor_time_limit(problem);
}

static const struct device_info *run_alone(struct jobs *jobs, struct queued_case *queued,
                                           struct supervisor *supervisor,
                                           const struct problem *problem, struct error *error) {
    struct job_reply *reply = queued->reply;
    struct result alone;
    jobs_pause(jobs);
    if (reply->ending != JOB_HANDED_BACK)
        stop_processes(jobs);
    const struct device_info *device =
        supervisor_run(supervisor, problem, queued->line, &alone, error);
    if (!device ||
        (reply->ending == JOB_RAN && stays_a_hang(jobs, problem, &reply->result, &alone)))
        return device;
    reply->result = alone;
    words_free(&queued->lines);
    if (jobs->rules.finds_causes)
        isolation_find_causes(supervisor, problem, &reply->result, &queued->lines);
    else
        words_add_all(&queued->lines,
                      supervisor_history(supervisor, &problem->settings.environment));
    return device;
}

static void forget(struct queued_case *queued) {
    free(queued->line);
    free(queued->reply);
    words_free(&queued->lines);
}

const struct device_info *jobs_take(struct jobs *jobs, struct supervisor *supervisor,
                                    const struct problem *problem, struct result *result,
                                    struct words *lines, struct error *error) {
    struct queued_case *queued = case_at(jobs, jobs->taken);
    for (feed(jobs); !queued->reply && !interrupt_signal(); feed(jobs))
        collect(jobs, true);
    if (!queued->reply) {
        error_set(error, "interrupted");
        return NULL;
    }
    const struct device_info *device = &jobs->device;
    jobs->device = queued->reply->device;
    if (queued->reply->ending != JOB_RAN || may_be_due_to_others(&queued->reply->result))
        device = run_alone(jobs, queued, supervisor, problem, error);
    *result = queued->reply->result;
    words_add_all(lines, &queued->lines);
    forget(queued);
    jobs->taken++;
    return device;
}

void jobs_stop(struct jobs *jobs) {
    stop_processes(jobs);
    for (; jobs->taken < jobs->added; jobs->taken++)
        forget(case_at(jobs, jobs->taken));
    free(jobs->jobs);
    free(jobs->queue);
    *jobs = (struct jobs){0};
}

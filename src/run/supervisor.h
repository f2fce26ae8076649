// Runs cases in worker processes, so that a crash or a hang costs one case.
#pragma once

#include "base/words.h"
#include "run/process.h"
#include "run/result.h"

enum { MAX_WORKERS = 8 };

// A worker's history has at least its last so many cases.
enum { REMEMBERED_CASES = 128 };

// Zero-initialise it, and release it with supervisor_stop.
struct supervisor {
    struct worker_slot {
        struct process process;
        struct environment environment;
        struct device_info info;
        char openmp[PATH_SIZE]; // the library's runtime, if its workers must preload that
        bool is_passive;        // its next process is to be
        struct words history;   // see supervisor_history
        int64_t last_used;      // the supervisor's `requests` then
    } slots[MAX_WORKERS];
    int64_t requests;
    bool shares_cores; // with other supervisors, so its workers' idle threads must not spin
};

// Makes sure that a worker with this environment is up, and says what it loaded. The pointer is
// good until the next call. NULL if the library or the device is not usable, or on an interrupt.
const struct device_info *supervisor_prepare(struct supervisor *supervisor,
                                             const struct environment *environment,
                                             struct error *error);

// Runs the case that `line` spells. Returns what supervisor_prepare does; with NULL, there is no
// result.
const struct device_info *supervisor_run(struct supervisor *supervisor,
                                         const struct problem *problem, const char *line,
                                         struct result *result, struct error *error);

// The same for any request but a survey.
const struct device_info *supervisor_ask(struct supervisor *supervisor,
                                         const struct problem *problem, const char *line,
                                         struct request request, struct result *result,
                                         struct error *error);

// Lists at most `kernels` of the case's kernels.
const struct device_info *supervisor_survey(struct supervisor *supervisor,
                                            const struct problem *problem, int kernels,
                                            struct survey *survey, struct error *error);

// Describes one kernel of the environment's plug-in, which always has a first.
bool supervisor_list_kernel(struct supervisor *supervisor, const struct environment *environment,
                            int index, struct listed_kernel *listed, struct error *error);

// The lines of the latest cases that got a kernel and did not fail in this environment's worker,
// oldest first. If that worker has ended, they stay until the next request.
const struct words *supervisor_history(struct supervisor *supervisor,
                                       const struct environment *environment);

// The seconds after which a call into the library counts as hung.
double supervisor_time_limit(const struct problem *problem);

// Stops all workers until each is next asked for something.
void supervisor_freeze(struct supervisor *supervisor);

void supervisor_stop(struct supervisor *supervisor);

// --jobs: checks several cases at once, and gives their results back in order.
#pragma once

#include "run/job_process.h"

// Zero-initialise it for no jobs, and release it with jobs_stop.
struct jobs {
    int count;
    int run_length; // so many neighbouring cases go to one job
    struct job_rules rules;
    struct job *jobs;
    struct queued_case *queue; // a ring
    int capacity;
    int64_t added, assigned, taken; // counts of cases
    struct device_info device;      // of the case that was taken last
};

// Whether such a run gets several jobs without asking for them.
bool jobs_suit(const struct environment *environment, bool is_shard, bool is_verbose);

// The number of jobs that suits this machine, for workers that have so many threads.
int jobs_choose_count(int threads);

// With a count under 2 there are no jobs. No process starts until it has a case.
void jobs_start(struct jobs *jobs, int count, int run_length, bool finds_causes);

static inline bool jobs_have_room(const struct jobs *jobs) {
    return jobs->added - jobs->taken < jobs->capacity;
}

void jobs_add(struct jobs *jobs, const char *line);

const char *jobs_oldest_line(const struct jobs *jobs);

// Waits for the oldest case, which is `problem`, and returns what supervisor_run would. A case that
// needs the machine to itself runs on `supervisor`. `lines` are as struct job_rules says.
const struct device_info *jobs_take(struct jobs *jobs, struct supervisor *supervisor,
                                    const struct problem *problem, struct result *result,
                                    struct words *lines, struct error *error);

// Waits until no job is at work. They go on when a case is next added or taken.
void jobs_pause(struct jobs *jobs);

void jobs_stop(struct jobs *jobs);

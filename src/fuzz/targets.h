// The kernels of a plug-in that `fuzz` aims its cases at, in turns.
#pragma once

#include "fuzz/fitting.h"
#include "fuzz/request.h"
#include "run/supervisor.h"

// After so many turns in a row without a case, a kernel gets few more.
enum { TARGET_MOST_MISSES = 3 };

struct fuzz_target {
    char name[128];
    int op;        // among the request's
    bool is_alone; // the plug-in has no other kernel for the op
    struct claims claims;
    struct claimed_values values;
    struct fitting fitting;
    int64_t cases;         // that it took
    int misses;            // the turns in a row in which it took none
    struct error obstacle; // why it did not take the last problem that it was to get
};

// Zero-initialise it, and release it with targets_free.
struct targets {
    struct fuzz_target *at;
    int count;
    int turn;
};

// Finds the kernels that the request's drivers and filter leave. False if the plug-in is not
// usable, or has none.
bool targets_find(struct targets *targets, const struct fuzz_request *request,
                  struct supervisor *supervisor, struct error *error);

// The kernel whose turn it is.
struct fuzz_target *targets_next(struct targets *targets, struct dice *dice);

// Changes the sizes of a problem that the kernel takes, each as far as it still does, so that a
// size which it has no demand on gets tails. False as for supervisor_run.
bool targets_vary_sizes(const struct fuzz_target *target, struct supervisor *supervisor,
                        struct dice *dice, double most_cost, struct problem *problem,
                        struct error *error);

// Adds a sentence for each kernel that has had a turn but no case, and for each named driver that
// has no kernel.
void targets_list_gaps(const struct targets *targets, const struct fuzz_request *request,
                       struct words *gaps);

void targets_free(struct targets *targets);

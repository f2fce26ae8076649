// A plug-in's kernels as the supervisor sees them, which loads no plug-in itself.
#pragma once

#include "run/supervisor.h"

// Release `at` with free, even after a failure.
struct plugin_kernels {
    int count;
    struct listed_kernel *at;
};

// Lists the kernels of the environment's plug-in. False as for supervisor_run.
bool plugin_kernels_list(struct supervisor *supervisor, const struct environment *environment,
                         struct plugin_kernels *kernels, struct error *error);

// Gives the problem a filter that chooses the kernel of this name. The outcome is a skip if that
// kernel does not take the case. False as for supervisor_run.
bool plugin_kernels_choose(struct supervisor *supervisor, struct problem *problem, const char *name,
                           struct outcome *outcome, struct error *error);

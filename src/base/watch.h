// What a worker is doing and by when it must be done, in memory that its supervisor reads.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/clock.h"

enum activity {
    ACTIVITY_OWN_WORK,
    ACTIVITY_LOADING,
    ACTIVITY_CREATING,
    ACTIVITY_EXECUTING,
    ACTIVITY_PREPARING, // these two are a plug-in's callbacks
    ACTIVITY_RELEASING,
};

struct watch {
    _Atomic int64_t since_ns;
    _Atomic int activity;
    _Atomic unsigned conditions;   // of a checked execution; see check/conditions.h
    _Atomic int pass, round;       // of the data that is loaded
    _Atomic bool is_out_of_memory; // the worker ends because the system refused it memory
    char kernel[128];              // the kernel of the current case, once it is known
};

static inline void watch_set(struct watch *watch, enum activity activity) {
    // In this order, a reader never pairs a new activity with an old start.
    atomic_store(&watch->since_ns, clock_now_ns());
    atomic_store(&watch->activity, (int)activity);
}

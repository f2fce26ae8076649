// The threads of a library that runs on TBB.
#pragma once

#include "backend/backend.h"
#include "base/library_threads.h"

// Whether a library has brought oneTBB into this process.
bool tbb_is_loaded(void);

// Limits it to OpenMP's number of threads, and writes its version. A library that `has_own_callers`
// enters TBB from threads that it has started, so no arena of ours can enclose its calls.
bool tbb_start(bool has_own_callers, struct thread_runtime *runtime, struct device_info *info,
               struct error *error);

// The same back end, whose executions get the number of threads that their caller has set. The
// result is good until the next call.
const struct backend *tbb_enclose_backend(const struct backend *backend);

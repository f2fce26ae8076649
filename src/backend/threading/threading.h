// Gives the library under test its number of threads, whatever runtime it has, and says what it
// got.
#pragma once

#include "backend/backend.h"
#include "base/library_threads.h"

// The runtime that a line of text does not name.
#define USUAL_RUNTIME "GNU OpenMP"

struct threading {
    enum threading_kind kind;
    char bundled_openmp[PATH_SIZE]; // what the library would load if dnnprobe had none; or empty
    // For a threadpool build: tells the library how many threads it will get. NULL if it has no
    // pool.
    void (*set_count)(int count);
    struct error no_pool; // why it has none
};

// Fills the members of `info` that are about threads. False if --threads cannot be obeyed.
bool threading_start(const struct threading *threading, const struct environment *environment,
                     struct device_info *info, struct error *error);

// Such as "2 threads", or "1 thread, TBB 2021.13".
struct threads_text {
    char text[96];
};
struct threads_text threading_describe(const struct device_info *info);

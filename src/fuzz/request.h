// What a run of `fuzz` is asked to cover.
#pragma once

#include "base/words.h"
#include "problem/op.h"

enum { MOST_FUZZED_LIBRARIES = 2 };

// Release it with fuzz_request_free.
struct fuzz_request {
    const struct op **ops;
    int op_count;
    bool names_ops;           // if not, they are all that take the options
    struct words libraries;   // the older first; an empty path is the default library
    struct settings settings; // of every case, but for the library and the seed of its data
    struct words options;     // NAME=VALUE, for each option that all problems are to have
    bool fixed[MAX_OPTIONS];  // the families of those options, and of the settings that were given
    bool reports_refusals;    // those that no rule explains are failures
    int shard;                // from 1; 0 for a whole run
};

// Gives a problem the request's options. False if its op has no such option or value.
bool fuzz_request_apply(const struct fuzz_request *request, struct problem *problem,
                        struct error *error);

// Makes a problem one for the library with this index.
void fuzz_request_use_library(const struct fuzz_request *request, int library,
                              struct problem *problem);

void fuzz_request_free(struct fuzz_request *request);

// The command line of `fuzz`, which names drivers and options, but no problems.
#pragma once

#include "fuzz/request.h"
#include "input/suite.h"

// Zero-initialise it, and release it with fuzz_input_free.
struct fuzz_input {
    struct fuzz_request request;
    struct suite suite; // has no cases, only the options of the whole run
    double seconds;     // 0 if there is a count
    int64_t count;      // of this shard
    int shards;
    struct text arguments; // those that decide the cases, without --seed and the budget
};

bool fuzz_input_read(struct fuzz_input *input, int count, char **arguments, struct error *error);

// Adds the command that runs just these first cases again.
void fuzz_input_print_repeat(struct text *text, const struct fuzz_input *input, int64_t cases);

void fuzz_input_free(struct fuzz_input *input);

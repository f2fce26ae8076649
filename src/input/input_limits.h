// How much input a run has taken in, held against the limits. What is included twice counts twice.
#pragma once

#include <stdint.h>

#include "base/words.h"

enum { MAX_CASES = 1000000, DEEPEST_INCLUDE = 32 };

enum input_limits_kind { INPUT_FILES, INPUT_BYTES, INPUT_WORDS, INPUT_VALUES, INPUT_KIND_COUNT };

// Zero-initialise it, and release it with input_limits_free.
struct input_limits {
    int64_t taken[INPUT_KIND_COUNT];
    double cases;
    bool is_stopped;    // a limit was passed, and nothing more is to be read
    struct words pipes; // the identity and the text of each, in turn
};

// All of these fail, and stop the intake, past a limit.
bool input_limits_add(struct input_limits *limits, enum input_limits_kind kind, int64_t count,
                      struct error *error);
bool input_limits_add_cases(struct input_limits *limits, double count, struct error *error);

// Reads a batch file or a case file. A pipe gives the same text each time.
bool input_limits_read(struct input_limits *limits, const char *path, struct text *contents,
                       struct error *error);

void input_limits_free(struct input_limits *limits);

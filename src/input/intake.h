// How much input a run has taken in, held against the limits. What is included twice counts twice.
#pragma once

#include <stdint.h>

#include "base/words.h"

enum { MAX_CASES = 1000000, DEEPEST_INCLUDE = 32 };

enum intake_kind { INTAKE_FILES, INTAKE_BYTES, INTAKE_WORDS, INTAKE_VALUES, INTAKE_KIND_COUNT };

// Zero-initialise it, and release it with intake_free.
struct intake {
    int64_t taken[INTAKE_KIND_COUNT];
    double cases;
    bool is_stopped;    // a limit was passed, and nothing more is to be read
    struct words pipes; // the identity and the text of each, in turn
};

// All of these fail, and stop the intake, past a limit.
bool intake_add(struct intake *intake, enum intake_kind kind, int64_t count, struct error *error);
bool intake_add_cases(struct intake *intake, double count, struct error *error);

// Reads a batch file or a case file. A pipe gives the same text each time.
bool intake_read(struct intake *intake, const char *path, struct text *contents,
                 struct error *error);

void intake_free(struct intake *intake);

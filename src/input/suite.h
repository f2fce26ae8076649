// Everything that a command line asks for, parsed and validated: cases, and where reports go.
#pragma once

#include "base/words.h"
#include "problem/option.h"

enum { MAX_CASES = 1000000 };

// Zero-initialise it, and release it with suite_free.
struct suite {
    struct words cases; // canonical lines
    struct words warnings;
    int unmatched;               // cases that --match left out
    char *reports[OPTION_COUNT]; // the values of report options; NULL where not given
};

// Adds a warning, unless it is there already.
void suite_warn(struct suite *suite, const char *format, ...) PRINTF_LIKE(2);

// For a driver that dnnprobe lacks: whether a word is that driver's own, and so is kept as it is.
bool suite_is_verbatim(const char *word);

// The value of a report option that is a number.
int suite_number(const struct suite *suite, enum option_id id);

// Turns a canonical line back into its case.
bool suite_parse_line(const char *line, struct problem *problem, struct error *error);

// The case at `index`. Lines in a suite always parse.
void suite_get(const struct suite *suite, int index, struct problem *problem);

void suite_free(struct suite *suite);

// The options that belong to a whole run: its selection, its gate and its reports.
#pragma once

#include "input/suite.h"

// The journal of a JSON report has the report's name, and then this.
#define JOURNAL_SUFFIX ".journal"

// Checks a value and stores it. One from a case file, whose path is then given, yields to the
// command line's.
bool run_options_set(struct suite *suite, enum option_id id, const char *value,
                     const char *case_file, struct error *error);

// Checks that no output would replace an input or another output.
bool run_options_check_files(const struct suite *suite, struct error *error);

// What holds for a case. `annotation` may be NULL.
unsigned run_options_fail_on(const struct suite *suite, const struct annotation *annotation);
double run_options_threshold(const struct suite *suite, const struct annotation *annotation);

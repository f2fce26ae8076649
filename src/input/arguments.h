// benchdnn's command line, and the batch files that it names, turned into a suite.
#pragma once

#include "input/suite.h"

// `default_mode` is the value of --mode until the input gives one. Release the suite even after
// a failure.
bool arguments_read(int count, char *const *arguments, const char *default_mode,
                    struct suite *suite, struct error *error);

// A command line, with the batch files, case files and logs that it names, turned into a suite.
#pragma once

#include "input/suite.h"

// `default_mode` is the value of --mode where the input gives none. With `compares`, cases get
// their variants. On failure, the suite's `errors` say why. Release the suite in either case.
bool command_line_read(int count, char *const *words, const char *default_mode, bool compares,
                       struct suite *suite);

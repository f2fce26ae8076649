// Verbose logs as an input: their calls become cases that know what the log said of them.
#pragma once

#include "input/presets.h"
#include "input/suite.h"

// Whether a word of a command line is a log: --log=FILE, a name that ends in .log, or pasted lines.
bool log_input_is_named(const char *word);

// Reads the log that such a word gives, into the suite's. "--log=-" is standard input. Errors go
// to the suite.
void log_input_read(const char *word, struct suite *suite);

// Makes cases of the logs that were read since the last call, the one with most time first.
void log_input_expand(const struct presets *fallbacks, const struct presets *overrides,
                      struct suite *suite);

// Warns of the calls that never ran and of oneDNN's refusals, for a console without findings.
void log_input_warn(struct suite *suite);

// A plug-in is code that runs with the user's rights, so text that may be someone else's names
// none.
#pragma once

#include "input/suite.h"

// Deals with a --plugin that stands in such text, which `place` describes. It is passed over if the
// command line has one of its own, and is otherwise an error.
bool plugin_trust_pass_over(struct suite *suite, const char *value, const char *place,
                            struct error *error);

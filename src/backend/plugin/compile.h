// Compiling a plug-in's source. The supervisor does it once, for all of its workers.
#pragma once

#include "problem/problem.h"

// Sets the environment's `compiled_plugin`, if its plug-in is a source file. The compiler's
// messages go to standard error.
bool plugin_compile(struct environment *environment, struct error *error);

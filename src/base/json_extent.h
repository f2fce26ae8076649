// Limits on JSON text. They are checked before it is parsed, since its tree takes up to a hundred
// times its size.
#pragma once

#include "base/error.h"

enum { DEEPEST_JSON = 32 };

// Looks only at the value that `text` starts with, and leaves its syntax to the parser.
bool json_extent_check(const char *text, int most_values, struct error *error);

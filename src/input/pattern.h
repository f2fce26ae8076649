// The regular expressions of --match.
#pragma once

#include <regex.h>

#include "base/error.h"

// Both fail unless it is a POSIX basic expression of a bounded length. Release a compiled one with
// regfree.
bool pattern_compile(const char *pattern, regex_t *compiled, struct error *error);
bool pattern_check(const char *pattern, struct error *error);

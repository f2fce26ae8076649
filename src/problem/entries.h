// The '+'-separated entries of an attribute string.
#pragma once

#include <stdbool.h>

#include "base/error.h"

// Calls `parse` with a copy of each entry, which it may cut up. An empty text has no entries.
// An error is prefixed with its entry, if there are several.
bool entries_parse(const char *text, bool (*parse)(char *entry, void *target, struct error *error),
                   void *target, struct error *error);

// An explanation as part of a case's JSON entry.
#pragma once

#include <jansson.h>

#include "explain/search.h"

// Sets `declined`, `fixes`, `tried` and `rejected`.
void to_json_add_explanation(json_t *entry, const struct explanation *explanation);

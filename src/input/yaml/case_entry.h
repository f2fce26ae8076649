// One entry under `cases`, turned into the cases that it sweeps.
#pragma once

#include "input/yaml/case_scope.h"

// The entry's keys must have been applied to the scope. Errors go to the suite.
void case_entry_expand(const struct node *entry, const struct case_scope *scope,
                       const struct presets *overrides, struct suite *suite);

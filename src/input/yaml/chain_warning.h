// A list of post-ops sweeps, which surprises those who meant a chain.
#pragma once

#include "input/yaml/yaml_tree.h"

// Warns if the list looks like a chain. `values` are its items as the command line spells them.
void chain_warning_give(const struct node *list, const struct words *values, struct suite *suite);

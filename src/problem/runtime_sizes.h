// Another problem that the same primitive can execute, because it learns some sizes only then.
#pragma once

#include "problem/signature.h"

// Whether a tensor has such a size.
bool runtime_sizes_exist(const struct signature *signature);

// Makes each such size of `problem` larger, or smaller. False if none can change.
bool runtime_sizes_vary(struct problem *problem, bool is_larger);

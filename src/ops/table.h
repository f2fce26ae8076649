// The table of ops.
#pragma once

#include "problem/op.h"

int op_count(void);
const struct op *op_at(int index);

// The op with this name, or NULL. For another of benchdnn's drivers it is a row with only a name.
const struct op *op_find(const char *name);

// The share of an output's elements that can be other than zero.
double op_live_share(const struct problem *problem, const struct signature *signature,
                     const char *output);

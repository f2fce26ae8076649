// Draws a problem of one op: one that the op writes, or a cross of that with an earlier one.
#pragma once

#include "data/dice.h"
#include "problem/op.h"

// `parent` is the line of an earlier problem of the op, or NULL. The result may not be valid.
bool draw_problem(struct dice *dice, const struct op *op, const char *parent,
                  struct problem *problem, struct error *error);

// What the order of one process's calls says: which reorders recur, whether the model trains, and
// how many weights a pass reads. A log marks neither passes nor layers, and equal layers have
// equal lines, so counts alone tell none of this.
#pragma once

#include "input/log/log.h"
#include "log/traits.h"

struct order *order_new(void);
void order_free(struct order *order);

// Takes the next execution. `number` stands for its case, and is not 0.
void order_add(struct order *order, int number, struct logged_case *logged,
               const struct call_traits *traits);

// Adds what it has found to the cases and to `model`.
// `processes` is how many have written their lines between each other, or 1.
void order_conclude(const struct order *order, int64_t processes, struct logged_model *model);

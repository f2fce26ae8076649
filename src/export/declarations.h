// The statements that make a round's tensors, and list them as the kernel's arguments.
#pragma once

#include "export/round.h"

void declarations_add(struct draft *draft, const struct round *round, struct text *text);

// The statements with which a round watches an execution, and judges what it did.
#pragma once

#include "export/round.h"

void checks_add(struct draft *draft, const struct round *round, struct statements *statements);

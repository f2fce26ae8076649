// Random cases of a chain around a pooling.
#pragma once

#include "data/dice.h"

void graph_random_case(struct dice *dice);

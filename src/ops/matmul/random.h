// Random cases of matmul.
#pragma once

#include "data/dice.h"

void matmul_random_case(struct dice *dice);

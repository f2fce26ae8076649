// The rows of the options that no op owns. Code outside option.c reads a row through option_get.
#pragma once

#include "problem/option.h"

extern const struct option option_table[OPTION_SHARED_COUNT];

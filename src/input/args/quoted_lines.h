// Lines of a batch file that are given as one quoted argument, without a driver of their own.
#pragma once

#include "input/input_limits.h"

// Adds the words of such lines, as a batch file would have them, or else the argument itself.
bool quoted_lines_split(const char *argument, struct input_limits *limits, struct words *words,
                        struct error *error);

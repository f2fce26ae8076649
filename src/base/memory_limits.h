// How much memory there is to allocate.
#pragma once

#include <stdbool.h>

// The bytes that this process can still use, given the machine, its cgroups and its limits.
double memory_available(void);

// Whether the system would refuse a block of the size that libraries take for their own needs.
bool memory_is_nearly_exhausted(void);

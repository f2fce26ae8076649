// Keeps this process's OpenMP threads off each other's cores.
#pragma once

#include <stdbool.h>

// Moves each thread that shares a core with another to a free one, and says whether it moved any.
// Nothing stays pinned, so processes that run side by side are still balanced by the system.
bool placement_spread_threads(void);

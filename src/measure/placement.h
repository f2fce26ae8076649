// Keeps this process's threads off each other's cores.
#pragma once

#include <stdbool.h>

// Moves each thread that shares a core with another to a free one, and says whether it moved any.
// Nothing stays pinned, so processes that run side by side are still balanced by the system.
// Threads that are not OpenMP's cannot be moved. Then it ends OpenMP's, which would spin beside
// them.
bool placement_spread_threads(void);

// Ends OpenMP's idle threads, which would spin for a while. True if the process had any.
bool placement_end_openmp_threads(void);

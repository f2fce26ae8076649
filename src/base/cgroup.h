// The memory limits of Linux's control groups, versions 1 and 2.
#pragma once

// The bytes left under the tightest limit of a process's group and of the groups above it, or
// infinity. `process` is its folder, such as /proc/self. Cached files count as free.
double cgroup_memory_left(const char *process);

// Facts about this machine that reports state.
#pragma once

#include <stddef.h>

// The processor's model name, or its architecture if the system gives none.
void machine_cpu_name(char *name, size_t size);
void machine_read_cpu_name(const char *cpuinfo, char *name, size_t size); // from such a file

// The size of the largest cache that one core can use, or 0 if the system does not say.
double machine_cache_bytes(void);

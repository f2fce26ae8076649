// Facts about this machine that reports state.
#pragma once

#include <stddef.h>

// The processor's model name, or its architecture if the system gives none.
void machine_cpu_name(char *name, size_t size);

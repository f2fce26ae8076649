// `dnnprobe info --plugin`: a plug-in, and its kernels with their claims.
#pragma once

#include "problem/problem.h"

// Returns the exit code.
int info_plugin_print(const struct environment *environment);

// What the value of --plugin names: a source file, a shared library, or a shipped plug-in.
#pragma once

#include "problem/problem.h"

struct plugin_file {
    char path[PATH_SIZE + 2]; // always with a folder, so that no loader searches for it
    const char *argument;     // points into the value
};

// The value is FILE[:ARGUMENT] or NAME[:ARGUMENT].
bool plugin_locate(const char *value, struct plugin_file *file, struct error *error);

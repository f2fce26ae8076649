// Libraries that lie beside one that needs them, where the dynamic loader would not look. Wheels
// and unpacked packages have those.
#pragma once

#include <stdbool.h>

// Loads them, and what they need in turn. LD_LIBRARY_PATH and a library's own run path come first.
void siblings_load(const char *library);

// Whether the library has any.
bool siblings_exist(const char *library);

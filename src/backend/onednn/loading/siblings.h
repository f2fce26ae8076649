// Libraries that lie beside one that needs them, where the dynamic loader would not look. Wheels
// and unpacked packages have those.
#pragma once

#include "base/error.h"

// Loads them, and what they need in turn, so that the loader then knows them by their sonames.
// LD_LIBRARY_PATH and a library's own run path come first. If one does not load, `error` has the
// reason for the first, and the loader may still find another of its name.
bool siblings_load(const char *library, struct error *error);

// Whether the library has any.
bool siblings_exist(const char *library);

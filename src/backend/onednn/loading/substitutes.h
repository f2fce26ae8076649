// What is called in place of a function that a linker has dropped from a library.
#pragma once

#include "backend/onednn/api.h"

// A function with the same effect, made of those that the library has; or NULL. Substitutes serve
// one library in a process.
any_function *substitutes_find(const struct api *api, const char *name);

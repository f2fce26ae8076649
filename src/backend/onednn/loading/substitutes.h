// What is called in place of a function that a linker has dropped from a library, or that does
// too little in an old one.
#pragma once

#include "backend/onednn/api.h"

// A function with the same effect, made of those that the library has; or NULL. Substitutes serve
// one library in a process.
any_function *substitutes_find(const struct api *api, const char *name);

// What must be called although the library has the function; or NULL.
any_function *substitutes_find_better(const struct api *api, const char *name);

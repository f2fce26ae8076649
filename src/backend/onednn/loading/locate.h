// From the value of --lib to a library's file.
#pragma once

#include "base/text.h"

// `path` is a file, or a folder that holds one in a usual place. A bare name that is no file here
// is left to the dynamic loader's search.
bool locate_library(const char *path, struct text *file, struct error *error);

// Finding the case files in a folder.
#pragma once

#include "input/suite.h"

// Whether the name ends in .yaml or .yml.
bool case_folder_has_suffix(const char *path);

// The case files in a folder and below, or the path itself if it is no folder. Hidden names are
// passed over. The order is that of the names' bytes, so that it is the same on every machine.
struct words case_folder_list(const char *path, struct suite *suite);

// Functions that take the place of oneDNN's while a case is recorded.
#pragma once

#include "backend/onednn/api.h"

// What to call in place of the function with this full name: a stand-in, or `real` itself.
any_function *stand_ins_find(const char *name, any_function *real);

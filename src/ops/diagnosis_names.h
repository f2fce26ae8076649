// The names that a check can give to the cause of a wrong result.
#pragma once

#include "base/names.h"

// In alphabetical order. It is not for parallel code.
struct names diagnosis_names(void);

// The names that a check can give to the cause of a wrong result.
#pragma once

#include "base/names.h"

struct names diagnosis_names(void);

// Recognises the bugs of oneDNN that docs/deviations.md lists. A match changes no status.
#pragma once

#include "backend/backend.h"

const char *deviations_find(const struct symptoms *symptoms);

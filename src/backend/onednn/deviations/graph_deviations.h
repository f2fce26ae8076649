// Recognises the known bugs of oneDNN Graph's pooling fusions.
#pragma once

#include "backend/backend.h"

const char *graph_deviations_find(const struct symptoms *symptoms);

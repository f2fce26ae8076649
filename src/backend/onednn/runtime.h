// The threading runtime that a oneDNN was built for.
#pragma once

#include "backend/backend.h"
#include "backend/onednn/api.h"

// Does what threading_start does, for this library. `info` has its path.
bool runtime_start(const struct api *api, const struct environment *environment,
                   struct device_info *info, struct error *error);

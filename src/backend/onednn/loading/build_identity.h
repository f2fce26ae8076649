// Telling builds of oneDNN apart.
#pragma once

#include "backend/onednn/device.h"

// The library's version, then a comma and a digest of its file: two builds of one version differ.
const char *build_identity(struct device *device);

// What came in the course of oneDNN 3, which explains a refusal by an earlier version.
#pragma once

#include "backend/onednn/limits/refusal.h"

bool limits_version_fits(const struct refusal *refusal);

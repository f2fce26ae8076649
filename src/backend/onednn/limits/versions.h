// What came or went in the course of oneDNN 3, which explains a refusal by a version without it.
#pragma once

#include "backend/onednn/limits/refusal.h"

bool limits_version_fits(const struct refusal *refusal);

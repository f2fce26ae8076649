// benchdnn's --summary.
#pragma once

#include <stdbool.h>

#include "base/error.h"

struct summary_parts {
    bool failures, kernels, kernels_csv;
};

// `text` may be NULL.
bool summary_parse(const char *text, struct summary_parts *parts, struct error *error);

// What a plug-in's `prepare` may read, and what it costs.
#pragma once

#include "backend/backend.h"

bool plugin_is_constant(const struct argument *argument);

bool plugin_has_prepare(const struct plan *plan);

// How long the latest `prepare` took. 0 if the kernel has none, or if it is part of each call.
double plugin_prepare_ms(const struct plan *plan);

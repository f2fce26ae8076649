// One entry for each parser of ours. It must refuse or accept any bytes, and do nothing worse.
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "base/names.h"

struct names targets_names(void);

// Runs the target of this name, which writes files in the working folder, and says if the input was
// accepted. It aborts if there is no such target, or if what was accepted does not hold up.
bool targets_run(const char *name, const uint8_t *data, size_t size);

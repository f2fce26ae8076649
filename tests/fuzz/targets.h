// One entry for each parser of ours. It must refuse or accept any bytes, and do nothing worse.
#pragma once

#include <stddef.h>
#include <stdint.h>

// Runs the target of this name, which writes files in the working folder. It aborts if there is no
// such target, or if what was accepted does not hold up.
void targets_run(const char *name, const uint8_t *data, size_t size);

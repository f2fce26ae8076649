// The part of `dnnprobe info` on the machine's peaks.
#pragma once

#include "roof/machine_peaks.h"

// Prints those that a timed run in this environment would use, or why there are none.
void info_peaks_print(struct machine_peaks *machine, const struct environment *environment,
                      const struct device_info *device, enum peaks_effort effort);

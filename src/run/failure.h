// What the supervisor adds to the result of a case that has failed.
#pragma once

#include "run/process.h"

// Makes the result of a worker that died, or that passed the time limit.
void failure_record_ending(const struct ending *ending, enum reply reply, double limit_s,
                           bool is_plugin, struct result *result);

// Names the known bug that the failure looks like, if there is one.
void failure_label(const struct device_info *device, const struct problem *problem,
                   struct result *result);

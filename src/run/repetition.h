// Finds a kernel that is fast only on inputs that it has just seen, as one with a cache under a
// checksum is. Such a kernel is right on any data, so only its times can show it.
#pragma once

#include "check/trial.h"
#include "run/result.h"

// A call on new inputs that takes less than this many times the reported time confirms that.
#define REPETITION_NOTED_GAIN 1.5

// `timed_ms` is the time that is to be reported. A large gain from repeated inputs fails the case,
// and a small one gets a note. It spoils the trial's data.
void repetition_test(struct trial *trial, double timed_ms, struct result *result);

// Records how the back end describes a case to its library, for `dnnprobe export`.
#pragma once

#include "check/trial.h"
#include "run/result.h"

// Writes the transcript to `path`, and fills the result's kernel and limits. The kernel is chosen
// but not built, since that may be what fails. The worker is of no use for anything else
// afterwards.
void record_case(struct library library, const struct problem *problem, const char *path,
                 struct result *result);

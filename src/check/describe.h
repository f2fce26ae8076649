// Says which outputs are wrong: a few of them in full, and where they cluster.
#pragma once

#include "check/finding.h"
#include "check/judge.h"

// `axis_names` has a name for each of the output's dimensions.
void describe_errors(const struct reference *reference, const struct tensor *output,
                     const struct judgement *judgement, const char *const *axis_names,
                     struct finding *finding);

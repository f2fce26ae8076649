// Says which outputs are wrong: a few of them in full, and where they cluster.
#pragma once

#include "check/check_result.h"
#include "check/judge.h"

void describe_errors(const struct problem *problem, const struct argument *argument,
                     const struct reference *reference, const struct tensor *output,
                     const struct judgement *judgement, struct check_result *check);

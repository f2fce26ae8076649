// Finds a plug-in's kernel that returns while its own threads, or another stream of a GPU, still
// write the outputs.
#pragma once

#include "check/check_result.h"
#include "check/trial.h"

// Executes once more on the data that is loaded, and fails the case if an output changes after the
// call. A case that has wrong values already gets that as its diagnosis. True if none changes.
bool late_writes_rule_out(struct trial *trial, struct check_result *check, struct outcome *outcome);

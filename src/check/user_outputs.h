// Compares the reference with the outputs that a user expects.
#pragma once

#include "check/check_result.h"
#include "check/trial.h"

// Needs no kernel, so it also serves a case that the library refused. If they differ, and the case
// has not failed already, it fails the outcome.
void user_outputs_compare(struct trial *trial, struct check_result *check, struct outcome *outcome);

// Names the cause of a wrong output, by trying every hypothesis on it.
#pragma once

#include "check/check_result.h"
#include "check/judge.h"

// Fills the result's diagnosis and advice, if one explanation fits.
void diagnose_output(const struct operands *operands, const struct argument *argument,
                     const struct reference *reference, const struct tensor *output,
                     const struct judgement *judgement, struct check_result *check);

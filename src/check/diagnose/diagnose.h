// Names the cause of a wrong output, by trying every hypothesis on it.
#pragma once

#include "check/diagnose/experiment.h"

// Fills the result's diagnosis and advice, if one explanation fits.
void diagnose_output(const struct trial *trial, const struct operands *operands,
                     const struct failure *failure, struct check_result *check);

// The same, and then true, if the right values lie in the output's buffer in another order.
bool diagnose_output_layout(const struct trial *trial, const struct failure *failure,
                            struct check_result *check);

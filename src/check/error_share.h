// How near a kernel came to its bound: the least error that it can have had before it rounded to
// dst's type, over the error that was allowed.
#pragma once

#include "ref/interval.h"

// Stands for the share of a wrong value that is not finite, or where no error is allowed.
#define ERROR_SHARE_MOST 1e9

// The greater of `least` and the largest share in a run whose intervals are not yet rounded.
// `values` are the core's.
double error_share_of_run(const struct epilogue *epilogue, const struct intervals *run,
                          const double *values, const double *got, double least);

// What the entries for primitives and those for graphs both ask about a failure.
#pragma once

#include "backend/backend.h"

// The 13 of oneDNN 3.13.4.
int symptoms_minor_version(const struct symptoms *symptoms);

bool symptoms_isa_has_avx512(const struct symptoms *symptoms);
bool symptoms_isa_is_aarch64(const struct symptoms *symptoms);
// True on AArch64 too, whose int8 kernels neither saturate pairs nor halve weights.
bool symptoms_isa_has_vnni(const struct symptoms *symptoms);

// The part of a reason that says that a kernel was created, and then refused its arguments.
#define REFUSED_EXECUTION "invalid_arguments when asked to execute"

// Whether no listed error is larger than `absolute` and two units in the last place of the type.
bool symptoms_errors_are_within(const struct symptoms *symptoms, double absolute, enum dtype dtype);

// Whether the failure is of one of these kinds, which are separated by spaces:
//   a diagnosis     such as "unwritten"
//   hypothesis      any diagnosis that comes from recomputing the outputs
//   wrong           wrong values without a diagnosis
//   crash, hang     in an execution
//   abort, error    in the creation of a primitive
//   late-crash      any other crash, as a damaged heap can cause
bool symptoms_are_among(const struct symptoms *symptoms, const char *kinds);

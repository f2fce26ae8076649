// --precision: the types, scales, zero points and math mode that belong together.
#pragma once

#include "problem/option.h"

// The names, in the order of their enum.
extern const char *const precision_names[PRECISION_COUNT];

// Why the case's precision does not fit it, so that it is left as it is; NULL if it fits.
const char *precision_obstacle(const struct problem *problem);

// Gives the case the options that its precision stands for, if that fits. `kept` marks the families
// of options that stay as they are. Fails if such types are not of that precision.
bool precision_apply(struct problem *problem, const bool kept[MAX_OPTIONS], struct error *error);

// Makes a case the f32 one that it stands for, without a precision. False if it has none.
bool precision_undo(struct problem *problem);

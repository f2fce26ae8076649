// The one spelling that a case has among its equals.
#pragma once

#include "input/suite.h"

// Where that spelling drops something that was given, the suite gets a warning.
void normalize_case(struct problem *problem, struct suite *suite);

// Fails if the settings' --isa is another architecture's.
bool normalize_check_isa(const struct settings *settings, struct error *error);

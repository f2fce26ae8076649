// What a model's cases get once their types and settings are final.
#pragma once

#include "input/suite.h"

// Makes cold what cannot stay in the cache from one pass to the next, unless --cold-cache is given.
// The variants of a case are timed alike: cold, if one of them is. It also adds each case's
// settings, such as --threads, to the names of its contenders.
void model_settings_apply(struct suite *suite);

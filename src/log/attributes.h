// The attributes of a logged call, in the spellings of oneDNN 1, 2 and 3.
#pragma once

#include "problem/problem.h"

// Sets them in a problem that has its driver, descriptor and tags, and adds the bits of what it
// assumes. Fails for one that a case cannot have: none is passed over.
bool attributes_apply(const char *text, bool is_old, struct problem *problem, unsigned *assumed,
                      struct error *error);

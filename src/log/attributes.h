// The attributes of a logged call, in the spellings of oneDNN 1, 2 and 3.
#pragma once

#include "log/translation.h"

// Sets the options for the record's attributes, once the problem has its descriptor.
bool attributes_apply(struct translation *work);

// Checks in which a second trial executes the very primitive of the first.
#pragma once

#include "check/checker.h"

// With larger and with smaller sizes, if the library learns some only at run time.
bool guests_check_other_sizes(struct checker *host, bool is_small);

// From two threads at once, if the case has a user scratchpad: oneDNN allows it only then.
bool guests_check_second_thread(struct checker *host);

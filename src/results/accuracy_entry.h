// The keys of a case's entry that tell of its precision and its accuracy.
#pragma once

#include <jansson.h>

#include "check/check_result.h"

void accuracy_entry_set(json_t *entry, const struct problem *problem,
                        const struct accuracy *accuracy);

// Whether the entry's accuracy is of too few outputs to be typical.
bool accuracy_entry_is_rough(const json_t *entry);

// Whether any input behind the entry's accuracy was generated, and not the user's.
bool accuracy_entry_has_generated_data(const json_t *entry);

// Whether the entry's accuracy includes the cost of rounding or quantising its inputs.
bool accuracy_entry_is_of_originals(const json_t *entry);

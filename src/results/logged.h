// What logs said, in the results.
#pragma once

#include "results/entry.h"

// Sets the entry's `calls` and `logged`, if the case has them. `annotation` may be NULL.
void logged_add_to_entry(json_t *entry, const struct annotation *annotation, const struct log *log);

// Sets the head's `log`, if one was read.
void logged_add_to_head(json_t *head, const struct log *log);

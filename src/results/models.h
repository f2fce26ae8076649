// What --model knows of a run and of each case, as JSON.
#pragma once

#include <jansson.h>

#include "input/suite.h"

// Sets the head's `models`.
void models_add_to_head(json_t *head, const struct suite *suite);

// Sets the entry's `model`, if the case is a model's. `annotation` may be NULL.
void models_add_to_entry(json_t *entry, const struct annotation *annotation);

// The first of the head's models with this id, or NULL.
const json_t *models_find(const json_t *head, const char *id);

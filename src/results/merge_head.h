// What merged runs say of themselves, apart from their cases.
#pragma once

#include <jansson.h>

// Adds another run's head to this one, which gets a warning if their libraries or machines differ.
void merge_head(json_t *head, const json_t *other);

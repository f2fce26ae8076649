// A case's roof in words.
#pragma once

#include <jansson.h>

#include "base/text.h"

// Of what roof_print_aligned adds.
enum { ROOF_WIDTH = 11 };

// False without a roof, or if stored results have a share that no run could have.
bool roof_is_known(const json_t *entry);

// Adds the share, and the type or the level that bounds the case: "85% f32", or "62% L2". It
// adds nothing for an entry without a roof.
void roof_print(struct text *text, const json_t *entry);

// The same in a column, with spaces on both sides. It adds "-" without a roof.
void roof_print_aligned(struct text *text, const json_t *entry);

// Adds a line after `indent`, if the case was clearly faster than its roof allows.
void roof_print_excess(struct text *text, const json_t *entry, const char *indent);

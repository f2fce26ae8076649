// --labels and --shard: which of a suite's cases this run gets.
#pragma once

#include "input/suite.h"

// Checks that --labels can name this label.
bool selection_check_label(const char *label, struct error *error);

bool selection_check_labels(const char *text, struct error *error);
bool selection_parse_shard(const char *text, struct shard *shard, struct error *error);

// Both drop the cases that are not selected. The labels must leave one; a shard may be empty.
bool selection_apply_labels(struct suite *suite, struct error *error);
void selection_apply_shard(struct suite *suite);

// --labels and --shard: which of a suite's cases this run gets.
#pragma once

#include "input/suite.h"

// Checks that --labels can name this label.
bool selection_check_label(const char *label, struct error *error);

bool selection_check_labels(const char *text, struct error *error);
bool selection_parse_shard(const char *text, struct shard *shard, struct error *error);

// Drops the cases that are not selected. Fails if the labels leave none; a shard may be empty.
bool selection_apply(struct suite *suite, struct error *error);

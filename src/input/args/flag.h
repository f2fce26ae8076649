// Words that start with two dashes.
#pragma once

#include "ops/table.h"

struct flag {
    char name[64];
    const char *value; // NULL without '='
};

struct flag flag_split(const char *word);

// The family of the option that a word sets, or OPTION_NONE.
enum option_id flag_option(const char *word, struct flag *flag);

// The op that a word such as --conv names, or NULL.
const struct op *flag_op(const char *word);

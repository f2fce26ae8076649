// A function of the program that makes the tensors, fills them with one set of data, executes the
// kernel and checks what it did.
#pragma once

#include "backend/source.h"
#include "export/case_data.h"
#include "export/draft.h"
#include "export/scenario.h"

struct round {
    const char *function;
    const char *prefix; // of its tables' names
    const struct case_data *data;
    const struct source *source;
    const struct scenario *scenario; // NULL for a round that only executes once, and checks nothing
    const struct check_result *check;
};

void round_add(struct draft *draft, const struct round *round);

// A function of the program that makes the tensors, fills them with one set of data, executes the
// kernel and checks what it did.
#pragma once

#include "backend/source.h"
#include "export/case_data.h"
#include "export/draft.h"
#include "export/scenario.h"

struct round {
    const char *function;
    const struct case_data *data;
    const struct case_data *earlier_data; // if set, an execution on the same buffers has it first
    const struct source *source;
    const struct scenario *scenario;
    const struct check_result *check;
    int threads;           // to execute with; 0 to leave them as they are
    bool releases_buffers; // so that a kernel that keeps their addresses crashes
};

// The statements of a round, one a line, by when they run.
struct statements {
    struct text once, before_execution, after_execution;
};

// The variable with a tensor's values, which a reorder may separate from the kernel's.
struct variable {
    char name[48];
};
struct variable round_holder(const struct round *round, int place);

// Whether a tensor has a buffer of its own.
bool round_has_buffer(const struct round *round, int place);

// The expression for what an execution finds in its outputs.
const char *round_pattern(const struct round *round);

void round_add(struct draft *draft, const struct round *round);

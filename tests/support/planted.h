// Each planted bug must be caught at every seed, with its diagnosis, and its case must pass
// without it. DNNPROBE_TEST_SEEDS sets how many seeds are tried.
#pragma once

#include "testing.h"
#include "tool.h"

struct planted {
    const char *bug;
    const char *arguments;
    const char *diagnosis;
    const char *where;   // part of check.where or of the reason; NULL where neither is looked at
    const char *status;  // NULL for FAILED
    bool may_be_unnamed; // at some seeds, too few outputs are wrong for a diagnosis
};

const struct tool_run *planted_run(const char *bug, const char *arguments);

struct CMUnitTest planted_test(const struct planted *row);

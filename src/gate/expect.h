// Decides what a case means for the run: from its status, its `expect` and --fail-on.
#pragma once

#include "results/entry.h"

// Sets the entry's gate. `annotation` may be NULL.
void expect_judge(json_t *entry, const struct annotation *annotation, const struct suite *suite);

// For a stored entry, whose expectation has been judged already.
void expect_apply_fail_on(json_t *entry, unsigned fail_on);

// --fail-on=unclear, for an entry whose comparison with a baseline is settled.
void expect_apply_unclear(json_t *entry, unsigned fail_on);

// Whether the case was timed, and is below its least throughput.
bool expect_is_too_slow(const struct annotation *annotation, const struct result *result);

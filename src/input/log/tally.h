// Counts equal calls, and follows each from its dispatch over its creation to its executions.
#pragma once

#include "input/log/log.h"

// What it finds out about the model goes into the log's.
struct tally *tally_new(struct log *log);
void tally_free(struct tally *tally);

// Counts an execution, a creation or a refusal from a line of `file`, which must outlive the cases.
// Fails if it makes no case.
bool tally_add(struct tally *tally, const struct log_record *record, const char *file, int64_t line,
               struct error *error);

// The calls that come after this are another process's.
// `processes` is as for order_conclude.
void tally_end_process(struct tally *tally, int64_t processes);

// Whether it has more than MOST_LOGGED_CASES distinct calls.
bool tally_is_overfull(const struct tally *tally);

// Hands the cases over to the log, in the order of their first lines.
void tally_finish(struct tally *tally);

void tally_free_case(struct logged_case *logged);

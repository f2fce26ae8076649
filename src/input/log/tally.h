// Counts equal calls, keeps their times, and notes what the order of calls says about reorders.
#pragma once

#include "input/log/log.h"

struct tally *tally_new(void);
void tally_free(struct tally *tally);

// Counts a record from a line of `file`, which must outlive the cases. Fails if it makes no case.
bool tally_add(struct tally *tally, const struct log_record *record, const char *file, int64_t line,
               struct error *error);

// Whether it has more than MOST_LOGGED_CASES distinct calls.
bool tally_is_overfull(const struct tally *tally);

// Hands the cases over to the log, in the order of their first calls, and leaves none.
void tally_finish(struct tally *tally, struct log *log);

void tally_free_case(struct logged_case *logged);

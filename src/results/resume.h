// --resume: the results that an earlier run of the same cases left, in its report or its journal.
#pragma once

#include "results/document.h"
#include "run/supervisor.h"

// Zero-initialise it, and release it with resume_free. It then has no results.
struct resume {
    struct text path;        // of the file that was read
    struct document earlier; // the results that are kept, under the head of their file
    int *places;             // of each case of the suite in `earlier`, from 1; 0 if it is to run
    double elapsed_ms;       // that those results took
};

// Whether the report or its journal exists.
bool resume_is_possible(const char *report);

// Reads the journal of `report` if there is one, and otherwise the report, into `earlier`, which
// must be open. Fails on a result that is not of one of the suite's cases, with the same settings.
bool resume_load(struct resume *resume, const char *report, const struct suite *suite,
                 struct error *error);

// Records in a run's head which build of a library it loaded, for resume_check_libraries.
void resume_describe_library(json_t *head, const struct device_info *device);

// Fails unless each kept case would now run with the same library, ISA and threads. Otherwise it
// adds `resumed` to the head of this run, which must be described already.
bool resume_check_libraries(struct resume *resume, const struct suite *suite,
                            struct supervisor *supervisor, json_t *head, struct error *error);

static inline bool resume_has(const struct resume *resume, int index) {
    return resume->places && resume->places[index];
}

// The entry of a kept case, as the suite names it now and without the verdicts of the earlier
// run's gate. The caller releases it.
json_t *resume_take(struct resume *resume, const struct suite *suite, int index);

void resume_free(struct resume *resume);

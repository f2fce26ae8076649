// Runs a wrong kernel again in other conditions, to see what its errors depend on. The trial's
// tensors stay as they are, and its output buffers do not.
#pragma once

#include "check/check_result.h"
#include "check/judge.h"
#include "check/trial.h"

struct failure {
    int output; // its place in the signature; its tensor has the wrong values
    enum poison poison;
    enum pass pass;
    bool is_repeat; // the same data gave a right result just before
    unsigned conditions;
    const struct reference *reference;
    const struct judgement *judgement;
    const struct references *references; // of all outputs
};

// Fills the diagnosis, and is true, if the errors come from the conditions, from memory that the
// kernel must not read, or from earlier executions.
bool experiment_on(struct trial *trial, const struct failure *failure, struct check_result *check);

// Whether the kernel is wrong each time with these of the failure's conditions, and right without.
bool experiment_needs(struct trial *trial, const struct failure *failure, unsigned conditions);

// Changes the diagnosis of a write outside the buffers, if a new primitive makes none.
void experiment_on_stray_write(struct trial *trial, const struct failure *failure,
                               struct check_result *check);

// Names a result that changed from one execution to the next.
void experiment_name_nondeterminism(struct check_result *check);

// Names a read outside a buffer.
void experiment_name_over_read(struct check_result *check);

// Runs a wrong kernel again in other conditions, to see what its errors depend on.
#pragma once

#include "check/check_result.h"
#include "check/judge.h"
#include "check/trial.h"

struct failure {
    int output; // its place in the signature; its tensor has the wrong values
    enum poison poison;
    enum pass pass;
    bool is_repeat; // the same data gave a right result just before
    const struct reference *reference;
    const struct judgement *judgement;
};

// Fills the diagnosis, and is true, if the errors come from the output's earlier contents or from
// earlier executions. The trial's tensors stay as they are, and its output buffers do not.
bool experiment_on(struct trial *trial, const struct failure *failure, struct check_result *check);

// Names a result that changed from one execution to the next.
void experiment_name_nondeterminism(struct check_result *check);

// One step of fuzzing: a random case, from its drawing to its results.
#pragma once

#include "fuzz/fuzz.h"

// In steps of a plain kernel. Many small cases find more than a few large ones.
#define SMALL_COST 4e5
#define LARGEST_COST 2e8

struct step {
    struct fuzz *fuzz;
    struct dice dice;
    struct text scratch;
    struct environment environment;
    struct fuzz_target *target; // NULL unless a plug-in is fuzzed
    bool has_parent;            // its problem is a cross of a kept one
    bool rounds_sizes;          // since the target has declined a problem
    int op;                     // among the request's
    struct problem problem;
    struct text kept; // the problem's line before it got shared options and a kernel
    double cost;
    struct features features;
    struct survey survey;
    const struct kernel *kernel; // among the survey's; without a name if there is none
    struct result results[MOST_FUZZED_LIBRARIES];
};

// Draws a problem of the step's op, and says why if it cannot be used.
bool step_draw_problem(struct step *step, struct error *error);

// The name under which coverage knows a kernel of the step's op.
uint64_t step_digest(const struct step *step, const char *kernel);

// Each draws an op, a problem and a kernel. False if fuzzing cannot go on.
bool step_draw_for_library(struct step *step, struct error *error);
bool step_draw_for_plugin(struct step *step, struct error *error);

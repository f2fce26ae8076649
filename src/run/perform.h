// Takes one case through its mode, in this process: create, check, time.
#pragma once

#include "check/trial.h"
#include "run/result.h"

// If the result says that memory was spoiled, nothing has been released and the process must end.
void perform_case(struct library library, const struct problem *problem, bool only_median,
                  struct result *result);

struct held_case {
    struct trial *trial; // NULL if the case ended before it could be timed
    bool is_scalar;      // turns time the scalar reference, and not the kernel
    int turns;
    double least_ms; // of the turns' medians
};

// Goes as far as timing, and keeps the case. The problem must outlive it.
void perform_hold(struct library library, const struct problem *problem, bool is_scalar,
                  struct held_case *held, struct result *result);

// Fills only the result's timing and outcome.
void perform_turn(struct held_case *held, double turn_ms, struct arithmetic limits,
                  struct result *result);

// Checks a plug-in's kernel after its last turn. Fills only the result's check and outcome.
void perform_verify(struct held_case *held, struct result *result);

// The trial may be NULL.
void perform_release(struct trial *trial);

// Lists at most `most` kernels.
void perform_survey(struct library library, const struct problem *problem, int most,
                    struct survey *survey);

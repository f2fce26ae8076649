// Timing a trial whose data is loaded: once and for all, or in short turns beside others.
#pragma once

#include "check/trial.h"
#include "run/result.h"

// Whether --cold-cache flushes a tensor on a CPU. Weights include their scales and zero points.
bool timing_flushes(enum cold_cache cold, const struct argument *argument);

// Makes the calls as a sample does, with the cache flushes that the case asks for.
bool timing_time_calls(struct trial *trial, int64_t calls, double *elapsed_ms,
                       struct outcome *outcome);

// Each of the rest fills the result's timing, or its outcome if a call fails.

// --mode=P also seeks the least time, which is benchdnn's headline, unless `only_median` is set.
void timing_measure(struct trial *trial, bool only_median, struct result *result);

// Fills the result's shares of the steps, if there are reorders. False if a call failed.
bool timing_split(struct trial *trial, struct result *result);

// `is_first` says that the trial has had no turn yet.
void timing_take_turn(struct trial *trial, double turn_ms, bool is_first, struct result *result);

// Times the scalar reference on as many outputs as fit the turn, and scales that up to all of them.
void timing_take_scalar_turn(struct trial *trial, double turn_ms, struct result *result);

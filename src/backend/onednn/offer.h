// Offering a problem to oneDNN, and explaining a refusal.
#pragma once

#include "backend/onednn/plan.h"

// Creates the primitive descriptor of a plan whose arguments are described.
bool offer_plan(struct plan *plan, struct outcome *outcome);

// Turns a refusal into a skip, if a rule says why. False if the outcome was no refusal.
bool offer_explain_refusal(const struct plan *plan, struct outcome *outcome);

// All steps for a problem without packed weights. NULL, with the outcome filled, if it has no
// kernel.
struct plan *offer_problem(struct device *device, const struct problem *problem,
                           const struct signature *signature, struct outcome *outcome);

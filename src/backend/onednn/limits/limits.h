// What oneDNN is known not to do. A refusal that no rule here explains is a failure, so each rule
// is as narrow as the limit that it states.
#pragma once

#include "backend/onednn/device.h"

// A control is a refused case without the one thing that only some kernels take. This offers one to
// the library, and fills the outcome if that refuses it too.
typedef bool control_offer(struct device *device, const struct problem *control,
                           struct outcome *outcome);

// Turns a refusal into a skip, if a rule says why the library refused.
void limits_explain(struct device *device, const struct problem *problem,
                    const struct signature *signature, control_offer *takes_control,
                    struct outcome *outcome);

struct arithmetic limits_of_arithmetic(const struct device *device, const struct problem *problem,
                                       const char *kernel);

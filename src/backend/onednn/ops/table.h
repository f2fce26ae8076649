// The table of adapters.
#pragma once

#include "backend/onednn/ops/adapter.h"

// NULL if the back end does not have the problem's op.
const struct adapter *adapter_find(const struct problem *problem);

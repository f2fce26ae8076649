// The least work of a graph, from that of its nodes.
#pragma once

#include "problem/work.h"

void graph_trim_work(const struct problem *problem, const struct signature *signature,
                     struct work *work);

// Test data for a graph: a fill rule for each input, from what the ops that read it want.
#pragma once

#include "data/datagen.h"

void graph_choose_data(const struct datagen *datagen);

// Test data for a graph. The range that each op wants of its input is handed back from the outputs.
#pragma once

#include "data/datagen.h"

void graph_choose_data(const struct datagen *datagen);

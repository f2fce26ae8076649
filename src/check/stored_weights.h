// --save-packed: a trial's weights as a file.
#pragma once

#include "check/trial.h"

// The main data must be loaded.
bool stored_weights_save(struct trial *trial, struct error *error);

// The input of a command that runs cases, with the checks that depend on the command.
#pragma once

#include "campaign.h"

// Fills the run's suite and baseline, and prints warnings and errors. False if there are errors.
bool campaign_input_read(struct campaign *run, int count, char **arguments);

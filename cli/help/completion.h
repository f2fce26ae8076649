// Bash completion, from the tables of commands, drivers and options.
#pragma once

#include "base/text.h"

void completion_write(struct text *text);

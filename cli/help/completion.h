// Bash completion, from the tables of commands, drivers and options.
#pragma once

#include "base/text.h"
#include "commands.h"

void completion_write(struct commands commands, struct text *text);

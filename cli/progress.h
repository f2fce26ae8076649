// One line on standard error that says which case is running, if that is a terminal.
#pragma once

#include <stdbool.h>

bool progress_is_wanted(void);

// `count` is 0 where it is not known.
void progress_show(int index, int count, const char *line);
void progress_clear(void);

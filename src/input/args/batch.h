// Finding and reading benchdnn's batch files.
#pragma once

#include "input/input_limits.h"

// Finds `name` beside the file that includes it (`includer` may be NULL), in the working folder,
// or beside any file in `earlier`, and adds its path to `path`.
bool batch_locate(const char *name, const char *includer, const struct words *earlier,
                  struct text *path, struct error *error);

// Both give words with their line numbers. A pasted command is one word.
bool batch_split(const char *text, struct input_limits *limits, struct words *words, int *line,
                 struct error *error);
bool batch_read(const char *path, struct input_limits *limits, struct words *words,
                struct error *error);

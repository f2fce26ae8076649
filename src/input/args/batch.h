// Finding and reading benchdnn's batch files.
#pragma once

#include "input/input_limits.h"

// Where a file is looked for, besides the working folder.
struct batch_places {
    const char *includer;        // beside this file first, and later one folder up; or NULL
    const struct words *earlier; // beside any of these
    const char *inputs, *driver; // in INPUTS/DRIVER, last of all; each may be NULL
};

// Sets `path` to that of the file.
bool batch_locate(const char *name, const struct batch_places *places, struct text *path,
                  struct error *error);

// Both give words with their line numbers. A pasted command is one word.
bool batch_split(const char *text, struct input_limits *limits, struct words *words, int *line,
                 struct error *error);
bool batch_read(const char *path, struct input_limits *limits, struct words *words,
                struct error *error);

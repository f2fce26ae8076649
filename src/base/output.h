// Writing files so that no reader sees half of one.
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "base/error.h"

// A file that appears under its name only when it is whole. It keeps the mode of the file that
// it replaces. A stream, as base/stream.h defines it, is written directly.
struct output_file {
    FILE *stream;
    char *path;
    char *temporary; // NULL when written directly
    bool is_unnamed; // the file gets even its temporary name only when it is whole
};

// On failure errno has the cause, which is ENXIO for a named pipe without a reader.
bool output_begin(struct output_file *file, const char *path, struct error *error);

// Whether output_begin would succeed, once a named pipe has its reader. It leaves nothing behind.
bool output_can_be_written(const char *path, struct error *error);

// Gives a file that has been begun the mode and, where that is allowed, the owner of `model`, if
// that exists.
void output_copy_mode(struct output_file *file, const char *model);

// Both close the file. After a failed commit or a discard, an older file is as it was.
bool output_commit(struct output_file *file, struct error *error);
void output_discard(struct output_file *file);

// Returns 0 if all that was ever written to the stream has arrived, and otherwise an error number.
int output_flush(FILE *stream);

// A file without a name, in TMPDIR or else in memory. NULL if there can be none.
FILE *output_open_scratch(void);

// Makes a folder and its parents, unless they exist, and checks that it can be written to.
bool output_make_folder(const char *path, struct error *error);

// Outputs that are written where they stand, and never replaced: pipes, devices, and descriptors
// that the process was given, such as /dev/stdout, even if they lead to a file.
#pragma once

#include <stdbool.h>
#include <stdio.h>

// The name for standard output.
#define STREAM_STANDARD_OUTPUT "-"

// Keeps standard output for `path`, if that is STREAM_STANDARD_OUTPUT or names the empty file that
// the shell's > has just made. All else that this process and its children print there then goes
// to standard error.
void stream_reserve_if_standard_output(const char *path);

bool stream_is_named(const char *path);

// NULL, with errno set, on failure. It does not wait for the reader of a named pipe.
FILE *stream_open(const char *path);

// Whether `path` is a named pipe, which cannot be opened until it has a reader.
bool stream_needs_reader(const char *path);

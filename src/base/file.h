// Reading files, and writing them so that no reader sees half of one.
#pragma once

#include <stdbool.h>
#include <stdio.h>

#include "base/error.h"
#include "base/text.h"

// Adds the whole file to `contents`. Fails if it is longer than `limit` bytes, or is a pipe of
// more than 128 MB.
bool file_read(const char *path, size_t limit, struct text *contents, struct error *error);

// The same for text, which comes back as UTF-8 without a byte-order mark, also from UTF-16.
bool file_read_text(const char *path, size_t limit, struct text *contents, struct error *error);

// Sets `path` to `name` as seen from the folder of the file `neighbour`, and says if it exists.
bool file_find_beside(const char *neighbour, const char *name, struct text *path);

bool file_is_folder(const char *path);

// Whether it is a pipe or a device, which gives its contents only once.
bool file_is_stream(const char *path);
bool file_can_be_reread(const char *path, struct error *error);

// Equal for two paths that lead to one file, whether or not that exists yet.
struct file_identity {
    char text[320];
};
struct file_identity file_identify(const char *path);

// Copies the rest of the first line that starts with `key`. For /proc and /sys.
bool file_find_line(const char *path, const char *key, char *rest, size_t size);

// A file that appears under its name only when it is whole. A path that names a device or a
// pipe is written directly.
struct output_file {
    FILE *stream;
    char *path;
    char *temporary; // NULL when written directly
    bool is_unnamed; // it gets even its temporary name only when it is whole
};

bool file_begin(struct output_file *file, const char *path, struct error *error);

// Whether file_begin would succeed. It leaves nothing behind.
bool file_can_be_written(const char *path, struct error *error);

// Both close the file. After a failed commit or a discard, an older file is as it was.
bool file_commit(struct output_file *file, struct error *error);
void file_discard(struct output_file *file);

// Returns 0 if all that was ever written to the stream has arrived, and otherwise an error number.
int file_flush(FILE *stream);

// A file without a name, in TMPDIR or else in memory. NULL if there can be none.
FILE *file_open_scratch(void);

// Makes a folder and its parents, unless they exist, and checks that it can be written to.
bool file_make_folder(const char *path, struct error *error);

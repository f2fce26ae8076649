// Finding and reading files.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"
#include "base/text.h"

// Adds the whole file to `contents`. Fails if it is longer than `limit` bytes, or is a pipe of
// more than 128 MB.
bool file_read(const char *path, size_t limit, struct text *contents, struct error *error);

// The same for text, which comes back as UTF-8 without a byte-order mark, also from UTF-16.
bool file_read_text(const char *path, size_t limit, struct text *contents, struct error *error);

// Sets `path` to `name` as seen from the folder of the file `neighbour`, and says if it exists.
bool file_find_beside(const char *neighbour, const char *name, struct text *path);

// The same from the folder of the running program.
bool file_find_beside_program(const char *name, struct text *path);

// The real path of the loaded library that defines `symbol`, or an empty one.
void file_find_library(const char *symbol, char *path, size_t size);

bool file_is_folder(const char *path);

// Whether it is a pipe or a device, which gives its contents only once.
bool file_is_stream(const char *path);
bool file_can_be_reread(const char *path, struct error *error);

// Equal for two paths that lead to one file, whether or not that exists yet.
struct file_identity {
    char text[320];
};
struct file_identity file_identify(const char *path);
bool file_is_same(const char *path, const char *other);

// Copies the rest of the first line that starts with `key`. For /proc and /sys.
bool file_find_line(const char *path, const char *key, char *rest, size_t size);

// The number that follows `key` on that line, or `otherwise`.
double file_find_number(const char *path, const char *key, double otherwise);

// Strings: a growing one, and safe writes into fixed ones.
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/error.h"

// A growing string. Zero-initialise it, and release it with text_free.
struct text {
    char *data;
    size_t length;
    size_t capacity;
};

void text_add(struct text *text, const char *string);
void text_add_bytes(struct text *text, const char *bytes, size_t count);
void text_printf(struct text *text, const char *format, ...) PRINTF_LIKE(2);
void text_clear(struct text *text);
void text_free(struct text *text);

// The contents, valid until the next change. Never NULL.
const char *text_string(const struct text *text);

// Write into a fixed buffer, cutting what does not fit. text_copy says whether all did.
bool text_copy(char *buffer, size_t size, const char *string);
void text_format(char *buffer, size_t size, const char *format, ...) PRINTF_LIKE(3);
void text_append(char *buffer, size_t size, const char *format, ...) PRINTF_LIKE(3);

bool text_starts_with(const char *string, const char *prefix);
bool text_ends_with(const char *string, const char *suffix);

// Removes a terminal's control sequences, such as colour codes, in place.
void text_drop_escapes(char *string);

// Cuts the text at *cursor off at `separator`, in place, and returns it. *cursor moves on, and
// is NULL after the last field. Fields may be empty. Returns NULL if *cursor is NULL.
char *text_next_field(char **cursor, char separator);

// The length in bytes of the well-formed UTF-8 character at `string`, or 0 if there is none.
int text_utf8_length(const char *string);

// Adds `string`, with U+FFFD for each byte that is not part of well-formed UTF-8.
void text_add_utf8(struct text *text, const char *string);

// The same, with control characters spelled as \n, \t or \x1b, so that they act on nothing.
void text_add_visible(struct text *text, const char *string);

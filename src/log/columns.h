// Cuts a verbose message into fields at its commas, some of which may be parts of numbers.
#pragma once

#include "log/record.h"

#define DIGITS "0123456789"

static inline bool is_digit(char letter) {
    return letter >= '0' && letter <= '9';
}

// Whether the first field is `name`.
bool columns_is(const char *text, const char *name);

// The text after the first field, which is empty if that is the last.
char *columns_skip(char *text);

int columns_count(const char *text);

// Cuts the first field off in place, with its numbers spelled as in C. *cursor moves on, and is
// NULL after the last field.
char *columns_take(char **cursor, enum log_field field, const struct log_header *header);

// Sets the record's time or its damage. A field without a letter or a digit sets neither.
void columns_read_time(const char *text, struct log_record *record);

// Values in JSON objects, by paths such as "check.diagnosis".
#pragma once

#include <jansson.h>
#include <stdbool.h>
#include <stdint.h>

#include "base/words.h"

// NULL if it is not there. The object may be NULL, here and below.
json_t *field_get(const json_t *object, const char *path);

// Empty if it is not there, or is no string.
const char *field_text(const json_t *object, const char *path);

// NaN if it is not there. It reads the strings that field_set_real writes.
double field_number(const json_t *object, const char *path);

// 0 if it is not there.
int64_t field_integer(const json_t *object, const char *path);

// Adds the strings of a list to `text`, with `separator` between them.
void field_join(struct text *text, const json_t *object, const char *path, const char *separator);

// These take a single key. Empty text and empty lists do not apply, and remove the key.
void field_set_text(json_t *object, const char *key, const char *value);
void field_set_words(json_t *object, const char *key, const struct words *words);
void field_set_integer(json_t *object, const char *key, int64_t value);

// JSON has no NaN or infinity, so those become the strings "nan", "inf" and "-inf".
void field_set_real(json_t *object, const char *key, double value);

// The object or list under the key, which is added if it is not there.
json_t *field_object(json_t *object, const char *key);
json_t *field_list(json_t *object, const char *key);

// Adds a string to a list.
void field_append_text(json_t *list, const char *value);

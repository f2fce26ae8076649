#include "log/columns.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

bool columns_is(const char *text, const char *name) {
    const size_t length = strcspn(text, ",");
    return length == strlen(name) && memcmp(text, name, length) == 0;
}

char *columns_skip(char *text) {
    text += strcspn(text, ",");
    return text + (*text == ',');
}

int columns_count(const char *text) {
    int count = 1;
    for (text = strchr(text, ','); text; text = strchr(text + 1, ','))
        count++;
    return count;
}

// Whether the text before `end` is a whole number after `before`.
static bool ends_in_number(const char *start, const char *end, const char *before) {
    const char *at = end;
    while (at > start && is_digit(at[-1]))
        at--;
    const bool has_digits = at < end;
    at -= at > start && at[-1] == '-';
    return has_digits && (size_t)(at - start) >= strlen(before) &&
           memcmp(at - strlen(before), before, strlen(before)) == 0;
}

// A program's locale reaches into the library's numbers. Says what a comma that a digit follows
// stands for: itself, a decimal point, or nothing ('\0') between thousands.
static char read_comma(enum log_field field, const char *start, char *comma,
                       const struct log_header *header) {
    char *next = comma + 1;
    const size_t digits = strspn(next, DIGITS);
    switch (field) {
    case FIELD_TENSORS: return ends_in_number(start, comma, ":sa") ? '.' : ',';
    case FIELD_ATTRIBUTES: return ends_in_number(start, comma, ":") ? '.' : ',';
    case FIELD_AUXILIARY: {
        // The problem comes next, and may be a number too.
        const char *after = columns_skip(next);
        const bool is_fraction = next[digits] == ' ' || next[digits] == 'e' ||
                                 (next[digits] == ':' && strstr(start, "eltwise")) ||
                                 (next[digits] == ',' &&
                                  (after[strspn(after, DIGITS)] == 'x' || columns_count(next) > 3));
        return is_fraction && ends_in_number(start, comma, ":") ? '.' : ',';
    }
    case FIELD_PROBLEM:
        if (digits == 3 && is_digit(comma[-1]) && strchr(next, ',') &&
            (next[3] == ',' ? header->has_decimal_points
                            : islower((unsigned char)next[3]) || next[3] == ':' || next[3] == '_'))
            return '\0';
        return ends_in_number(start, comma, "beta") && columns_count(next) > 2 ? '.' : ',';
    case FIELD_TIME: return start[strspn(start, DIGITS)] == ',' ? '.' : ',';
    default: return ',';
    }
}

char *columns_take(char **cursor, enum log_field field, const struct log_header *header) {
    char *start = *cursor;
    char *comma = strchr(start, ',');
    while (comma && comma > start && is_digit(comma[1])) {
        const char meaning = read_comma(field, start, comma, header);
        if (meaning == ',')
            break;
        if (meaning)
            *comma = meaning;
        else
            memmove(comma, comma + 1, strlen(comma));
        comma = strchr(comma, ',');
    }
    *cursor = comma ? comma + 1 : NULL;
    if (comma)
        *comma = '\0';
    return start;
}

// Whatever wrapped the line may have left a quote or a separator after it.
void columns_read_time(const char *text, struct log_record *record) {
    const char *word = text;
    char *end = NULL;
    while (*word && !isalnum((unsigned char)*word))
        word++;
    if (!*word)
        return;
    record->ms = strtod(text, &end);
    record->has_time = true;
    if (!is_digit(*text) || strspn(text, DIGITS ".e+-") < (size_t)(end - text) ||
        isalnum((unsigned char)*end) || *end == ':' || *end == '.' || !(record->ms < 1e12))
        record->damage = "it does not end in a time";
}

#include "base/json_extent.h"

#include <string.h>

// The closing quote, or the last byte of a text that has none.
static const char *end_of_string(const char *at) {
    for (at += 1 + strcspn(at + 1, "\"\\"); *at == '\\' && at[1];)
        at += 2 + strcspn(at + 2, "\"\\");
    return *at ? at : at - 1;
}

bool json_extent_check(const char *text, int most_values, struct error *error) {
    int depth = 0;
    int values = 0;
    for (const char *at = text + strspn(text, " \t\r\n"); *at; at++) {
        const bool opens = *at == '[' || *at == '{';
        depth += opens - (*at == ']' || *at == '}');
        values += opens || *at == ',';
        if (depth <= 0)
            break;
        if (depth > DEEPEST_JSON)
            return FAIL(error, "the JSON is nested more than %d deep", DEEPEST_JSON);
        if (values > most_values)
            return FAIL(error, "the JSON has more than %d values", most_values);
        at = *at == '"' ? end_of_string(at) : at;
    }
    return true;
}

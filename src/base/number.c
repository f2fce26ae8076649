#include "base/number.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

bool number_parse_integer(const char *text, int64_t least, int64_t most, int64_t *value,
                          struct error *error) {
    if (!*text)
        return FAIL(error, "a number is missing");
    char *end = NULL;
    errno = 0;
    const long long parsed = strtoll(text, &end, 10);
    if (*end || isspace((unsigned char)*text))
        return FAIL(error, "'%.100s' is not a whole number", text);
    if (errno || parsed < least || parsed > most)
        return FAIL(error, "%.100s is out of range: it must be from %" PRId64 " to %" PRId64, text,
                    least, most);
    *value = parsed;
    return true;
}

bool number_parse_float(const char *text, float *value, struct error *error) {
    if (!*text)
        return FAIL(error, "a number is missing");
    char *end = NULL;
    errno = 0;
    const float parsed = strtof(text, &end);
    if (*end || isspace((unsigned char)*text) || isnan(parsed))
        return FAIL(error, "'%.100s' is not a number", text);
    if (errno && (isinf(parsed) || parsed == 0))
        return FAIL(error, "%.100s is outside the range of f32", text);
    *value = parsed == 0 ? 0 : parsed;
    return true;
}

void number_print_integer(struct text *text, int64_t value) {
    char digits[24];
    char *first = digits + sizeof digits;
    uint64_t rest = value < 0 ? -(uint64_t)value : (uint64_t)value;
    do {
        *--first = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest);
    if (value < 0)
        *--first = '-';
    text_add_bytes(text, first, (size_t)(digits + sizeof digits - first));
}

void number_print_float(struct text *text, float value) {
    if (fabsf(value) < 1e6F && value == truncf(value) && (value != 0 || !signbit(value))) {
        number_print_integer(text, (int64_t)value);
        return;
    }
    char digits[32];
    for (int precision = 6; precision <= 9; precision++) {
        text_format(digits, sizeof digits, "%.*g", precision, (double)value);
        if (strtof(digits, NULL) == value)
            break;
    }
    char *plus = strchr(digits, '+');
    if (plus)
        memmove(plus, plus + 1, strlen(plus));
    text_add(text, digits);
}

struct size_text number_size_text(double bytes) {
    static const char *const units[] = {"bytes", "kB", "MB", "GB", "TB", "PB", "EB"};
    int unit = 0;
    for (; bytes >= 999.5 && unit + 1 < COUNT_OF(units); unit++)
        bytes /= 1000;
    struct size_text size;
    text_format(size.text, sizeof size.text, "%.3g %s", bytes, units[unit]);
    return size;
}

int number_compare(const void *a, const void *b) {
    const int64_t first = *(const int64_t *)a;
    const int64_t second = *(const int64_t *)b;
    return (first > second) - (first < second);
}

#include "base/literal.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { COLUMNS = 100 };

void literal_add_string(struct text *text, const char *string) {
    text_add(text, "\"");
    for (const unsigned char *at = (const unsigned char *)string; *at; at++) {
        if (*at < 128 && (isalnum(*at) || strchr(" _-+:./=", *at)))
            text_printf(text, "%c", *at);
        else
            text_printf(text, "\\%03o", *at);
    }
    text_add(text, "\"");
}

static void add_number(struct text *text, double value, bool is_float) {
    char digits[40];
    if (!isfinite(value)) {
        text_add(text, isnan(value) ? "NAN" : value > 0 ? "INFINITY" : "-INFINITY");
    } else if (value == 0 && signbit(value)) {
        text_add(text, "-0.0");
    } else if (value == trunc(value) && fabs(value) <= (is_float ? 0x1p24 : 0x1p32)) {
        text_printf(text, "%.0f", value);
    } else {
        for (int precision = 1; precision <= 17; precision++) {
            text_format(digits, sizeof digits, "%.*g", precision, value);
            const double read = strtod(digits, NULL);
            if (is_float ? (double)(float)read == value && (double)strtof(digits, NULL) == value
                         : read == value)
                break;
        }
        text_printf(text, "%s%s", digits, strpbrk(digits, ".e") ? "" : ".0");
    }
}

void literal_add_double(struct text *text, double value) {
    add_number(text, value, false);
}

void literal_add_float(struct text *text, float value) {
    add_number(text, (double)value, true);
}

// U+2028 to U+202E and U+2066 to U+2069 break a line or turn its direction.
static bool changes_layout(const unsigned char *at) {
    return at[0] == 0xE2 && ((at[1] == 0x80 && at[2] >= 0xA8 && at[2] <= 0xAE) ||
                             (at[1] == 0x81 && at[2] >= 0xA6 && at[2] <= 0xA9));
}

void literal_add_comment(struct text *text, const char *line) {
    struct text visible = {0};
    text_add_visible(&visible, line);
    const unsigned char *start = (const unsigned char *)text_string(&visible);
    const unsigned char *end = start + visible.length;
    while (end > start && end[-1] == ' ')
        end--;
    text_add(text, end > start ? "// " : "//");
    for (const unsigned char *at = start; at < end; at++) {
        // A last backslash, or the trigraph for one, would join the next line to the comment.
        const bool joins =
            at + 1 == end &&
            (*at == '\\' || (*at == '/' && at >= start + 2 && at[-1] == '?' && at[-2] == '?'));
        if (changes_layout(at)) {
            text_printf(text, "\\x%02x\\x%02x\\x%02x", at[0], at[1], at[2]);
            at += 2;
        } else {
            text_printf(text, joins ? "\\x%02x" : "%c", *at);
        }
    }
    text_add(text, "\n");
    text_free(&visible);
}

// The length of the line's start, up to the last comma that fits. A comma between braces is taken
// only if there is no other.
static size_t find_break(const char *line, size_t room) {
    size_t outer = 0;
    size_t inner = 0;
    int depth = 0;
    for (size_t i = 0; line[i]; i++) {
        if (i >= room && (outer || inner))
            return outer ? outer : inner;
        depth += (line[i] == '{') - (line[i] == '}');
        if (line[i] == ',' && line[i + 1] == ' ')
            *(depth > 0 ? &inner : &outer) = i + 1;
    }
    return strlen(line);
}

void literal_add_wrapped(struct text *text, const char *line, int indent, int deeper_indent) {
    for (; *line; indent = deeper_indent) {
        const size_t length = find_break(line, (size_t)(COLUMNS - indent));
        text_printf(text, "%*s%.*s\n", indent, "", (int)length, line);
        line += length + (line[length] == ' ');
    }
}

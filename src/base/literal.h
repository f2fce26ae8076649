// Values as C source spells them.
#pragma once

#include "base/text.h"

// A string in quotes. It holds only letters, digits and harmless signs; all else is escaped.
void literal_add_string(struct text *text, const char *string);

// The shortest constant that has this value, or that gives it when converted to float.
void literal_add_double(struct text *text, double value);
void literal_add_float(struct text *text, float value);

// One line of a // comment, which nothing in `line` can end, continue or disguise.
void literal_add_comment(struct text *text, const char *line);

// A line of code, broken after commas to fit 100 columns. Further lines get the deeper indent.
void literal_add_wrapped(struct text *text, const char *line, int indent, int deeper_indent);

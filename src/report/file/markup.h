// Text inside XML and HTML.
#pragma once

#include <stdbool.h>
#include <stdio.h>

// Writes well-formed UTF-8 so that it is text, in an element or in an attribute in double quotes.
// Characters that XML cannot hold are spelled out, as \x1b. With `keeps_lines`, a line break is
// written as it is, which suits an element but not an attribute.
void markup_write(FILE *stream, const char *text, bool keeps_lines);

// benchdnn's --perf-template.
#pragma once

#include "report/report.h"

// `template` may be NULL, "def", "csv" or a template of its own.
bool template_check(const char *template, struct error *error);

// Whether it has a figure of creating a primitive from the library's cache, such as %-ctime%.
bool template_needs_cache(const char *template);

// Adds the two lines that go before the first perf line.
void template_print_header(struct text *text, const char *template, const struct problem *problem);

void template_print(struct text *text, const char *template, const struct record *record);

// Whether benchdnn's lines show roofs: with no template, or with one that asks for them.
bool template_shows_roof(const char *template);

// The canonical line of a case: its reproducer, and what a worker is sent.
#pragma once

#include "base/words.h"
#include "problem/problem.h"

enum line_form {
    LINE_WHOLE, // everything that is not at its default
    LINE_ID,    // without the settings, so that it names the problem in any run
};

void line_print(struct text *text, const struct problem *problem, enum line_form form);

// The same as separate, unquoted words. The descriptor is the last.
void line_words(struct words *words, const struct problem *problem, enum line_form form);

// The canonical line of a case: its reproducer, and what a worker is sent.
#pragma once

#include "base/words.h"
#include "problem/option.h"

enum line_form {
    LINE_WHOLE, // everything that is not at its default
    LINE_ID,    // without the settings, so that it names the problem in any run
};

void line_print(struct text *text, const struct problem *problem, enum line_form form);

// Both forms, in the time of one.
void line_print_both(struct text *whole, struct text *id, const struct problem *problem);

// The line as separate, unquoted words. The descriptor is the last.
void line_words(struct words *words, const struct problem *problem, enum line_form form);

// Adds the word for one option, even at its default.
void line_print_option(struct text *text, const struct problem *problem, enum option_id id);

// Whether an option has different values in two problems of one op. OPTION_NONE stands for the
// descriptor, here and above.
bool line_differs(const struct problem *a, const struct problem *b, enum option_id id);

// An input's fill rule, as the short generator of exported programs has it. That generator is
// compiled into dnnprobe too, so what a program will compute is known, element by element.
#pragma once

#include "export/case_data.h"

enum { MOST_EXCEPTIONS = 1024 };

struct rule_fit {
    int zero_points; // the place of the tensor whose values the rule adds, or -1
    int exception_count;
    int64_t exceptions[MOST_EXCEPTIONS]; // the elements that the generator does not give
};

// False if the generator misses more than MOST_EXCEPTIONS elements of this input, or a quarter.
bool rule_fit(const struct case_data *data, int place, struct rule_fit *fit);

// Adds the initialiser of the generator's `struct rule`.
void rule_add_initializer(struct text *text, const struct case_data *data, int place);

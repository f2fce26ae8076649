// The forms that descriptors have.
#pragma once

#include "problem/problem.h"

enum { MAX_SIZES = 4 + 3 * MAX_RANK };

struct named_sizes;

struct syntax {
    // The text has no name, and may be cut up.
    bool (*parse)(char *text, struct problem *problem, struct error *error);
    void (*print)(struct text *text, const struct problem *problem);

    // The descriptor as sizes that can each be cut down to 1 on their own, for shrinking a case.
    int (*get_sizes)(const struct problem *problem, int64_t sizes[MAX_SIZES]);
    void (*set_sizes)(struct problem *problem, const int64_t sizes[MAX_SIZES]);

    // The descriptor's numbers under the names that reports give them. These must not change after
    // a release.
    void (*name_sizes)(const struct problem *problem, struct named_sizes *sizes);

    bool is_window; // it fills the problem's window, and not its shapes

    // Optional: adds today's spelling of a descriptor of benchdnn 1 or 2. False for any other text.
    bool (*translate_old)(struct text *text, const char *descriptor);
};

extern const struct syntax syntax_window; // of the op's kind
extern const struct syntax syntax_shape;  // one list of sizes

// Prints the one or two lists of sizes that the problem has.
void syntax_print_shapes(struct text *text, const struct problem *problem);

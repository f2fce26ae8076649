// Writes a C program that reproduces one case with nothing but the library's public API.
#pragma once

#include "run/supervisor.h"

// Zero-initialise it, and release its program with text_free.
struct exported {
    struct text program;
    enum status status; // of the case in dnnprobe
    bool is_large;      // a smaller case would give a shorter program, or one that checks more
    bool is_unusable;   // after a failure: the library or the system is to blame, and not the input
};

// Checks the case up to `repeats` times, until it fails, and writes the program for that result.
bool export_case(struct supervisor *supervisor, const struct problem *problem, int repeats,
                 struct exported *exported, struct error *error);

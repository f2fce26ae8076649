// The case that is being exported, and what became of it.
#pragma once

#include "backend/source.h"
#include "export/scenario.h"

struct subject {
    struct text line;       // of the case as the user gave it
    struct problem problem; // the same, but with other data if `is_tiled`
    struct device_info device;
    struct result result;
    struct arithmetic limits; // of the kernel, which a result lacks after a crash
    struct source source;
    struct problem resized; // with the run-time sizes at which it failed, if those are others
    struct source resized_source;
    struct scenario scenario;
    int repeats;          // how often the input lists the case
    bool fails_by_chance; // its checks do not all end alike
    bool is_tiled;        // see tiling.h
    bool fails_at_once;   // see narrowing.h
};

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
    struct scenario scenario;
    bool is_tiled; // see tiling.h
};

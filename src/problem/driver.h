// The language of one op: its name, its descriptors and the options that it takes.
#pragma once

#include "problem/option.h"
#include "problem/problem.h"

enum { MAX_SIZES = 4 + 3 * MAX_RANK };

struct driver_option {
    enum option_id id;
    const char *default_text; // NULL for the option table's
};

struct driver {
    const char *name;
    const char *summary;
    const char *example;     // a descriptor
    const char *csv_columns; // this driver's part of --perf-template=csv

    // In the order of a sweep, slowest first, as benchdnn has it. Ends with OPTION_NONE.
    const struct driver_option *options;

    bool (*parse_sizes)(char *text, struct problem *problem, struct error *error);
    void (*print_sizes)(struct text *text, const struct problem *problem);

    // The descriptor as sizes that can each be cut down to 1 on their own, for shrinking a case.
    int (*get_sizes)(const struct problem *problem, int64_t sizes[MAX_SIZES]);
    void (*set_sizes)(struct problem *problem, const int64_t sizes[MAX_SIZES]);
};

// The attributes that every driver takes, for its list of options.
#define DRIVER_ATTRIBUTES                                                                          \
    {OPTION_SCALES, NULL}, {OPTION_ZERO_POINTS, NULL}, {OPTION_POST_OPS, NULL}, {                  \
        OPTION_SCRATCHPAD, NULL                                                                    \
    }

// Whether the option means something to the driver. Settings and filters always do.
bool driver_takes(const struct driver *driver, enum option_id id);

const char *driver_default(const struct driver *driver, enum option_id id);

// Makes `problem` one of this driver, with every option at its default and no descriptor.
void driver_start_problem(const struct driver *driver, struct problem *problem);

// The language of one op: its name, its descriptors and the options that it takes.
#pragma once

#include "problem/option.h"
#include "problem/syntax.h"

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

    const struct syntax *syntax; // NULL for a driver of benchdnn's that dnnprobe does not have
    enum window_kind window_kind;
};

// The attributes that every driver takes, for its list of options.
// clang-format off
#define DRIVER_ATTRIBUTES                                                                          \
    {OPTION_SCALES}, {OPTION_ZERO_POINTS}, {OPTION_REDUCTIONS}, {OPTION_POST_OPS},                 \
    {OPTION_SCRATCHPAD}, {OPTION_FPMATH}, {OPTION_ACCUMULATION}, {OPTION_DETERMINISTIC},           \
    {OPTION_DROPOUT}, {OPTION_ROUNDING}, {OPTION_CREATION_THREADS}, {OPTION_EXECUTION_THREADS}
// clang-format on

// Whether the option means something to the driver. Settings and filters always do.
bool driver_takes(const struct driver *driver, enum option_id id);

const char *driver_default(const struct driver *driver, enum option_id id);

// A problem of this driver, with every option at its default and no descriptor. It is valid until
// the next call, and not for parallel code.
const struct problem *driver_defaults(const struct driver *driver);

// Makes `problem` a copy of driver_defaults.
void driver_start_problem(const struct driver *driver, struct problem *problem);

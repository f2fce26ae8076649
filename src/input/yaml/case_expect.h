// The `expect` map of a case file.
#pragma once

#include "input/yaml/yaml_tree.h"

enum expect_key {
    EXPECT_STATUS,
    EXPECT_KERNEL,
    EXPECT_KERNEL_NOT,
    EXPECT_DIAGNOSIS,
    EXPECT_GFLOPS,
    EXPECT_GBPS,
    EXPECT_PARTITIONS,
    EXPECT_KNOWN_BUG,
    EXPECT_SINCE,
    EXPECT_KEY_COUNT
};

struct case_key {
    const char *name, *help;
};

extern const struct case_key case_expect_keys[EXPECT_KEY_COUNT];

// Replaces what the map's keys state, and keeps the rest. Errors go to the suite.
bool case_expect_read(const struct node *map, struct case_expectation *expectation,
                      struct suite *suite);

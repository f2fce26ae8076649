// `scripts/test --brief` passes through the same code on fewer cases. CI runs the sanitizers so.
#pragma once

#include <stdbool.h>

bool brief_is_on(void);

// How many cases a sweep takes: `full`, or `sample` in a brief run.
int brief_count(int full, int sample);

// Skips the test in a brief run. It is for one whose code other tests reach at less cost.
void brief_skip(void);

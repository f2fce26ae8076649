#include "brief.h"

#include <stdlib.h>

#include "tool.h"

bool brief_is_on(void) {
    return getenv("DNNPROBE_TEST_BRIEF") != NULL;
}

int brief_count(int full, int sample) {
    return brief_is_on() ? sample : full;
}

void brief_skip(void) {
    if (brief_is_on())
        tool_skip("full-run");
}

// Memory format tags: abcd, aBcd16b, the axb forms that fit any rank, and names such as nhwc.
#pragma once

#include <stdbool.h>

#include "base/error.h"

enum { TAG_SIZE = 64 };

// A tag as the user wrote it, or in the letters a, b, c...
struct tag {
    char text[TAG_SIZE];
};

// Checks what can be checked without knowing the tensor.
bool tag_parse(const char *text, struct tag *tag, struct error *error);

bool tag_is_any(const struct tag *tag);

// Whether the library is to get no descriptor at all, where it takes that.
bool tag_is_undef(const struct tag *tag);

// Rewrites a tag in the letters a, b, c... for a tensor of `rank` dimensions. `any` stays.
bool tag_resolve(const struct tag *tag, int rank, struct tag *resolved, struct error *error);

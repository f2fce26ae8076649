#include "ops/sdpa/mistakes.h"

const struct mistake sdpa_mistakes[] = {{0}, {0}};

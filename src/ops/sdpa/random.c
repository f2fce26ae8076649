// Random cases of attention.
#include "data/dice.h"
#include "ops/sdpa/sdpa.h"

void sdpa_random_case(struct dice *dice) {
    text_printf(dice->line, "--sdpa %s", sdpa_op.example);
}

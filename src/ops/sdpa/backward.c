#include "ops/sdpa/backward.h"

bool sdpa_backward_is_unsupported(UNUSED const struct problem *problem, struct outcome *outcome) {
    return !outcome_skip(outcome, SKIP_OWN_LIMIT, "attention for training is not supported");
}

void sdpa_backward_choose_data(UNUSED const struct datagen *datagen) {
    error_internal("attention for training has no test data");
}

bool sdpa_backward_reference(UNUSED const struct operands *operands,
                             UNUSED struct references *references) {
    error_internal("attention for training has no reference");
}

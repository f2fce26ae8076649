// Test data for attention.
#include <math.h>

#include "data/datagen.h"
#include "ops/sdpa/backward.h"
#include "ops/sdpa/sdpa.h"

void sdpa_choose_data(const struct datagen *datagen) {
    const struct problem *problem = datagen->problem;
    const double root = sqrt((double)sdpa_geometry(problem).head_size);
    for (int i = 0; i < datagen->signature->count; i++) {
        const struct argument *argument = &datagen->signature->at[i];
        struct fill_rule *rule = &datagen->recipe->rules[i];
        if (argument_is(argument, PORT_DST))
            break;
        if (argument_is(argument, PORT_SCORE_SCALE)) {
            rule->kind = FILL_CONSTANT;
            rule->unit = sdpa_params(problem)->scale == SDPA_SCALE_DIV ? root : 1 / root;
        } else if (argument_is(argument, PORT_MASK) && argument->dtype == DTYPE_U8) {
            datagen_steps(rule, 1);
            rule->density = 0.75;
        } else {
            datagen_multiplier(datagen, rule, 1);
        }
    }
    if (!problem_is_forward(problem))
        sdpa_backward_choose_data(datagen);
}

// How the errors of a prelu's inputs reach its results, inside a graph.
#include "ops/common/fold.h"
#include "ops/prelu/prelu.h"
#include "ref/propagation.h"

// The function min(x, 0).
static const struct function negative_part = {ALG_CLIP, -HUGE_VAL, 0};

// The inputs are src and the slopes.
static struct uncertain rectify(UNUSED const void *context, struct uncertain own,
                                const struct uncertain *inputs) {
    static const struct function relu = {ALG_RELU};
    return uncertain_widened(
        own,
        uncertain_add(uncertain_apply(&relu, inputs[0]),
                      uncertain_multiply(uncertain_apply(&negative_part, inputs[0]), inputs[1])));
}

// The third input is dst's gradient. Where src may have either sign, so may the slope be either.
static struct uncertain pass_gradient(UNUSED const void *context, struct uncertain own,
                                      const struct uncertain *inputs) {
    const struct uncertain x = inputs[0];
    const double jump = fabs(1 - inputs[1].middle) + inputs[1].radius;
    struct uncertain slope = x.middle > 0 ? uncertain_exact(1) : inputs[1];
    if (x.radius > 0 && x.radius >= fabs(x.middle))
        slope = (struct uncertain){slope.middle, jump, jump};
    return uncertain_widened(own, uncertain_multiply(slope, inputs[2]));
}

static void sum_gradient(const struct propagation *propagation, const struct bounded *src,
                         const struct bounded *incoming) {
    const struct fold fold = fold_of(propagation->operands->problem);
    for (int64_t i = 0; i < fold.outputs * fold.terms; i++) {
        const int64_t output = fold_locate(&fold, i).output;
        struct uncertain term = uncertain_multiply(
            uncertain_apply(&negative_part, bounded_get(src, i)), bounded_get(incoming, i));
        term.middle = 0;
        bounded_set(propagation->result, output,
                    uncertain_add(bounded_get(propagation->result, output), term));
    }
}

bool prelu_propagate(const struct propagation *propagation) {
    const struct bounded *src = propagation_input(propagation, PORT_SRC, 0);
    const struct bounded *incoming = propagation_input(propagation, PORT_DIFF_DST, 0);
    if (propagation_is_exact(propagation))
        return true;
    if (argument_is(&propagation->operands->signature->at[propagation->output], PORT_DIFF_WEI))
        sum_gradient(propagation, src, incoming);
    else
        propagation_map(
            propagation,
            &(struct element_map){incoming ? pass_gradient : rectify,
                                  NULL,
                                  {src, propagation_input(propagation, PORT_WEI, 0), incoming}});
    return true;
}

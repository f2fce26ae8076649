// Test data for sum.
#include <math.h>

#include "data/edges.h"
#include "data/elementwise.h"
#include "data/epilogue.h"
#include "data/ties.h"
#include "ops/sum/sum.h"

static double scale_size(const struct sum_params *params, int input) {
    const float scale = sum_scale(params, input);
    return isnormal(scale) ? fabs((double)scale) : 1;
}

// Every input gives an equal share of the sum, whatever its scale.
void sum_choose_data(const struct datagen *datagen) {
    const struct sum_params *params = sum_params(datagen->problem);
    const double count = params->types.count;
    double squares = 0;
    for (int i = 0; i < params->types.count; i++) {
        struct fill_rule *input = &datagen->recipe->rules[i];
        const double scale = scale_size(params, i);
        elementwise_choose_input(
            datagen, input,
            (struct elementwise_request){MAGNITUDES_WIDE, count, 1 / (scale * sqrt(count))});
        // Inputs without a sign would add up to more than a narrow dst holds.
        if (input->lowest == 0 && datagen->pass == PASS_EXACT)
            input->density = fmin(input->density, 4 / count);
        squares += pow(scale * datagen_rms(input), 2);
    }
    datagen_epilogue(datagen, sqrt(squares));
}

// A float input is divided by its scale, so that its terms stay halves of an integer dst's unit.
void sum_choose_ties(const struct datagen *datagen) {
    const struct sum_params *params = sum_params(datagen->problem);
    const bool rounds_to_whole = dtype_is_integer(signature_output(datagen->signature)->dtype);
    for (int i = 0; i < params->types.count; i++) {
        struct fill_rule *input = &datagen->recipe->rules[i];
        ties_aim(datagen, (struct tie_request){input, NULL, params->types.count});
        if (rounds_to_whole && !datagen_type(datagen, input)->is_integer)
            input->unit = ldexp(input->unit, -ilogb(scale_size(params, i)));
    }
}

// The last input has the points, since its term goes straight to dst in every order of adding.
void sum_choose_edges(const struct datagen *datagen) {
    const int last = sum_params(datagen->problem)->types.count - 1;
    for (int i = 0; i < last; i++)
        datagen->recipe->rules[i] = (struct fill_rule){.kind = FILL_CONSTANT};
    edges_choose_elementwise(datagen, &datagen->recipe->rules[last], 1,
                             (struct edge_request){.most = (double)INFINITY, .has_specials = true});
}

// Test data for concat: each input is filled as that of a reorder to dst would be.
#include <math.h>

#include "data/edges.h"
#include "data/elementwise.h"
#include "data/epilogue.h"
#include "data/ties.h"
#include "ops/concat/concat.h"

void concat_choose_data(const struct datagen *datagen) {
    const struct concat_params *params = PARAMS_OF(datagen->problem, concat_params);
    double deviation = 1;
    for (int i = 0; i < params->count; i++) {
        struct fill_rule *input = datagen_rule(datagen, PORT_SRC, i);
        struct fill_rule *scale = datagen_rule(datagen, PORT_INPUT_SCALE, i);
        if (scale) {
            scale->kind = FILL_CONSTANT;
            scale->unit = (double)params->scales.values[i];
        }
        const double factor = scale && scale->unit > 0 ? scale->unit : 1;
        elementwise_choose_input(datagen, input,
                                 (struct elementwise_request){MAGNITUDES_OF_DST, 1, 1 / factor});
        deviation = factor * datagen_rms(input);
    }
    datagen_epilogue(datagen, deviation);
}

void concat_choose_ties(const struct datagen *datagen) {
    for (int i = 0; i < PARAMS_OF(datagen->problem, concat_params)->count; i++)
        ties_aim(datagen, (struct tie_request){datagen_rule(datagen, PORT_SRC, i),
                                               NULL,
                                               1,
                                               {datagen_rule(datagen, PORT_INPUT_SCALE, i)}});
}

// The inputs share the points out among them, as if they were one tensor.
void concat_choose_edges(const struct datagen *datagen) {
    const int64_t total = shape_count(&signature_output(datagen->signature)->shape);
    struct fill_rule *first = datagen_rule(datagen, PORT_SRC, 0);
    edges_choose_input(datagen, first, total,
                       (struct edge_request){.most = (double)INFINITY, .has_specials = true});
    for (int i = 1; i < PARAMS_OF(datagen->problem, concat_params)->count; i++) {
        first[i] = first[i - 1];
        first[i].offset += shape_count(&datagen->signature->at[i - 1].shape);
    }
}

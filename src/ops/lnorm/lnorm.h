// Layer normalisation and RMS normalisation over the last axis, and their gradients.
#pragma once

#include "problem/op.h"
#include "tensor/rows.h"

#define PORT_MEAN "mean"
#define PORT_VARIANCE "variance"
#define PORT_GAMMA "scale"
#define PORT_BETA "shift"
#define PORT_DIFF_GAMMA "diff_scale"
#define PORT_DIFF_BETA "diff_shift"

// In the order of their letters in --flags: G, C, H and M.
enum lnorm_flag { LNORM_GIVEN_STATISTICS = 1, LNORM_SCALE = 2, LNORM_SHIFT = 4, LNORM_RMS = 8 };

struct lnorm_params {
    int flags;
    float epsilon;
    enum dtype scale_dtype; // of scale and shift
    struct tag statistics_tag;
};

static inline const struct lnorm_params *lnorm_params(const struct problem *problem) {
    return PARAMS_OF(problem, lnorm_params);
}

static inline bool lnorm_has(const struct problem *problem, enum lnorm_flag flag) {
    return lnorm_params(problem)->flags & (int)flag;
}

static inline struct rows lnorm_rows(const struct problem *problem) {
    return rows_along(&problem->shapes[0], (int)problem->shapes[0].rank - 1);
}

enum lnorm_mistake {
    LNORM_EPSILON_OUTSIDE = 1,
    LNORM_EPSILON_DROPPED,
    LNORM_EPSILON_TENTH,
    LNORM_EPSILON_TENFOLD,
    LNORM_DIVIDES_BY_ONE_LESS,
    LNORM_MEAN_LOSES_LAST,
    LNORM_VARIANCE_LOSES_LAST,
    LNORM_RMS_SUBTRACTS_MEAN,
};

// A result that the reference has worked out beforehand, and the error that a kernel may have.
struct estimate {
    double value, error;
};

void lnorm_choose_data(const struct datagen *datagen);
void lnorm_choose_edges(const struct datagen *datagen);
bool lnorm_reference(const struct operands *operands, struct references *references);

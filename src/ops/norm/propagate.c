// How the errors of a normalisation's inputs reach its results, inside a graph.
#include "ops/norm/statistics.h"
#include "ref/propagation.h"

struct carrying {
    const struct propagation *propagation;
    const struct norm *norm;
    const char *port; // of the result
    const struct bounded *src, *incoming;
    const struct bounded *mean, *variance, *scale, *shift; // each may be NULL
};

static struct uncertain element_or(const struct bounded *tensor, int64_t index, double otherwise) {
    return tensor ? bounded_get(tensor, index) : uncertain_exact(otherwise);
}

static int64_t index_in(const struct sets *sets, int64_t set, int64_t place) {
    return sets_start(sets, set) + place / sets->run * sets->step + place % sets->run;
}

// 1 / sqrt(variance + epsilon).
static struct uncertain factor_from(const struct norm *norm, struct uncertain variance) {
    static const struct function inverse_root = {ALG_POW, 1, -0.5};
    return uncertain_apply(&inverse_root, uncertain_add(variance, uncertain_exact(norm->epsilon)));
}

// The mean and the factor of a row whose statistics are inputs.
struct given {
    struct uncertain mean, factor;
};

static struct given given_for(const struct carrying *carrying, int64_t row) {
    return (struct given){element_or(carrying->mean, row, 0),
                          factor_from(carrying->norm, bounded_get(carrying->variance, row))};
}

static struct uncertain normalised_with(const struct carrying *carrying, const struct given *given,
                                        int64_t index) {
    return uncertain_multiply(uncertain_subtract(bounded_get(carrying->src, index), given->mean),
                              given->factor);
}

static struct uncertain scaled(const struct carrying *carrying, struct uncertain x, int64_t index) {
    const int64_t channel = geometry_channel_of(&carrying->norm->geometry, index);
    return uncertain_multiply(x, element_or(carrying->scale, channel, 1));
}

static void widen_dst(const struct carrying *carrying, int64_t index, struct uncertain z) {
    const int64_t channel = geometry_channel_of(&carrying->norm->geometry, index);
    propagation_widen(
        carrying->propagation, index,
        uncertain_add(scaled(carrying, z, index), element_or(carrying->shift, channel, 0)));
}

static void carry_with_given(const void *context, int64_t row, UNUSED double *scratch) {
    const struct carrying *carrying = context;
    const struct sets *rows = &carrying->norm->geometry.rows;
    const struct given given = given_for(carrying, row);
    for (int64_t i = 0; i < rows->length; i++) {
        const int64_t index = index_in(rows, row, i);
        widen_dst(carrying, index, normalised_with(carrying, &given, index));
    }
}

// Means over a row of its elements' errors.
struct row_errors {
    struct uncertain plain, weighted; // by |z|
    double squared_radius;
    double weighted_variance; // by z²
};

static struct row_errors errors_of_row(const struct carrying *carrying, int64_t row) {
    const struct sets *rows = &carrying->norm->geometry.rows;
    const double share = 1 / (double)rows->length;
    struct row_errors errors = {0};
    for (int64_t i = 0; i < rows->length; i++) {
        const struct uncertain x = bounded_get(carrying->src, index_in(rows, row, i));
        const double z = statistics_normalised(&carrying->norm->statistics[row], x.middle);
        errors.plain = uncertain_add(errors.plain, uncertain_scaled(x, share));
        errors.weighted = uncertain_add(errors.weighted, uncertain_scaled(x, z * share));
        errors.squared_radius += x.radius * x.radius * share;
        errors.weighted_variance += z * x.deviation * z * x.deviation * share;
    }
    return errors;
}

// A row's spread moves by at most the root mean square of the errors. Normalising takes out an
// error that all elements share, but an exact element gets it, so none counts as more exact than
// the average.
static void normalise_row(const struct carrying *carrying, int64_t row,
                          const struct row_errors *errors) {
    const struct sets *rows = &carrying->norm->geometry.rows;
    const struct statistics *of = &carrying->norm->statistics[row];
    const double spread = 1 / of->factor.value;
    const double shift = carrying->norm->is_rms ? 0 : errors->plain.radius;
    const double stretch = sqrt(errors->squared_radius);
    const double stretch_deviation = sqrt(errors->weighted_variance / (double)rows->length);
    const double likely_stretch =
        lesser(stretch, DEVIATIONS * stretch_deviation + errors->squared_radius / spread);
    for (int64_t i = 0; i < rows->length; i++) {
        const int64_t index = index_in(rows, row, i);
        const struct uncertain x = bounded_get(carrying->src, index);
        const double z = statistics_normalised(of, x.middle);
        const struct uncertain moved = {
            z, (x.radius + shift + fabs(z) * stretch) / (spread - stretch),
            uncertain_hypot(greater(x.deviation, errors->plain.deviation), z * stretch_deviation) /
                (spread - likely_stretch)};
        widen_dst(carrying, index, stretch < spread ? moved : uncertain_unknown());
    }
}

static void carry_forward(const void *context, int64_t row, UNUSED double *scratch) {
    const struct carrying *carrying = context;
    const struct row_errors errors = errors_of_row(carrying, row);
    const double spread = 1 / carrying->norm->statistics[row].factor.value;
    const double squares = errors.squared_radius;
    if (port_is(carrying->port, PORT_MEAN))
        propagation_widen(carrying->propagation, row, errors.plain);
    else if (port_is(carrying->port, PORT_VARIANCE))
        propagation_widen(carrying->propagation, row,
                          uncertain_add(uncertain_scaled(errors.weighted, 2 * spread),
                                        (struct uncertain){0, squares, squares}));
    else
        normalise_row(carrying, row, &errors);
}

static void carry_backward(const void *context, int64_t row, UNUSED double *scratch) {
    const struct carrying *carrying = context;
    const struct norm *norm = carrying->norm;
    const struct sets *rows = &norm->geometry.rows;
    const struct given given = given_for(carrying, row);
    struct uncertain mean = {0};
    struct uncertain projection = {0};
    for (int64_t i = 0; !norm->is_given && i < rows->length; i++) {
        const int64_t index = index_in(rows, row, i);
        const struct uncertain g =
            uncertain_scaled(scaled(carrying, bounded_get(carrying->incoming, index), index),
                             1 / (double)rows->length);
        mean = norm->is_rms ? mean : uncertain_add(mean, g);
        projection = uncertain_add(projection,
                                   uncertain_multiply(g, normalised_with(carrying, &given, index)));
    }
    for (int64_t i = 0; i < rows->length; i++) {
        const int64_t index = index_in(rows, row, i);
        const struct uncertain g = scaled(carrying, bounded_get(carrying->incoming, index), index);
        const struct uncertain flow = uncertain_add(
            mean, uncertain_multiply(normalised_with(carrying, &given, index), projection));
        propagation_widen(carrying->propagation, index,
                          uncertain_multiply(given.factor, uncertain_subtract(g, flow)));
    }
}

static void carry_to_channel(const void *context, int64_t channel, UNUSED double *scratch) {
    const struct carrying *carrying = context;
    const struct norm_geometry *geometry = &carrying->norm->geometry;
    const struct sets channels = geometry_channels(geometry);
    const bool is_scale = port_is(carrying->port, PORT_DIFF_GAMMA);
    struct uncertain sum = {0};
    struct given given = {0};
    for (int64_t i = 0; i < channels.length; i++) {
        const int64_t index = index_in(&channels, channel, i);
        const struct uncertain dy = bounded_get(carrying->incoming, index);
        if (i % channels.run == 0)
            given = given_for(carrying, sets_find(&geometry->rows, index));
        sum = uncertain_add(
            sum, is_scale ? uncertain_multiply(dy, normalised_with(carrying, &given, index)) : dy);
    }
    propagation_widen(carrying->propagation, channel, sum);
}

bool norm_propagate(const struct propagation *propagation) {
    const struct norm *norm = propagation->references->shared;
    const struct sets channels = geometry_channels(&norm->geometry);
    const struct carrying carrying = {
        propagation,
        norm,
        propagation->operands->signature->at[propagation->output].port->name,
        propagation_input(propagation, PORT_SRC, 0),
        propagation_input(propagation, PORT_DIFF_DST, 0),
        propagation_input(propagation, PORT_MEAN, 0),
        propagation_input(propagation, PORT_VARIANCE, 0),
        propagation_input(propagation, PORT_GAMMA, 0),
        propagation_input(propagation, PORT_BETA, 0),
    };
    if (propagation_is_exact(propagation))
        return true;
    if (!carrying.incoming)
        sets_visit(&norm->geometry.rows, norm->is_given ? carry_with_given : carry_forward,
                   &carrying);
    else if (port_is(carrying.port, PORT_DIFF_SRC))
        sets_visit(&norm->geometry.rows, carry_backward, &carrying);
    else
        sets_visit(&channels, carry_to_channel, &carrying);
    return true;
}

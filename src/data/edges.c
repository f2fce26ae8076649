#include "data/edges.h"

#include <float.h>
#include <math.h>

#include "base/number.h"
#include "base/vector.h"
#include "problem/op.h"

// A tensor too small for all points takes them in turn, for at most this many rounds, and
// fewer if each is much work.
enum { MOST_ROUNDS = 64, ROUNDS_AT_ANY_COST = 2 };
#define MOST_OPERATIONS 0x1p23

// Takes an 8-bit integer past the range of s32, and no sum of them past that of f32.
#define HUGE_SCALE 0x1p26

static void set_constant(struct fill_rule *rule, double value) {
    if (rule)
        *rule = (struct fill_rule){.kind = FILL_CONSTANT,
                                   .unit = clamp(value, rule->lowest, rule->highest)};
}

static double neutral_operand(enum algorithm algorithm) {
    switch (algorithm) {
    case ALG_MUL:
    case ALG_DIV:
    case ALG_PRELU: return 1;
    case ALG_MAX: return -(double)INFINITY;
    case ALG_MIN: return (double)INFINITY;
    default: return 0;
    }
}

// Returns a scale that multiplies and can be huge, or NULL.
static struct fill_rule *make_attributes_neutral(const struct datagen *datagen) {
    const struct post_ops *post_ops = &datagen->problem->post_ops;
    struct fill_rule *scale = NULL;
    for (int i = 0; i < datagen->signature->count; i++) {
        const struct argument *argument = &datagen->signature->at[i];
        struct fill_rule *rule = &datagen->recipe->rules[i];
        if (!scale && argument_has(argument, PORT_HOLDS_SCALES) && argument->dtype == DTYPE_F32 &&
            rule != datagen_rule(datagen, PORT_SCALE, QUANTIZED_DST))
            scale = rule;
        if (argument_has(argument, PORT_HOLDS_SCALES) || argument_is(argument, PORT_CONDITION))
            set_constant(rule, 1);
        else if (argument_has(argument, PORT_HOLDS_ZERO_POINTS) || argument_is(argument, PORT_BIAS))
            set_constant(rule, 0);
        else if (argument_is(argument, PORT_OPERAND))
            set_constant(rule, neutral_operand(post_ops->at[argument->index].algorithm));
        else if (argument_is(argument, PORT_OLD_DST))
            set_constant(rule, post_ops->at[post_ops_find(post_ops, ALG_SUM)].zero_point);
    }
    return scale;
}

// Narrow integers meet a function in all rounds but
// the last, in which a huge scale takes them past the range of an integer dst.
void edges_choose_input(const struct datagen *datagen, struct fill_rule *input, int64_t slots,
                        struct edge_request request) {
    struct recipe *recipe = datagen->recipe;
    const struct dtype_info *type = datagen_type(datagen, input);
    const bool is_narrow = type->is_integer && type->bits <= 8;
    struct fill_rule *scale = make_attributes_neutral(datagen);
    const bool overflows =
        is_narrow && scale && dtype_is_integer(signature_output(datagen->signature)->dtype);
    request.has_specials = request.has_specials && !datagen->problem->declared.lacks_special_values;
    edge_points_choose(datagen, input, request);
    slots = number_max(slots, 1);
    const double most_rounds = clamp(MOST_OPERATIONS / greater(op_operations(datagen->problem), 1),
                                     ROUNDS_AT_ANY_COST, MOST_ROUNDS);
    input->offset = recipe->round * slots;
    recipe->rounds =
        is_narrow && !edge_points_has_function(datagen->problem, request)
            ? 0
            : (int)number_min(number_divide_up(input->list_count, slots), (int64_t)most_rounds);
    if (overflows && recipe->round == recipe->rounds++)
        scale->unit = HUGE_SCALE;
}

void edges_choose_elementwise(const struct datagen *datagen, struct fill_rule *input,
                              int64_t repeat, struct edge_request request) {
    repeat = number_max(repeat, 1);
    edges_choose_input(datagen, input,
                       shape_count(&datagen_argument(datagen, input)->shape) / repeat, request);
    input->stride = repeat;
}

static int64_t count_of(const struct datagen *datagen, const struct fill_rule *rule) {
    return shape_count(&datagen_argument(datagen, rule)->shape);
}

// A partner that is broadcast would make too many outputs special, so it is always ordinary.
static void choose_partner(const struct datagen *datagen, struct fill_rule *rule) {
    static const double values[] = {
        1, -1, 0.5, 3, -2, 1.25, -0.75, 2, 0, -0.0, (double)INFINITY, -(double)INFINITY, 0x1p100};
    enum { ORDINARY = 8, FINITE = 10 };
    const struct dtype_info *type = datagen_type(datagen, rule);
    const bool is_broadcast =
        count_of(datagen, rule) < shape_count(&signature_output(datagen->signature)->shape);
    *rule = (struct fill_rule){.kind = FILL_LIST,
                               .list = values,
                               .list_count = is_broadcast || type->is_integer ||
                                                     datagen->problem->declared.lacks_special_values
                                                 ? ORDINARY
                                             : type->has_infinity ? COUNT_OF(values)
                                                                  : FINITE,
                               .offset = is_broadcast ? datagen->recipe->round : 0,
                               .stride = 1};
}

// The inputs alternate, so each sees half of the rounds. A second input gets points only if it is a
// float, and has enough elements for most of them.
void edges_choose_pair(const struct datagen *datagen, struct fill_rule *first,
                       struct fill_rule *second) {
    enum { FEWEST_ELEMENTS = 8 };
    const struct edge_request request = {.most = (double)INFINITY, .has_specials = true};
    struct recipe *recipe = datagen->recipe;
    const int round = recipe->round;
    const bool alternates = !datagen_type(datagen, second)->is_integer &&
                            !datagen_type(datagen, first)->is_integer &&
                            count_of(datagen, second) >= FEWEST_ELEMENTS;
    struct fill_rule *input = alternates && round % 2 ? second : first;
    recipe->round = alternates ? round / 2 : round;
    edges_choose_input(datagen, input, count_of(datagen, input), request);
    choose_partner(datagen, input == first ? second : first);
    recipe->round = round;
    if (alternates)
        recipe->rounds = 2 * (int)number_divide_up(input->list_count,
                                                   number_max(number_min(count_of(datagen, first),
                                                                         count_of(datagen, second)),
                                                              FEWEST_ELEMENTS));
}

void edges_choose_products(const struct datagen *datagen) {
    const struct problem *problem = datagen->problem;
    const struct argument *dst = signature_output(datagen->signature);
    const struct summation summation = problem->op->summation(problem);
    const bool may_use_f16 = problem_fpmath_mode(problem) == FPMATH_F16 ||
                             problem_fpmath_mode(problem) == FPMATH_ANY ||
                             problem->declared.accumulator == DTYPE_F16;
    // No src may become infinite on its way to the multiplier, where it meets zeros.
    const struct edge_request request = {.most = may_use_f16 ? 6e4 : 3e38};
    if (!problem_is_forward(problem) || problem->accumulation != ACCUMULATE_STRICT ||
        summation.length == 0 ||
        (dst->dtype == DTYPE_F32 && !edge_points_has_function(problem, request)))
        return;
    struct fill_rule *src = datagen_rule(datagen, summation.source, 0);
    struct fill_rule *wei = datagen_rule(datagen, summation.weights, 0);
    const struct argument *source = datagen_argument(datagen, src);
    const int64_t depth = number_max(source->shape.dims[summation.source_axis], 1);
    const int64_t taps = number_max(summation.length / depth, 1);
    const int64_t channels = number_min(dst->shape.dims[summation.channel_axis], depth);
    const int64_t places = number_min(shape_count(&source->shape) / depth,
                                      shape_count(&dst->shape) /
                                          number_max(dst->shape.dims[summation.channel_axis], 1));
    *wei = (struct fill_rule){.kind = FILL_ONE_HOT,
                              .unit = datagen_type(datagen, wei)->is_integer ? wei->unit : 1,
                              .negated = src->lowest == 0 && wei->lowest < 0,
                              .length = summation.length,
                              .stride = summation.stride,
                              .offset = taps};
    // Channel n takes element n of each row. Windows over images overlap in the points that they
    // read.
    const bool has_rows =
        shape_count_between(&source->shape, summation.source_axis + 1, source->shape.rank) == 1;
    const bool reads_all = places * depth == shape_count(&source->shape) &&
                           (has_rows || taps == 1) && summation.length == depth * taps;
    edges_choose_input(datagen, src, channels * places / (reads_all ? 1 : 4), request);
    src->length = depth;
    src->live = has_rows ? channels : 0;
    datagen->recipe->has_single_terms = true;
}

// Test data for reduction. Each output is aimed at a level of its own, of either sign, and one of
// its terms is marked: that term is the maximum, or gives about half of the sum. The mark is last
// in the first output, first in the second, and then visits every other place.
#include <math.h>

#include "base/number.h"
#include "base/random.h"
#include "base/vector.h"
#include "data/edges.h"
#include "data/epilogue.h"
#include "data/narrow_sums.h"
#include "data/row_fill.h"
#include "ops/common/fold.h"
#include "ops/reduction/reduction.h"
#include "problem/declaration.h"

// Sums of multiples of a unit are kept below this many units, where f32 adds them exactly.
#define EXACT_UNITS 0x1p22
#define HIGHEST_LEVEL 1.7 // times the deviation

// A small case has a pass again, for at most so many rounds and elements in all.
enum { MOST_ROUNDS = 24, MOST_ELEMENTS = 1 << 19 };

enum stream { STREAM_LEVELS = -1, STREAM_SIGNS = -2 };

// The rule's `center` is the deviation of the levels, and its `unit` what all terms are multiples
// of, or 0. Its `offset` is how many marks the passes before this one have placed, and `negated`
// gives the first output a negative level.
struct term {
    const struct fill_rule *rule;
    const struct reduction_params *params;
    enum pass pass;
    const struct dtype_info *type;
    int64_t count, output, place;
    int64_t mark;
    double level;
    double draws[2]; // from 0 up to 1
};

static int64_t place_of_mark(int64_t turn, int64_t count) {
    const int64_t step = count % 1021 ? 1021 : 1019;
    return turn == 1 ? 0 : count - 1 - turn % count * step % count;
}

static void start_output(struct term *term) {
    const struct fill_rule *rule = term->rule;
    const double draw =
        random_fraction(random_key(rule->key, (uint64_t)STREAM_LEVELS), term->output);
    const bool is_negative = rule->lowest < 0 && term->output % 2 != rule->negated;
    term->mark = place_of_mark(rule->offset + term->output, term->count);
    term->level = (is_negative ? -1 : 1) * rule->center * (0.15 + (HIGHEST_LEVEL - 0.15) * draw);
}

// Rounds up or down at random, so that values below one unit become rare units with the same mean.
static double on_grid(const struct term *term, double x) {
    const double unit = term->rule->unit;
    return unit > 0 ? floor(x / unit + term->draws[1]) * unit : x;
}

// A maximum with a negative level has only negative terms, which shows one that starts from zero.
static double extreme_term(const struct term *term) {
    const struct fill_rule *rule = term->rule;
    const double sign = term->params->algorithm == REDUCTION_MAX ? 1 : -1;
    if (term->place == term->mark)
        return on_grid(term, term->level);
    const double near = term->level - sign * greater(rule->center / 8, 2 * rule->unit);
    const double far = clamp(near - sign * 3 * rule->center, rule->lowest, rule->highest);
    return on_grid(term, near + (far - near) * term->draws[0]);
}

static bool is_live(const struct term *term) {
    return narrow_sums_is_live(term->rule, term->output, term->place, term->count);
}

// The few terms for a narrow accumulator are all of one size, and three in four have one sign.
static double thin_sum_term(const struct term *term) {
    const bool is_mean = term->params->algorithm == REDUCTION_MEAN;
    const double size = term->rule->center * (is_mean ? 1 : 1 / sqrt((double)term->rule->live));
    const bool is_negative = term->rule->lowest < 0 && (term->draws[0] < 0.25) != (term->level < 0);
    return is_live(term)
               ? (is_negative ? -1 : 1) * on_grid(term, size * (0.75 + term->draws[0] / 4))
               : 0;
}

static double sum_term(const struct term *term) {
    const double count = (double)term->count;
    const bool is_mean = term->params->algorithm == REDUCTION_MEAN;
    const double half = term->level * (is_mean ? count : 1) / 2;
    const double reach =
        term->rule->lowest == 0 ? half / count : term->rule->center / (is_mean ? 1 : sqrt(count));
    return on_grid(term, half / count + reach * (2 * term->draws[0] - 1) +
                             (term->place == term->mark ? half : 0));
}

// Most factors are 1 or -1, or no product would stay in range. A factor has the sign of its mirror
// image, so that the product has the sign of its level, and changes it if a negative one is lost.
static double product_term(const struct term *term) {
    static const double coarse[] = {2, 0.5, 1.5, 0.75};
    const struct fill_rule *rule = term->rule;
    const int64_t mirror = term->count - 1 - term->place;
    const uint64_t key =
        random_key(random_key(rule->key, (uint64_t)STREAM_SIGNS), (uint64_t)term->output);
    const bool is_negative = rule->lowest < 0 && mirror != term->place &&
                             random_fraction(key, number_min(term->place, mirror)) < 0.5;
    const double sign = is_negative ? -1 : 1;
    if (term->place == term->mark)
        return sign *
               copysign(greater(on_grid(term, fabs(term->level) / 2), 2 * rule->unit), term->level);
    const double share = (rule->unit > 0 ? 1.5 : 48) / (double)term->count;
    if (term->draws[1] >= share)
        return sign;
    return sign * (rule->unit == 0           ? exp2(0.6 * term->draws[0] - 0.3)
                   : !term->type->is_integer ? coarse[(int)(4 * term->draws[0])]
                                             : 2 + (term->draws[0] > 0.7));
}

// After the main pass the sums lie on either side of epsilon in turn. They also have fewer terms
// then, where the bound grows with the number of terms.
static double norm_term(const struct term *term) {
    const double p = clamp((double)term->params->p, 1, 1e6);
    const double epsilon = (double)term->params->epsilon;
    const double size = fabs(term->level);
    const double sum = term->pass != PASS_MAIN && epsilon > 0
                           ? epsilon * size / term->rule->center * (term->level < 0 ? 0.3 : 3)
                       : reduction_has_root(term->params) ? pow(size, p)
                                                          : size;
    const double most_terms = term->pass == PASS_EXACT ? 256
                              : term->pass == PASS_MIRRORED && term->type->bits < 32
                                  ? 4096
                                  : (double)INFINITY;
    const int64_t thin = term->rule->live;
    const double live = thin ? (double)thin : lesser((double)term->count, most_terms);
    const double draw =
        thin ? term->draws[1] + !is_live(term) : term->draws[1] * (double)term->count / live;
    if (term->place != term->mark && draw >= 1)
        return 0;
    const double share = term->place == term->mark ? 0.5 : (0.1 + 0.8 * term->draws[0]) / live;
    const double power = clamp(sum, 1e-20, 1e20) * share;
    const double x = p == 1 ? power : p == 2 ? sqrt(power) : pow(power, 1 / p);
    return (term->place == term->mark ? term->draws[1] : draw) < 0.5 ? -x : x;
}

// The marked term is a chosen point, and the others leave it as it is.
static double edge_term(const struct term *term) {
    const enum reduction_algorithm algorithm = term->params->algorithm;
    if (term->place != term->mark && algorithm != REDUCTION_MAX && algorithm != REDUCTION_MIN)
        return algorithm == REDUCTION_MUL;
    return term->rule->list[fill_place_in_list(term->rule, term->output)];
}

static double value_of(const struct term *term) {
    if (term->rule->list)
        return edge_term(term);
    const enum reduction_algorithm algorithm = term->params->algorithm;
    const double value = reduction_has_powers(term->params) ? norm_term(term)
                         : algorithm == REDUCTION_MUL       ? product_term(term)
                         : algorithm <= REDUCTION_MIN       ? extreme_term(term)
                         : term->rule->live                 ? thin_sum_term(term)
                                                            : sum_term(term);
    return clamp(value, term->rule->lowest, term->rule->highest);
}

// A row lies along the innermost axis, so either its output or its place is the same throughout.
static void write_source(const struct row_fill *fill, int64_t row, double *values) {
    const struct fold fold = fold_of(fill->operands.problem);
    const struct fold_position first = fold_locate(&fold, rows_start(&fill->rows, row));
    const bool is_folded = fold.rank && fold.is_folded[fold.rank - 1];
    const uint64_t key = row_fill_key(fill, row);
    struct term term = {.rule = fill->rule,
                        .params = reduction_params(fill->operands.problem),
                        .pass = fill->pass,
                        .type = dtype_info(fill->tensor->dtype),
                        .count = fold.terms};
    for (int64_t i = 0; i < fill->rows.length; i++) {
        term.output = first.output + (is_folded ? 0 : i);
        term.place = first.place + (is_folded ? i : 0);
        term.draws[0] = random_fraction(key, 2 * i);
        term.draws[1] = random_fraction(key, 2 * i + 1);
        if (i == 0 || !is_folded)
            start_output(&term);
        values[i] = value_of(&term);
    }
}

static void choose_rows(const struct datagen *datagen, struct fill_rule *rule) {
    const struct shape *shape = &datagen->problem->shapes[0];
    int axis = (int)shape->rank - 1;
    while (axis > 0 && shape->dims[axis] == 1)
        axis--;
    row_fill_choose(datagen, rule, axis, write_source);
}

// How large a term and the magnitudes of all terms together are, for a result of size 1.
struct sizes {
    double term, all;
};

static struct sizes sizes_of(const struct problem *problem, const struct fill_rule *rule) {
    const enum reduction_algorithm algorithm = reduction_params(problem)->algorithm;
    const double count = greater((double)(rule->live ? rule->live : fold_of(problem).terms), 1);
    if (algorithm == REDUCTION_MEAN)
        return (struct sizes){1, 2 * count};
    if (algorithm != REDUCTION_SUM)
        return (struct sizes){1, 1};
    return rule->lowest == 0 ? (struct sizes){1 / count, 2}
                             : (struct sizes){1 / sqrt(count), 2 + sqrt(count)};
}

static double power_of_two_below(double x) {
    return ldexp(1, ilogb(x));
}

// The finest unit near `wanted` on which sums are exact, and which the type can hold.
static double float_unit(const struct datagen *datagen, const struct fill_rule *rule,
                         double wanted) {
    const struct dtype_info *type = datagen_type(datagen, rule);
    const double units =
        rule->live ? 1 / declaration_accumulator(datagen->problem).roundoff : EXACT_UNITS;
    const double exact = 2 * rule->center * sizes_of(datagen->problem, rule).all / units;
    return power_of_two_below(clamp(greater(wanted, exact),
                                    ldexp(1, (int)number_max(1 - type->exponent_bias, -60)),
                                    type->highest / 8));
}

// Integers fill their whole range in the main pass, as far as dst and exact sums allow. Long sums
// of a narrow float are on a grid in every pass, since they have only the worst-case bound
// otherwise.
void reduction_choose_data(const struct datagen *datagen) {
    enum { LONG_SUM = 256 };
    const struct problem *problem = datagen->problem;
    const struct reduction_params *params = reduction_params(problem);
    const struct fold fold = fold_of(problem);
    struct fill_rule *rule = datagen_rule(datagen, PORT_SRC, 0);
    const struct dtype_info *type = datagen_type(datagen, rule);
    const int turn = (int)datagen->recipe->pass + datagen->recipe->round;
    rule->offset = turn * fold.outputs;
    rule->negated = turn % 2;
    if (params->algorithm > REDUCTION_MIN && params->algorithm != REDUCTION_MUL)
        narrow_sums_choose_rows(datagen, rule, fold.outputs, fold.terms);
    const struct sizes sizes = sizes_of(problem, rule);
    const struct target target =
        target_before_post_ops(problem, datagen_first_stage(datagen), datagen->pass != PASS_MAIN);
    const bool is_sum = params->algorithm == REDUCTION_SUM || params->algorithm == REDUCTION_MEAN;
    datagen_quantization(datagen, QUANTIZED_SRC, rule);
    const double wanted = !type->is_integer ? target.deviation
                          : datagen->pass == PASS_MAIN
                              ? lesser(target.most, EXACT_UNITS / sizes.all)
                              : lesser(target.deviation, 64);
    rule->center = lesser(greater(wanted, type->is_integer ? 4 : 0),
                          type->highest / HIGHEST_LEVEL / sizes.term);
    // A case with one output needs a pass in which that does not saturate.
    if (datagen->pass == PASS_EXACT && dtype_is_int8(problem->dtypes[MAIN_DST]) &&
        rule->center > 16)
        rule->center /= 3;
    // On the coarse grid even f16 would sum a few hundred terms exactly.
    const double steps = problem->declared.is_of_plugin && datagen->pass != PASS_EXACT ? 4096 : 32;
    rule->unit =
        type->is_integer ? 1
        : datagen->pass == PASS_EXACT || (is_sum && type->bits < 32 && fold.terms > LONG_SUM)
            ? float_unit(datagen, rule, rule->center * sizes.term / steps)
            : 0;
    choose_rows(datagen, rule);
    datagen_epilogue(datagen, rule->center);
    datagen->recipe->misses_curve = true;
    datagen->recipe->misses_terms = reduction_has_powers(params);
}

static int most_rounds(const struct problem *problem) {
    const int64_t elements = number_max(shape_count(&problem->shapes[0]), 1);
    return (int)number_max(number_min(MOST_ELEMENTS / elements, MOST_ROUNDS), 1);
}

// Results are multiples of half a step of dst. A case with few outputs gets more rounds, until the
// mark has been everywhere.
void reduction_choose_ties(const struct datagen *datagen) {
    enum { ENOUGH_OUTPUTS = 96 };
    const struct problem *problem = datagen->problem;
    const struct dtype_info *dst = dtype_info(problem->dtypes[MAIN_DST]);
    const struct fold fold = fold_of(problem);
    struct fill_rule *rule = datagen_rule(datagen, PORT_SRC, 0);
    const double half = dst->is_integer ? 0.5 : ldexp(rule->center, -1 - dst->mantissa_bits);
    const bool is_mean = reduction_params(problem)->algorithm == REDUCTION_MEAN;
    if (!datagen_type(datagen, rule)->is_integer && (dst->is_integer || dst->bits < 32))
        rule->unit = float_unit(datagen, rule, is_mean ? half * (double)fold.terms : half);
    datagen->recipe->rounds = (int)number_min(
        number_divide_up(number_max(fold.terms, ENOUGH_OUTPUTS), number_max(fold.outputs, 1)),
        most_rounds(problem));
}

// A norm has no neutral terms that would leave a point as it is.
void reduction_choose_edges(const struct datagen *datagen) {
    const struct problem *problem = datagen->problem;
    struct fill_rule *rule = datagen_rule(datagen, PORT_SRC, 0);
    if (reduction_has_powers(reduction_params(problem)))
        return;
    rule->live = 0;
    edges_choose_input(datagen, rule, fold_of(problem).outputs,
                       (struct edge_request){.most = (double)INFINITY, .has_specials = true});
    choose_rows(datagen, rule);
    datagen->recipe->rounds = (int)number_min(datagen->recipe->rounds, most_rounds(problem));
}

// Test data for reduction. Each output is aimed at a level of its own, of either sign, and one of
// its terms is marked: that term is the maximum, or gives about half of the sum. The mark is last
// in the first output, first in the second, and then visits every other place.
#include <math.h>

#include "base/inline.h"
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

// For the formulas that are compiled into vector loops.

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
    double live;     // how many of a norm's terms are not 0
    double power;    // what the powers of a norm's terms add up to
    double draws[2]; // from 0 up to 1
};

static int64_t step_of_marks(int64_t count) {
    return count % 1021 ? 1021 : 1019;
}

static inline double level_of(const struct fill_rule *rule, uint64_t key, int64_t output) {
    const double odd_sign = rule->lowest < 0 && !rule->negated ? -1 : 1;
    const double even_sign = rule->lowest < 0 && rule->negated ? -1 : 1;
    return (output & 1 ? odd_sign : even_sign) * rule->center *
           (0.15 + (HIGHEST_LEVEL - 0.15) * random_fraction(key, output));
}

// Rounds up or down at random, so that values below one unit become rare units with the same mean.
INLINE double on_grid(const struct term *term, double x) {
    const double unit = term->rule->unit;
    return unit > 0 ? floor(x / unit + term->draws[1]) * unit : x;
}

// A maximum with a negative level has only negative terms, which shows one that starts from zero.
INLINE double extreme_term(const struct term *term) {
    const struct fill_rule *rule = term->rule;
    const double sign = term->params->algorithm == REDUCTION_MAX ? 1 : -1;
    const double near = term->level - sign * greater(rule->center / 8, 2 * rule->unit);
    const double far = clamp(near - sign * 3 * rule->center, rule->lowest, rule->highest);
    return on_grid(term,
                   term->place == term->mark ? term->level : near + (far - near) * term->draws[0]);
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

INLINE double sum_term(const struct term *term) {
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

// After the main pass the sums lie on either side of epsilon in turn.
static double power_of(const struct term *term, double level) {
    const double p = clamp((double)term->params->p, 1, 1e6);
    const double epsilon = (double)term->params->epsilon;
    const double size = fabs(level);
    const double sum = term->pass != PASS_MAIN && epsilon > 0
                           ? epsilon * size / term->rule->center * (level < 0 ? 0.3 : 3)
                       : !reduction_has_root(term->params) || p == 1 ? size
                       : p == 2                                      ? size * size
                                                                     : pow(size, p);
    return clamp(sum, 1e-20, 1e20);
}

// The sums have fewer terms after the main pass, where the bound grows with the number of terms.
static double live_terms(const struct term *term) {
    const double most_terms = term->pass == PASS_EXACT ? 256
                              : term->pass == PASS_MIRRORED && term->type->bits < 32
                                  ? 4096
                                  : (double)INFINITY;
    return term->rule->live ? (double)term->rule->live : lesser((double)term->count, most_terms);
}

// A term is 0 if `draw` is 1 or more.
INLINE double rooted_term(const struct term *term, double p, double draw) {
    const bool is_marked = term->place == term->mark;
    const double power =
        term->power * (is_marked ? 0.5 : (0.1 + 0.8 * term->draws[0]) / term->live);
    const double x = p == 1 ? power : p == 2 ? sqrt(power) : pow(power, 1 / p);
    const double own_draw = is_marked ? term->draws[1] : draw;
    return own_draw >= 1 ? 0 : own_draw < 0.5 ? -x : x;
}

INLINE double square_root_term(const struct term *term) {
    return rooted_term(term, 2, term->draws[1] * (double)term->count / term->live);
}

static double norm_term(const struct term *term) {
    return rooted_term(term, clamp((double)term->params->p, 1, 1e6),
                       term->rule->live ? term->draws[1] + !is_live(term)
                                        : term->draws[1] * (double)term->count / term->live);
}

static double any_term(const struct term *term) {
    const enum reduction_algorithm algorithm = term->params->algorithm;
    return reduction_has_powers(term->params) ? norm_term(term)
           : algorithm == REDUCTION_MUL       ? product_term(term)
           : algorithm <= REDUCTION_MIN       ? extreme_term(term)
           : term->rule->live                 ? thin_sum_term(term)
                                              : sum_term(term);
}

// Neighbours in a row, which lies along the innermost axis. So either their output or their place
// is the same throughout.
struct run {
    struct term first;
    bool is_folded;
    uint64_t key;
    int64_t start, count; // in the row
    int64_t marks[RUN_LENGTH];
    double levels[RUN_LENGTH], powers[RUN_LENGTH];
};

// From one output to the next, the mark moves back by a fixed step.
VECTORIZED static void aim_run(struct run *run) {
    const struct term *term = &run->first;
    const struct fill_rule rule = *term->rule;
    const uint64_t key = random_key(rule.key, (uint64_t)STREAM_LEVELS);
    const int64_t outputs = run->is_folded ? 1 : run->count;
    const int64_t turn = rule.offset + term->output;
    const int64_t step = step_of_marks(term->count) % term->count;
    int64_t mark = term->count - 1 - turn % term->count * step % term->count;
    for (int64_t i = 0; i < outputs; i++) {
        run->marks[i] = turn + i == 1 ? 0 : mark;
        mark += (mark < step ? term->count : 0) - step;
    }
    for (int64_t i = 0; i < outputs; i++)
        run->levels[i] = level_of(&rule, key, term->output + i);
    const bool has_powers = reduction_has_powers(term->params);
    for (int64_t i = 0; i < outputs; i++)
        run->powers[i] = has_powers ? power_of(term, run->levels[i]) : 0;
    for (int64_t i = outputs; i < run->count; i++) {
        run->marks[i] = run->marks[0];
        run->levels[i] = run->levels[0];
        run->powers[i] = run->powers[0];
    }
}

INLINE void write_terms(const struct run *run, double (*formula)(const struct term *term),
                        double *restrict values) {
    const struct fill_rule rule = *run->first.rule;
    const struct reduction_params params = *run->first.params;
    const int64_t place_step = run->is_folded;
    struct term term = run->first;
    term.rule = &rule;
    term.params = &params;
    for (int64_t i = 0; i < run->count;
         i++, term.place += place_step, term.output += 1 - place_step) {
        term.mark = run->marks[i];
        term.level = run->levels[i];
        term.power = run->powers[i];
        term.draws[0] = random_fraction(run->key, 2 * (run->start + i));
        term.draws[1] = random_fraction(run->key, 2 * (run->start + i) + 1);
        values[i] = clamp(formula(&term), rule.lowest, rule.highest);
    }
}

// The usual algorithms get a loop each.
VECTORIZED static void write_run(const struct run *restrict run, double *restrict values) {
    const struct reduction_params *params = run->first.params;
    const bool is_thin = run->first.rule->live;
    if (params->algorithm <= REDUCTION_MIN)
        write_terms(run, extreme_term, values);
    else if (!is_thin &&
             (params->algorithm == REDUCTION_SUM || params->algorithm == REDUCTION_MEAN))
        write_terms(run, sum_term, values);
    else if (!is_thin && reduction_has_powers(params) && params->p == 2)
        write_terms(run, square_root_term, values);
    else
        write_terms(run, any_term, values);
}

// The marked term is a chosen point, and the others leave it as it is.
static void write_edges(const struct run *run, double *values) {
    const struct term *term = &run->first;
    const enum reduction_algorithm algorithm = term->params->algorithm;
    double point = 0;
    for (int64_t i = 0; i < run->count; i++) {
        const bool is_point =
            algorithm <= REDUCTION_MIN || term->place + (run->is_folded ? i : 0) == run->marks[i];
        if (run->is_folded ? i == 0 : is_point)
            point = term->rule->list[fill_place_in_list(term->rule, term->output + i)];
        values[i] = is_point ? point : algorithm == REDUCTION_MUL;
    }
}

static void write_source(const struct row_fill *fill, int64_t row, double *values) {
    const struct fold fold = fold_of(fill->operands.problem);
    const struct fold_position first = fold_locate(&fold, rows_start(&fill->rows, row));
    struct run run;
    run.first = (struct term){.rule = fill->rule,
                              .params = reduction_params(fill->operands.problem),
                              .pass = fill->pass,
                              .type = dtype_info(fill->tensor->dtype),
                              .count = fold.terms};
    run.first.live = live_terms(&run.first);
    run.is_folded = fold.rank && fold.is_folded[fold.rank - 1];
    run.key = row_fill_key(fill, row);
    for (run.start = 0; run.start < fill->rows.length; run.start += RUN_LENGTH) {
        run.count = number_min(RUN_LENGTH, fill->rows.length - run.start);
        run.first.output = first.output + (run.is_folded ? 0 : run.start);
        run.first.place = first.place + (run.is_folded ? run.start : 0);
        aim_run(&run);
        (fill->rule->list ? write_edges : write_run)(&run, values + run.start);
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

#include "check/draws.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/random.h"
#include "ref/dropout.h"

// A right kernel fails one test with a probability below 2 exp(-28.4), which is 1e-12.
#define MOST_SURPRISE 28.4

// A kernel may draw no more than 16 random bits for dropout, and 8 for rounding.
#define DROPOUT_RESOLUTION 0x1p-16
#define ROUNDING_RESOLUTION 0x1p-8

// Roundings are sampled, since each takes the scalar reference.
enum { MOST_ROUNDINGS = 4096, FEWEST_ROUNDINGS = 512, MOST_TERMS = 1 << 22 };

// So many roundings on each side of the middle tell a fair kernel from one that rounds to nearest.
enum { ENOUGH_ROUNDINGS = 200 };

// oneDNN promises each element's probability, and without an offset it draws once for this many.
enum { BLOCK = 4 };
enum { LONGEST_VECTOR = 64 };

enum choice { DROPPED, KEPT, UNKNOWN };

static void add_events(struct events *events, int64_t trials, int64_t hits, double probability,
                       double slack) {
    events->trials += trials;
    events->hits += hits;
    events->expected += (double)trials * probability;
    events->slack += (double)trials * slack;
}

// The caller frees them.
static uint8_t *read_choices(const struct tensor *mask, const struct inferred_mask *inferred) {
    const int64_t count = shape_count(&mask->shape);
    uint8_t *choices = memory_new((size_t)count + 1, 1);
    for (int64_t i = 0; i < count; i++)
        choices[i] = inferred && !inferred->is_certain[i] ? UNKNOWN : tensor_get(mask, i) != 0;
    return choices;
}

static void count_pairs(struct events *alike, const uint8_t *first, const uint8_t *second,
                        int64_t count, double dropping) {
    int64_t trials = 0;
    int64_t hits = 0;
    for (int64_t i = 0; i < count; i++) {
        trials += first[i] != UNKNOWN && second[i] != UNKNOWN;
        hits += first[i] != UNKNOWN && first[i] == second[i];
    }
    add_events(alike, trials, hits, 1 - 2 * dropping * (1 - dropping), 2 * DROPOUT_RESOLUTION);
}

// No element is in two pairs of a kind, so that the pairs are independent.
static void count_pairs_apart(struct events *alike, const uint8_t *choices, int64_t count,
                              int64_t distance, double dropping) {
    for (int64_t i = 0; i + 2 * distance <= count; i += 2 * distance)
        count_pairs(alike, choices + i, choices + i + distance, distance, dropping);
}

static void count_dropout(struct draws *draws, const struct operands *operands,
                          const struct tensor *mask, const struct inferred_mask *inferred) {
    const double dropping = tensor_get(operands_require(operands, PORT_DROPOUT_PROBABILITY), 0);
    const void *seed = operands_require(operands, PORT_DROPOUT_SEED)->data;
    const int64_t count = shape_count(&mask->shape);
    uint8_t *choices = read_choices(mask, inferred);
    int64_t counts[UNKNOWN + 1] = {0};
    for (int64_t i = 0; i < count; i++)
        counts[choices[i]]++;
    add_events(&draws->kept, counts[DROPPED] + counts[KEPT], counts[KEPT], 1 - dropping,
               DROPOUT_RESOLUTION);
    const int64_t row = mask->shape.dims[mask->shape.rank - 1];
    draws->block = number_min(count, BLOCK);
    count_pairs_apart(&draws->alike_in_block, choices, count, 1, dropping);
    count_pairs_apart(&draws->alike[PAIR_BLOCKS], choices, count, BLOCK, dropping);
    count_pairs_apart(&draws->alike[PAIR_VECTORS], choices, count, LONGEST_VECTOR, dropping);
    count_pairs_apart(&draws->alike[PAIR_ROWS], choices, count, row % BLOCK ? BLOCK * row : row,
                      dropping);
    if (!draws->earlier_mask) {
        draws->earlier_mask = choices;
        memcpy(draws->earlier_seed, seed, sizeof draws->earlier_seed);
        return;
    }
    const bool has_same_seed = memcmp(draws->earlier_seed, seed, sizeof draws->earlier_seed) == 0;
    count_pairs(&draws->alike[has_same_seed ? PAIR_OFFSETS : PAIR_SEEDS], draws->earlier_mask,
                choices, count, dropping);
    free(choices);
    draws_free(draws);
}

// A value counts if all that it may be lies between the same two normal numbers of the type.
static void count_rounding(struct draws *draws, const struct reference *reference, int64_t index,
                           double got) {
    const enum dtype dtype = reference->epilogue.dtype;
    const struct dtype_info *type = dtype_info(dtype);
    double value = 0;
    double error = 0;
    struct intervals run;
    reference->type->element(reference->core, index, &value, &error);
    interval_run(&reference->epilogue, index, 1, &value, &error, &run);
    if (run.unjudged[0] != 0 || run.low[0] < type->lowest || run.high[0] > type->highest)
        return;
    const double size = fabs(run.low[0] + run.high[0]) / 2;
    const double spacing = interval_spacing(dtype, size);
    const double inner = floor(size / spacing) * spacing;
    const double fraction = (size - inner) / spacing;
    const double doubt = (run.high[0] - run.low[0]) / 2 / spacing;
    if (inner < interval_least_normal(dtype) || doubt > 1.0 / 32 || fraction <= doubt ||
        fraction + doubt >= 1)
        return;
    // The way to an 8-bit or 4-bit float may lead through the 8 bits of bf16.
    const double detour =
        type->bits <= 8 && !type->is_integer ? ldexp(1, type->mantissa_bits - 8) : 0;
    add_events(&draws->away[fraction >= 0.5], 1, fabs(got) > inner, fraction,
               doubt + detour + ROUNDING_RESOLUTION);
}

// Takes one output from each of many equal stretches.
static void count_roundings(struct draws *draws, const struct reference *reference,
                            const struct tensor *output, const struct inferred_mask *inferred) {
    const int64_t count = shape_count(&output->shape);
    const int64_t affordable = MOST_TERMS / number_max(reference->terms, 1);
    const int64_t stretch = number_divide_up(
        count, number_min(MOST_ROUNDINGS, number_max(affordable, FEWEST_ROUNDINGS)));
    for (int64_t start = 0; start < count; start += stretch) {
        const int64_t index =
            start + random_below(0, (uint64_t)start, number_min(stretch, count - start));
        if (!inferred || inferred->is_certain[index])
            count_rounding(draws, reference, index, tensor_get(output, index));
    }
}

void draws_count(struct draws *draws, const struct operands *operands,
                 const struct references *references) {
    const struct inferred_mask *inferred = references->inferred;
    if (!references->at)
        return;
    for (int i = 0; i < operands->signature->count; i++) {
        const struct reference *reference = references->at[i];
        if (!reference || !reference->epilogue.is_stochastic ||
            dtype_info(reference->epilogue.dtype)->bits >= 32)
            continue;
        draws->rounded = operands->signature->at[i].name;
        count_roundings(draws, reference, &operands->tensors[i], inferred);
    }
    const struct tensor *mask =
        inferred ? &inferred->kept : operands_get(operands, PORT_DROPOUT_MASK, 0);
    if (mask && shape_count(&mask->shape))
        count_dropout(draws, operands, mask, inferred);
}

static double divergence_term(double seen, double expected) {
    return seen > 0 ? seen * log(seen / expected) : 0;
}

// Hoeffding's bound in its relative-entropy form, at the nearest sum that the slack allows. Up to
// `block` events may depend on each other.
static bool is_surprising(const struct events *events, int64_t block) {
    const double trials = (double)events->trials;
    const double hits = (double)events->hits;
    const double expected =
        clamp(hits, events->expected - events->slack, events->expected + events->slack);
    return divergence_term(hits, expected) + divergence_term(trials - hits, trials - expected) >
           MOST_SURPRISE * (double)block;
}

static bool reject(const struct events *events, const char *tensor, const char *what,
                   struct check_result *check, struct outcome *outcome) {
    check->errors = 1;
    text_copy(check->tensor, sizeof check->tensor, tensor);
    text_copy(check->data, sizeof check->data, "main");
    return outcome_end(outcome, STATUS_FAILED,
                       "%" PRId64 " of %" PRId64 " %s, where about %.0f should be", events->hits,
                       events->trials, what, events->expected);
}

static bool mask_is_fair(const struct draws *draws, struct check_result *check,
                         struct outcome *outcome) {
    static const char independent[] = "Each element needs a random number of its own; derive it "
                                      "from the element's place in the whole tensor.";
    static const struct {
        const char *what, *diagnosis, *advice;
    } pairings[PAIRING_COUNT] = {
        {"pairs 4 elements apart are alike in dropout's mask", "correlated-mask", independent},
        {"pairs 64 elements apart are alike in dropout's mask", "correlated-mask", independent},
        {"pairs whole rows apart are alike in dropout's mask", "correlated-mask", independent},
        {"elements of dropout's mask are unchanged by another seed", "seed-ignored",
         "The mask must change with the seed; read it on every execution."},
        {"elements of dropout's mask are unchanged by another offset", "seed-ignored",
         "The mask must change with the offset; read it on every execution."},
    };
    const struct events *kept = &draws->kept;
    const bool is_mixed = kept->hits > 0 && kept->hits < kept->trials;
    for (int i = 0; i < PAIRING_COUNT; i++) {
        // A wrong rate changes how often pairs are alike too, but does not make them all so.
        const struct events *alike = &draws->alike[i];
        if (!is_surprising(alike, draws->block) ||
            (is_surprising(kept, draws->block) && !(is_mixed && alike->hits == alike->trials)))
            continue;
        check_result_diagnose(check, pairings[i].diagnosis, pairings[i].advice);
        return reject(alike, PORT_DROPOUT_MASK, pairings[i].what, check, outcome);
    }
    if (!is_surprising(kept, draws->block)) {
        if (is_surprising(&draws->alike_in_block, 2) && !*check->note)
            text_copy(check->note, sizeof check->note,
                      "neighbours are dropped together: up to 4 of them share a random number");
        return true;
    }
    check_result_diagnose(check, "dropout-rate",
                          "Each element must be dropped with the given probability; check the "
                          "range of the random numbers, and the comparison with them.");
    return reject(kept, PORT_DROPOUT_MASK, "elements are kept by dropout", check, outcome);
}

static const char *name_bias(const struct events away[2]) {
    const bool is_seldom[] = {(double)away[0].hits < away[0].expected / 2,
                              (double)away[1].hits < away[1].expected / 2};
    return is_seldom[0] && is_seldom[1] ? "The conversion mostly rounds toward zero"
           : is_seldom[0] && (double)away[1].hits > away[1].expected
               ? "The conversion mostly rounds to nearest"
               : "The conversion is biased";
}

static bool rounding_is_fair(const struct draws *draws, struct check_result *check,
                             struct outcome *outcome) {
    const struct events *away = draws->away;
    for (int side = 1; side >= 0; side--) {
        char advice[sizeof check->advice];
        char what[128];
        if (!is_surprising(&away[side], 1))
            continue;
        text_format(advice, sizeof advice,
                    "%s. Stochastic rounding must choose each neighbour in proportion to its "
                    "nearness; add random bits to all the bits that are cut off.",
                    name_bias(away));
        text_format(what, sizeof what,
                    "values of %s that are nearer to their %s neighbour are rounded outward",
                    draws->rounded, side ? "outer" : "inner");
        check_result_diagnose(check, "biased-rounding", advice);
        return reject(&away[side], draws->rounded, what, check, outcome);
    }
    if (draws->rounded && number_min(away[0].trials, away[1].trials) < ENOUGH_ROUNDINGS &&
        !*check->note)
        text_format(check->note, sizeof check->note,
                    "only %" PRId64 " values of %s had to be rounded, too few to rule out a bias",
                    away[0].trials + away[1].trials, draws->rounded);
    return true;
}

bool draws_are_fair(const struct draws *draws, struct check_result *check,
                    struct outcome *outcome) {
    return mask_is_fair(draws, check, outcome) && rounding_is_fair(draws, check, outcome);
}

void draws_free(struct draws *draws) {
    free(draws->earlier_mask);
    draws->earlier_mask = NULL;
}

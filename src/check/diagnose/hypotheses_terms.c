// Terms that a sum leaves out or counts twice, anywhere in it. Only some outputs may do so, so this
// looks for one place in the sum that explains each wrong output, and asks nothing of the others.
#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"
#include "base/number.h"
#include "check/diagnose/hypothesis.h"
#include "ref/contraction.h"

// An explanation is believed if all the places that were tried are less likely than this to fit.
#define MOST_CHANCE 1e-3
enum { MOST_TERMS = 1 << 17, LONGEST_UNROLLING = 64 };

enum extent {
    EXTENT_ONE_TAP,  // of a block of the depth, and any tap for each output
    EXTENT_ALL_TAPS, // of a block of the depth
    EXTENT_TAP,      // one tap of all of the depth
    EXTENT_COUNT
};

struct search {
    struct diagnosis *diagnosis;
    const struct contraction *contraction;
    int64_t taps;
    double *terms[WRONG_SAMPLES]; // by depth and then tap, once they are needed
    bool *fits;                   // for each place: all samples so far
};

static const double *terms_of(struct search *search, int sample) {
    const struct contraction *contraction = search->contraction;
    if (search->terms[sample])
        return search->terms[sample];
    const struct contraction_place place =
        contraction_locate(contraction, search->diagnosis->samples[sample]);
    double *terms = memory_new((size_t)(contraction->depth * search->taps), sizeof *terms);
    for (int64_t i = 0; i < contraction->depth * search->taps; i++)
        terms[i] = contraction_term(contraction, &place, i / search->taps, i % search->taps);
    return search->terms[sample] = terms;
}

// Whether the output is right but for `change` in its sum, which must be more than its error.
static bool explains(const struct diagnosis *diagnosis, int sample, double change) {
    const int64_t index = diagnosis->samples[sample];
    if (fabs(change) <= 2 * diagnosis->errors[sample] ||
        !isfinite(tensor_get(diagnosis->output, index)))
        return false;
    const struct allowed_range allowed = reference_finish(
        diagnosis->reference, index, diagnosis->values[sample] + change, diagnosis->errors[sample]);
    return allowed.judged && judge_accepts(&allowed, tensor_get(diagnosis->output, index));
}

static bool place_explains(struct search *search, int sample, enum extent extent, int64_t first,
                           int64_t end, double sign) {
    const double *terms = terms_of(search, sample);
    const bool is_tap = extent == EXTENT_TAP;
    double all = 0;
    for (int64_t tap = is_tap ? first : 0; tap < (is_tap ? end : search->taps); tap++) {
        double sum = 0;
        for (int64_t depth = is_tap ? 0 : first;
             depth < (is_tap ? search->contraction->depth : end); depth++)
            sum += terms[depth * search->taps + tap];
        if (extent == EXTENT_ONE_TAP && explains(search->diagnosis, sample, sign * sum))
            return true;
        all += sum;
    }
    return extent != EXTENT_ONE_TAP && explains(search->diagnosis, sample, sign * all);
}

// The first of the places that explain every wrong sample, or -1. A place fits an output by chance
// about as often as the output's bounds are wide beside its error.
static int64_t find_place(struct search *search, enum extent extent, int64_t block, double sign) {
    const struct diagnosis *diagnosis = search->diagnosis;
    const int64_t length = extent == EXTENT_TAP ? search->taps : search->contraction->depth;
    const int64_t places = number_divide_up(length, block);
    double chance = 64 * (double)places;
    int64_t found = -1;
    for (int sample = 0; sample < diagnosis->wrong_count; sample++) {
        int64_t fitting = 0;
        found = -1;
        for (int64_t place = places - 1; place >= 0; place--) {
            const bool is_open = sample == 0 || search->fits[place];
            const bool fits = (is_open || chance > MOST_CHANCE) &&
                              place_explains(search, sample, extent, place * block,
                                             number_min(length, (place + 1) * block), sign);
            search->fits[place] = is_open && fits;
            fitting += fits;
            found = search->fits[place] ? place : found;
        }
        if (found < 0)
            return -1;
        const int64_t index = diagnosis->samples[sample];
        const struct allowed_range right = reference_finish(
            diagnosis->reference, index, diagnosis->values[sample], diagnosis->errors[sample]);
        const struct dtype_info *type = dtype_info(diagnosis->output->dtype);
        const double step = type->is_integer ? 1 : ldexp(fabs(right.value), -type->mantissa_bits);
        const double tries = extent == EXTENT_ONE_TAP ? (double)search->taps : 1;
        chance *= lesser(1, greater((double)(fitting - 1) / (double)places,
                                    tries * (right.high - right.low + step) / 2 /
                                        fabs(tensor_get(diagnosis->output, index) - right.value)));
    }
    return chance < MOST_CHANCE ? found : -1;
}

static void try_places(struct search *search, enum extent extent, int64_t block, double sign) {
    const int64_t place = search->diagnosis->name ? -1 : find_place(search, extent, block, sign);
    if (place < 0)
        return;
    const int64_t depth = search->contraction->depth;
    char terms[128];
    if (extent == EXTENT_TAP)
        text_format(terms, sizeof terms, "tap %" PRId64 " of the kernel's %" PRId64, place,
                    search->taps);
    else if (block == 1)
        text_format(terms, sizeof terms,
                    "channel or column %" PRId64 " of the %" PRId64 " that are summed over", place,
                    depth);
    else
        text_format(terms, sizeof terms,
                    "channels or columns %" PRId64 " to %" PRId64 " of the %" PRId64
                    " that are summed over",
                    place * block, number_min((place + 1) * block, depth) - 1, depth);
    diagnosis_name(
        search->diagnosis, sign < 0 ? "lost-term" : "repeated-term",
        "The wrong outputs %s %s%s; check the bounds of the loops over the reduction, and "
        "its split into blocks.",
        sign < 0 ? "leave out" : "count twice", terms,
        extent == EXTENT_ONE_TAP && search->taps > 1 ? ", at one tap" : "");
}

void hypotheses_on_terms(struct diagnosis *diagnosis) {
    const int64_t terms = diagnosis->reference->terms;
    if (diagnosis->reference->type != &contraction_type || diagnosis->operands->has_single_terms ||
        terms < 1 || terms > MOST_TERMS)
        return;
    const struct contraction *contraction = diagnosis->reference->core;
    struct search search = {diagnosis, contraction, contraction_taps(contraction),
                            .fits = memory_new((size_t)terms, sizeof(bool))};
    for (int sign = -1; terms > 1 && sign <= 1; sign += 2) {
        for (int64_t block = 1; block == 1 || block < contraction->depth; block *= 2) {
            try_places(&search, EXTENT_ONE_TAP, block, sign);
            if (search.taps > 1 && contraction->depth > 1)
                try_places(&search, EXTENT_ALL_TAPS, block, sign);
        }
        if (search.taps > 1)
            try_places(&search, EXTENT_TAP, 1, sign);
    }
    // An unrolled loop without a remainder loses all of a short sum, which is what shrinking
    // leaves. In a library, a zero has too many other causes.
    if (terms < LONGEST_UNROLLING && diagnosis->operands->problem->declared.is_of_plugin)
        try_places(&search, search.taps > 1 ? EXTENT_ALL_TAPS : EXTENT_ONE_TAP, contraction->depth,
                   -1);
    for (int i = 0; i < WRONG_SAMPLES; i++)
        free(search.terms[i]);
    free(search.fits);
}

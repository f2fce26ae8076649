// Names a function that is wrong only for some of its inputs.
#include <math.h>

#include "base/number.h"
#include "check/diagnose/hypothesis.h"

// Stands for a step, where the function is the core's own, as a derivative is.
enum { CORE = -1 };

static double input_of_step(const struct diagnosis *diagnosis, int step, int64_t index) {
    if (step == CORE)
        return tensor_get(&diagnosis->operands->tensors[0], index);
    const struct reference *reference = diagnosis->reference;
    double x = 0;
    reference->type->element(reference->core, index, &x, &(double){0});
    for (int i = 0; i < step; i++)
        x = epilogue_step_value(&reference->epilogue.steps[i], index, x);
    return x;
}

// The inputs of a function from which wrong outputs come, for each sign.
struct band {
    double least[2], most[2];
};

static bool is_in(const struct band *band, double x) {
    return fabs(x) >= band->least[x < 0] && fabs(x) <= band->most[x < 0];
}

// Whether the function's input alone decides if an output is wrong: inside the band most are, and
// the band holds so few of all outputs that scattered errors would not keep to it.
static bool is_decided_by_input(const struct diagnosis *diagnosis, int step, struct band *band) {
    const struct judgement *judgement = diagnosis->judgement;
    const int64_t count = number_min(
        judgement->tally.total,
        number_min(4096, number_max(256, (1 << 22) / number_max(diagnosis->reference->terms, 1))));
    *band = (struct band){{(double)INFINITY, (double)INFINITY}};
    for (int i = 0; i < diagnosis->wrong_count; i++) {
        const double x = input_of_step(diagnosis, step, diagnosis->samples[i]);
        band->least[x < 0] = lesser(fabs(x), band->least[x < 0]);
        band->most[x < 0] = greater(fabs(x), band->most[x < 0]);
    }
    int64_t inside = 0;
    int64_t wrong = 0;
    int64_t ordinary = 0;
    for (int64_t i = 0; i < count; i++) {
        const int64_t index = i * judgement->tally.total / count;
        const double x = input_of_step(diagnosis, step, index);
        inside += is_in(band, x);
        wrong += is_in(band, x) && judgement->wrong[index];
        ordinary += is_in(band, x) && fabs(x) > 0.25 && fabs(x) < 2;
    }
    // All other data has passed before the edges pass.
    if (diagnosis->operands->has_edges)
        return 4 * wrong >= inside;
    const bool is_far_out = lesser(band->least[0], band->least[1]) > 16;
    return !ordinary && 4 * wrong >= 3 * inside &&
           pow((double)(inside + 1) / (double)count,
               diagnosis->wrong_count - (is_far_out ? 0 : 2)) < (is_far_out ? 0.02 : 1e-3);
}

static void name_function_range(struct diagnosis *diagnosis, const char *functions,
                                const struct band *band) {
    char inputs[128] = "";
    for (int side = 1; side >= 0; side--) {
        const double from = side ? -band->most[side] : band->least[side];
        const double to = side ? -band->least[side] : band->most[side];
        if (band->least[side] > band->most[side])
            continue;
        text_append(inputs, sizeof inputs, "%s%s %.7g", *inputs ? ", and " : "",
                    from < to ? "from" : "at", from);
        if (from < to)
            text_append(inputs, sizeof inputs, " to %.7g", to);
    }
    diagnosis_name(
        diagnosis, "function-range",
        "%s is wrong only for some inputs, such as those %s; look for an intermediate that "
        "overflows there, or a change of formula at the wrong point.",
        functions, inputs);
}

static bool is_function(const struct step *step, bool is_curved) {
    const enum algorithm algorithm = step->function.algorithm;
    return algorithm_is_eltwise(algorithm) &&
           (algorithm != ALG_RELU && algorithm != ALG_LINEAR) == is_curved;
}

// Nothing shows which of several functions is wrong, so all are named, with the first one's inputs.
static void try_steps(struct diagnosis *diagnosis, bool is_curved) {
    const struct epilogue *epilogue = &diagnosis->reference->epilogue;
    char names[128] = "";
    int first = -1;
    struct band band;
    for (int i = 0; i < epilogue->count; i++) {
        if (!is_function(&epilogue->steps[i], is_curved))
            continue;
        text_append(names, sizeof names, "%s%s", *names ? " followed by " : "",
                    algorithm_name(epilogue->steps[i].function.algorithm));
        first = first < 0 ? i : first;
    }
    if (first >= 0 && is_decided_by_input(diagnosis, first, &band))
        name_function_range(diagnosis, names, &band);
}

void symptoms_of_function_range(struct diagnosis *diagnosis) {
    const bool is_derivative = diagnosis->reference->type->is_derivative;
    struct band band;
    try_steps(diagnosis, true);
    if (!diagnosis->name && diagnosis->operands->has_edges)
        try_steps(diagnosis, false);
    if (!diagnosis->name && is_derivative && is_decided_by_input(diagnosis, CORE, &band))
        name_function_range(diagnosis, "The derivative", &band);
}

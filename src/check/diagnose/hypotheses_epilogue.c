// Mistakes between the sum and the output: a step lost, moved or changed, or a wrong conversion.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "check/diagnose/hypothesis.h"

typedef double distortion(double x, double alpha, double beta);

// A scratch copy of the reference, which each guess starts from afresh.
struct editor {
    struct diagnosis *diagnosis;
    const struct epilogue *original;
    struct reference guess;
};

static struct epilogue *restart(struct editor *editor) {
    editor->guess = *editor->diagnosis->reference;
    return &editor->guess.epilogue;
}

static const struct reference *settled(struct editor *editor) {
    epilogue_settle(&editor->guess.epilogue, editor->guess.quantum);
    return &editor->guess;
}

static const struct reference *with_distortion(struct editor *editor, int place,
                                               distortion *distort, double alpha, double beta) {
    struct epilogue *epilogue = restart(editor);
    memmove(&epilogue->steps[place + 1], &epilogue->steps[place],
            (size_t)(epilogue->count++ - place) * sizeof *epilogue->steps);
    epilogue->steps[place] = (struct step){
        .stage = STAGE_POST_OP, .function = {ALG_UNDEF, alpha, beta}, .distort = distort};
    return settled(editor);
}

struct step_name {
    char text[64];
};

static struct step_name name_of(const struct editor *editor, int place) {
    static const char *const stages[] = {"scale",     "bias",           "function", "post-op",
                                         "dst scale", "dst zero point", "dropout"};
    struct step_name name = {"the conversion to dst"};
    if (place == editor->original->count)
        return name;
    const struct step *step = &editor->original->steps[place];
    const struct operands *operands = editor->diagnosis->operands;
    if (step->stage == STAGE_POST_OP)
        text_format(name.text, sizeof name.text, "the %s post-op",
                    algorithm_name(step->function.algorithm));
    else if (step->stage == STAGE_SCALE)
        text_format(
            name.text, sizeof name.text, "the %.*s scale",
            (int)strcspn(operands->signature->at[step->operand.tensor - operands->tensors].name,
                         "_"),
            operands->signature->at[step->operand.tensor - operands->tensors].name);
    else
        text_format(name.text, sizeof name.text, "the %s", stages[step->stage]);
    return name;
}

static double converted(double x, double low, double high) {
    return nearbyint(clamp(x, low, high));
}

static double wrapped(double x, double low, double high) {
    const double span = high - low + 1;
    return nearbyint(x) - span * floor((nearbyint(x) - low) / span);
}

static void try_early_saturation(struct editor *editor, int place, const struct dtype_info *type) {
    const char *name = "saturated-early";
    for (int later = editor->original->count - 1; later >= place; later--) {
        const struct step *step = &editor->original->steps[later];
        name = step->function.algorithm == ALG_SUM ? "saturated-before-sum"
               : step->stage == STAGE_DST_SCALE    ? "saturated-before-dst-scale"
                                                   : name;
    }
    // With nothing but a relu to follow, the limits of another type are just wrong limits.
    if (type != dtype_info(editor->original->dtype) && strcmp(name, "saturated-early") == 0)
        return;
    distortion *const ways[] = {clamp, converted};
    for (int way = 0; way < COUNT_OF(ways); way++)
        diagnosis_try(
            editor->diagnosis,
            with_distortion(editor, place, ways[way], type->lowest, type->highest), name,
            "The result is saturated to %s before %s; keep it in f32 until the dst scale and "
            "zero point are applied, and convert once.",
            type->name, name_of(editor, place).text);
}

// Each rounds to a grid of `bits` significant bits, or to whole numbers if that is 0.
static double on_grid(double x, double bits, double (*to_whole)(double)) {
    const int shift = bits > 0 && isnormal(x) ? (int)bits - 1 - ilogb(x) : 0;
    return ldexp(to_whole(ldexp(x, shift)), -shift);
}

static double half_up(double x) {
    return floor(x + 0.5);
}

static const struct {
    const char *name;
    double (*to_whole)(double);
} roundings[] = {
    {"rounds ties away from zero", round},
    {"rounds ties upward", half_up},
    {"rounds toward zero", trunc},
    {"rounds down", floor},
    {"rounds up", ceil},
};

static double misrounded(double x, double bits, double rounding) {
    return on_grid(x, bits, roundings[(int)rounding].to_whole);
}

static void try_conversions(struct editor *editor) {
    struct diagnosis *diagnosis = editor->diagnosis;
    const struct dtype_info *type = dtype_info(editor->original->dtype);
    const int end = editor->original->count;
    const bool rounds_to_nearest =
        (type->is_integer || type->bits < 32) && !editor->original->is_stochastic;
    for (int i = 0; rounds_to_nearest && i < COUNT_OF(roundings); i++)
        diagnosis_try(diagnosis,
                      with_distortion(editor, end, misrounded,
                                      type->is_integer ? 0 : type->mantissa_bits + 1, i),
                      "rounding-mode",
                      "The conversion to %s %s; it must round to nearest, with ties to even.",
                      type->name, roundings[i].name);
    if (!type->is_integer)
        return;
    diagnosis_try(diagnosis, with_distortion(editor, end, wrapped, type->lowest, type->highest),
                  "wrapped",
                  "Values beyond the range of %s wrap around; saturate them before the conversion.",
                  type->name);
    for (int place = end - 1; type->bits <= 8 && place >= 0; place--) {
        try_early_saturation(editor, place, type);
        if (type->lowest == 0)
            try_early_saturation(editor, place, dtype_info(DTYPE_S8));
    }
}

// This one is fitted to the output, so it is tried last, and needs several outputs at the limit.
static void try_wrong_limits(struct editor *editor) {
    const struct tally *tally = &editor->diagnosis->judgement->tally;
    const struct dtype_info *type = dtype_info(editor->original->dtype);
    if (type->is_integer && tally->errors >= 4 && tally->most - tally->least > 8)
        diagnosis_try(
            editor->diagnosis,
            with_distortion(editor, editor->original->count, clamp, tally->least, tally->most),
            "wrong-clamp",
            "The output is clamped to %.0f..%.0f, but %s reaches %.0f..%.0f; correct the "
            "saturation limits.",
            tally->least, tally->most, type->name, type->lowest, type->highest);
}

static const struct reference *without_steps(struct editor *editor, int first, int end) {
    struct epilogue *epilogue = restart(editor);
    memmove(&epilogue->steps[first], &epilogue->steps[end],
            (size_t)(epilogue->count - end) * sizeof *epilogue->steps);
    epilogue->count -= end - first;
    return settled(editor);
}

static const struct reference *with_function(struct editor *editor, int place,
                                             struct function function) {
    struct step *step = &restart(editor)->steps[place];
    function.approximation = step->function.approximation;
    step->function = function;
    return settled(editor);
}

static void try_omissions(struct editor *editor) {
    static const char advice[] =
        "The output is as if %s%s were not there; the kernel must apply it, or decline the case.";
    const struct epilogue *epilogue = editor->original;
    int first_post_op = epilogue->count;
    int post_ops = 0;
    for (int place = 0; place < epilogue->count; place++) {
        const struct step *step = &epilogue->steps[place];
        const struct function function = step->function;
        const struct step_name name = name_of(editor, place);
        diagnosis_try(editor->diagnosis, without_steps(editor, place, place + 1),
                      "attribute-ignored", advice, "", name.text);
        if (step->stage == STAGE_DROPOUT)
            diagnosis_try(editor->diagnosis,
                          with_function(editor, place, (struct function){ALG_LINEAR, 1, 0}),
                          "attribute-ignored", advice, "the division by 1 - p in ", name.text);
        if (step->stage != STAGE_POST_OP && step->stage != STAGE_FUNCTION)
            continue;
        if (step->stage == STAGE_POST_OP && post_ops++ == 0)
            first_post_op = place;
        const bool is_sum = function.algorithm == ALG_SUM;
        for (int neutral = is_sum; neutral < 2; neutral++)
            diagnosis_try(
                editor->diagnosis,
                with_function(editor, place,
                              (struct function){function.algorithm, neutral, function.beta}),
                "attribute-ignored", advice, is_sum ? "the scale of " : "alpha of ", name.text);
        diagnosis_try(
            editor->diagnosis,
            with_function(editor, place, (struct function){function.algorithm, function.alpha, 0}),
            "attribute-ignored", advice, is_sum ? "the zero point of " : "beta of ", name.text);
    }
    if (post_ops > 1)
        diagnosis_try(editor->diagnosis,
                      without_steps(editor, first_post_op, first_post_op + post_ops),
                      "attribute-ignored", advice, "", "the chain of post-ops");
}

// A guess allows all that lies between two values of the narrow type, but only those can be stored.
static bool could_be_narrow(const struct diagnosis *diagnosis, const struct narrow_float *narrow) {
    bool fits = true;
    for (int i = 0; diagnosis->output->dtype == DTYPE_F32 && i < diagnosis->wrong_count; i++) {
        const double got = tensor_get(diagnosis->output, diagnosis->samples[i]);
        fits = fits && (!isnormal((float)got) || narrow->round(got, 0, 0) == got);
    }
    return fits;
}

static void try_lost_precision(struct editor *editor, const struct narrow_float *narrow) {
    const int last = editor->original->count - !could_be_narrow(editor->diagnosis, narrow);
    for (int place = last; place >= 0; place--) {
        const struct step_name name = name_of(editor, place);
        diagnosis_try(editor->diagnosis, with_distortion(editor, place, narrow->round, 0, 0),
                      "reduced-precision", "The result is %s before %s; keep it in f32 to the end.",
                      narrow->name, name.text);
        if (place == editor->original->count)
            continue;
        const struct function function = editor->original->steps[place].function;
        const struct function coarse = {function.algorithm, narrow->round(function.alpha, 0, 0),
                                        narrow->round(function.beta, 0, 0)};
        diagnosis_try(editor->diagnosis, with_function(editor, place, coarse), "reduced-precision",
                      "The parameters of %s are %s; keep them in f32.", name.text, narrow->name);
    }
}

static void try_confusions(struct editor *editor) {
    static const enum algorithm pairs[][2] = {
        {ALG_GELU_ERF, ALG_GELU_TANH},
        {ALG_GE, ALG_GT},
        {ALG_LE, ALG_LT},
        {ALG_MAX, ALG_MIN},
        {ALG_ADD, ALG_SUB},
        {ALG_MUL, ALG_DIV},
    };
    for (int place = 0; place < editor->original->count; place++) {
        struct function function = editor->original->steps[place].function;
        const enum algorithm right = function.algorithm;
        for (int i = 0; i < 2 * COUNT_OF(pairs); i++) {
            function.algorithm = pairs[i / 2][1 - i % 2];
            if (pairs[i / 2][i % 2] == right)
                diagnosis_try(editor->diagnosis, with_function(editor, place, function),
                              "wrong-function",
                              "For %s the kernel computes %s; it must compute %s.",
                              name_of(editor, place).text, algorithm_name(function.algorithm),
                              algorithm_name(right));
        }
        // A step that comes too early.
        for (int earlier = place - 1; earlier >= 0; earlier--) {
            struct epilogue *epilogue = restart(editor);
            memmove(&epilogue->steps[earlier + 1], &epilogue->steps[earlier],
                    (size_t)(place - earlier) * sizeof *epilogue->steps);
            epilogue->steps[earlier] = editor->original->steps[place];
            diagnosis_try(editor->diagnosis, settled(editor), "wrong-order",
                          "The kernel applies %s before %s; it must come after.",
                          name_of(editor, place).text, name_of(editor, earlier).text);
        }
    }
}

void hypotheses_on_epilogue(struct diagnosis *diagnosis) {
    struct editor *editor = memory_new(1, sizeof *editor);
    editor->diagnosis = diagnosis;
    editor->original = &diagnosis->reference->epilogue;
    try_omissions(editor);
    try_conversions(editor);
    for (int i = 0; i < NARROW_FLOATS; i++)
        try_lost_precision(editor, &hypothesis_narrow_floats[i]);
    try_confusions(editor);
    if (!diagnosis->name)
        try_wrong_limits(editor);
    free(editor);
}

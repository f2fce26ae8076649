#include "problem/declaration.h"

#include <stdlib.h>
#include <string.h>

#include "base/number.h"
#include "base/words.h"

// Those before WORD_TENSOR_CORES take a value.
enum word_kind {
    WORD_ACCUMULATOR,
    WORD_INPUTS,
    WORD_RELATIVE,
    WORD_ABSOLUTE,
    WORD_TENSOR_CORES,
    WORD_SATURATING_PAIRS,
    WORD_NO_SPECIAL_VALUES,
    WORD_COUNT
};

static const char *const keys[WORD_COUNT] = {"accumulator",      "inputs",       "function-rtol",
                                             "function-atol",    "tensor-cores", "saturating-pairs",
                                             "no-special-values"};
static const char *const examples[WORD_TENSOR_CORES] = {"f16", "tf32", "1e-4", "1e-4"};

static bool parse_accumulator(const char *text, enum dtype *dtype, struct error *error) {
    static const char *const names[] = {"f32", "f16", "bf16"};
    static const enum dtype dtypes[] = {DTYPE_F32, DTYPE_F16, DTYPE_BF16};
    int index = 0;
    if (!names_parse(NAMES(names), "accumulator", text, &index, error))
        return false;
    *dtype = dtypes[index];
    return true;
}

static bool parse_inputs(const char *text, enum fpmath_mode *mode, struct error *error) {
    static const char *const names[] = {"f32", "tf32", "f16", "bf16"};
    static const enum fpmath_mode modes[] = {FPMATH_STRICT, FPMATH_TF32, FPMATH_F16, FPMATH_BF16};
    int index = 0;
    if (!names_parse(NAMES(names), "type of inputs", text, &index, error))
        return false;
    *mode = modes[index];
    return true;
}

static bool parse_tolerance(const char *text, double *tolerance, struct error *error) {
    float value = 0;
    if (!number_parse_float(text, &value, error))
        return false;
    *tolerance = (double)value;
    return (value >= 0 && value < 1) || FAIL(error, "an error must be at least 0, and below 1");
}

// Cuts the word off after its key.
static bool parse_word(char *word, bool seen[WORD_COUNT], struct declaration *declaration,
                       struct error *error) {
    char *value = word;
    int kind = 0;
    if (!names_parse(NAMES(keys), "word", text_next_field(&value, '='), &kind, error))
        return false;
    if (seen[kind])
        return FAIL(error, "%s is there twice", keys[kind]);
    seen[kind] = true;
    if (kind >= WORD_TENSOR_CORES)
        return !value || FAIL(error, "%s takes no value", keys[kind]);
    if (!value || !*value)
        return FAIL(error, "%s needs a value, as in %s=%s", keys[kind], keys[kind], examples[kind]);
    if (kind == WORD_ACCUMULATOR)
        return parse_accumulator(value, &declaration->accumulator, error);
    if (kind == WORD_INPUTS)
        return parse_inputs(value, &declaration->inputs, error);
    struct approximation *functions = &declaration->functions;
    return parse_tolerance(
               value, kind == WORD_RELATIVE ? &functions->relative : &functions->absolute, error) ||
           FAIL_IN(error, "%s", keys[kind]);
}

bool declaration_parse(const char *text, struct declaration *declaration, struct error *error) {
    struct words words = {0};
    bool seen[WORD_COUNT] = {false};
    *declaration = (struct declaration){.is_of_plugin = true};
    bool ok = words_split(text ? text : "", &words, &(int){0}, error);
    for (int i = 0; ok && i < words.count; i++)
        ok = parse_word(words.items[i].text, seen, declaration, error);
    words_free(&words);
    declaration->uses_tensor_cores = seen[WORD_TENSOR_CORES];
    declaration->saturates_pairs = seen[WORD_SATURATING_PAIRS];
    declaration->lacks_special_values = seen[WORD_NO_SPECIAL_VALUES];
    return ok || FAIL_IN(error, ".arithmetic");
}

static void add_word(char *text, enum word_kind kind, const char *value) {
    text_append(text, DECLARATION_SIZE, "%s%s%s%s", *text ? " " : "", keys[kind], *value ? "=" : "",
                value);
}

static void add_tolerance(char *text, enum word_kind kind, double tolerance) {
    char value[32];
    text_format(value, sizeof value, "%g", tolerance);
    if (tolerance > 0)
        add_word(text, kind, value);
}

void declaration_print(const struct declaration *declaration, char text[DECLARATION_SIZE]) {
    text[0] = '\0';
    if (declaration->accumulator)
        add_word(text, WORD_ACCUMULATOR, dtype_name(declaration->accumulator));
    if (declaration->inputs)
        add_word(text, WORD_INPUTS, names_at(problem_fpmath_names(), (int)declaration->inputs));
    add_tolerance(text, WORD_RELATIVE, declaration->functions.relative);
    add_tolerance(text, WORD_ABSOLUTE, declaration->functions.absolute);
    if (declaration->uses_tensor_cores)
        add_word(text, WORD_TENSOR_CORES, "");
    if (declaration->saturates_pairs)
        add_word(text, WORD_SATURATING_PAIRS, "");
    if (declaration->lacks_special_values)
        add_word(text, WORD_NO_SPECIAL_VALUES, "");
}

// The instructions that convert to bf16 flush subnormal numbers.
struct accumulator declaration_accumulator(const struct problem *problem) {
    switch (problem->declared.accumulator) {
    case DTYPE_F16: return (struct accumulator){0x1p-11, 0x1p-25, 65504};
    case DTYPE_BF16: return (struct accumulator){0x1p-8, 0x1p-126, 0x1p127};
    default: return (struct accumulator){0x1p-24, 0, 0x1p127};
    }
}

#include "graph/attributes.h"

#include <string.h>

#include "base/memory.h"
#include "base/names.h"

enum type { NUMBER, NUMBERS, INTEGER, INTEGERS, DIMENSIONS, TRUTH, CHOICE };

#define WINDOW_OPS " AvgPool MaxPool Convolution "
#define QUANTIZING_OPS " Quantize Dequantize "

// Ops and choices stand between spaces.
static const struct attribute {
    const char *name;
    enum type type;
    bool is_needed;
    const char *ops;
    const char *choices;
    const char *ops_with_default; // which do not need it after all
} attributes[] = {
    {"alpha", NUMBER, true, " Elu HardSigmoid LeakyReLU "},
    {"beta", NUMBER, true, " HardSigmoid SoftPlus ", .ops_with_default = " SoftPlus "},
    {"min", NUMBER, true, " Clamp "},
    {"max", NUMBER, true, " Clamp "},
    {"mode", CHOICE, false, " GELU ", " gelu_erf gelu_tanh "},
    {"auto_broadcast", CHOICE, false, " Add Subtract Multiply Divide Maximum Minimum ",
     " none numpy "},
    {"kernel", DIMENSIONS, true, " AvgPool MaxPool "},
    {"rounding_type", CHOICE, false, " AvgPool MaxPool ", " floor ceil "},
    {"exclude_pad", TRUTH, true, " AvgPool "},
    {"strides", DIMENSIONS, true, WINDOW_OPS},
    {"pads_begin", DIMENSIONS, true, WINDOW_OPS},
    {"pads_end", DIMENSIONS, true, WINDOW_OPS},
    {"auto_pad", CHOICE, false, WINDOW_OPS, " None SAME_UPPER SAME_LOWER VALID "},
    {"data_format", CHOICE, false, WINDOW_OPS, " NXC NCX "},
    {"dilations", DIMENSIONS, false, " MaxPool Convolution "},
    {"groups", INTEGER, false, " Convolution "},
    {"weights_format", CHOICE, false, " Convolution ", " XIO OIX "},
    {"transpose_a", TRUTH, false, " MatMul "},
    {"transpose_b", TRUTH, false, " MatMul "},
    {"accumulation_mode", CHOICE, false, " MatMul ", " strict relaxed any s32 f32 f16 "},
    {"qtype", CHOICE, false, QUANTIZING_OPS, " per_tensor per_channel "},
    {"axis", INTEGER, false, QUANTIZING_OPS},
    {"scales", NUMBERS, true, QUANTIZING_OPS},
    {"zps", INTEGERS, false, QUANTIZING_OPS},
    {"shape", DIMENSIONS, true, " StaticReshape "},
    {"special_zero", TRUTH, true, " StaticReshape "},
    {"order", DIMENSIONS, true, " StaticTranspose "},
};

static bool has_word(const char *words, const char *word) {
    char spaced[64];
    text_format(spaced, sizeof spaced, " %s ", word);
    return words && !strchr(word, ' ') && strlen(word) + 3 < sizeof spaced && strstr(words, spaced);
}

static bool is_number(const json_t *value, bool must_be_whole) {
    const double number = json_number_value(value);
    return must_be_whole ? json_is_integer(value) && number > -0x1p53 && number < 0x1p53
                         : json_is_number(value);
}

static bool has_type(const struct attribute *attribute, const json_t *value) {
    switch (attribute->type) {
    case NUMBER:
    case INTEGER: return is_number(value, attribute->type == INTEGER);
    case TRUTH: return json_is_boolean(value) || json_is_integer(value);
    case CHOICE:
        return json_is_string(value) && has_word(attribute->choices, json_string_value(value));
    default: break;
    }
    for (size_t i = 0; i < json_array_size(value); i++) {
        if (!is_number(json_array_get(value, i), attribute->type != NUMBERS))
            return false;
    }
    return json_is_array(value);
}

bool attributes_is_list(const char *name) {
    const int row = names_find(NAMES_IN(attributes, name), name);
    return row >= 0 && (attributes[row].type == NUMBERS || attributes[row].type == INTEGERS ||
                        attributes[row].type == DIMENSIONS);
}

bool attributes_check(const struct graph_node *node, struct error *error) {
    static const char *const types[] = {
        [NUMBER] = "a number, such as 0.5",
        [NUMBERS] = "a list of numbers, such as 0.5",
        [INTEGER] = "an integer",
        [INTEGERS] = "a list of integers",
        [DIMENSIONS] = "a list of integers",
        [TRUTH] = "true or false",
        [CHOICE] = "one of:",
    };
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach(node->attributes, name, value) {
        int row = 0;
        if (!names_parse(NAMES_IN(attributes, name), "attribute", name, &row, error))
            return false;
        const struct attribute *attribute = &attributes[row];
        if (strcmp(attribute->name, name) != 0 || !has_word(attribute->ops, node->op->kind))
            return FAIL(error, "it takes no attribute '%s'", name);
        if (!has_type(attribute, value))
            return FAIL(error, "'%s' must be %s%.*s", name, types[attribute->type],
                        attribute->choices ? (int)strlen(attribute->choices) - 1 : 0,
                        attribute->choices ? attribute->choices : "");
        if (attribute->type == DIMENSIONS && json_array_size(value) > MAX_RANK)
            return FAIL(error, "'%s' has more than %d values", name, MAX_RANK);
    }
    for (int i = 0; i < COUNT_OF(attributes); i++) {
        if (attributes[i].is_needed && has_word(attributes[i].ops, node->op->kind) &&
            !has_word(attributes[i].ops_with_default, node->op->kind) &&
            !json_object_get(node->attributes, attributes[i].name))
            return FAIL(error, "it needs the attribute '%s'", attributes[i].name);
    }
    return true;
}

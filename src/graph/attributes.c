#include "graph/attributes.h"

#include <string.h>

#include "base/memory.h"
#include "base/names.h"

enum type { NUMBER, NUMBERS, INTEGER, INTEGERS, DIMENSIONS, TRUTH, CHOICE };

#define POOLS " AvgPool MaxPool AvgPoolBackward MaxPoolBackward "
#define CONVOLUTIONS " Convolution ConvolutionBackwardData ConvolutionBackwardWeights "
#define TRANSPOSED " ConvTranspose ConvTransposeBackwardData ConvTransposeBackwardWeights "
#define WINDOW_OPS POOLS CONVOLUTIONS TRANSPOSED
#define QUANTIZING_OPS " Quantize Dequantize DynamicQuantize "
#define BATCH_NORMS " BatchNormInference BatchNormForwardTraining BatchNormTrainingBackward "
#define LAYER_NORMS " LayerNorm LayerNormBackward RMSNorm "
#define REDUCTIONS " ReduceL1 ReduceL2 ReduceMax ReduceMean ReduceMin ReduceProd ReduceSum "
#define INTERPOLATIONS " Interpolate InterpolateBackward "

// Ops and choices stand between spaces. A name has several rows where it differs among ops.
static const struct attribute {
    const char *name;
    enum type type;
    bool is_needed;
    const char *ops;
    const char *choices;
} attributes[] = {
    {"alpha", NUMBER, true, " Elu EluBackward HardSigmoid HardSigmoidBackward LeakyReLU "},
    {"beta", NUMBER, true, " HardSigmoid HardSigmoidBackward Pow "},
    {"beta", NUMBER, false, " SoftPlus SoftPlusBackward "},
    {"min", NUMBER, true, " Clamp ClampBackward "},
    {"max", NUMBER, true, " Clamp ClampBackward "},
    {"mode", CHOICE, false, " GELU GELUBackward ", " gelu_erf gelu_tanh "},
    {"mode", CHOICE, false, " SoftMax ", " none inf_as_zero "},
    {"mode", CHOICE, true, INTERPOLATIONS, " nearest linear bilinear trilinear "},
    {"use_dst", TRUTH, false,
     " ClampBackward EluBackward ReLUBackward SigmoidBackward SqrtBackward TanhBackward "},
    {"auto_broadcast", CHOICE, false,
     " Add Subtract Multiply Divide Maximum Minimum SquaredDifference GreaterEqual Select ",
     " none numpy "},
    {"kernel", DIMENSIONS, true, POOLS},
    {"rounding_type", CHOICE, false, " AvgPool MaxPool ", " floor ceil "},
    {"exclude_pad", TRUTH, true, " AvgPool AvgPoolBackward "},
    {"strides", DIMENSIONS, true, WINDOW_OPS},
    {"pads_begin", DIMENSIONS, true, WINDOW_OPS},
    {"pads_end", DIMENSIONS, true, WINDOW_OPS},
    {"auto_pad", CHOICE, false, WINDOW_OPS, " None SAME_UPPER SAME_LOWER VALID "},
    {"data_format", CHOICE, false,
     WINDOW_OPS BATCH_NORMS INTERPOLATIONS
     " GroupNorm BiasAdd BiasAddBackward PReLU PReLUBackward ",
     " NXC NCX "},
    {"dilations", DIMENSIONS, false, " MaxPool MaxPoolBackward " CONVOLUTIONS TRANSPOSED},
    {"groups", INTEGER, false, CONVOLUTIONS TRANSPOSED},
    {"groups", INTEGER, true, " GroupNorm "},
    {"weights_format", CHOICE, false, CONVOLUTIONS, " XIO OIX "},
    {"weights_format", CHOICE, false, TRANSPOSED, " XOI IOX "},
    {"output_padding", DIMENSIONS, false, " ConvTranspose ConvolutionBackwardData "},
    {"src_shape", DIMENSIONS, false, " AvgPoolBackward "},
    {"dst_shape", DIMENSIONS, false, " ConvolutionBackwardData "},
    {"weights_shape", DIMENSIONS, false,
     " ConvolutionBackwardWeights ConvTransposeBackwardWeights "},
    {"transpose_a", TRUTH, false, " MatMul "},
    {"transpose_b", TRUTH, false, " MatMul "},
    {"accumulation_mode", CHOICE, false, " MatMul ", " strict relaxed any s32 f32 f16 "},
    {"qtype", CHOICE, false, QUANTIZING_OPS, " per_tensor per_channel "},
    {"qtype", CHOICE, false, " DynamicDequantize ", " per_tensor per_channel per_group "},
    {"group_shape", DIMENSIONS, false, " DynamicDequantize "},
    {"axis", INTEGER, false,
     QUANTIZING_OPS " DynamicDequantize SoftMax SoftMaxBackward LogSoftmax LogSoftmaxBackward "},
    {"axis", INTEGER, true, " Concat GenIndex "},
    {"scales", NUMBERS, true, " Quantize Dequantize "},
    {"scales", NUMBERS, false, INTERPOLATIONS},
    {"zps", INTEGERS, false, " Quantize Dequantize "},
    {"shape", DIMENSIONS, true, " StaticReshape "},
    {"special_zero", TRUTH, true, " StaticReshape "},
    {"order", DIMENSIONS, true, " StaticTranspose "},
    {"epsilon", NUMBER, true, BATCH_NORMS},
    {"epsilon", NUMBER, false, LAYER_NORMS " GroupNorm "},
    {"momentum", NUMBER, false, " BatchNormForwardTraining "},
    {"begin_norm_axis", INTEGER, false, LAYER_NORMS},
    {"use_affine", TRUTH, false, " LayerNorm LayerNormBackward GroupNorm "},
    {"keep_stats", TRUTH, false, " LayerNorm GroupNorm "},
    {"axes", DIMENSIONS, false, REDUCTIONS},
    {"keep_dims", TRUTH, false, REDUCTIONS},
    {"per_channel_broadcast", TRUTH, false, " PReLU "},
    {"sizes", DIMENSIONS, false, " Interpolate "},
    {"sizes", NUMBERS, false, " InterpolateBackward "}, // which does not use them
    {"coordinate_transformation_mode", CHOICE, false, INTERPOLATIONS, " half_pixel align_corners "},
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

static const struct attribute *find(const struct graph_node *node, const char *name) {
    for (int i = 0; i < COUNT_OF(attributes); i++) {
        if (strcmp(attributes[i].name, name) == 0 && has_word(attributes[i].ops, node->op->kind))
            return &attributes[i];
    }
    return NULL;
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
        const struct attribute *attribute = find(node, name);
        if (!attribute)
            return names_parse(NAMES_IN(attributes, name), "attribute", name, &(int){0}, error) &&
                   FAIL(error, "it takes no attribute '%s'", name);
        if (!has_type(attribute, value))
            return FAIL(error, "'%s' must be %s%.*s", name, types[attribute->type],
                        attribute->choices ? (int)strlen(attribute->choices) - 1 : 0,
                        attribute->choices ? attribute->choices : "");
        if (attribute->type == DIMENSIONS && json_array_size(value) > MAX_RANK)
            return FAIL(error, "'%s' has more than %d values", name, MAX_RANK);
    }
    for (int i = 0; i < COUNT_OF(attributes); i++) {
        if (attributes[i].is_needed && has_word(attributes[i].ops, node->op->kind) &&
            !json_object_get(node->attributes, attributes[i].name))
            return FAIL(error, "it needs the attribute '%s'", attributes[i].name);
    }
    return true;
}

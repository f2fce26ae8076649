// The options and the descriptor of --rnn.
#include <ctype.h>
#include <inttypes.h>

#include "base/number.h"
#include "ops/rnn/rnn.h"
#include "problem/named_sizes.h"
#include "problem/option_types.h"

const struct rnn_configuration rnn_configurations[RNN_CONFIGURATION_COUNT] = {
    {"f32", DTYPE_F32, DTYPE_F32, DTYPE_F32, DTYPE_F32, DTYPE_F32},
    {"bf16", DTYPE_BF16, DTYPE_BF16, DTYPE_BF16, DTYPE_BF16, DTYPE_BF16},
    {"bf16f32", DTYPE_BF16, DTYPE_BF16, DTYPE_BF16, DTYPE_BF16, DTYPE_F32},
    {"f16", DTYPE_F16, DTYPE_F16, DTYPE_F16, DTYPE_F16, DTYPE_F16},
    {"f16f32", DTYPE_F16, DTYPE_F16, DTYPE_F16, DTYPE_F16, DTYPE_F32},
    {"u8u8u8u8", DTYPE_U8, DTYPE_U8, DTYPE_U8, DTYPE_S8, DTYPE_F32},
    {"u8u8u8f32", DTYPE_U8, DTYPE_U8, DTYPE_F32, DTYPE_S8, DTYPE_F32},
    {"f32u8f32u8", DTYPE_U8, DTYPE_F32, DTYPE_U8, DTYPE_S8, DTYPE_F32},
    {"f32u8f32f32", DTYPE_U8, DTYPE_F32, DTYPE_F32, DTYPE_S8, DTYPE_F32},
    {"s8s8s8s8", DTYPE_S8, DTYPE_S8, DTYPE_S8, DTYPE_S8, DTYPE_F32},
    {"s8s8s8f32", DTYPE_S8, DTYPE_S8, DTYPE_F32, DTYPE_S8, DTYPE_F32},
    {"f32s8f32s8", DTYPE_S8, DTYPE_F32, DTYPE_S8, DTYPE_S8, DTYPE_F32},
    {"f32s8f32f32", DTYPE_S8, DTYPE_F32, DTYPE_F32, DTYPE_S8, DTYPE_F32},
};

static const char *const size_keys[RNN_SIZE_COUNT] = {"mb", "l", "t", "sic", "slc", "dhc", "dic"};

static bool parse_size(char **cursor, int64_t *sizes, struct error *error) {
    int key = 0;
    while (key < RNN_SIZE_COUNT && !text_starts_with(*cursor, size_keys[key]))
        key++;
    if (key == RNN_SIZE_COUNT)
        return FAIL(error, "'%.40s' does not start with l, t, mb, sic, slc, dhc or dic", *cursor);
    char *number = *cursor + strlen(size_keys[key]);
    char *end = number + (*number == '-' || *number == '+');
    if (!isdigit((unsigned char)*end))
        return FAIL(error, "%s needs a number", size_keys[key]);
    end += strspn(end, "0123456789");
    const char next = *end;
    *end = '\0';
    if (!number_parse_integer(number + (*number == '+'), 0, INT64_C(1) << 40, &sizes[key], error))
        return FAIL_IN(error, "%s", size_keys[key]);
    *end = next;
    *cursor = end;
    return true;
}

static bool parse_descriptor(char *text, struct problem *problem, struct error *error) {
    problem->shapes[0] = (struct shape){RNN_SIZE_COUNT, {[RNN_MB] = 2, [RNN_L] = 1, [RNN_T] = 1}};
    int64_t *sizes = problem->shapes[0].dims;
    while (*(text += strspn(text, "_"))) {
        if (!parse_size(&text, sizes, error))
            return false;
    }
    sizes[RNN_SLC] = sizes[RNN_SLC] ? sizes[RNN_SLC] : sizes[RNN_SIC];
    sizes[RNN_DHC] = sizes[RNN_DHC] ? sizes[RNN_DHC] : sizes[RNN_SIC];
    sizes[RNN_DIC] = sizes[RNN_DIC] ? sizes[RNN_DIC] : sizes[RNN_DHC];
    return sizes[RNN_SIC] || FAIL(error, "sic, the channels of the state, is missing or 0");
}

static void print_descriptor(struct text *text, const struct problem *problem) {
    static const enum rnn_size order[] = {RNN_L, RNN_T, RNN_MB, RNN_SIC, RNN_SLC, RNN_DHC, RNN_DIC};
    for (int i = 0; i < COUNT_OF(order); i++)
        text_printf(text, "%s%" PRId64, size_keys[order[i]], problem->shapes[0].dims[order[i]]);
}

static int get_sizes(const struct problem *problem, int64_t sizes[MAX_SIZES]) {
    memcpy(sizes, problem->shapes[0].dims, RNN_SIZE_COUNT * sizeof *sizes);
    return RNN_SIZE_COUNT;
}

// Channels that must be equal follow those of the gates, or of the projection.
static void set_sizes(struct problem *problem, const int64_t sizes[MAX_SIZES]) {
    const struct rnn_params *params = rnn_params(problem);
    int64_t *dims = problem->shapes[0].dims;
    memcpy(dims, sizes, RNN_SIZE_COUNT * sizeof *sizes);
    if (!params->has_projection)
        dims[RNN_DIC] = dims[RNN_DHC];
    if (dims[RNN_T] > 1 || rnn_is_gru(params->cell))
        dims[RNN_SIC] = dims[RNN_DIC];
    if (dims[RNN_L] > 1)
        dims[RNN_SLC] = dims[RNN_DIC];
}

static void name_sizes(const struct problem *problem, struct named_sizes *sizes) {
    for (int i = 0; i < RNN_SIZE_COUNT; i++)
        named_sizes_add(sizes, size_keys[i], problem->shapes[0].dims[i]);
}

const struct syntax rnn_syntax = {parse_descriptor, print_descriptor, get_sizes, set_sizes,
                                  name_sizes};

static bool parse_configuration(const struct option *option, const char *text, void *field,
                                struct error *error) {
    return names_parse(option->choices, "configuration", text, field, error);
}

static void print_configuration(UNUSED const struct option *option, const void *field,
                                struct text *text) {
    text_add(text, rnn_configurations[*(const int *)field].name);
}

static const char *const passes[] = {"FWD_D", "FWD_I", "BWD_DW"};

static bool parse_pass(const struct option *option, const char *text, void *field,
                       struct error *error) {
    static const enum direction directions[] = {FWD_D, FWD_I, BWD_DW};
    int index = 0;
    if (!option_choice.parse(option, text, &index, error))
        return false;
    *(enum direction *)field = directions[index];
    return true;
}

static void print_pass(UNUSED const struct option *option, const void *field, struct text *text) {
    const enum direction direction = *(const enum direction *)field;
    text_add(text, passes[direction == FWD_D ? 0 : direction == FWD_I ? 1 : 2]);
}

static bool parse_flags(UNUSED const struct option *option, const char *text, void *field,
                        struct error *error) {
    *(int *)field = *text != '\0';
    return !text[strspn(text, "Oo")] ||
           FAIL(error, "the only flag is O (the gradients of weights are overwritten)");
}

static void print_flags(UNUSED const struct option *option, const void *field, struct text *text) {
    text_add(text, *(const int *)field ? "O" : "");
}

static const struct option_type option_configuration = {parse_configuration, print_configuration};
static const struct option_type option_pass = {parse_pass, print_pass};
static const struct option_type option_flags = {parse_flags, print_flags};

static const char *const cells[] = {"VANILLA_RNN", "VANILLA_LSTM",  "VANILLA_GRU",
                                    "LBR_GRU",     "VANILLA_AUGRU", "LBR_AUGRU"};
static const char *const directions[] = {"left2right", "right2left", "concat", "sum"};
static const char *const activations[] = {"RELU", "LOGISTIC", "TANH", "UNDEF"};
static const char *const states[] = {"both", "src", "dst", "none"};
static const char *const policies[] = {"common", "per_oc"};

// clang-format off
#define OWN(...) \
    {.own = &(const struct option){__VA_ARGS__, .sweeps = true, .after = OPTION_STRIDES}}
#define CHOICE(member, list) PARAMS_FIELD(choice, rnn_params, member), OPTION_CHOICES(list)
#define TRUTH(member) PARAMS_FIELD(choice, rnn_params, member), OPTION_BOOLEAN

const struct op_option rnn_options[] = {
    OWN("prop", NULL, "PASS",
        "FWD_I (inference), FWD_D (training), or BWD_DW (training, and then all gradients)",
        "FWD_I", PROBLEM_FIELD(pass, direction), OPTION_CHOICES(passes)),
    OWN("cfg", NULL, "TYPES",
        "the data types: f32; bf16 or f16, or bf16f32 or f16f32 with the bias and the cell state "
        "in f32; or those of src_iter, src_layer, dst_iter and dst_layer with s8 weights, as in "
        "u8u8u8u8, u8u8u8f32, f32u8f32u8, f32u8f32f32 and the same with s8",
        "f32", PARAMS_FIELD(configuration, rnn_params, configuration),
        .choices = {&rnn_configurations[0].name, sizeof *rnn_configurations,
                    RNN_CONFIGURATION_COUNT}),
    OWN("tag", NULL, "SRC:WEI:DST",
        "the layouts of src_layer, the weights and dst_layer, or one for all three; in a backward "
        "pass, WEI is that of the weights' gradients",
        "any", PROBLEM_FIELD(tags, tags), .tensors = TENSOR_SRC | TENSOR_WEI | TENSOR_DST),
    OWN("alg", NULL, "CELL",
        "VANILLA_RNN, VANILLA_LSTM, VANILLA_GRU, LBR_GRU (linear before reset), VANILLA_AUGRU or "
        "LBR_AUGRU (with attention)",
        "VANILLA_RNN", CHOICE(cell, cells)),
    OWN("with-peephole", NULL, "BOOL", "an LSTM's gates also see its cell state",
        "false", TRUTH(has_peephole)),
    OWN("with-projection", NULL, "BOOL", "an LSTM's state is projected from dhc to dic channels",
        "false", TRUTH(has_projection)),
    OWN("scaling", NULL, "POLICY", "int8 weights have one scale (common), or one a channel (per_oc)",
        "common", CHOICE(scales_each_channel, policies)),
    OWN("scaling-proj", NULL, "POLICY", "the same for the weights of the projection",
        "common", CHOICE(scales_each_projected_channel, policies)),
    OWN("direction", NULL, "ORDER",
        "left2right, right2left, or both with their outputs joined by concat or sum",
        "left2right", CHOICE(direction, directions)),
    OWN("activation", NULL, "FUNCTION", "of VANILLA_RNN: RELU, LOGISTIC or TANH; others take UNDEF too",
        "RELU", CHOICE(activation, activations)),
    OWN("alpha", NULL, "X", "the slope of RELU below zero; benchdnn has only the default",
        "0.9", PARAMS_FIELD(float, rnn_params, alpha), .most = 1),
    OWN("states", NULL, "WHICH",
        "whether there is an initial state (src), a final one (dst), both or none; benchdnn has "
        "only both",
        "both", CHOICE(states, states)),
    OWN("skip-nonlinear", NULL, "BOOL",
        "benchdnn's private test mode, with linear gates; dnnprobe runs the real ones all the same",
        "false", TRUTH(skips_nonlinear)),
    OWN("trivial-strides", NULL, "BOOL",
        "false leaves gaps in the sequences and the states; that needs tags for src and dst",
        "true", TRUTH(has_trivial_strides)),
    OWN("flags", NULL, "LETTERS", "O: the gradients of weights are overwritten, and not added to",
        "", PARAMS_FIELD(flags, rnn_params, overwrites_gradients)),
    OWN("l", NULL, "N", "replaces the descriptor's number of layers; 0 keeps it",
        "0", PARAMS_FIELD(int, rnn_params, layers), .most = INT32_MAX),
    OWN("t", NULL, "N", "replaces the descriptor's number of steps; 0 keeps it",
        "0", PARAMS_FIELD(int, rnn_params, steps), .most = INT32_MAX),
    {OPTION_MB},
    OP_ATTRIBUTES,
    {OPTION_NONE},
};
// clang-format on

#include "ops/rnn/rnn.h"

#include "problem/editor.h"
#include "problem/work.h"
#include "tensor/layout.h"

// What the gradients of weights hold before a kernel adds to them.
#define OLD_GRADIENT 0x1p-6

const struct port rnn_ports[RNN_PORT_COUNT + 1] = {
    {"src_layer", "the input sequence"},
    {"src_iter", "the initial state of each layer and direction"},
    {"src_iter_c", "an LSTM's initial cell state"},
    {"attention", "an AUGRU's weight for each step and row"},
    {"wei_layer", "the weights of a layer's input", PORT_HOLDS_WEIGHTS},
    {"wei_iter", "the weights of its previous state", PORT_HOLDS_WEIGHTS},
    {"wei_peephole", "the weights of an LSTM's cell state"},
    {"wei_proj", "the weights of an LSTM's projection", PORT_HOLDS_WEIGHTS},
    {"bias", "for each gate, and one more in an LBR cell"},
    {"dst_layer", "the last layer's state at each step"},
    {"dst_iter", "the final state of each layer and direction"},
    {"dst_iter_c", "an LSTM's final cell state"},
    {"diff_src_layer", "the gradient of src_layer"},
    {"diff_src_iter", "the gradient of src_iter"},
    {"diff_src_iter_c", "the gradient of src_iter_c"},
    {"diff_attention", "the gradient of attention"},
    {"diff_wei_layer", "the gradient of wei_layer"},
    {"diff_wei_iter", "the gradient of wei_iter"},
    {"diff_wei_peephole", "the gradient of wei_peephole"},
    {"diff_wei_proj", "the gradient of wei_proj"},
    {"diff_bias", "the gradient of bias"},
    {"diff_dst_layer", "the gradient of dst_layer"},
    {"diff_dst_iter", "the gradient of dst_iter"},
    {"diff_dst_iter_c", "the gradient of dst_iter_c"},
    {0},
};

struct rnn_sizes rnn_sizes(const struct problem *problem) {
    const struct rnn_params *params = rnn_params(problem);
    const int64_t *dims = problem->shapes[0].dims;
    const int64_t gates = params->cell == RNN_LSTM ? 4 : rnn_is_gru(params->cell) ? 3 : 1;
    return (struct rnn_sizes){.batch = dims[RNN_MB],
                              .layers = dims[RNN_L],
                              .steps = dims[RNN_T],
                              .directions = params->direction >= RNN_CONCAT ? 2 : 1,
                              .gates = gates,
                              .biases = gates + rnn_is_linear_before_reset(params->cell),
                              .slc = dims[RNN_SLC],
                              .sic = dims[RNN_SIC],
                              .dhc = dims[RNN_DHC],
                              .dic = dims[RNN_DIC]};
}

// Lists sweep cells and options over shapes that suit only some, so these are skips and no errors.
static const char *find_contradiction(const struct problem *problem) {
    const struct rnn_params *params = rnn_params(problem);
    const struct rnn_sizes n = rnn_sizes(problem);
    if (!n.layers || !n.steps)
        return "a network needs at least one layer and one step";
    if ((params->has_peephole || params->has_projection) && params->cell != RNN_LSTM)
        return "only an LSTM has a peephole or a projection";
    if (params->cell == RNN_VANILLA && params->activation == RNN_NO_ACTIVATION)
        return "VANILLA_RNN needs an activation";
    if (!params->has_projection && n.dhc != n.dic)
        return "without a projection, dic must equal dhc";
    if (n.layers > 1 && n.slc != n.dic)
        return "with several layers, slc must equal dic";
    if ((n.steps > 1 || rnn_is_gru(params->cell)) && n.sic != n.dic)
        return "with several steps, and in a GRU, sic must equal dic";
    if (!params->has_trivial_strides &&
        (tag_is_any(&problem->tags[MAIN_SRC]) || tag_is_any(&problem->tags[MAIN_DST])))
        return "--trivial-strides=false needs tags for src and dst, as in --tag=abc:any:abc";
    if (problem->post_ops.count || problem_is_quantized(problem))
        return "an RNN takes no post-ops, scales or zero points; --cfg and --scaling choose int8";
    return NULL;
}

static bool is_unsupported(const struct problem *problem, struct outcome *outcome) {
    const char *contradiction = find_contradiction(problem);
    return contradiction && !outcome_skip(outcome, SKIP_INVALID, "%s", contradiction);
}

// Rank 0 for a tensor that the case lacks.
static struct shape shape_of(const struct problem *problem, enum rnn_tensor tensor) {
    const struct rnn_params *params = rnn_params(problem);
    const struct rnn_sizes n = rnn_sizes(problem);
    const int64_t joined = params->direction == RNN_CONCAT ? 2 * n.dic : n.dic;
    const bool is_lstm = params->cell == RNN_LSTM;
    const bool has_src = params->states == RNN_BOTH_STATES || params->states == RNN_INITIAL_STATE;
    const bool has_dst = params->states == RNN_BOTH_STATES || params->states == RNN_FINAL_STATE;
    const struct {
        bool exists;
        int64_t rank, dims[3]; // a rank above 3 has the layers and the directions before these
    } rows[RNN_GRADIENT] = {
        [RNN_SRC_LAYER] = {true, 3, {n.steps, n.batch, n.slc}},
        [RNN_SRC_ITER] = {has_src, 4, {n.batch, n.sic}},
        [RNN_SRC_ITER_C] = {has_src && is_lstm, 4, {n.batch, n.dhc}},
        [RNN_ATTENTION] = {rnn_has_attention(params->cell), 3, {n.steps, n.batch, 1}},
        [RNN_WEI_LAYER] = {true, 5, {n.slc, n.gates, n.dhc}},
        [RNN_WEI_ITER] = {true, 5, {n.sic, n.gates, n.dhc}},
        [RNN_WEI_PEEPHOLE] = {params->has_peephole, 4, {3, n.dhc}},
        [RNN_WEI_PROJ] = {params->has_projection, 4, {n.dhc, n.dic}},
        [RNN_BIAS] = {true, 4, {n.biases, n.dhc}},
        [RNN_DST_LAYER] = {true, 3, {n.steps, n.batch, joined}},
        [RNN_DST_ITER] = {has_dst, 4, {n.batch, n.dic}},
        [RNN_DST_ITER_C] = {has_dst && is_lstm, 4, {n.batch, n.dhc}},
    };
    struct shape shape = {0};
    if (rows[tensor].exists && rows[tensor].rank > 3)
        shape = (struct shape){2, {n.layers, n.directions}};
    for (int i = 0; rows[tensor].exists && shape.rank < rows[tensor].rank; i++)
        shape_append(&shape, rows[tensor].dims[i]);
    return shape;
}

static enum dtype dtype_of(const struct problem *problem, enum rnn_tensor tensor) {
    const struct rnn_configuration *types = rnn_types(problem);
    switch (tensor) {
    case RNN_SRC_LAYER:
    case RNN_ATTENTION: return types->data;
    case RNN_SRC_ITER:
    case RNN_DST_ITER: return types->iter;
    case RNN_SRC_ITER_C:
    case RNN_DST_ITER_C:
    case RNN_BIAS: return types->bias;
    case RNN_WEI_LAYER:
    case RNN_WEI_ITER: return types->weights;
    case RNN_WEI_PROJ: return types->weights == DTYPE_S8 ? DTYPE_S8 : DTYPE_F32;
    case RNN_DST_LAYER: return types->dst;
    default: return DTYPE_F32;
    }
}

static struct tag tag_of(const struct problem *problem, enum rnn_tensor tensor, bool is_gradient) {
    const struct tag any = {"any"};
    const struct tag row_major = {"abx"};
    switch (tensor) {
    case RNN_SRC_LAYER: return problem->tags[MAIN_SRC];
    case RNN_DST_LAYER: return problem->tags[MAIN_DST];
    case RNN_WEI_LAYER:
    case RNN_WEI_ITER:
        return is_gradient || problem_is_forward(problem) ? problem->tags[MAIN_WEI] : any;
    case RNN_ATTENTION:
    case RNN_WEI_PEEPHOLE: return row_major;
    case RNN_WEI_PROJ:
    case RNN_BIAS: return any;
    default: return is_gradient ? any : row_major;
    }
}

// A sequence gets one spare element after each outermost slice, and a state one after each row.
static bool leave_gaps(struct argument *argument, struct error *error) {
    struct shape wider = argument->shape;
    if ((int64_t)strlen(argument->tag.text) != wider.rank)
        return FAIL(error, "--trivial-strides=false needs a tag without blocks for %s",
                    argument->name);
    const bool is_sequence = wider.rank == 3;
    wider.dims[wider.rank - 1] += !is_sequence;
    const struct layout layout = layout_plain(argument->dtype, &wider, &argument->tag);
    argument->strides.rank = wider.rank;
    memcpy(argument->strides.dims, layout.strides, (size_t)wider.rank * sizeof *layout.strides);
    argument->strides.dims[argument->tag.text[0] - 'a'] += is_sequence;
    return true;
}

static bool is_parameter(enum rnn_tensor tensor) {
    return tensor >= RNN_WEI_LAYER && tensor <= RNN_BIAS;
}

static bool add_tensor(const struct problem *problem, struct signature *signature, int port,
                       struct error *error) {
    const struct rnn_params *params = rnn_params(problem);
    const enum rnn_tensor tensor = (enum rnn_tensor)(port % RNN_GRADIENT);
    const bool is_gradient = port >= RNN_GRADIENT;
    const struct shape shape = shape_of(problem, tensor);
    const struct tag tag = tag_of(problem, tensor, is_gradient);
    if (!shape.rank)
        return true;
    struct argument *argument =
        signature_add(signature, rnn_ports[port].name,
                      (tensor >= RNN_DST_LAYER) != is_gradient ? USE_WRITTEN : USE_READ,
                      is_gradient ? DTYPE_F32 : dtype_of(problem, tensor), &shape);
    if (is_gradient && is_parameter(tensor) && !params->overwrites_gradients) {
        argument->is_accumulated = true;
        argument->old_value = problem_has_user_data(problem) ? 0 : OLD_GRADIENT;
    }
    const bool has_gaps = !params->has_trivial_strides && !is_gradient && !is_parameter(tensor) &&
                          tensor != RNN_ATTENTION && shape.dims[0] && rnn_sizes(problem).batch;
    return signature_set_layout(argument, &tag, NULL, error) &&
           (!has_gaps || leave_gaps(argument, error));
}

// The reference has two doubles for each output, and for each input and state of two layers. A
// backward pass keeps all that each layer computes, and copies of some of that.
static double reference_bytes(const struct problem *problem, const struct signature *signature) {
    const struct rnn_sizes n = rnn_sizes(problem);
    const double gates = (double)n.gates * (double)n.dhc;
    const double rows = (double)n.steps * (double)n.batch;
    const double states = (double)n.slc + 2 * (double)n.dic;
    const double layer = gates + 2 * (double)n.dhc + states;
    const double kept = problem_is_forward(problem)
                            ? rows * states + (double)n.batch * layer
                            : (double)(n.layers * n.directions + 2) * rows * layer;
    return 16 * ((double)signature_output_count(signature) + kept +
                 gates * (double)(n.slc + n.sic + n.dic));
}

// A backward case runs its forward pass too, so that pass's results are among its outputs.
static bool declare(const struct problem *problem, struct signature *signature,
                    struct error *error) {
    if (find_contradiction(problem))
        return true;
    signature->reads_outputs = OUTPUTS_NARROW_BOUNDS;
    signature->repeats_forward_pass = !problem_is_forward(problem);
    for (int port = 0; port < (problem_is_forward(problem) ? RNN_GRADIENT : RNN_PORT_COUNT);
         port++) {
        if (!add_tensor(problem, signature, port, error))
            return false;
    }
    signature->inner_bytes = problem_checks(problem) ? reference_bytes(problem, signature) : 0;
    return true;
}

static void name_axes(const struct argument *output, const char *names[MAX_RANK]) {
    const enum rnn_tensor tensor = (enum rnn_tensor)(rnn_tensor_of(output) % RNN_GRADIENT);
    const int64_t rank = output->shape.rank;
    names[0] = rank == 3 ? "step" : "layer";
    names[1] = "direction";
    names[2] = "input channel";
    if (tensor != RNN_WEI_PROJ)
        names[rank - 2] = is_parameter(tensor) ? "gate" : "row";
    names[rank - 1] = "channel";
}

static void normalize(struct problem *problem, struct error *warning) {
    struct rnn_params *params = MUTABLE_PARAMS_OF(problem, rnn_params);
    int64_t *dims = problem->shapes[0].dims;
    dims[RNN_L] = params->layers ? params->layers : dims[RNN_L];
    dims[RNN_T] = params->steps ? params->steps : dims[RNN_T];
    params->layers = params->steps = 0;
    if (params->skips_nonlinear)
        error_set(warning, "--skip-nonlinear=true needs oneDNN's private test mode, so those cases "
                           "run, and are checked, with their real activations");
}

static double operations(const struct problem *problem) {
    const struct rnn_sizes n = rnn_sizes(problem);
    const double per_channel = (double)n.gates * (double)(n.slc + n.sic) +
                               (rnn_params(problem)->has_projection ? (double)n.dic : 0);
    return (problem_is_forward(problem) ? 2 : 4) * per_channel * (double)n.dhc * (double)n.batch *
           (double)n.steps * (double)n.layers * (double)n.directions;
}

// Weights that only ever meet a state of zero have no gradient, nor has anything without rows.
static double live_share(const struct problem *problem, const struct signature *signature,
                         const struct argument *output) {
    const struct rnn_sizes n = rnn_sizes(problem);
    return n.batch && (rnn_tensor_of(output) != RNN_GRADIENT + RNN_WEI_ITER || n.steps > 1 ||
                       signature_get(signature, rnn_ports[RNN_SRC_ITER].name, 0));
}

static void suggest(struct editor *editor) {
    const struct problem *original = editor->original;
    if (original->direction == FWD_D)
        editor_offer_option(editor, "prop", "FWD_I", EFFECT_NONE, "for inference only");
    editor_offer_option(editor, "trivial-strides", "true", EFFECT_NONE, "tensors without gaps");
    editor_offer_option(editor, "flags", "", EFFECT_PADDED,
                        "adding to gradients that the caller has zeroed");
    if (rnn_params(original)->cell == RNN_GRU || rnn_params(original)->cell == RNN_AUGRU)
        editor_offer_option(editor, "alg",
                            rnn_params(original)->cell == RNN_GRU ? "LBR_GRU" : "LBR_AUGRU",
                            EFFECT_ATTRIBUTE, "the reset gate after the linear layer");
    editor_offer_option(editor, "with-peephole", "false", EFFECT_ATTRIBUTE, "without the peephole");
    editor_offer_option(editor, "cfg", "f32", EFFECT_TYPE, "computed in f32");
    editor_offer_option(editor, "cfg", "bf16f32", EFFECT_TYPE, "computed in bf16");
    editor_offer_option(editor, "cfg", "f32u8f32f32", EFFECT_TYPE, "computed in int8");
}

// The projection and the cell, each with the sizes that then follow, and the second direction.
static bool simplify(struct problem *problem, int index) {
    struct rnn_params *params = MUTABLE_PARAMS_OF(problem, rnn_params);
    int64_t sizes[MAX_SIZES];
    if (params->has_projection && index-- == 0)
        params->has_projection = false;
    else if (params->direction >= RNN_CONCAT && index-- == 0)
        params->direction = RNN_RIGHT_TO_LEFT;
    else if (rnn_has_attention(params->cell) && index == 0)
        params->cell = params->cell == RNN_AUGRU ? RNN_GRU : RNN_LBR_GRU;
    else
        return false;
    rnn_syntax.get_sizes(problem, sizes);
    rnn_syntax.set_sizes(problem, sizes);
    return true;
}

// Without src_iter, the first step multiplies a state of zero. A backward pass finds the states in
// its workspace, and writes none of the forward pass's results.
static void trim_work(const struct problem *problem, const struct signature *signature,
                      struct work *work) {
    const struct rnn_sizes n = rnn_sizes(problem);
    const bool is_forward = problem_is_forward(problem);
    const enum dtype weights = dtype_of(problem, RNN_WEI_LAYER);
    work_multiply(work, weights, weights);
    if (n.steps && !signature_get(signature, rnn_ports[RNN_SRC_ITER].name, 0)) {
        work->operations -= (is_forward ? 2 : 4) * (double)n.gates * (double)n.sic * (double)n.dhc *
                            (double)n.batch * (double)n.layers * (double)n.directions;
        work_read_share(work, signature, rnn_ports[RNN_WEI_ITER].name, n.steps > 1);
    }
    for (int i = 0; !is_forward && i < signature->count; i++) {
        const int tensor = rnn_tensor_of(&signature->at[i]);
        if (tensor < RNN_WEI_LAYER || (tensor >= RNN_BIAS && tensor < RNN_GRADIENT))
            work->used[i] = 0;
    }
}

const struct op rnn_op = {
    .name = "rnn",
    .summary = "recurrent networks: vanilla, LSTM, GRU and AUGRU",
    .example = "l2t10mb8sic128",
    .csv_columns = "%prop%,%cfg%,%tag%,%alg%,%activation%,%direction%",
    .ports = rnn_ports,
    .options = rnn_options,
    .params = PARAMS(rnn_params),
    .syntax = &rnn_syntax,
    .declare = declare,
    .describe = rnn_describe,
    .name_axes = name_axes,
    .choose_data = rnn_choose_data,
    .choose_ties = rnn_choose_saturating_data,
    .reference = rnn_reference,
    .random_case = rnn_random_case,
    .normalize = normalize,
    .is_unsupported = is_unsupported,
    .operations = operations,
    .live_share = live_share,
    .log_names = {"rnn"},
    .from_log = rnn_from_log,
    .mistakes = rnn_mistakes,
    .suggest = suggest,
    .simplify = simplify,
    .trim_work = trim_work,
};

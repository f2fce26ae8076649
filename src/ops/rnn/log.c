// A logged RNN call as a case.
#include "log/translation.h"
#include "ops/rnn/rnn.h"

static const struct logged_tensor *find(const struct translation *work, enum rnn_tensor tensor) {
    return tensors_find(&work->tensors, rnn_ports[tensor].name, 0);
}

static bool has_type(const struct logged_tensor *tensor, enum dtype dtype) {
    return !tensor || strcmp(tensor->dtype, dtype_name(dtype)) == 0;
}

// The log has no cell states, so theirs is the type that --cfg gives them, the bias's.
static bool read_types(struct translation *work) {
    for (int i = 0; i < RNN_CONFIGURATION_COUNT; i++) {
        const struct rnn_configuration *row = &rnn_configurations[i];
        if (has_type(work->main[MAIN_SRC], row->data) && has_type(work->main[MAIN_DST], row->dst) &&
            has_type(work->main[MAIN_WEI], row->weights) &&
            has_type(find(work, RNN_SRC_ITER), row->iter) &&
            has_type(find(work, RNN_DST_ITER), row->iter) &&
            has_type(find(work, RNN_BIAS), row->bias))
            return translation_set(work, "cfg", row->name);
    }
    return FAIL(work->error, "no value of --cfg has these data types");
}

// Such a value is logged with a prefix, as in bidirectional_sum and eltwise_tanh.
static bool read_last_word(struct translation *work, const char *key, const char *option) {
    const struct auxiliary value = translation_auxiliary(work, key);
    const char *word = strrchr(value.text, '_');
    return word ? translation_set(work, option, word + 1) : DAMAGED(work, "it names no %s", option);
}

static bool read_cell(struct translation *work) {
    struct rnn_params *params = MUTABLE_PARAMS_OF(&work->problem, rnn_params);
    const bool has_src = find(work, RNN_SRC_ITER);
    const bool has_dst = find(work, RNN_DST_ITER);
    const char *pass = record_direction(work->record);
    if (!*pass)
        return translation_set_direction(work);
    if (!translation_set(work, "prop", *pass == 'B' ? "BWD_DW" : pass) ||
        !translation_set_algorithm(work) || !read_last_word(work, "direction:", "direction") ||
        (params->cell == RNN_VANILLA && !read_last_word(work, "activation:", "activation")))
        return false;
    if (params->cell == RNN_VANILLA && params->activation == RNN_RELU)
        translation_assume(work, ASSUMED_SLOPE);
    params->has_peephole = params->cell == RNN_LSTM && find(work, RNN_WEI_PEEPHOLE);
    params->has_projection = find(work, RNN_WEI_PROJ) != NULL;
    params->states = has_src ? (has_dst ? RNN_BOTH_STATES : RNN_INITIAL_STATE)
                             : (has_dst ? RNN_FINAL_STATE : RNN_NO_STATE);
    return translation_set(work, "flags", translation_auxiliary(work, "flags:").text);
}

// Only the plain order of weights can be asked for. Any other came from the library.
static bool read_layouts(struct translation *work) {
    const struct logged_tensor *src = work->main[MAIN_SRC];
    const struct logged_tensor *dst = work->main[MAIN_DST];
    const struct logged_tensor *weights =
        tensors_find(&work->tensors, "wei_layer", !problem_is_forward(&work->problem));
    const bool is_plain = weights && !weights->was_any && strcmp(weights->tag, "abcde") == 0;
    const bool has_gaps = *src->strides || *dst->strides;
    char tags[3 * TAG_SIZE];
    if (weights && !weights->was_any && !is_plain)
        translation_assume(work, weights->may_be_any ? ASSUMED_ANY : ASSUMED_COMPENSATION);
    if (has_gaps)
        translation_assume(work, ASSUMED_GAPS);
    text_format(tags, sizeof tags, "%.60s:%s:%.60s", src->was_any && !has_gaps ? "any" : src->tag,
                is_plain ? "abcde" : "any", dst->was_any && !has_gaps ? "any" : dst->tag);
    return translation_set(work, "tag", tags) &&
           translation_set(work, "trivial-strides", has_gaps ? "false" : "true");
}

bool rnn_from_log(struct translation *work) {
    if (!translation_find(work, MAIN_SRC, "src_layer", 0) ||
        !translation_find(work, MAIN_WEI, "wei_layer", 0) ||
        !translation_find(work, MAIN_DST, "dst_layer", 0) || !translation_set_sizes(work) ||
        !read_cell(work) || !read_types(work) || !read_layouts(work))
        return false;
    if (rnn_types(&work->problem)->weights == DTYPE_S8)
        translation_assume(work, ASSUMED_RNN_SCALES);
    return true;
}

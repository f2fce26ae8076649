#include "backend/onednn/deviations/rnn_deviations.h"

#include "ops/rnn/rnn.h"

static bool diagnosis_leaves(const struct suspect *suspect, const char *tensors) {
    const char *unexplained = suspect->symptoms->unexplained;
    return strcmp(unexplained ? unexplained : "", tensors) == 0;
}

// A fault of the forward pass shows in the first output, or else has left no wrong value.
static bool starts_in_forward_pass(const struct suspect *suspect) {
    return !suspect->symptoms->wrong_count || port_is(suspect->symptoms->tensor, "dst_layer");
}

static bool has_reset_state(const struct suspect *suspect) {
    const enum rnn_cell cell = rnn_params(suspect->problem)->cell;
    return rnn_is_gru(cell) && !rnn_is_linear_before_reset(cell);
}

// The kernel takes 2, 3 or 4 vectors of channels in a turn, if that divides their number. The
// forward brgemm kernel takes only one.
static bool gru_16_bit_bias(const struct suspect *suspect) {
    const int64_t vectors = rnn_sizes(suspect->problem).dhc / 16;
    if (problem_is_forward(suspect->problem) && suspect_kernel_has(suspect, "brgemm"))
        return false;
    return has_reset_state(suspect) && rnn_types(suspect->problem)->bias != DTYPE_F32 &&
           starts_in_forward_pass(suspect) && vectors > 1 && (vectors % 2 == 0 || vectors % 3 == 0);
}

static bool s8_state(const struct suspect *suspect) {
    return rnn_types(suspect->problem)->data == DTYPE_S8 && diagnosis_leaves(suspect, "");
}

// Whether each step of a sequence starts where the rows of the step before it end.
static bool has_consecutive_steps(const struct suspect *suspect, enum rnn_tensor tensor) {
    const struct argument *sequence = signature_get(suspect->signature, rnn_ports[tensor].name, 0);
    const struct shape strides = suspect_strides_of(sequence);
    return !strides.rank || strides.dims[0] == strides.dims[1] * sequence->shape.dims[1];
}

// Whether the backward pass takes all steps of the caller's sequences in one product.
static bool merges_steps(const struct suspect *suspect) {
    return !problem_is_forward(suspect->problem) &&
           rnn_params(suspect->problem)->direction == RNN_LEFT_TO_RIGHT &&
           has_consecutive_steps(suspect, RNN_DST_LAYER);
}

static bool shifts_states(const struct suspect *suspect) {
    return merges_steps(suspect) && !rnn_is_gru(rnn_params(suspect->problem)->cell) &&
           !signature_get(suspect->signature, rnn_ports[RNN_SRC_ITER].name, 0);
}

static bool is_in_last_layer(const struct suspect *suspect, const int64_t *position) {
    return position[0] == rnn_sizes(suspect->problem).layers - 1;
}

static bool is_refused_at_execution(const struct suspect *suspect) {
    return strstr(suspect->symptoms->reason, "invalid_arguments when asked to execute");
}

// A row of dst_layer that is shorter than the old state's makes the library's own product fail.
static bool gradient_without_initial_state(const struct suspect *suspect) {
    const struct rnn_sizes n = rnn_sizes(suspect->problem);
    if (is_refused_at_execution(suspect))
        return shifts_states(suspect) && n.sic > n.dic;
    return shifts_states(suspect) && port_is(suspect->symptoms->tensor, "diff_wei_iter") &&
           !suspect->symptoms->has_more_wrong_outputs &&
           suspect_is_wrong_only(suspect, is_in_last_layer);
}

static bool misreads_strided_input(const struct suspect *suspect) {
    return merges_steps(suspect) && rnn_sizes(suspect->problem).steps > 1 &&
           !has_consecutive_steps(suspect, RNN_SRC_LAYER);
}

static bool gradient_of_strided_input(const struct suspect *suspect) {
    const struct symptoms *symptoms = suspect->symptoms;
    return misreads_strided_input(suspect) &&
           (!symptoms->has_more_wrong_outputs || shifts_states(suspect)) &&
           (!symptoms->wrong_count || port_is(symptoms->tensor, "diff_wei_layer"));
}

// A few values with the wide bounds of 16 bits may be too little evidence for the diagnosis.
static bool augru_gradient(const struct suspect *suspect) {
    const struct problem *problem = suspect->problem;
    const struct symptoms *symptoms = suspect->symptoms;
    if (!rnn_has_attention(rnn_params(problem)->cell) || problem_is_forward(problem))
        return false;
    if (strcmp(symptoms->diagnosis, "attention-left-out") == 0)
        return diagnosis_leaves(suspect, "") ||
               (misreads_strided_input(suspect) && diagnosis_leaves(suspect, "diff_wei_layer"));
    return (rnn_types(problem)->data != DTYPE_F32 || problem->fpmath.mode) &&
           symptoms->wrong_count < 5 && symptoms->tensor &&
           text_starts_with(symptoms->tensor, "diff_");
}

static bool gradient_reads_f32_as_bf16(const struct suspect *suspect) {
    return !problem_is_forward(suspect->problem) &&
           rnn_types(suspect->problem)->data == DTYPE_F32 &&
           problem_fpmath_bits(suspect->problem) == 8;
}

static bool bf16_gradient_is_not_created(const struct suspect *suspect) {
    return gradient_reads_f32_as_bf16(suspect) && suspect->symptoms->status == STATUS_UNIMPLEMENTED;
}

enum { LEAST_ROWS_IN_BLOCK = 4 };

static bool is_past_first_block(UNUSED const struct suspect *suspect, const int64_t *position) {
    return position[1] >= LEAST_ROWS_IN_BLOCK;
}

// The last rows of the batch, too few to be a block.
static bool is_in_last_rows(const struct suspect *suspect, const int64_t *position) {
    return position[1] >= rnn_sizes(suspect->problem).batch - LEAST_ROWS_IN_BLOCK / 2;
}

// The kernel splits the batch only into equal blocks.
static bool attention_of_first_block(const struct suspect *suspect) {
    const int64_t batch = rnn_sizes(suspect->problem).batch;
    bool has_blocks = false;
    for (int64_t rows = LEAST_ROWS_IN_BLOCK; rows <= 64 && rows < batch; rows++)
        has_blocks |= batch % rows == 0;
    return rnn_has_attention(rnn_params(suspect->problem)->cell) && has_blocks &&
           starts_in_forward_pass(suspect) && suspect_is_wrong_only(suspect, is_past_first_block) &&
           !suspect_is_wrong_only(suspect, is_in_last_rows);
}

// A buffer with rows as long as the gates' is used with rows as long as the input's.
static bool gru_gradient_wide_input(const struct suspect *suspect) {
    const struct rnn_sizes n = rnn_sizes(suspect->problem);
    return has_reset_state(suspect) && !problem_is_forward(suspect->problem) && n.batch > 1 &&
           n.slc > n.gates * n.dhc;
}

static bool empty_batch(const struct suspect *suspect) {
    return rnn_sizes(suspect->problem).batch == 0 &&
           (strstr(suspect->symptoms->reason, "SIGFPE") || is_refused_at_execution(suspect));
}

static const struct deviation deviations[] = {
    {"augru-gradient", "rnn", "", "attention-left-out wrong", augru_gradient},
    {"gru-16-bit-bias", "rnn", "", MISREAD " unwritten over-read crash", gru_16_bit_bias},
    {"lstm-s8-clamped-at-zero", "rnn", "", "state-clamped-at-zero", s8_state},
    {"augru-attention-of-first-block", "rnn", "brgemm", "wrong", attention_of_first_block},
    {"rnn-gradient-without-initial-state", "rnn", "ref", "wrong hypothesis other",
     gradient_without_initial_state},
    {"rnn-gradient-f32-as-bf16", "rnn", "brgemm", ANY_DAMAGE, gradient_reads_f32_as_bf16},
    {"rnn-gradient-f32-as-bf16", "rnn", "bf16", "other", bf16_gradient_is_not_created},
    {"rnn-empty-batch", "rnn", "", "late-crash other", empty_batch},
    {"gru-gradient-wide-input", "rnn", "ref", "out-of-bounds crash late-crash",
     gru_gradient_wide_input},
    {"rnn-gradient-of-strided-input", "rnn", "ref", ANY_VALUES " unwritten crash",
     gradient_of_strided_input},
};

const char *rnn_deviations_find(const struct suspect *suspect) {
    return suspect_find(suspect, deviations, COUNT_OF(deviations));
}

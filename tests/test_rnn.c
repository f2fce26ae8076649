// Recurrent networks: their descriptors, gradients, bounds, planted bugs, logs and exports.
#include "support/testing.h"

#include "backend/onednn/deviations/deviations.h"
#include "ops/rnn/pooled.h"
#include "ops/rnn/rnn.h"
#include "support/brief.h"
#include "support/exported.h"
#include "support/planted.h"
#include "support/sample.h"
#include "tensor/npy.h"

#define LSTM "--rnn --alg=VANILLA_LSTM "
#define GRU "--rnn --alg=VANILLA_GRU "
#define LBR "--rnn --alg=LBR_GRU "
#define BACKWARD "--prop=BWD_DW "

TEST(descriptors_have_benchdnns_defaults) {
    assert_cases("--rnn sic16", "--rnn l1t1mb2sic16slc16dhc16dic16");
    assert_cases("--rnn mb3_sic5_dhc7_l1_slc0", "--rnn l1t1mb3sic5slc5dhc7dic7");
    assert_cases("--rnn --cfg=bf16 --alg=lbr_gru --l=2,0 --t=4 --mb=5 l3sic8nstack",
                 "--rnn --cfg=bf16 --alg=LBR_GRU l2t4mb5sic8slc8dhc8dic8_nstack | "
                 "--rnn --cfg=bf16 --alg=LBR_GRU l3t4mb5sic8slc8dhc8dic8_nstack");
}

TEST(bad_input_is_refused_with_its_cause) {
    assert_refused("--rnn l1t1", "sic");
    assert_refused("--rnn l1tsic4", "t needs a number");
    assert_refused("--rnn l-1sic4", "l: ");
    assert_refused("--rnn sic4oc3", "'oc3' does not start with");
    assert_refused("--rnn --cfg=u8s8u8 sic4", "configuration");
    assert_refused("--rnn --prop=BWD_D sic4", "unknown value 'BWD_D'");
    assert_refused("--rnn --flags=G sic4", "the only flag is O");
}

TEST(sizes_that_contradict_the_cell_are_skipped_with_the_rule) {
    static const char *const rows[][2] = {
        {"--rnn l2sic4slc5", "slc must equal dic"},
        {"--rnn t2sic4dhc5", "sic must equal dic"},
        {GRU "sic4dhc5", "sic must equal dic"},
        {LSTM "sic4dic5", "dic must equal dhc"},
        {GRU "--with-peephole=true sic4", "only an LSTM"},
        {"--rnn --alg=LBR_AUGRU l2sic4", "one layer"},
        {"--rnn --cfg=u8u8u8u8 sic4", "take int8"},
        {"--rnn --tag=acb:any:abc t2sic4", "must be abc"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const struct tool_run *run = tool_run(NULL, "%s", rows[i][0]);
        assert_all_end_as(run, "SKIPPED");
        assert_non_null(strstr(tool_text(run, 0, "reason"), rows[i][1]));
    }
}

static const struct reference *reference_of(const struct sample *sample, int port) {
    const int place = signature_find(&sample->signature, rnn_ports[port].name, 0);
    return place < 0 ? NULL : sample->references.at[place];
}

// The sum of all forward results, each times its given gradient.
static double loss_of(struct sample *sample) {
    double loss = 0;
    sample_reference(sample, "dst_layer");
    for (int port = RNN_DST_LAYER; port < RNN_GRADIENT; port++) {
        const struct reference *result = reference_of(sample, port);
        if (!result)
            continue;
        const struct tensor *weights = sample_tensor(sample, rnn_ports[RNN_GRADIENT + port].name);
        for (int64_t i = 0; i < shape_count(&weights->shape); i++)
            loss += tensor_get(weights, i) * sample_exact(result, i);
    }
    return loss;
}

static void assert_gradient_is_slope(struct sample *sample, int port) {
    struct tensor *input = sample_tensor(sample, rnn_ports[port].name);
    for (int64_t i = 0; i < shape_count(&input->shape); i++) {
        const double x = tensor_get(input, i);
        double ends[2];
        double losses[2];
        for (int side = 0; side < 2; side++) {
            tensor_set(input, i, x + (side ? 0x1p-14 : -0x1p-14));
            ends[side] = tensor_get(input, i);
            losses[side] = loss_of(sample);
        }
        tensor_set(input, i, x);
        assert_near(sample_exact(sample_reference(sample, rnn_ports[RNN_GRADIENT + port].name), i),
                    (losses[1] - losses[0]) / (ends[1] - ends[0]), 1e-6);
    }
}

TEST(every_gradient_is_the_slope_of_the_forward_pass) {
    static const char *const cases[] = {
        "--rnn --direction=sum l2t3mb2sic3",
        "--rnn --activation=TANH --direction=right2left l1t1mb2sic2slc3dhc4",
        "--rnn --activation=LOGISTIC --states=none l2t2mb2sic3",
        LSTM "--direction=concat l2t3mb2sic2",
        LSTM "--with-peephole=true --with-projection=true l2t3mb2sic2dhc3dic2",
        LSTM "--with-projection=true --states=src l1t1mb2sic2slc3dhc4dic5",
        GRU "--direction=sum l2t3mb2sic3",
        LBR "--direction=concat l2t3mb2sic2",
        "--rnn --alg=VANILLA_AUGRU t3mb2sic3slc2",
        "--rnn --alg=LBR_AUGRU t3mb2sic3slc2",
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        char line[200];
        text_format(line, sizeof line, "--rnn " BACKWARD "--flags=O %s",
                    cases[i] + strlen("--rnn "));
        struct sample *sample = sample_new(line, PASS_MAIN);
        for (int port = 0; port < RNN_DST_LAYER; port++) {
            if (signature_get(&sample->signature, rnn_ports[port].name, 0))
                assert_gradient_is_slope(sample, port);
        }
        sample_free(sample);
    }
}

static int compare_doubles(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

// The median bound of an output over the root mean square of its values.
static double relative_bound(const char *line, const char *output) {
    struct sample *sample = sample_new(line, PASS_MAIN);
    const struct reference *reference = sample_reference(sample, output);
    const int64_t count = shape_count(&sample_tensor(sample, output)->shape);
    double *bounds = memory_new((size_t)count, sizeof *bounds);
    double squares = 0;
    for (int64_t i = 0; i < count; i++) {
        double value = 0;
        reference->type->element(reference->core, i, &value, &bounds[i]);
        squares += (value - reference->center) * (value - reference->center);
    }
    qsort(bounds, (size_t)count, sizeof *bounds, compare_doubles);
    const double ratio = bounds[count / 2] / sqrt(squares / (double)count);
    free(bounds);
    sample_free(sample);
    return ratio;
}

// docs/rnn.md has the figures themselves.
TEST(bounds_stay_narrow_through_layers_and_steps) {
    static const struct {
        const char *line, *output;
        double most;
    } rows[] = {
        {LSTM "l1t50mb4sic64", "dst_layer", 1.5e-5},
        {LSTM "l4t25mb4sic64", "dst_layer", 1.5e-5},
        {GRU "l4t25mb4sic64", "dst_layer", 2.5e-5},
        {LSTM BACKWARD "l4t25mb4sic64", "diff_src_layer", 3e-5},
        {LSTM BACKWARD "l4t25mb4sic64", "diff_wei_iter", 2e-5},
        {LSTM "--cfg=bf16f32 l4t25mb4sic64", "dst_layer", 0.02},
        {GRU "--cfg=bf16f32 l4t25mb4sic64", "dst_layer", 0.05},
        {LSTM "--cfg=bf16f32 " BACKWARD "l4t25mb4sic64", "diff_src_layer", 0.06},
        {LSTM "--cfg=bf16f32 " BACKWARD "l4t25mb4sic64", "diff_wei_iter", 0.04},
        {LSTM "--cfg=u8u8u8u8 l4t25mb4sic64", "dst_layer", 0.13},
        {GRU "--cfg=u8u8u8u8 l4t25mb4sic64", "dst_layer", 0.18},
        {LSTM "l4t25mb4sic100", "dst_layer", 1.5e-5},
        {GRU "--cfg=bf16f32 l4t25mb4sic100", "dst_layer", 0.05},
        {GRU "--cfg=u8u8u8u8 l4t25mb4sic100", "dst_layer", 0.18},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const double ratio = relative_bound(rows[i].line, rows[i].output);
        if (!(ratio < rows[i].most))
            fail_msg("%s has a bound of %.2g on %s", rows[i].line, ratio, rows[i].output);
    }
}

// Two terms have all the variance. Their weights are 1 or 4, and all others are 2.
TEST(a_term_that_dominates_a_pooled_variance_counts_with_its_own_weight) {
    enum { DEPTH = 128, COLUMNS = 70, FIRST = 5, SECOND = DEPTH - 1 };
    static float weights[DEPTH][COLUMNS];
    struct noisy x[DEPTH] = {[FIRST] = {0, 1}, [SECOND] = {0, 3}};
    struct noisy sums[COLUMNS] = {0};
    struct pooled pooled = pooled_new(COLUMNS, DEPTH, NULL);
    for (int k = 0; k < DEPTH; k++) {
        for (int j = 0; j < COLUMNS; j++)
            weights[k][j] = (float)(k == FIRST    ? (j % 2 ? 1 : 4)
                                    : k == SECOND ? (j % 3 ? 1 : 4)
                                                  : 2);
    }
    for (int top = 0; top < DEPTH; top += BLOCK_ROWS)
        pooled_place(&pooled,
                     (struct weight_block){weights[top], top, BLOCK_ROWS, COLUMNS, COLUMNS});
    pooled_finish(&pooled);
    pooled_add_product(&(struct summing){.roundoff = ROUNDOFF}, (struct matrix){x, 1, DEPTH, DEPTH},
                       &pooled, (struct matrix){sums, 1, COLUMNS, COLUMNS});
    for (int j = 0; j < COLUMNS; j++)
        assert_true(sums[j].variance == (j % 2 ? 1 : 16) + 3 * (j % 3 ? 1 : 16));
    pooled_free(&pooled);
}

TEST(the_scalar_reference_passes_the_same_kernels) {
    assert_all_end_as(tool_run(NULL,
                               "--ref=scalar " LSTM "--prop=FWD_I,BWD_DW --with-projection=true "
                               "--direction=sum l2t3mb5sic7dhc19dic7 l2t2mb3sic101"),
                      "PASSED");
}

// Flat gates round the same way in every row and step, so those errors add up.
TEST(long_sequences_in_bf16_pass_with_saturated_gates) {
    brief_skip();
    assert_all_end_as(
        tool_run(
            NULL,
            "--rnn --prop=BWD_DW --attr-fpmath=bf16 --cfg=f32 --alg=VANILLA_LSTM t300mb2sic16"),
        "PASSED");
    const struct tool_run *run =
        tool_run(NULL, "--rnn --prop=BWD_DW --cfg=bf16f32 --alg=VANILLA_LSTM,VANILLA_GRU "
                       "l2t35mb20sic42 t300mb2sic16 l3t100mb30sic17");
    for (int i = 0; i < tool_case_count(run); i++) {
        if (!strstr("PASSED SKIPPED", tool_text(run, i, "status")))
            tool_fail_case(run, i, "a right kernel must pass where the CPU has bf16");
    }
}

// In the ties pass, the variances of this case overflow.
TEST(a_state_without_a_bound_need_not_be_nan) {
    const struct tool_run *run =
        tool_run(NULL, LBR "--seed=129 --cfg=bf16f32 --direction=sum t60mb1sic128");
    if (!strstr("PASSED SKIPPED", tool_text(run, 0, "status")))
        tool_fail_case(run, 0, "a right kernel must pass where the CPU has bf16");
}

// Large weights make a network chaotic, so that two right kernels part ways.
TEST(a_bound_that_shows_nothing_is_mistrusted) {
    static const char line[] = "--rnn --activation=TANH l2t60mb2sic32";
    struct sample *sample = sample_new(line, PASS_MAIN);
    struct tensor *weights = sample_tensor(sample, "wei_iter");
    for (int64_t i = 0; i < shape_count(&weights->shape); i++)
        tensor_set(weights, i, 16 * tensor_get(weights, i));
    tool_shell("mkdir chaos");
    assert_true(npy_write("chaos/wei_iter.npy", weights, &(struct error){""}));
    sample_free(sample);
    assert_all_end_as(tool_run(NULL, "%s", line), "PASSED");
    assert_all_end_as(tool_run(NULL, "--data=chaos %s", line), "MISTRUSTED");
}

TEST(a_log_of_cases_gives_those_cases_again) {
    static const char *const cases[] = {
        "--rnn --direction=sum --activation=TANH --states=dst l2t3mb4sic5slc5dhc5dic5",
        "--rnn --prop=FWD_D --tag=bac:abcde:abc --alg=LBR_AUGRU --states=none "
        "l1t3mb4sic5slc6dhc5dic5",
        "--rnn --prop=BWD_DW --tag=abc:any:abc --alg=VANILLA_LSTM --with-peephole=true "
        "--with-projection=true --trivial-strides=false --flags=O l1t3mb4sic5slc6dhc7dic5",
        "--rnn --cfg=f32u8f32u8 --alg=VANILLA_GRU --direction=right2left l1t3mb4sic5slc6dhc5dic5",
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        tool_shell("$DNNPROBE --mode=R --onednn-verbose=1 %s 2>&1 | grep ,rnn, >rnn.log", cases[i]);
        if (!strstr(tool_shell("$DNNPROBE --mode=L --log=rnn.log")->output,
                    cases[i] + strlen("--rnn")))
            fail_msg("%s is not in %s", cases[i],
                     tool_shell("cat rnn.log; $DNNPROBE --mode=L --log=rnn.log")->output);
    }
}

TEST(an_exported_program_has_the_verdict_of_its_case) {
    assert_int_equal(assert_same_verdict(LSTM BACKWARD
                                         "--with-peephole=true --with-projection=true "
                                         "--attr-scratchpad=user l2t3mb2sic5dhc9dic5"),
                     RIGHT);
    assert_int_equal(assert_same_verdict(GRU "--cfg=f32u8f32u8 --scaling=per_oc l2t3mb2sic19"),
                     RIGHT);
    assert_true(exported_write("rnn-gradient-overwritten", LBR BACKWARD "l3t2mb2sic5"));
    exported_build(WRAPPER_FLAGS);
    assert_program_ends("rnn-gradient-overwritten", WRONG, "a gradient that is overwritten");
    assert_program_ends("none", RIGHT, "the same case without the bug");
}

TEST(shrinking_keeps_the_sizes_consistent) {
    const struct tool_run *run =
        tool_shell("DNNPROBE_TEST_BUG=rnn-cell-state-ignored $DNNPROBE shrink " WRAPPED LSTM
                   "--with-projection=true --direction=concat l2t3mb4sic5dhc6dic5");
    assert_non_null(strstr(run->output, "--alg=VANILLA_LSTM l1t1mb1sic1slc1dhc1dic1"));
}

// Gradients of weights start at 1/64, but with --data at 0.
TEST(saved_gradients_are_right_for_a_right_kernel) {
    static const char line[] = LBR BACKWARD "t2mb2sic5";
    char *folder = memory_copy_string(tool_text(
        tool_run("rnn-gradient-row-lost", "--save-failed=saved %s", line), 0, "check.saved"));
    assert_all_end_as(tool_run("rnn-gradient-row-lost", "--data=%s %s", folder, line), "FAILED");
    assert_all_end_as(tool_run(NULL, "--data=%s %s", folder, line), "PASSED");
    free(folder);
}

// On SSE4.1, int8 weights are packed in a part for each thread.
TEST(a_second_caller_keeps_the_threads_that_packed_weights_need) {
    assert_all_end_as(tool_run(NULL, LSTM "--isa=sse41 --threads=2 --cfg=f32u8f32f32 "
                                          "--attr-scratchpad=user t16mb1sic18slc11 t9mb2sic40"),
                      "PASSED");
}

TEST(a_known_bug_does_not_hide_a_fault_in_a_later_output) {
    static const char line[] = "--rnn --alg=LBR_AUGRU " BACKWARD "t3mb3sic19";
    assert_contains(tool_run(NULL, "%s", line)->output, "augru-gradient");
    const struct tool_run *run = tool_run("rnn-gradient-overwritten", "%s", line);
    assert_contains(tool_text(run, 0, "check.advice"), "not explain the errors in diff_wei_iter.");
    assert_lacks(run->output, "augru-gradient");
}

static bool is_known(const char *line, const char *kernel, const char *tensor, int64_t row) {
    const struct device_info device = {.library_version = "3.13.4", .isa = "avx512_core_bf16"};
    const struct wrong_element wrong = {{3, {0, row, 0}}};
    struct sample *sample = sample_new(line, PASS_MAIN);
    const char *name =
        deviations_find(&(struct symptoms){&sample->problem, &device, kernel, STATUS_FAILED, "", "",
                                           "main", 1000, 1, &wrong, .tensor = tensor});
    sample_free(sample);
    return name != NULL;
}

TEST(known_bugs_need_their_kernel_their_output_and_their_rows) {
    assert_true(is_known(GRU "--cfg=bf16 sic32", "ref", "dst_layer", 0));
    assert_false(is_known(GRU "--cfg=bf16 sic32", "brgemm:avx512_core_bf16", "dst_layer", 0));
    assert_false(is_known(GRU "--cfg=bf16 " BACKWARD "sic32", "ref", "diff_bias", 0));
    assert_true(is_known("--rnn --alg=LBR_AUGRU mb16sic4", "brgemm:avx2", "dst_layer", 8));
    assert_false(is_known("--rnn --alg=LBR_AUGRU mb16sic4", "brgemm:avx2", "dst_layer", 15));
}

TEST(every_wrong_output_is_named) {
    const struct tool_run *run =
        tool_run("rnn-gradient-row-lost", LSTM BACKWARD "--with-peephole=true "
                                                        "--with-projection=true t3mb3sic19");
    assert_contains(tool_text(run, 0, "reason"), "diff_wei_peephole, diff_wei_proj, diff_bias");
}

TEST(a_baseline_that_had_no_driver_still_has_a_case_with_its_own_minibatch) {
    tool_shell("$DNNPROBE --mode=C --json=new.json --rnn sic8 sic4");
    tool_shell("sed 's/l1t1mb2sic8slc8dhc8dic8/--mb=4 --t=3 sic8/g; /sic8/s/\"status\": "
               "\"PASSED\"/\"status\": \"SKIPPED\", \"reason\": \"there is no --rnn driver\"/' "
               "new.json >old.json");
    const struct tool_run *run = tool_run(NULL, "--baseline=old.json --rnn sic4 --mb=4 --t=3 sic8");
    assert_string_equal(tool_text(run, 1, "baseline.status"), "SKIPPED");
}

#define STACK "l4t5mb3sic19"
#define WIDE_STACK "l4t10mb4sic100" // its variances are pooled

static const struct planted planted[] = {
    {"rnn-last-gates-swapped", LSTM "t3mb3sic19", "gate-order"},
    {"rnn-first-gates-swapped", GRU "--direction=sum l2t3mb3sic19", "gate-order"},
    {"rnn-update-inverted", LBR "t3mb3sic19", "update-gate-inverted"},
    {"rnn-bias-outside-reset", LBR "t3mb3sic19", "bias-outside-reset"},
    {"rnn-attention-inverted", "--rnn --alg=VANILLA_AUGRU t3mb3sic19", "attention-inverted"},
    {"rnn-state-ignored", "--rnn --direction=concat l2t3mb3sic19", "initial-state-ignored"},
    {"rnn-cell-state-ignored", LSTM "--cfg=u8u8u8u8 t3mb3sic19", "initial-state-ignored"},
    {"rnn-peephole-ignored", LSTM "--with-peephole=true t3mb3sic19", "none"},
    {"rnn-first-layers-bias", LSTM STACK, "wrong-layer"},
    {"rnn-not-reversed", GRU "--direction=right2left t4mb3sic19", "wrong-direction"},
    {"rnn-inner-term-lost", LSTM "--states=none " STACK, "none"},
    {"rnn-inner-term-lost", GRU "--attr-fpmath=bf16 " STACK, "none"},
    {"rnn-inner-bias-lost", LSTM "--cfg=u8u8u8u8 " STACK, "none"},
    {"rnn-inner-weights-tf32", LSTM STACK, "none"},
    {"rnn-gradient-of-final-state-ignored", LSTM BACKWARD STACK, "final-gradient-ignored"},
    {"rnn-gradient-overwritten", GRU BACKWARD STACK, "gradient-overwritten", "diff_wei_iter"},
    {"rnn-gradient-row-lost", LBR BACKWARD STACK, "none", "diff_src_layer"},
    {"rnn-gradient-inner-term-lost", LSTM BACKWARD "--attr-fpmath=bf16 " STACK, "none", "diff_"},
    {"rnn-gradient-inner-weights-tf32", GRU BACKWARD STACK, "none", "diff_"},
    {"rnn-gradient-inner-bias-lost", LSTM BACKWARD STACK, "none", "diff_bias"},
    {"rnn-last-gates-swapped", LSTM "t3mb3sic130", "gate-order"},
    {"rnn-inner-term-lost", GRU "--attr-fpmath=bf16 " WIDE_STACK, "none"},
    {"rnn-inner-bias-lost", LSTM "--cfg=u8u8u8u8 " WIDE_STACK, "none"},
    {"rnn-inner-weights-tf32", LSTM WIDE_STACK, "none"},
    {"rnn-gradient-inner-term-lost", LSTM BACKWARD "--attr-fpmath=bf16 " WIDE_STACK, "none",
     "diff_"},
    {"rnn-gradient-inner-weights-tf32", GRU BACKWARD WIDE_STACK, "none", "diff_"},
};

int main(void) {
    enum { OTHERS = 19 };
    struct CMUnitTest tests[OTHERS + COUNT_OF(planted)] = {
        cmocka_unit_test(descriptors_have_benchdnns_defaults),
        cmocka_unit_test(bad_input_is_refused_with_its_cause),
        cmocka_unit_test(sizes_that_contradict_the_cell_are_skipped_with_the_rule),
        cmocka_unit_test(every_gradient_is_the_slope_of_the_forward_pass),
        cmocka_unit_test(bounds_stay_narrow_through_layers_and_steps),
        cmocka_unit_test(a_term_that_dominates_a_pooled_variance_counts_with_its_own_weight),
        cmocka_unit_test(the_scalar_reference_passes_the_same_kernels),
        cmocka_unit_test(long_sequences_in_bf16_pass_with_saturated_gates),
        cmocka_unit_test(a_state_without_a_bound_need_not_be_nan),
        cmocka_unit_test(a_bound_that_shows_nothing_is_mistrusted),
        cmocka_unit_test(a_log_of_cases_gives_those_cases_again),
        cmocka_unit_test(an_exported_program_has_the_verdict_of_its_case),
        cmocka_unit_test(shrinking_keeps_the_sizes_consistent),
        cmocka_unit_test(saved_gradients_are_right_for_a_right_kernel),
        cmocka_unit_test(a_second_caller_keeps_the_threads_that_packed_weights_need),
        cmocka_unit_test(a_known_bug_does_not_hide_a_fault_in_a_later_output),
        cmocka_unit_test(known_bugs_need_their_kernel_their_output_and_their_rows),
        cmocka_unit_test(every_wrong_output_is_named),
        cmocka_unit_test(a_baseline_that_had_no_driver_still_has_a_case_with_its_own_minibatch),
    };
    for (int i = 0; i < COUNT_OF(planted); i++)
        tests[OTHERS + i] = planted_test(&planted[i]);
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}

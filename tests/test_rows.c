// Softmax and layer normalisation: their options, their bounds on long rows, and their known bugs.
#include "support/testing.h"

#include "check/judge.h"
#include "support/brief.h"
#include "support/sample.h"
#include "support/tool.h"

// The wrapper's own kernels take plain layouts in any type, on any CPU.
#define SOFTMAX(type) "--softmax --dtag=abx --sdt=" type " --ddt=" type " "
#define NORM(type) "--lnorm --tag=abx:abx --dt=" type " "
#define SEEDS "--seed=0,1,2 "

TEST(lines_are_canonical) {
    assert_cases("--softmax --dir=FWD_D --alg=softmax_log,softmax --axis=1 --stag=abx --mb=5 2x3",
                 "--softmax --alg=LOGSOFTMAX 5x3 | --softmax 5x3");
    assert_cases("--lnorm --flags=mhc,S, --tag=abx:any 2x3",
                 "--lnorm --flags=CHM 2x3 | --lnorm --flags=CH 2x3 | --lnorm 2x3");
    assert_cases(
        "--lnorm --eps=1e-5 --ss_dt=bf16 --stat_tag=undef --tag=bac:abc --dt=f32:s8 2x3x4",
        "--lnorm --dt=f32:s8 --tag=bac:abc --stat_tag=undef --ss_dt=bf16 --eps=1e-05 2x3x4");
}

TEST(bad_input_names_its_cause) {
    assert_refused("--softmax --axis=2 2x3", "--axis=2");
    assert_refused("--softmax --dir=BWD_W 2x3", "BWD_D");
    assert_refused("--softmax --alg=max 2x3", "LOGSOFTMAX");
    assert_refused("--lnorm --flags=R 2x3", "G (given statistics)");
    assert_refused("--lnorm 8", "at least two dimensions");
    assert_refused("--lnorm --eps=-1 2x3", "--eps=-1");
    assert_refused("--lnorm --stat_tag=abc 2x3", "--stat_tag");
}

TEST(statistics_are_outputs_in_training_and_inputs_when_given) {
    GIVES("--lnorm 2x2", {"src", "1 5 -3 -3"}, {"mean", "3 -3"});
    GIVES("--lnorm 2x2", {"src", "1 5 -3 -3"}, {"variance", "4 0"});
    GIVES("--lnorm --flags=M 1x2", {"src", "1 5"}, {"variance", "13"});
    GIVES("--lnorm --flags=M --eps=3 1x2", {"src", "1 5"}, {"dst", "0.25 1.25"});
    GIVES("--lnorm --flags=G --eps=1 1x2", {"src", "1 5"}, {"mean", "9"}, {"variance", "3"},
          {"dst", "-4 -2"});
}

TEST(scales_apply_to_the_result_and_around_the_post_ops) {
    GIVES("--softmax --sdt=s8 --ddt=u8 --attr-scales=src:common:100+dst:common:0.5 "
          "--attr-post-ops=linear:1:3 1x4",
          {"src", "7 7 7 7"}, {"dst", "56 56 56 56"});
    GIVES("--lnorm --dir=FWD_I --dt=s8 --eps=0 --attr-scales=src:common:10+dst:common:2 "
          "--attr-post-ops=linear:1:4 1x2",
          {"src", "1 5"}, {"dst", "-3 7"});
}

static bool is_judged(const char *line, const char *src) {
    struct sample *sample = sample_new(line, PASS_MAIN);
    sample_set(sample, "src", src);
    const bool judged = reference_expect(sample_reference(sample, "dst"), 0).judged;
    sample_free(sample);
    return judged;
}

TEST(a_row_without_a_defined_result_is_not_judged) {
    assert_true(is_judged("--softmax 1x2", "-inf 3e38"));
    assert_false(is_judged("--softmax 1x2", "-inf -inf"));
    assert_false(is_judged("--softmax 1x2", "0 inf"));
    assert_true(is_judged("--lnorm 1x2", "4 4"));
    assert_false(is_judged("--lnorm --eps=0 1x2", "4 4"));
}

// A plain loop in f32 is the least accurate of right kernels.
TEST(plain_sums_pass_on_rows_of_any_length) {
    brief_skip();
    assert_all_end_as(tool_run("softmax-right",
                               SEEDS "--softmax --dtag=abx --sdt=f32,bf16,f16 "
                                     "--alg=SOFTMAX,LOGSOFTMAX 5x2 4x1000 3x150000"),
                      "PASSED");
    assert_all_end_as(
        tool_run("norm-right",
                 SEEDS NORM("f32,bf16,f16") "--flags=,CH,M,GC "
                                            "--eps=0.0625,1e-12 5x3 4x768 4x16384 1x131072"),
        "PASSED");
}

TEST(other_right_formulas_pass) {
    assert_all_end_as(
        tool_run("softmax-through-logsumexp", SEEDS
                 "--softmax --dtag=abx --sdt=f32,bf16 --alg=SOFTMAX,LOGSOFTMAX 64x2 64x19 4x1000"),
        "PASSED");
    assert_all_end_as(
        tool_run("norm-welford",
                 SEEDS NORM("f32,bf16,f16") "--flags=CH --eps=1e-5 64x3 64x19 16x768 5x16384"),
        "PASSED");
}

static bool accepts(const char *line, const char *const rows[][2], const char *output, double got) {
    struct sample *sample = sample_new(line, PASS_MAIN);
    for (int i = 0; rows[i][0]; i++)
        sample_set(sample, rows[i][0], rows[i][1]);
    const struct allowed_range allowed = reference_expect(sample_reference(sample, output), 0);
    sample_free(sample);
    return judge_accepts(&allowed, got);
}

TEST(a_subnormal_result_may_be_flushed) {
    static const char *const tiny[][2] = {{"src", "1e-41 -1e-41"}, {0}};
    assert_true(accepts("--lnorm --flags=M 1x2", tiny, "dst", 0));
    assert_false(accepts("--lnorm --flags=M 1x2", tiny, "dst", 1e-30));
}

TEST(a_variance_whose_sum_overflows_may_be_infinite) {
    static const char *const huge[][2] = {{"src", "1.5e19 -1.5e19"}, {0}};
    assert_true(accepts("--lnorm 1x2", huge, "variance", (double)INFINITY));
}

// The normalised value is 1, but 1001 r and 1000 r are each rounded at the size of 1000.
TEST(a_gradient_may_scale_a_large_mean_apart_from_src) {
    static const char *const offset[][2] = {
        {"src", "1001 999"}, {"mean", "1000"}, {"variance", "1"}, {"diff_dst", "1 1"}, {0}};
    assert_true(
        accepts("--lnorm --dir=BWD_DW --flags=C --eps=0 1x2", offset, "diff_scale", 1 + 0x1p-14));
    assert_false(
        accepts("--lnorm --dir=BWD_DW --flags=C --eps=0 1x2", offset, "diff_scale", 1.001));
}

static const struct planted {
    const char *bug;
    const char *diagnosis; // in the first case
    const char *cases;
} planted[] = {
    {"softmax-maximum-kept", "exp-overflow",
     SOFTMAX("f32") "1x1000 4x1000 1x150000 " SOFTMAX("bf16") "1x1000 1x150000"},
    {"softmax-last-not-summed", "lost-tail",
     SOFTMAX("f32") "1x1000 4x1000 1x150000 " SOFTMAX("bf16") "1x1000 1x150000"},
    {"softmax-differences-bf16", "reduced-precision",
     SOFTMAX("f32") "1x1000 4x1000 1x150000 " SOFTMAX("bf16") "1x1000 1x150000"},
    // In bf16, the bound on a sum of 150,000 terms is wider than this mistake.
    {"softmax-exponentials-bf16", "reduced-precision",
     SOFTMAX("f32") "1x1000 4x1000 1x150000 " SOFTMAX("bf16") "1x1000"},
    {"softmax-maximum-without-tail", "none",
     SOFTMAX("f32") "--alg=SOFTMAX,LOGSOFTMAX 16x1003 1x77 " SOFTMAX("bf16") "1x77"},
    {"softmax-maximum-from-a-guess", "none", SOFTMAX("f32") "4x1000 " SOFTMAX("bf16") "64x19"},
    {"softmax-differences-clamped", "none",
     SOFTMAX("f32") "--alg=SOFTMAX,LOGSOFTMAX 16x1003 1x77 " SOFTMAX("bf16") "1x77"},
    {"softmax-logarithm-of-result", "none",
     SOFTMAX("f32") "--alg=LOGSOFTMAX 16x1003 1x77 " SOFTMAX("bf16") "1x77"},
    {"clamp-at-127", "none",
     "--softmax --sdt=f32,s8,u8 --ddt=u8 --attr-scales=dst:common:0.00390625 1x10 8x100 128x1000"},
    {"norm-last-not-squared", "lost-tail",
     NORM("f32,bf16") "--dir=FWD_I --flags=CM,M,CH 4x768 1x8192"},
    {"norm-epsilon-outside", "wrong-epsilon",
     NORM("f32,bf16") "--dir=FWD_D,FWD_I --flags=CH,CM --eps=0.0625,1e-5 4x768 1x16384"},
    {"norm-epsilon-tenth", "wrong-epsilon",
     NORM("f32,bf16") "--dir=FWD_D,FWD_I --flags=CH,CM --eps=0.0625,1e-5 4x768 1x16384"},
    {"norm-divided-by-one-less", "wrong-divisor",
     NORM("f32,bf16") "--dir=FWD_D,FWD_I --flags=CH,CM 4x768 1x16384"},
    {"norm-last-not-in-mean", "lost-tail",
     NORM("f32,bf16") "--dir=FWD_D,FWD_I --flags=CH 4x768 1x16384"},
    {"norm-one-pass", "one-pass-variance",
     NORM("f32,bf16") "--dir=FWD_D,FWD_I --flags=CH 4x768 1x16384"},
    {"norm-statistics-ignored", "statistics-ignored", NORM("f32,bf16") "--flags=G,GM 4x768"},
    {"norm-variance-stored-as-deviation", "none", NORM("f32,bf16") "--flags=,M 4x768"},
};

static void bug_is_caught(void **state) {
    const struct planted *row = *state;
    const struct tool_run *run = tool_run(row->bug, "%s%s", brief_is_on() ? "" : SEEDS, row->cases);
    assert_all_end_as(run, "FAILED");
    assert_string_equal(tool_diagnosis(run, 0), row->diagnosis);
    for (int i = 0; i < tool_case_count(run); i++)
        assert_false(tool_has(run, i, "known_deviation"));
}

TEST(the_wrong_rms_gradient_of_onednn_is_named) {
    const struct tool_run *run = tool_run(NULL, "--lnorm --dir=BWD_D --flags=M,GM, 8x64");
    assert_string_equal(tool_text(run, 2, "status"), "PASSED");
    // Other versions may lack RMS normalisation, or the bug.
    if (strcmp(tool_text(run, 0, "library.version"), "3.13.4") == 0) {
        assert_string_equal(tool_text(run, 0, "status"), "FAILED");
        assert_string_equal(tool_text(run, 0, "known_deviation"), "rms-gradient-subtracts-mean");
        assert_string_equal(tool_text(run, 1, "status"), "PASSED");
    }
}

TEST(a_known_bug_in_one_output_does_not_hide_another_output) {
    const struct tool_run *run =
        tool_run("diff-gamma-tail", "--lnorm --dir=BWD_DW --flags=CHM 8x100");
    assert_contains(tool_text(run, 0, "reason"), "diff_scale");
    assert_false(tool_has(run, 0, "known_deviation"));
}

TEST(a_failure_shrinks_to_its_flag) {
    const struct tool_run *run =
        tool_run("norm-statistics-ignored", "shrink " NORM("f32") "--flags=GCH --eps=1e-5 4x3x77");
    assert_contains(tool_text(run, 0, "id"), "--flags=G 1x1");
}

#define LOGGED "onednn_verbose,v1,primitive,exec,cpu,"

TEST(logged_calls_become_cases) {
    static const char *const rows[][2] = {
        {LOGGED "softmax,jit:avx2,forward_inference,src:f32::blocked:abc::f0 "
                "dst:f32:a:blocked:abc::f0,,alg:softmax_log axis:2,2x3x8,1",
         "--softmax --dir=FWD_I --alg=LOGSOFTMAX --axis=2 2x3x8"},
        {LOGGED "softmax,jit:avx2,backward_data,src:f32::blocked:ab::f0 dst:f32::blocked:ab::f0 "
                "diff_dst:f32::blocked:ab::f0,,alg:softmax_accurate axis:1,2x8,1",
         "--softmax --dir=BWD_D 2x8"},
        {"dnnl_verbose,exec,cpu,logsoftmax,jit:avx2,forward_training,data_f32::blocked:ab:f0 "
         "diff_undef::undef::f0,,axis:1,2x8,1",
         "--softmax --alg=LOGSOFTMAX 2x8"},
        {LOGGED "layer_normalization,jit:uni,forward_training,src:f32::blocked:bac::f0 "
                "dst:f32::blocked:bac::f0 stats:f32::blocked:ba::f0 scale:f32::blocked:a::f0 "
                "shift:f32::blocked:a::f0,,flags:CH,2x3x8,1",
         "--lnorm --tag=bac --stat_tag=ba --flags=CH 2x3x8"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const struct tool_run *run = tool_run(NULL, "run --mode=C '%s'", rows[i][0]);
        assert_all_end_as(run, "PASSED");
        assert_string_equal(tool_text(run, 0, "id"), rows[i][1]);
    }
}

TEST(saved_tensors_run_again_with_every_output) {
    const char *arguments = "--lnorm --dir=BWD_DW --flags=CH 7x37";
    assert_all_end_as(tool_run("diff-gamma-tail", "--save-failed=saved %s", arguments), "FAILED");
    const struct tool_run *run = tool_run(NULL, "--data=$(echo saved/*) %s", arguments);
    assert_all_end_as(run, "PASSED");
    assert_string_equal(tool_text(run, 0, "check.expected"), "agrees");
    run = tool_run("diff-gamma-tail", "--data=$(echo saved/*) %s", arguments);
    assert_string_equal(tool_text(run, 0, "check.tensor"), "diff_scale");
}

int main(void) {
    enum { NAMED = 15 };
    struct CMUnitTest tests[NAMED + COUNT_OF(planted)] = {
        cmocka_unit_test(lines_are_canonical),
        cmocka_unit_test(bad_input_names_its_cause),
        cmocka_unit_test(statistics_are_outputs_in_training_and_inputs_when_given),
        cmocka_unit_test(scales_apply_to_the_result_and_around_the_post_ops),
        cmocka_unit_test(a_row_without_a_defined_result_is_not_judged),
        cmocka_unit_test(plain_sums_pass_on_rows_of_any_length),
        cmocka_unit_test(the_wrong_rms_gradient_of_onednn_is_named),
        cmocka_unit_test(other_right_formulas_pass),
        cmocka_unit_test(a_subnormal_result_may_be_flushed),
        cmocka_unit_test(a_gradient_may_scale_a_large_mean_apart_from_src),
        cmocka_unit_test(a_known_bug_in_one_output_does_not_hide_another_output),
        cmocka_unit_test(a_variance_whose_sum_overflows_may_be_infinite),
        cmocka_unit_test(a_failure_shrinks_to_its_flag),
        cmocka_unit_test(logged_calls_become_cases),
        cmocka_unit_test(saved_tensors_run_again_with_every_output),
    };
    for (int i = 0; i < COUNT_OF(planted); i++)
        tests[NAMED + i] = (struct CMUnitTest){.name = planted[i].bug,
                                               .test_func = bug_is_caught,
                                               .initial_state = (void *)&planted[i]};
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}

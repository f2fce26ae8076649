// Batch and group normalisation: their descriptors, their fused relu, and their planted bugs.
#include "support/testing.h"

#include "check/judge.h"
#include "support/exported.h"
#include "support/planted.h"
#include "support/sample.h"

TEST(descriptors_mean_what_they_do_in_benchdnn) {
    assert_cases("--bnorm ic3 ic3_ih4 mb2ic3ih4iw4 ic3id2 ic3id2ih1iw2 ic3ih0iw5 mb0ic3ic7",
                 "--bnorm ic3 | --bnorm ic3ih4 | --bnorm ic3ih4 | --bnorm ic3id2 | "
                 "--bnorm ic3id2ih1iw2 | --bnorm ic3iw5 | --bnorm mb0ic7");
    assert_cases("--bnorm eps1e-5ic3 ic3eps.0625 ic3eps0x1p-2iw+2_nconv1:bn mb3000000000ic1",
                 "--bnorm ic3eps1e-05 | --bnorm ic3 | --bnorm ic3iw2eps0.25nconv1:bn | "
                 "--bnorm mb3000000000ic1");
    assert_cases("--gnorm --mb=5 --tag=axb,axb:any,abx:any g2mb2ic4iw3",
                 "--gnorm --tag=axb:axb mb5g2ic4iw3 | --gnorm --tag=axb:any mb5g2ic4iw3 | "
                 "--gnorm mb5g2ic4iw3");
}

TEST(flags_are_canonical_and_the_options_of_benchdnns_own_check_are_accepted) {
    assert_cases("--bnorm --check-alg=alg_1 --debug-check-ws=true --flags=GS,arhc ic3",
                 "--bnorm --flags=GCH ic3 | --bnorm --flags=CHRA ic3");
}

TEST(bad_input_names_its_cause) {
    assert_refused("--bnorm mb2ih3", "ic is missing");
    assert_refused("--gnorm ic4iw3", "g is missing");
    assert_refused("--bnorm g2ic4", "'g'");
    assert_refused("--gnorm g3ic4iw3", "ic 4 must be a multiple of g 3");
    assert_refused("--bnorm ic4id2ih3", "both ih and iw");
    assert_refused("--bnorm ic4eps-1", "eps");
    assert_refused("--bnorm ic4ih2.5", "ih");
    assert_refused("--bnorm mb99999999999ic99999999999", "too many elements");
    assert_refused("--bnorm --flags=M ic4", "R (relu) and A (add and relu)");
    assert_refused("--gnorm --flags=R g1ic4", "C (scale) and H (shift)");
}

TEST(statistics_span_the_minibatch_or_a_group) {
    GIVES("--bnorm ic2iw2", {"src", "1 3 0 0 5 7 0 8"}, {"mean", "4 2"});
    GIVES("--bnorm ic2iw2", {"src", "1 3 0 0 5 7 0 8"}, {"variance", "5 12"});
    GIVES("--gnorm g2ic4iw1", {"src", "1 3 0 0 5 7 0 8"}, {"mean", "2 0 6 4"});
    GIVES("--gnorm g2ic4iw1", {"src", "1 3 0 0 5 7 0 8"}, {"variance", "1 0 1 16"});
}

#define GIVEN                                                                                      \
    {"mean", "0"}, {                                                                               \
        "variance", "1"                                                                            \
    }

TEST(the_addition_comes_before_the_relu_and_its_gradient_after) {
    GIVES("--bnorm --flags=GA mb3ic1eps0", GIVEN, {"src", "1 -1 -1"}, {"src1", "-2 3 0"},
          {"dst", "0 2 0"});
    GIVES("--bnorm --dir=BWD_D --flags=GA mb3ic1eps0", GIVEN, {"src", "1 -1 -1"},
          {"src1", "-2 3 0"}, {"diff_dst", "5 6 7"}, {"diff_src1", "0 6 0"});
}

TEST(a_gradient_may_pass_or_not_where_the_relu_has_an_input_of_0) {
    struct sample *sample = sample_new("--bnorm --dir=BWD_DW --flags=HR mb3ic1", PASS_MAIN);
    sample_set(sample, "src", "-1 0 1");
    sample_set(sample, "shift", "0");
    sample_set(sample, "diff_dst", "100 10 1");
    const struct allowed_range sum = reference_expect(sample_reference(sample, "diff_shift"), 0);
    assert_true(judge_accepts(&sum, 1) && judge_accepts(&sum, 11));
    assert_false(judge_accepts(&sum, 101));
    assert_false(reference_expect(sample_reference(sample, "diff_src"), 1).judged);
    sample_free(sample);
}

TEST(generated_gradients_avoid_that_doubt) {
    const struct tool_run *run =
        tool_run(NULL, "--bnorm --dir=BWD_DW --flags=CHR,GCHR,R mb8ic3ih40");
    assert_all_end_as(run, "PASSED");
    for (int i = 0; i < tool_case_count(run); i++)
        assert_true(tool_number(run, i, "check.unjudged") < 40);
}

// A plain loop in f32 is the least accurate of right kernels.
TEST(plain_loops_and_welfords_method_pass) {
    assert_all_end_as(tool_run("norm-right", "--bnorm --dir=FWD_D,FWD_I,BWD_DW "
                                             "--flags=,CH,GCHR,CHA,GA mb3ic5 mb4ic7ih9iw5eps1e-5 "
                                             "--gnorm --dir=FWD_D,BWD_DW --flags=,CH,GC "
                                             "g3ic3iw7 g2ic12ih9eps1e-12"),
                      "PASSED");
    assert_all_end_as(tool_run("norm-right", "--bnorm --flags=CH mb3ic3iw100000"), "PASSED");
    assert_all_end_as(tool_run("norm-welford", "--bnorm --flags=CH mb3ic20 mb8ic5ih30 "
                                               "--gnorm --flags=CH g4ic8ih9"),
                      "PASSED");
}

#define BNORM " mb4ic13ih7iw5"
#define GNORM " mb3g3ic12ih7iw5"

static const struct planted planted[] = {
    {"norm-last-not-in-mean", "--bnorm" BNORM, "lost-tail"},
    {"norm-last-not-squared", "--gnorm --dir=FWD_I" GNORM, "lost-tail"},
    {"norm-last-image-lost", "--bnorm --dir=FWD_I" BNORM, "lost-tail"},
    {"norm-last-image-lost", "--bnorm --dir=BWD_DW --flags=CH" BNORM, "lost-tail"},
    {"norm-middle-lost", "--bnorm --dir=FWD_I mb3ic1iw100000", "none"},
    {"norm-epsilon-outside", "--bnorm" BNORM "eps1e-5", "wrong-epsilon"},
    {"norm-epsilon-tenth", "--gnorm --dir=BWD_D" GNORM, "wrong-epsilon"},
    {"norm-divided-by-one-less", "--gnorm --flags=CH" GNORM, "wrong-divisor"},
    {"norm-variance-stored-unbiased", "--bnorm" BNORM, "wrong-divisor", "variance"},
    {"norm-one-pass", "--bnorm --flags=CH" BNORM, "one-pass-variance"},
    {"norm-one-pass", "--gnorm --dir=FWD_I --flags=CH" GNORM, "one-pass-variance"},
    {"norm-statistics-ignored", "--bnorm --dir=FWD_I --flags=G" BNORM, "statistics-ignored"},
    {"norm-statistics-ignored", "--gnorm --dir=BWD_D --flags=G" GNORM, "statistics-ignored"},
    {"clamp-at-126", "--bnorm --dir=FWD_I --dt=s8 --flags=G" BNORM "eps1e-5", "wrong-clamp"},
    {"norm-groups-interleaved", "--gnorm" GNORM, "wrong-group"},
    {"norm-groups-interleaved", "--gnorm --dir=BWD_DW --flags=CH" GNORM, "wrong-group"},
    {"norm-scale-of-first-group", "--gnorm --flags=CH" GNORM, "wrong-group"},
    {"norm-relu-ignored", "--bnorm --flags=CHR" BNORM, "relu-ignored"},
    {"norm-relu-ignored", "--bnorm --dir=BWD_D --flags=R" BNORM, "relu-ignored"},
    {"norm-sums-not-masked", "--bnorm --dir=BWD_DW --flags=GCHR" BNORM, "relu-ignored",
     "diff_scale"},
    // This one strikes the forward pass, which then writes a wrong workspace.
    {"beta-dropped", "--bnorm --dir=BWD_DW --flags=CHR" BNORM, "wrong-order"},
    {"gamma-tail", "--bnorm --dir=FWD_I --dt=s8 --flags=GC" BNORM, "wrong-index"},
};

TEST(bugs_in_the_fused_addition_are_caught) {
    const struct tool_run *run =
        tool_run("norm-relu-before-add", "--bnorm --dir=FWD_D,BWD_DW --flags=CHA" BNORM);
    assert_all_end_as(run, "FAILED");
    assert_string_equal(tool_diagnosis(run, 0), "wrong-order");
    assert_string_equal(tool_diagnosis(run, 1), "wrong-order");
    run = tool_run("norm-addend-gradient-not-masked", "--bnorm --dir=BWD_D --flags=A" BNORM);
    assert_string_equal(tool_text(run, 0, "check.tensor"), "diff_src1");
}

TEST(a_failure_shrinks_to_its_flag_and_its_groups) {
    const struct tool_run *run =
        tool_run("norm-scale-of-first-group", "shrink --gnorm --flags=GC" GNORM "eps0.01");
    assert_contains(tool_text(run, 0, "id"), "--flags=C mb1g2ic2iw2");
}

TEST(a_refusal_is_skipped_with_its_cause) {
    static const char *const rows[][2] = {
        {"--bnorm --flags=A ic4", "the flag A"},
        {"--bnorm --dir=FWD_I --dt=s8 ic4", "the flag G"},
        {"--bnorm --dt=s8 --flags=G ic4", "FWD_I"},
        {"--bnorm --attr-post-ops=tanh ic4", "one relu"},
        {"--bnorm --attr-post-ops=relu:0.5 ic4", "slope"},
        {"--bnorm --strides=4x1:8x1 ic4", "one layout"},
        {"--gnorm --dt=f32:s8 --attr-scales=src:common:2 g2ic4iw3", "int8"},
        {"--bnorm --dir=BWD_D --flags=C ic4", "use BWD_DW"},
        {"--gnorm --tag=any g2ic4iw3", "cannot be any"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const struct tool_run *run = tool_run(NULL, "%s", rows[i][0]);
        assert_all_end_as(run, "SKIPPED");
        assert_contains(tool_text(run, 0, "reason"), rows[i][1]);
    }
}

#define LOGGED "onednn_verbose,v1,primitive,exec,cpu,"

TEST(logged_calls_become_cases) {
    static const char *const rows[][2] = {
        {LOGGED "batch_normalization,bnorm_jit:avx2,backward,data:f32::blocked:aBcd8b::f0 "
                "diff:f32::blocked:aBcd8b::f0,,flags:CHR,mb3ic16ih5iw5,1",
         "--bnorm --dir=BWD_DW --tag=aBcd8b --flags=CHR mb3ic16ih5"},
        {"dnnl_verbose,exec,cpu,batch_normalization,ref:any,forward_inference,"
         "data_f32::blocked:ab:f0,,flags:7,mb3ic16ih1iw1,1",
         "--bnorm --dir=FWD_I --flags=GCHR mb3ic16"},
        {LOGGED "group_normalization,jit:uni,forward_inference,src:f32::blocked:acb::f0 "
                "dst:f32:a:blocked:acb::f0,,flags:C,g2mb1ic8iw5,1",
         "--gnorm --dir=FWD_I --tag=acb:acb --flags=C mb1g2ic8iw5"},
        {"perf,cpu,\"wip\",--bnorm --dir=FWD_I --tag=aBcd16b --flags=GS "
         "mb1ic32ih7n\"wip\",0.07,0.09",
         "--bnorm --dir=FWD_I --tag=aBcd16b --flags=GCH mb1ic32ih7"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const struct tool_run *run = tool_run(NULL, "run --mode=C '%s'", rows[i][0]);
        assert_all_end_as(run, "PASSED");
        assert_contains(tool_text(run, 0, "id"), rows[i][1]);
    }
}

TEST(an_exported_backward_pass_runs_the_forward_one_for_its_workspace) {
    assert_int_equal(assert_same_verdict("--bnorm --dir=BWD_DW --flags=CHR" BNORM), RIGHT);
    assert_true(exported_write("beta-dropped", "--bnorm --dir=BWD_DW --flags=GCHR" BNORM));
    exported_build(WRAPPER_FLAGS);
    assert_int_equal(exported_run("beta-dropped")->code, WRONG);
    assert_int_equal(exported_run("none")->code, RIGHT);
}

TEST(every_direction_with_weights_has_the_gradients_of_scale_and_shift) {
    const struct tool_run *run =
        tool_run(NULL, "--bnorm --dir=BWD_W,BWD_WB,BWD_DW --flags=CH mb2ic4iw3");
    assert_all_end_as(run, "PASSED");
    for (int i = 0; i < 3; i++)
        assert_int_equal((int)tool_number(run, i, "check.total"), 24 + 4 + 4);
}

// A library that has mended that bug passes.
TEST(the_roundings_of_repeated_terms_belong_to_the_known_bug) {
    const struct tool_run *run = tool_run(NULL, "--gnorm --impl=ref --dir=BWD_DW mb1g2ic66");
    const bool has_passed = strcmp(tool_text(run, 0, "status"), "PASSED") == 0;
    assert_true(has_passed ||
                strcmp(tool_text(run, 0, "known_deviation"), "gnorm-without-space") == 0);
}

int main(void) {
    enum { NAMED = 15 };
    struct CMUnitTest tests[NAMED + COUNT_OF(planted)] = {
        cmocka_unit_test(every_direction_with_weights_has_the_gradients_of_scale_and_shift),
        cmocka_unit_test(the_roundings_of_repeated_terms_belong_to_the_known_bug),
        cmocka_unit_test(descriptors_mean_what_they_do_in_benchdnn),
        cmocka_unit_test(flags_are_canonical_and_the_options_of_benchdnns_own_check_are_accepted),
        cmocka_unit_test(bad_input_names_its_cause),
        cmocka_unit_test(statistics_span_the_minibatch_or_a_group),
        cmocka_unit_test(the_addition_comes_before_the_relu_and_its_gradient_after),
        cmocka_unit_test(a_gradient_may_pass_or_not_where_the_relu_has_an_input_of_0),
        cmocka_unit_test(generated_gradients_avoid_that_doubt),
        cmocka_unit_test(plain_loops_and_welfords_method_pass),
        cmocka_unit_test(bugs_in_the_fused_addition_are_caught),
        cmocka_unit_test(a_failure_shrinks_to_its_flag_and_its_groups),
        cmocka_unit_test(a_refusal_is_skipped_with_its_cause),
        cmocka_unit_test(logged_calls_become_cases),
        cmocka_unit_test(an_exported_backward_pass_runs_the_forward_one_for_its_workspace),
    };
    for (int i = 0; i < COUNT_OF(planted); i++)
        tests[NAMED + i] = planted_test(&planted[i]);
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}

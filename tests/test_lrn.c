// Local response normalisation: its descriptors, its window, its bounds and its planted bugs.
#include "support/testing.h"

#include "check/judge.h"
#include "support/exported.h"
#include "support/planted.h"
#include "support/sample.h"

TEST(descriptors_mean_what_they_do_in_benchdnn) {
    assert_cases("--lrn --alg=within ic16_ih5_ls5_alpha0.0001220703125_beta0.75k1 "
                 "k14.2beta1.0ic16alpha1e-4ls7",
                 "--lrn --alg=WITHIN ic16ih5 | --lrn --alg=WITHIN ic16ls7alpha0.0001beta1k14.2");
    assert_refused("--lrn ic4eps1", "'eps'");
    assert_refused("--lrn ic4ls2.5", "ls");
    assert_refused("--lrn ic4beta", "beta");
    assert_refused("--lrn --dir=BWD_W ic4", "BWD_D");
}

TEST(an_even_window_has_one_element_less_than_it_divides_by) {
    GIVES("--lrn mb1ic4ls4alpha4beta1k0", {"src", "1 1 0 2"}, {"dst", "0.5 0.5 0 0.5"});
}

TEST(within_a_channel_the_divisor_counts_every_axis) {
    GIVES("--lrn --alg=WITHIN mb1ic1ih2ls3alpha9beta1k0", {"src", "1 1 1 -1"},
          {"dst", "0.25 0.25 0.25 -0.25"});
    GIVES("--lrn --alg=WITHIN mb1ic2ls3alpha1beta1k0", {"src", "2 4"}, {"dst", "0.5 0.25"});
}

TEST(a_base_of_0_is_not_judged) {
    struct sample *sample = sample_new("--lrn mb1ic4ls3k0", PASS_MAIN);
    sample_set(sample, "src", "0 0 0 1");
    assert_false(reference_expect(sample_reference(sample, "dst"), 0).judged);
    assert_true(reference_expect(sample_reference(sample, "dst"), 3).judged);
    sample_free(sample);
}

// With 19 channels in this layout no kernel has a workspace, so the wrapper gets the backward pass.
#define IMAGE " ic19ih6iw5"

TEST(right_formulas_pass) {
    static const char *const kernels[] = {"lrn-right", "lrn-through-logarithm"};
    for (int i = 0; i < COUNT_OF(kernels); i++)
        assert_all_end_as(tool_run(kernels[i], "--lrn --dir=FWD_I,BWD_D --alg=ACROSS,WITHIN" IMAGE
                                               "" IMAGE "ls8beta2.5k900" IMAGE "alpha30k0.001"),
                          "PASSED");
    assert_all_end_as(tool_run("lrn-sliding", "--lrn --dir=FWD_I,BWD_D" IMAGE " ic2001ih2"),
                      "PASSED");
}

static const struct planted planted[] = {
    {"lrn-not-divided", "--lrn" IMAGE, "wrong-divisor"},
    {"lrn-divided-by-one-side", "--lrn --alg=WITHIN" IMAGE, "wrong-divisor"},
    {"lrn-divided-by-those-inside", "--lrn" IMAGE, "wrong-divisor"},
    {"lrn-k-ignored", "--lrn" IMAGE "k2", "attribute-ignored"},
    {"lrn-beta-ignored", "--lrn --dir=BWD_D" IMAGE "beta1", "attribute-ignored"},
    {"lrn-even-window-whole", "--lrn --alg=WITHIN" IMAGE "ls4", "wrong-window"},
    {"lrn-last-lost", "--lrn --dir=BWD_D" IMAGE, "wrong-window"},
    {"lrn-stops-at-block", "--lrn" IMAGE, "wrong-window"},
    {"lrn-reads-next-image", "--lrn" IMAGE, "none", "channel"},
    {"lrn-squares-bf16", "--lrn" IMAGE, "none"},
    {"lrn-neighbours-ignored", "--lrn --dir=BWD_D" IMAGE, "lost-term"},
    {"lrn-base-saved-bf16", "--lrn --dir=BWD_D" IMAGE, "none"},
};

TEST(a_failure_shrinks_to_its_number) {
    const struct tool_run *run = tool_run("lrn-k-ignored", "shrink --lrn" IMAGE "ls9alpha1beta1k2");
    assert_contains(tool_text(run, 0, "id"), "k2");
    assert_lacks(tool_text(run, 0, "id"), "ls");
    assert_lacks(tool_text(run, 0, "id"), "beta");
}

TEST(a_logged_call_becomes_a_case) {
    const struct tool_run *run =
        tool_run(NULL, "run --mode=C 'onednn_verbose,v1,primitive,exec,cpu,lrn,ref:any,"
                       "backward_data,data:f32::blocked:acdb::f0 diff:f32:a:blocked:acdb::f0,,"
                       "alg:lrn_within_channel,mb1ic8ih5iw4ls3beta0.5,1'");
    assert_all_end_as(run, "PASSED");
    assert_string_equal(tool_text(run, 0, "id"),
                        "--lrn --dir=BWD_D --tag=acdb --alg=WITHIN mb1ic8ih5iw4ls3beta0.5");
}

TEST(an_exported_gradient_has_the_same_verdict) {
    assert_int_equal(assert_same_verdict("--lrn --dir=BWD_D --tag=axb ic32ih5"), RIGHT);
}

int main(void) {
    enum { NAMED = 8 };
    struct CMUnitTest tests[NAMED + COUNT_OF(planted)] = {
        cmocka_unit_test(descriptors_mean_what_they_do_in_benchdnn),
        cmocka_unit_test(an_even_window_has_one_element_less_than_it_divides_by),
        cmocka_unit_test(within_a_channel_the_divisor_counts_every_axis),
        cmocka_unit_test(a_base_of_0_is_not_judged),
        cmocka_unit_test(right_formulas_pass),
        cmocka_unit_test(a_failure_shrinks_to_its_number),
        cmocka_unit_test(a_logged_call_becomes_a_case),
        cmocka_unit_test(an_exported_gradient_has_the_same_verdict),
    };
    for (int i = 0; i < COUNT_OF(planted); i++)
        tests[NAMED + i] = planted_test(&planted[i]);
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}

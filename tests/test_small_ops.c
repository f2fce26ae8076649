// Reduction, sum, shuffle, prelu and resampling: their input, their bounds and their planted bugs.
#include "support/testing.h"

#include "check/judge.h"
#include "support/planted.h"
#include "support/sample.h"

TEST(lines_are_canonical) {
    assert_cases(
        "--reduction --eps=0.5 --p=2 --alg=REDUCTION_NORM_LP_SUM --stag=abx --dtag=any 2x3x4:2",
        "--reduction --alg=norm_lp_sum --p=2 --eps=0.5 2x3x4:2x1x1");
    assert_cases("--sum --scales=1:1,2:2,0.25:-2 --stag=abx:abx --sdt=f32:f32 --dtag=undef 2x3",
                 "--sum 2x3 | --sum --scales=2 2x3 | --sum --scales=0.25:-2 2x3");
    assert_cases("--shuffle --axis=1,0 --group=2 --dir=FWD_D 2x4",
                 "--shuffle --group=2 2x4 | --shuffle --group=2 --axis=0 2x4");
    assert_cases("--prelu --stag=abx:any --sdt=bf16,f32 2x3x4:1x3",
                 "--prelu --sdt=bf16:bf16 2x3x4:1x3x1 | --prelu 2x3x4:1x3x1");
    assert_cases("--resampling --alg=resampling_linear mb2ic3_ih4oh8_iw4ow8_nup",
                 "--resampling --alg=linear ic3ih4oh8nup");
    assert_cases("--resampling --mb=5 ic3id2od3 ic3id0od0ih1oh2iw9iw+4ow3000000000",
                 "--resampling mb5ic3id2od3 | --resampling mb5ic3ih1iw4oh2ow3000000000");
}

TEST(bad_input_names_its_cause) {
    assert_refused("--reduction 2x3", "takes two shapes");
    assert_refused("--reduction 2x4:2x2", "dimension 1 is 4 in src but 2 in dst");
    assert_refused("--reduction --alg=norm 2x4:2x1", "norm_lp_max");
    assert_refused("--prelu 1x4:2x4", "but 2 in the weights");
    assert_refused("--sum --scales=1:2:3 2x3", "--scales has 3 values for 2 inputs");
    assert_refused("--sum --sdt=f32 --stag=ab:ba 2x3", "--stag has 2 tags for 1 input;");
    assert_refused("--sum --scales=inf 2x3", "finite");
    assert_refused("--sum --sdt=f32:undef 2x3", "cannot be undef");
    assert_refused("--shuffle --group=3 2x4", "--group=3 does not divide dimension 1, which is 4");
    assert_refused("--shuffle --dir=BWD_W 2x4", "BWD_D");
    assert_refused("--resampling ic3ih4", "oh is missing");
    assert_refused("--resampling ih4oh4", "ic is missing");
    assert_refused("--resampling ic3", "no spatial size");
    assert_refused("--resampling ic3id2od2ih2oh2", "both its h and its w");
    assert_refused("--resampling ic3iw2.5ow3", "iw: '2.5'");
    assert_refused("--resampling ic3ih4oh8kh3", "'kh'");
}

TEST(each_reduction_has_its_formula) {
    GIVES("--reduction --alg=max 2x2x2:1x2x1", {"src", "-1 -2 5 6 -3 -4 7 1"}, {"dst", "-1 7"});
    GIVES("--reduction --alg=min 2x2:1x2", {"src", "1 -2 5 6"}, {"dst", "1 -2"});
    GIVES("--reduction --alg=mul 3:1", {"src", "2 -3 0.25"}, {"dst", "-1.5"});
    GIVES("--reduction --alg=mean --ddt=s8 2x2:2x1", {"src", "1 4 1 6"}, {"dst", "2 4"});
    GIVES("--reduction --alg=norm_lp_sum --p=2 --eps=11 2:1", {"src", "3 -4"}, {"dst", "6"});
    GIVES("--reduction --alg=norm_lp_max --p=2 --eps=49 2:1", {"src", "3 -4"}, {"dst", "7"});
    GIVES("--reduction --alg=norm_lp_power_p_max --p=3 --eps=5 2:1", {"src", "1 -2"}, {"dst", "9"});
    GIVES("--reduction --alg=norm_lp_power_p_sum --eps=5 2:1", {"src", "1 -2"}, {"dst", "8"});
}

static struct allowed_range first_output(const char *line, const char *src) {
    struct sample *sample = sample_new(line, PASS_MAIN);
    sample_set(sample, "src", src);
    const struct allowed_range allowed = reference_expect(sample_reference(sample, "dst"), 0);
    sample_free(sample);
    return allowed;
}

TEST(a_result_that_depends_on_the_order_of_a_reduction_is_not_judged) {
    assert_false(first_output("--reduction --alg=max 2:1", "nan 1").judged);
    assert_false(first_output("--reduction --alg=mul 3:1", "1e30 1e-30 1e30").judged);
    assert_false(first_output("--reduction --alg=mul --sdt=u8 4:1", "255 255 255 255").judged);
    assert_false(first_output("--reduction 3:1", "3e38 -3e38 3e38").judged);
    assert_true(first_output("--reduction --alg=mul 3:1", "1e15 1e-30 1e15").judged);
}

TEST(a_position_midway_takes_the_later_element_and_nothing_else) {
    const struct allowed_range allowed = first_output("--resampling mb1ic1iw6ow1", "1 2 3 4 5 6");
    assert_exactly(allowed.low, 4);
    assert_exactly(allowed.high, 4);
}

// Each of the wrapper's kernels works in another order than oneDNN's.
TEST(other_right_kernels_pass) {
    static const char *const rows[][2] = {
        {"reduction-right",
         "--reduction --alg=sum,mean,mul,max,norm_lp_sum --p=2.5 --eps=0.5 40000:1 5x7x3:1x7x1"},
        {"sum-right", "--sum --sdt=f32:s32:s8 --dtag=abx --ddt=f32,s8 --scales=0.37:-3:1.7 5x7"},
        {"shuffle-right", "--shuffle --dir=FWD_D,BWD_D --group=3 2x12x5"},
        {"prelu-right", "--prelu --dir=FWD_D,BWD_DW 40000:1 5x7x3:1x7"},
        {"resampling-right", "--resampling --dir=FWD_D,BWD_D --alg=nearest,linear ic3ih5oh8iw12ow2 "
                             "mb1ic1iw7001ow21003 mb1ic1iw10007ow7001"},
        {"resampling-right", "--resampling --dir=BWD_D --alg=nearest,linear --ddt=f32,s8,u8 "
                             "mb1ic2ih2oh129 mb1ic1id1od21"},
        {"resampling-multiplies-by-ratio",
         "--resampling --dir=FWD_D,BWD_D --alg=linear ic3ih5oh8iw12ow7 mb1ic1iw997ow3001"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++)
        assert_all_end_as(tool_run(rows[i][0], "%s", rows[i][1]), "PASSED");
}

TEST(failures_shrink_to_the_parts_that_they_need) {
    static const char *const rows[][3] = {
        {"reduction-starts-from-zero", "--reduction --alg=max --stag=axb 3x20x5:3x1x5",
         "--reduction --alg=max 2:1"},
        {"sum-scales-in-bf16", "--sum --sdt=f32:s8:f32:u8 --scales=1:2:0.37:4 3x20x5",
         "--sum --scales=0.37:1 1"},
        {"shuffle-goes-back", "--shuffle --group=8 3x40x5", "--shuffle --group=2 --axis=0 6"},
        {"prelu-takes-maximum", "--prelu --stag=axb:any 3x20x5:1x20", "--prelu 1:1"},
        {"resampling-pads-with-zeros", "--resampling --alg=linear --tag=axb mb3ic20ih7oh12",
         "--resampling --alg=linear mb1ic1iw1ow2"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++)
        assert_contains(tool_text(tool_run(rows[i][0], "shrink %s", rows[i][1]), 0, "id"),
                        rows[i][2]);
}

#define LOGGED(call) "'onednn_verbose,v1,primitive,exec,cpu," call ",1'"

TEST(logged_calls_become_cases) {
    static const char *const rows[][2] = {
        {LOGGED("reduction,ref:any,undef,src:f32::blocked:acb::f0 dst:s8:a:blocked:acb::f0,"
                "attr-post-ops:eltwise_relu,alg:reduction_norm_lp_sum p:2.5 eps:0.5,2x3x4:2x1x4"),
         "--reduction --ddt=s8 --stag=acb --alg=norm_lp_sum --p=2.5 --eps=0.5 --attr-post-ops=relu "
         "2x3x4:2x1x4"},
        {LOGGED("reduction,jit,undef,src:f32::blocked:ab::f0 dst:f32:a:blocked:ab::f0,,"
                "alg:reduction_mean p:0 eps:0,2x3:2x1"),
         "--reduction --alg=mean 2x3:2x1"},
        {LOGGED("sum,ref:any,undef,src:f32::blocked:abc::f0 src:s8::blocked:acb::f0 "
                "src:u8::blocked:abc::f0 dst:s32:a:blocked:abc::f0,,,2x3x4"),
         "--sum --sdt=f32:s8:u8 --ddt=s32 --stag=abx:acb:abx --dtag=any 2x3x4"},
        {LOGGED("shuffle,ref:any,backward_data,data:f32:a:blocked:acb::f0,,axis:1 group:3,2x6x4"),
         "--shuffle --dir=BWD_D --tag=acb --group=3 2x6x4"},
        {LOGGED("prelu,jit_uni,backward,data:f32::blocked:acb::f0 wei:f32:a:blocked:abc::f0 "
                "diff:f32:a:blocked:acb::f0 diff_wei:f32:a:blocked:abc::f0,,,2x3x4:1x3x1"),
         "--prelu --dir=BWD_DW --stag=acb:any 2x3x4:1x3x1"},
        {LOGGED("resampling,simple:any,backward_data,src:f32:a:blocked:acdb::f0 "
                "dst:f32::blocked:acdb::f0,,alg:resampling_linear,mb2ic3_ih4oh8_iw5ow7"),
         "--resampling --dir=BWD_D --tag=acdb --alg=linear ic3ih4iw5oh8ow7"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const struct tool_run *run = tool_run(NULL, "run --mode=C %s", rows[i][0]);
        assert_all_end_as(run, "PASSED");
        assert_string_equal(tool_text(run, 0, "id"), rows[i][1]);
    }
}

TEST(explain_offers_the_changes_of_each_op) {
    assert_contains(tool_run(NULL, "explain --mode=C --reduction 8x16x3:1x16x1")->output,
                    "the reduced dimensions are last");
    assert_contains(tool_run(NULL, "explain --mode=C --sum --stag=axb:abx 2x8x3")->output,
                    "all tensors in the layout");
}

#define LONG_ROW " 3000:1"
#define ROWS " 9x37:9x1"
#define CHANNELS " 3x19x11:1x19x1"
#define IMAGES " ic3ih5oh8iw6ow11"

static const struct planted planted[] = {
    {"reduction-loses-last", "--reduction" ROWS, "lost-tail"},
    {"reduction-loses-last", "--reduction --alg=max" LONG_ROW, "lost-tail", .may_be_unnamed = true},
    {"reduction-loses-last", "--reduction --alg=mul --sdt=u8 --ddt=s32" ROWS, "lost-tail"},
    {"reduction-loses-last", "--reduction --alg=mean --sdt=s8 --ddt=s8" ROWS, "lost-tail",
     .may_be_unnamed = true},
    {"reduction-loses-first", "--reduction --alg=min" LONG_ROW, "none"},
    {"reduction-loses-middle", "--reduction --alg=max 19:1", "none"},
    {"reduction-loses-middle", "--reduction --alg=mean 100000:1", "none"},
    {"reduction-starts-from-zero", "--reduction --alg=max" ROWS, "wrong-start"},
    {"reduction-starts-from-zero", "--reduction --alg=min" LONG_ROW, "wrong-start"},
    {"reduction-starts-from-a-guess", "--reduction --alg=max" ROWS, "none"},
    {"reduction-adds-in-bf16", "--reduction" ROWS, "none"},
    {"reduction-divides-by-one-less", "--reduction --alg=mean 9x3000:9x1", "wrong-divisor"},
    {"reduction-epsilon-after-root", "--reduction --alg=norm_lp_sum --p=2 --eps=1e-12" ROWS,
     "wrong-epsilon"},
    {"reduction-keeps-signs", "--reduction --alg=norm_lp_sum --p=1" ROWS, "sign-kept"},
    {"reduction-rounds-halves-away", "--reduction --ddt=s8" ROWS, "rounding-mode"},
    {"sum-loses-last", "--sum --sdt=f32:f32:s8 --scales=100:1:0.01 5x7", "lost-term"},
    {"sum-shares-first-scale", "--sum --scales=0.25:2 5x7", "wrong-scale"},
    {"sum-scales-in-bf16", "--sum --scales=0.37 5x7", "reduced-precision"},
    {"sum-rounds-each-sum", "--sum --sdt=s8:s8 --scales=0.25 5x17", "narrow-accumulator"},
    {"sum-rounds-halves-away", "--sum --dtag=abx --ddt=s8 --scales=0.25:4 5x17", "rounding-mode"},
    {"shuffle-goes-back", "--shuffle --group=3 2x12x5", "wrong-permutation"},
    {"shuffle-goes-back", "--shuffle --dir=BWD_D --dt=u8 --group=3 2x12x5", "wrong-permutation"},
    {"shuffle-loses-last", "--shuffle --group=3 2x12x5", "none", "last channel"},
    {"shuffle-loses-nan", "--shuffle --group=3 2x12x5", "nan-lost"},
    {"prelu-takes-maximum", "--prelu" CHANNELS, "wrong-branch"},
    {"prelu-shares-first-scale", "--prelu" CHANNELS, "mask-ignored"},
    {"prelu-zero-is-positive", "--prelu --dir=BWD_DW" CHANNELS, "wrong-branch"},
    {"prelu-sums-positive-too", "--prelu --dir=BWD_DW" CHANNELS, "wrong-branch"},
    {"prelu-loses-last", "--prelu --dir=BWD_DW" CHANNELS, "lost-tail"},
    {"prelu-loses-last", "--prelu --dir=BWD_DW" LONG_ROW, "lost-tail", .may_be_unnamed = true},
    {"prelu-adds-in-bf16", "--prelu --dir=BWD_DW" CHANNELS, "none"},
    {"resampling-aligns-corners", "--resampling --alg=linear" IMAGES, "wrong-coordinates"},
    {"resampling-aligns-corners", "--resampling --dir=BWD_D" IMAGES, "wrong-coordinates"},
    {"resampling-lacks-half", "--resampling --alg=linear" IMAGES, "wrong-coordinates"},
    {"resampling-rounds-ties-down", "--resampling ic3ih12oh2", "wrong-coordinates"},
    {"resampling-pads-with-zeros", "--resampling --alg=linear" IMAGES, "wrong-border"},
    {"resampling-weights-in-bf16", "--resampling --alg=linear" IMAGES, "none"},
    {"resampling-loses-last", "--resampling --dir=BWD_D --alg=linear mb1ic2ih2oh129", "none"},
    {"resampling-loses-last",
     "--resampling --dir=BWD_D --alg=linear --sdt=f32 --ddt=s8 mb1ic2ih2oh129", "none"},
    {"resampling-overwrites", "--resampling --dir=BWD_D" IMAGES, "none"},
};

int main(void) {
    enum { NAMED = 9 };
    struct CMUnitTest tests[NAMED + COUNT_OF(planted)] = {
        cmocka_unit_test(lines_are_canonical),
        cmocka_unit_test(bad_input_names_its_cause),
        cmocka_unit_test(each_reduction_has_its_formula),
        cmocka_unit_test(a_result_that_depends_on_the_order_of_a_reduction_is_not_judged),
        cmocka_unit_test(a_position_midway_takes_the_later_element_and_nothing_else),
        cmocka_unit_test(other_right_kernels_pass),
        cmocka_unit_test(failures_shrink_to_the_parts_that_they_need),
        cmocka_unit_test(logged_calls_become_cases),
        cmocka_unit_test(explain_offers_the_changes_of_each_op),
    };
    for (int i = 0; i < COUNT_OF(planted); i++)
        tests[NAMED + i] = planted_test(&planted[i]);
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}

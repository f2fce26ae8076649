// The known bugs, held to libraries with other bugs: a case that passes on the real library is
// never named after one of them.
#include "support/testing.h"

#include "support/brief.h"
#include "support/tool.h"

// Writes the cases that pass on the real library to the batch file "healthy". Returns how many.
static int keep_healthy(const char *input) {
    const struct tool_run *run = tool_run(NULL, "%s", input);
    struct text batch = {0};
    int count = 0;
    for (int i = 0; i < tool_case_count(run); i++) {
        if (strcmp(tool_text(run, i, "status"), "PASSED") != 0)
            continue;
        text_printf(&batch, "--reset --isa=default --threads=0 %s\n", tool_text(run, i, "repro"));
        count++;
    }
    tool_write_text("healthy", text_string(&batch));
    text_free(&batch);
    return count;
}

static void assert_fails_without_labels(const char *bug, int least_failures) {
    const struct tool_run *run = tool_run(bug, "--batch=healthy");
    int failures = 0;
    for (int i = 0; i < tool_case_count(run); i++) {
        failures += strstr("FAILED CRASHED", tool_text(run, i, "status")) != NULL;
        if (tool_has(run, i, "known_deviation"))
            fail_msg("under %s, %s is called %s", bug, tool_text(run, i, "repro"),
                     tool_text(run, i, "known_deviation"));
    }
    assert_between(failures, least_failures, tool_case_count(run));
}

// The instruction set is capped, so that a newer CPU brings in no other kernels.
static int keep_healthy_random_cases(const char *op, int count) {
    tool_write_random_cases(op, count);
    return keep_healthy("--isa=avx2 --threads=1 --batch=random");
}

TEST(a_healthy_random_case_gets_no_label_from_another_bug) {
    const int cases = brief_count(250, 60);
    const int healthy = keep_healthy_random_cases(NULL, cases);
    assert_between(healthy, cases / 2, cases);
    assert_fails_without_labels("writes-nothing", healthy * 3 / 4);
    assert_fails_without_labels("last-dst-wrong", healthy / 2);
    assert_fails_without_labels("bias-dropped", healthy / 20);
    assert_fails_without_labels("abort-on-create", healthy);
}

TEST(a_healthy_random_case_of_a_later_op_gets_no_label_from_another_bug) {
    brief_skip();
    static const char *const ops[] = {"softmax",   "lnorm", "concat",  "bnorm", "gnorm",     "lrn",
                                      "reduction", "sum",   "shuffle", "prelu", "resampling"};
    for (int i = 0; i < COUNT_OF(ops); i++) {
        tool_write_random_cases(ops[i], 120);
        // A comparison can be right by luck where a known bug misreads its operand.
        tool_shell("sed -Ei '/[=+](lt|le|gt|ge|eq|ne):/d' random");
        const int healthy = keep_healthy("--isa=avx2 --threads=1 --batch=random");
        assert_between(healthy, 30, 120);
        assert_fails_without_labels("writes-nothing", healthy * 3 / 4);
        assert_fails_without_labels("last-dst-wrong", healthy / 3);
    }
}

TEST(a_healthy_random_graph_gets_no_label_from_a_library_that_writes_nothing) {
    const int cases = brief_count(150, 30);
    const int healthy = keep_healthy_random_cases("graph", cases);
    assert_between(healthy, cases / 3, cases);
    assert_fails_without_labels("writes-nothing", healthy);
}

// Each is the reproducer of an entry, without one of the conditions that the entry states.
static const char *const near_misses[] = {
    "--matmul --attr-scales=dst:per_oc 8x8:8x1",
    "--matmul --dt=u8:s8:s32 --attr-zero-points=dst:common:9 --attr-post-ops=le:f32:2 2x1:1x96",
    "--matmul --dt=s8:s8:f32 --strides=::1x1 --impl=gemm 8x4:4x1",
    "--matmul --dtag=bac --attr-post-ops=mul:f32:common 2x3x4:1x4x8",
    "--matmul --attr-post-ops=add:f32:5:bac 3x5x3:3x3x7",
    "--matmul --attr-post-ops=add:f32:7:acb 2x5x3:2x3x7",
    "--ip --dir=FWD_I mb2ic16ih3oc16",
    "--ip --dir=FWD_I --stag=axb --wtag=axb mb2ic2iw2oc1",
    "--conv --dir=FWD_I --attr-post-ops=prelu:per_oc+prelu:per_tensor --impl=ref ic3iw4oc4kw1",
    "--conv --dir=BWD_W --stag=axb --dtag=axb ic16ih8oc8kh1sh2ph0",
    "--conv --dir=FWD_I --dt=u8:s8:u8 --threads=1 ic8ih16oc31oh8kh1sh2",
    "--deconv --dir=FWD_I --dt=s8:s8:f32 --skip-impl=brg ic4iw5oc4kw1sw3pw0",
    "--binary --sdt=u8:f32 --ddt=s8 --stag=abx:axb 2x16x5:2x16x5",
    "--binary --ddt=s8 --stag=aBx8b:aBx8b --attr-post-ops=relu 2x16x3:2x16x3",
    "--binary --attr-post-ops=add:f32:per_oc 2x2x3:1x1x1",
    "--binary --ddt=s8 --stag=abx:abx --dtag=axb 2x1x8:2x1x8",
    "--pool --dir=FWD_I --tag=abcd --attr-post-ops=add:f32:15:abcd ic1ih4oh2kh3ph0",
    "--softmax --attr-post-ops=gt:f32:per_oc 2x16",
    "--softmax --attr-post-ops=add:f32:per_oc 2x8x2",
    "--softmax --ddt=s8 --stag=aBx8b --attr-scales=src:common:128 2x19x3",
    "--softmax --impl=ref --attr-post-ops=add:f32:per_oc 2x3x5",
    "--softmax --attr-post-ops=add:f32:per_oc --stag=axb --axis=2 4x19x8",
    "--lnorm --dir=BWD_D --flags=GM 8x64",
    "--lnorm --tag=bac --attr-post-ops=add:f32:common 2x3x8",
    "--bnorm --strides=60x15x1: ic4iw9",
    "--bnorm --dir=FWD_I --dt=s8 --tag=axb --flags=G --attr-post-ops=relu:0.1 ic32ih4",
    "--lrn --tag=axb --alg=WITHIN ic32ih4ls3",
    "--concat --ddt=s8 --dtag=any 2x4:2x4",
    "--gnorm --impl=ref mb3g2ic8",
    "--prelu --stag=dabc:any 3x1x4x6:1x1x1x1",
    "--resampling --ddt=u8 --tag=aBx16b --attr-post-ops=add:f32:per_oc ic8iw3ow4",
    "--resampling --impl=ref ic16ih1oh8",
    "--resampling --impl=simple ic16ih1oh8",
    "--resampling --dir=BWD_D ic16ih1oh8",
};

TEST(a_case_beside_a_known_bug_gets_no_label) {
    struct text batch = {0};
    for (int i = 0; i < 2 * COUNT_OF(near_misses); i++)
        text_printf(&batch, "--reset --threads=0 --isa=%s %s\n", i % 2 ? "avx2" : "avx512_core",
                    near_misses[i / 2]);
    tool_write_text("near", batch.data);
    text_free(&batch);
    const int healthy = keep_healthy("--batch=near");
    assert_between(healthy, COUNT_OF(near_misses), 2 * (int64_t)COUNT_OF(near_misses));
    assert_fails_without_labels("writes-nothing", healthy);
    assert_fails_without_labels("last-dst-wrong", healthy / 2);
    assert_fails_without_labels("crash", 1);
}

TEST(a_long_resampling_is_named_only_where_a_position_falls_on_an_element) {
    const int healthy = keep_healthy("--resampling --dir=BWD_D --alg=linear mb1ic1iw4096ow8192 "
                                     "mb1ic1iw3000ow3000 mb1ic1iw2000ow8002");
    assert_int_equal(healthy, 3);
    assert_fails_without_labels("resampling-overwrites", 2);
    assert_fails_without_labels("resampling-pads-with-zeros", 2);
}

// The wrapper leaves reorders right unless it is told otherwise.
TEST(a_healthy_random_reorder_gets_no_label_from_another_bug) {
    brief_skip();
    enum { CASES = 100 };
    const int healthy = keep_healthy_random_cases("reorder", CASES);
    setenv("DNNPROBE_TEST_REORDERS", "1", 1);
    assert_fails_without_labels("writes-nothing", healthy);
    unsetenv("DNNPROBE_TEST_REORDERS");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_healthy_random_case_gets_no_label_from_another_bug),
        cmocka_unit_test(a_healthy_random_case_of_a_later_op_gets_no_label_from_another_bug),
        cmocka_unit_test(a_healthy_random_graph_gets_no_label_from_a_library_that_writes_nothing),
        cmocka_unit_test(a_case_beside_a_known_bug_gets_no_label),
        cmocka_unit_test(a_long_resampling_is_named_only_where_a_position_falls_on_an_element),
        cmocka_unit_test(a_healthy_random_reorder_gets_no_label_from_another_bug),
    };
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}

// The installed oneDNN on random cases, and on the lists in ../shared where that folder exists.
// Whatever the CPU is, the only failures allowed are the library's known ones.
#include "support/smoke_lists.h"
#include "support/testing.h"

#include "support/brief.h"
#include "support/random_case.h"
#include "support/tool.h"

// The instruction set is capped, so that a newer CPU brings in no other kernels.
TEST(random_cases_raise_no_false_alarm) {
    const int cases = brief_count(400, 100);
    struct text batch = {0};
    for (int seed = 0; seed < cases; seed++) {
        text_printf(&batch, "--reset --seed=%d --isa=%s ", seed, seed % 2 ? "avx2" : "sse41");
        random_case((uint64_t)seed, NULL, &batch);
        text_add(&batch, "\n");
    }
    tool_write_text("random", batch.data);
    text_free(&batch);
    assert_between(assert_nothing_unexplained(tool_run(NULL, "--batch=random")), cases / 2, cases);
}

TEST(random_graphs_raise_no_false_alarm_and_are_right_unfused) {
    const int cases = brief_count(300, 60);
    struct text batch = {0};
    for (int seed = 0; seed < cases; seed++) {
        random_case((uint64_t)seed, "graph", &batch);
        text_add(&batch, "\n");
    }
    tool_write_text("graphs", batch.data);
    text_free(&batch);
    assert_between(assert_nothing_unexplained(tool_run(NULL, "--graph --isa=avx2 --batch=graphs")),
                   cases / 3, cases);
    const struct tool_run *run = tool_run(NULL, "--graph --isa=avx2 --fuse=false --batch=graphs");
    assert_between(assert_nothing_unexplained(run), cases * 3 / 4, cases);
    assert_lacks(run->output, ":FAILED");
}

TEST(each_reproducer_of_a_known_bug_passes_or_is_recognised) {
    assert_nothing_unexplained(tool_run(NULL, "--batch=\"$SOURCE_ROOT/cases/deviations.batch\""));
    const struct tool_run *run =
        tool_shell("cd \"$SOURCE_ROOT\"; sed -n 's/^    {\"\\([a-z0-9-]*\\)\",.*/\\1/p' "
                   "src/backend/onednn/deviations/*deviations.c | while read -r name; do "
                   "grep -qx \"## $name\" docs/deviations.md && grep -qE \"n$name\\$|/$name.json\" "
                   "cases/deviations.batch cases/aarch64/deviations.batch && echo listed || echo "
                   "\"$name is missing\"; done");
    assert_contains(run->output, "listed");
    assert_lacks(run->output, "missing");
}

TEST(the_smoke_and_quantization_suites_pass) {
    const struct tool_run *run =
        tool_run(NULL, "run --mode=C \"$SOURCE_ROOT/cases\" --labels=smoke,quantization");
    assert_int_equal(assert_nothing_unexplained(run), tool_case_count(run));
}

TEST(the_speed_workloads_pass) {
    brief_skip();
    tool_require("shared");
    static const char *const lists[] = {"conv_f32", "conv_int8", "matmul_f32", "matmul_int8",
                                        "conv_many_small"};
    for (int i = 0; i < COUNT_OF(lists); i++) {
        const struct tool_run *run =
            tool_run(NULL, "--%.*s --batch=\"$SOURCE_ROOT/../shared/workloads/%s\"",
                     (int)strcspn(lists[i], "_"), lists[i], lists[i]);
        assert_int_equal(assert_nothing_unexplained(run), tool_case_count(run));
    }
}

TEST(the_smoke_lists_of_benchdnn_pass) {
    brief_skip();
    tool_require("shared");
    for (int i = 0; i < COUNT_OF(smoke_lists); i++) {
        const struct smoke_list *list = &smoke_lists[i];
        char input[256];
        smoke_list_arguments(list, input, sizeof input);
        const struct tool_run *run = tool_run(NULL, "%s", input);
        assert_int_equal(tool_case_count(run), list->cases);
        assert_between(assert_nothing_unexplained(run), list->least_run, list->cases);
    }
}

TEST(the_reference_agrees_with_onnx) {
    tool_require("shared");
    const struct tool_run *run =
        tool_run(NULL, "$(for folder in \"$SOURCE_ROOT\"/../shared/onnx/*/; do "
                       "echo --reset --data=$folder --batch=$folder/args; done)");
    assert_between(tool_case_count(run), 35, 1000);
    for (int i = 0; i < tool_case_count(run); i++) {
        assert_string_equal(tool_text(run, i, "check.expected"), "agrees");
        // Without VNNI, one of them is past a documented limit.
        if (!strstr("PASSED SKIPPED", tool_text(run, i, "status")))
            assert_string_equal(tool_diagnosis(run, i), "s16-saturation");
    }
}

TEST(the_logsoftmax_gradient_of_a_lone_logit_is_judged) {
    const struct tool_run *run =
        tool_run(NULL, "--softmax --dir=BWD_D --alg=LOGSOFTMAX --axis=1 400x1 3x1");
    assert_all_end_as(run, "PASSED");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_cases_raise_no_false_alarm),
        cmocka_unit_test(random_graphs_raise_no_false_alarm_and_are_right_unfused),
        cmocka_unit_test(each_reproducer_of_a_known_bug_passes_or_is_recognised),
        cmocka_unit_test(the_smoke_and_quantization_suites_pass),
        cmocka_unit_test(the_speed_workloads_pass),
        cmocka_unit_test(the_smoke_lists_of_benchdnn_pass),
        cmocka_unit_test(the_reference_agrees_with_onnx),
        cmocka_unit_test(the_logsoftmax_gradient_of_a_lone_logit_is_judged),
    };
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}

// `dnnprobe template`: each op's template compiles cleanly, and passes all that it claims.
#include "support/testing.h"

#include "ops/table.h"
#include "support/brief.h"
#include "support/tool.h"

// Leaves each op's template as OP.c, and compiled as OP.so.
static int build_templates(void **state) {
    int code = tool_enter_scratch(state);
    for (int i = 0; !code && i < op_count(); i++) {
        const struct tool_run *run = tool_shell(
            "op=%s; \"$DNNPROBE\" template --$op >$op.c && cc -std=c99 -pedantic -O2 -Wall -Wextra "
            "-Werror -shared -fPIC -I\"$SOURCE_ROOT/include\" $op.c -o $op.so -lm",
            op_at(i)->name);
        print_error("%s", run->output);
        code = run->code;
    }
    return code;
}

// The smoke suite has no graph. The others' examples can be large, so they are only set up.
TEST(each_template_takes_the_case_that_its_first_comment_names) {
    for (int i = 0; i < op_count(); i++) {
        const struct op *op = op_at(i);
        assert_all_end_as(
            tool_run(NULL, "--plugin=%s.so --mode=%s $(sed -n 's|^// *dnnprobe run [^ ]*||p' %s.c)",
                     op->name, op->is_graph ? "C" : "I", op->name),
            op->is_graph ? "PASSED" : "INITIALIZED");
    }
}

TEST(each_template_passes_all_smoke_cases_of_its_op) {
    for (int i = 0; i < op_count(); i++) {
        const char *op = op_at(i)->name;
        if (!op_at(i)->is_graph)
            assert_all_end_as(
                tool_run(
                    NULL,
                    "--plugin=%s.so --mode=C '--match=--%s ' \"$SOURCE_ROOT/cases/smoke.yaml\"", op,
                    op),
                "PASSED");
    }
}

TEST(no_template_fails_a_random_case_that_it_claims) {
    for (int i = 0; i < op_count(); i++) {
        const struct tool_run *run =
            tool_shell("\"$DNNPROBE\" fuzz --plugin=%s.so --threads=1 --count=%d", op_at(i)->name,
                       brief_count(40, 10));
        assert_contains(run->output, " PASSED");
        assert_contains(run->output, "\n0 distinct failures");
        assert_int_equal(run->code, 0);
    }
}

// Most cases there have other types than f32. RNNs and graphs have no such list.
TEST(no_template_fails_benchdnns_smoke_list) {
    brief_skip();
    tool_require("shared");
    for (int i = 0; i < op_count(); i++) {
        const char *op = op_at(i)->name;
        if (op_at(i)->is_graph || strcmp(op, "rnn") == 0)
            continue;
        const struct tool_run *run = tool_run(
            NULL,
            "--plugin=%s.so --threads=1 --inputs=\"$SOURCE_ROOT/../shared/benchdnn-inputs\" "
            "--%s --batch=test_%s_smoke",
            op, op, op);
        assert_int_equal(run->code, 0);
        assert_between(assert_nothing_unexplained(run), 4, tool_case_count(run));
    }
}

TEST(a_skip_names_only_the_kernel_that_is_nearest) {
    static const char *const cases[][2] = {
        {"--attr-post-ops=tanh+exp", "plain lacks \"attr-post-ops=tanh,exp\""},
        {"--dt=u8:s8:u8 --attr-post-ops=sum", "int8 lacks \"attr-post-ops=sum\""},
        {"--dir=BWD_D --dt=bf16", "gradients lacks \"dt=bf16:bf16:bf16\""},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        char reason[160];
        text_format(reason, sizeof reason, "plug-in's limit: %s in its .handles", cases[i][1]);
        assert_string_equal(
            tool_text(tool_run(NULL, "--plugin=conv.so --conv %s ic2ih3oc2kh1", cases[i][0]), 0,
                      "reason"),
            reason);
    }
}

TEST(the_command_says_why_it_has_no_template) {
    static const char *const inputs[][2] = {
        {"", "takes one driver"},
        {"--matmul 2x3:3x4", "takes one driver"},
        {"--matmull", "did you mean 'matmul'"},
        {"--brgemm", "no reference for --brgemm"},
        {"--zeropad", "no reference for --zeropad"},
    };
    for (int i = 0; i < COUNT_OF(inputs); i++) {
        const struct tool_run *run = tool_shell("\"$DNNPROBE\" template %s", inputs[i][0]);
        assert_int_equal(run->code, 2);
        assert_contains(run->output, inputs[i][1]);
    }
    assert_int_equal(tool_shell("\"$DNNPROBE\" template --ip >/dev/full")->code, 4);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_template_takes_the_case_that_its_first_comment_names),
        cmocka_unit_test(each_template_passes_all_smoke_cases_of_its_op),
        cmocka_unit_test(no_template_fails_a_random_case_that_it_claims),
        cmocka_unit_test(no_template_fails_benchdnns_smoke_list),
        cmocka_unit_test(a_skip_names_only_the_kernel_that_is_nearest),
        cmocka_unit_test(the_command_says_why_it_has_no_template),
    };
    return cmocka_run_group_tests(tests, build_templates, tool_leave_scratch);
}

// What a plug-in is told of each op: that it is enough for a kernel, and that the manual has it
// all.
#include "support/brief.h"
#include "support/testing.h"

#include "problem/description.h"
#include "support/sample.h"
#include "support/tool.h"

#define COMPLETE "--plugin=\"$COMPLETE_PLUGIN\" --threads=1 "

#define RANDOM_CASES brief_count(30, 14)

// Blocked layouts, which no plug-in gets, become channels-last.
static int count_passes(const char *op) {
    int passes = 0;
    tool_write_random_cases(op, RANDOM_CASES);
    tool_shell("sed -Ei 's/([=:])[a-e]*[A-E][a-eA-Ex]*([0-9]+[a-e])+/\\1axb/g' random");
    const struct tool_run *run = tool_run(NULL, COMPLETE "--batch=random");
    assert_nothing_unexplained(run);
    for (int i = 0; i < tool_case_count(run); i++) {
        passes += strcmp(tool_text(run, i, "status"), "PASSED") == 0;
        if (tool_has(run, i, "limit") && strcmp(tool_text(run, i, "limit"), "plug-in") == 0)
            tool_fail_case(run, i, "tests/plugin lacks a claim");
    }
    return passes;
}

TEST(a_kernel_that_knows_only_the_header_passes_random_cases_of_every_op) {
    for (int i = 0; i < op_count(); i++) {
        const struct op *op = op_at(i);
        char gradient[32];
        text_format(gradient, sizeof gradient, "%s-gradient", op->name);
        if (!op->is_graph)
            assert_between(count_passes(op->name), RANDOM_CASES / 2, RANDOM_CASES);
        if (op->random_gradient)
            assert_between(count_passes(gradient), RANDOM_CASES / 2, RANDOM_CASES);
    }
}

TEST(it_passes_the_cases_that_need_most_of_the_interface) {
    static const char *const cases[] = {
        "--rnn --alg=VANILLA_LSTM --cfg=u8u8u8u8,f32s8f32f32 --with-projection=true "
        "--scaling=per_oc --scaling-proj=per_oc --direction=sum,concat l2t3sic8dhc12dic8",
        "--rnn --alg=VANILLA_LSTM --prop=BWD_DW --with-peephole=true --flags=,O l2t3sic8",
        "--rnn --alg=LBR_AUGRU --prop=BWD_DW --states=none t3sic8",
        "--rnn --alg=LBR_GRU --prop=BWD_DW --direction=right2left t3sic8",
        "--pool --dir=BWD_D --alg=max ic3ih7kh3sh2ph1",
        "--bnorm --dir=BWD_DW --flags=CHR,CHA ic5ih4",
        "--lrn --dir=BWD_D --alg=ACROSS,WITHIN ic7ih4ls3",
        "--sdpa --dir=FWD_D,BWD_D --mask=select,buffer,causal_bottom_right --scale=div "
        "2x4x5x8:2x2x8x7:2x2x7x6",
        "--sdpa --dt=bf16:s4:u8:bf16 --attr-scales=key:11:f16+value:15:f16:1x4 "
        "--attr-zero-points=value:common:3 1x2x5x8:1x2x8x6:1x2x6x8",
        "--conv --dt=u8:s8:u8 --attr-post-ops=relu+dw:k3s2p1:s8+linear:2 "
        "--attr-scales=dst:common:2+attr_post_op_dw_wei:per_oc+attr_post_op_dw_dst:common:4 "
        "ic8ih7oc6kh1",
        "--conv --attr-dropout=0.25:7 ic4ih9oc5kh3",
        "--conv --dir=BWD_W --dt=bf16 --attr-rounding-mode=diff_weights:stochastic ic8ih5oc8kh3",
        "--matmul --attr-dropout=0.25:7:undef:100:true,0.5:3:ba 32x8:8x48",
        "--matmul --dt=f32:f32:f4_e2m1 --attr-scales=dst:mx:e8m0:1x32,dst:dynamic_fp:f8_e4m3:1x16 "
        "8x16:16x64",
        "--matmul --dt=u8:s8:f32 --attr-zero-points=wei:per_ocic:s8:32x1 "
        "--attr-precomputed-reductions=src:per_tensor:s32:1x32 5x64:64x7",
        "--matmul --encoding=csr+0.8::,:coo+0.7: 9x20:20x11",
    };
    for (int i = 0; i < COUNT_OF(cases); i++)
        assert_all_end_as(tool_run(NULL, COMPLETE "%s", cases[i]), "PASSED");
}

TEST(a_case_without_a_meaning_is_skipped) {
    const struct tool_run *run = tool_run(
        NULL, COMPLETE
        "--pool --attr-scales=src:common:2 ic2ih4kh2 "
        "--binary --attr-zero-points=src1:common:2 2x3:2x3 "
        "--ip --dir=BWD_D --attr-post-ops=relu ic2oc2 "
        "--eltwise --alg=clip --alpha=1 2x3 --dir=BWD_D --alg=round 2x3 "
        "--rnn --attr-dropout=0.5 sic4 --reset --cfg=u8u8u8u8 --alg=LBR_AUGRU sic4 "
        "--cfg=f32 --direction=right2left,sum t2sic4 "
        "--conv --attr-dropout=0.5 --attr-post-ops=dw:k3s1p1 ic2ih4oc2kh1 "
        "--matmul --attr-post-ops=clip:1:0 2x3:3x4 --reset --encoding=coo:: 2x3x3:2x3x4 --reset "
        "--attr-precomputed-reductions=src:per_tensor:s32:1x4 2x4:4x4");
    assert_int_equal(tool_case_count(run), 13);
    for (int i = 0; i < tool_case_count(run); i++)
        assert_contains(tool_text(run, i, "reason"), "has no agreed meaning");
}

TEST(a_graphs_kernel_learns_its_file_and_has_no_partitions) {
    tool_write_text(
        "graph.c",
        "#include <dnnprobe/plugin.h>\n"
        "static const char *setup(struct dnnprobe_call *call) {\n"
        "    return call->tensor_count > 2 ? dnnprobe_text(call, \"file\") : NULL; }\n"
        "static const char *run(const struct dnnprobe_call *call) { (void)call; return NULL; }\n"
        "static const struct dnnprobe_kernel kernels[] = {\n"
        "    {\"mine\", \"graph\", run, \"file=*sum.json chain strides\", .setup = setup}};\n"
        "DNNPROBE_EXPORT(kernels)\n");
    const struct tool_run *run = tool_run(
        NULL, "--plugin=graph.c --mode=R --graph --expected-n-partitions=2 ic2ih4kh2 --reset "
              "--case=\"$SOURCE_ROOT/cases/graphs/graph-norm-with-sum.json\"");
    assert_string_equal(tool_text(run, 0, "status"), "EXECUTED");
    assert_contains(tool_text(run, 1, "reason"), "mine declines: graph-norm-with-sum.json");
}

static void add_name(struct words *names, const char *kind, const char *name) {
    char entry[96];
    text_format(entry, sizeof entry, "%s %s", kind, name);
    if (!words_contain(names, entry))
        words_add(names, entry, 0);
}

// Adds all that a kernel of the op can be told, as in "Tensor src".
static void list_names(const struct op *op, struct words *names) {
    char line[128];
    text_format(line, sizeof line, "--%s %s", op->name, op->example);
    struct sample *sample = sample_new(line, PASS_MAIN);
    struct description description;
    struct words options = {0};
    description_make(&sample->problem, &sample->signature, &description);
    for (const struct port *port = op->ports; port->name; port++)
        add_name(names, "Tensor", port->name);
    for (const struct op_option *entry = op->options; entry->id || entry->own; entry++)
        words_add(&options, option_get(option_listed(entry))->name, 0);
    for (int i = 0; i < description.parameter_count; i++) {
        const char *name = description.parameters[i].name;
        add_name(names, words_contain(&options, name) ? "Option" : "Parameter", name);
    }
    for (int i = 0; i < description.feature_count; i++) {
        const char *name = description.features[i].name;
        add_name(names, words_contain(&options, name) ? "Option" : "Feature", name);
    }
    words_free(&options);
    description_free(&description);
    sample_free(sample);
}

// Adds the names in the first column of a section's tables, each with the kind in the second.
static void read_names(const char *heading, struct words *names) {
    const struct tool_run *run =
        tool_shell("awk -F ' [|] ' '/^## / { inside = $0 == \"## %s\" } inside && /^[|] `/ { "
                   "n = split($1, part, \"`\"); for (i = 2; i < n; i += 2) print $2, part[i] }' "
                   "\"$SOURCE_ROOT/docs/plugin-ops.md\"",
                   heading);
    char *copy = memory_copy_string(run->output);
    for (char *cursor = copy; cursor && *cursor;)
        words_add(names, text_next_field(&cursor, '\n'), 0);
    free(copy);
}

static void check_section(const char *heading, const struct words *common, int *ops) {
    struct words real = {0};
    struct words written = {0};
    char *copy = memory_copy_string(heading);
    for (char *cursor = copy; cursor;) {
        const char *name = text_next_field(&cursor, ',');
        const struct op *op = op_find(name + strspn(name, " "));
        if (op)
            list_names(op, &real);
        *ops += op != NULL;
    }
    read_names(heading, &written);
    for (int i = 0; real.count && i < written.count; i++) {
        if (!words_contain(&real, written.items[i].text))
            fail_msg("%s: there is no %s", heading, written.items[i].text);
    }
    // dnnprobe skips every case with one of these.
    words_add(&written, "Option grouped", 0);
    words_add(&written, "Option cross-engine", 0);
    words_add(&written, "Option oflag", 0);
    words_add_all(&written, common);
    for (int i = 0; i < real.count; i++) {
        if (!words_contain(&written, real.items[i].text))
            fail_msg("%s: the manual lacks %s", heading, real.items[i].text);
    }
    free(copy);
    words_free(&real);
    words_free(&written);
}

TEST(the_manual_has_each_ops_names_and_no_others) {
    struct words common = {0};
    int ops = 0;
    read_names("Every op", &common);
    char *headings = memory_copy_string(
        tool_shell("sed -n 's/^## //p' \"$SOURCE_ROOT/docs/plugin-ops.md\"")->output);
    for (char *cursor = headings; cursor;)
        check_section(text_next_field(&cursor, '\n'), &common, &ops);
    assert_int_equal(ops, op_count());
    free(headings);
    words_free(&common);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_kernel_that_knows_only_the_header_passes_random_cases_of_every_op),
        cmocka_unit_test(it_passes_the_cases_that_need_most_of_the_interface),
        cmocka_unit_test(a_case_without_a_meaning_is_skipped),
        cmocka_unit_test(a_graphs_kernel_learns_its_file_and_has_no_partitions),
        cmocka_unit_test(the_manual_has_each_ops_names_and_no_others),
    };
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}

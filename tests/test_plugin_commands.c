// Plug-ins under compare, fuzz, shrink and the other commands.
#include "support/testing.h"

#include "base/text.h"
#include "ops/table.h"
#include "results/field.h"
#include "support/plugin.h"
#include "support/tool.h"

#define EXAMPLES "\"$SOURCE_ROOT/docs/examples/\""

// "block" takes only whole blocks, and "b", which is a part of that name, any size. With the
// argument "lossy" both leave out the last term of an odd sum, and "never" adds two idle kernels.
static const char kernels_source[] =
    "#include <dnnprobe/plugin.h>\n"
    "static int is_lossy;\n"
    "static const char *run(const struct dnnprobe_call *call) {\n"
    "  const struct dnnprobe_tensor *src = dnnprobe_find(call, \"src\"),\n"
    "      *wei = dnnprobe_find(call, \"wei\");\n"
    "  const int64_t M = src->dims[0], K = src->dims[1], N = wei->dims[1];\n"
    "  const float *a = src->data, *b = wei->data;\n"
    "  float *c = dnnprobe_data(call, \"dst\");\n"
    "  for (int64_t i = 0; i < M * N; i++) {\n"
    "    c[i] = 0;\n"
    "    for (int64_t k = 0; k < K - (is_lossy && K % 2); k++)\n"
    "      c[i] += a[i / N * K + k] * b[k * N + i % N];\n"
    "  }\n"
    "  return NULL;\n"
    "}\n"
    "static const char *blocks(struct dnnprobe_call *call) {\n"
    "  const int64_t *dims = dnnprobe_find(call, \"dst\")->dims;\n"
    "  return dims[0] % 4 || dims[1] % 16 ? \"whole blocks only\" : NULL;\n"
    "}\n"
    "static const char *never(struct dnnprobe_call *call) { return call->op; }\n"
    "static const struct dnnprobe_kernel kernels[] = {\n"
    "  {.name = \"block\", .op = \"matmul\", .run = run, .setup = blocks},\n"
    "  {.name = \"b\", .op = \"matmul\", .run = run},\n"
    "  {.name = \"shy\", .op = \"matmul\", .run = run, .setup = never},\n"
    "  {.name = \"deep\", .op = \"matmul\", .run = run, .handles = \"rank=9\"}};\n"
    "const struct dnnprobe_plugin *dnnprobe_plugin_open(const char *argument) {\n"
    "  static struct dnnprobe_plugin plugin = {sizeof plugin, DNNPROBE_PLUGIN_VERSION,\n"
    "      sizeof kernels[0], 2, kernels, \"<b>two</b>\\n\\033[31m\"};\n"
    "  is_lossy = *argument == 'l';\n"
    "  plugin.kernel_count = *argument == 'n' ? 4 : 2;\n"
    "  return &plugin;\n"
    "}\n";

static int set_up(void **state) {
    if (tool_enter_scratch(state) != 0 || setenv("CFLAGS", "-O1", 1) != 0)
        return -1;
    tool_write_text("two.c", kernels_source);
    plugin_write("one.c", "", PLUGIN_MATMUL, "");
    return tool_shell("for name in one two; do cc -O2 -shared -fPIC -I\"$SOURCE_ROOT/include\" "
                      "$name.c -o $name.so || exit; done")
        ->code;
}

// One key of each case, between commas.
static const char *column(const struct tool_run *run, const char *path) {
    static char list[2048];
    list[0] = '\0';
    for (int i = 0; i < tool_case_count(run); i++)
        text_append(list, sizeof list, "%s%s", i ? ", " : "",
                    tool_has(run, i, path) ? tool_text(run, i, path) : "-");
    return list;
}

static int64_t cases_of(const struct tool_run *run, const char *op, const char *kernel) {
    return field_integer(field_get(field_get(field_get(run->json, "fuzz.ops"), op), "kernels"),
                         kernel);
}

TEST(compare_sets_each_kernel_beside_the_library) {
    const struct tool_run *run = tool_run(
        NULL, "compare --max-ms-per-prb=20 --plugin=one.so --plugin=two.so --matmul 8x9:9x16");
    assert_int_equal(run->code, 0);
    assert_string_equal(column(run, "status"), "PASSED, PASSED, PASSED, PASSED, EXECUTED");
    assert_contains(column(run, "kernel"), ", mine, block, b, dnnprobe:scalar");
    assert_contains(column(run, "contender"),
                    "oneDNN, --plugin=one.so, --plugin=two.so --impl=block, --plugin=two.so");
    assert_string_equal(column(run, "versus.contender"), "-, oneDNN, oneDNN, oneDNN, oneDNN");
    assert_string_equal(tool_text(run, 4, "contest"), "--matmul 8x9:9x16");

    char reproducer[256];
    text_copy(reproducer, sizeof reproducer, tool_text(run, 3, "repro"));
    assert_string_equal(column(tool_run(NULL, "%s", reproducer), "kernel"), "b");
}

TEST(compare_fails_for_any_wrong_kernel) {
    const struct tool_run *run =
        tool_run(NULL, "compare --mode=C --plugin=two.so --plugin=two.so:lossy --matmul 5x9:9x16");
    assert_int_equal(run->code, 1);
    assert_string_equal(column(run, "status"), "PASSED, PASSED, FAILED");
    assert_all_end_as(tool_run(NULL, "compare --mode=C --plugin=cblas --matmul 5x9:9x16"),
                      "PASSED");
}

TEST(compare_combines_plugins_with_other_variants) {
    const struct tool_run *run = tool_run(
        NULL, "compare --max-ms-per-prb=20 --plugin=one.so --threads=1,2 --matmul 8x9:9x16");
    assert_string_equal(column(run, "contender"),
                        "oneDNN --threads=1, oneDNN --threads=2, --plugin=one.so --threads=1, "
                        "--plugin=one.so --threads=2");
    assert_string_equal(tool_text(run, 3, "versus.contender"), "oneDNN --threads=2");

    run = tool_run(NULL, "compare --mode=C --plugin=one.so --lib= --lib=\"$WRAPPER\" --matmul "
                         "8x9:9x16");
    assert_string_equal(column(run, "library.name"), "oneDNN, oneDNN, plug-in");
    run = tool_run(NULL, "compare --mode=C --plugin=one.so --by=dt --matmul --dt=f32,u8:s8:f32 "
                         "8x9:9x16");
    assert_string_equal(column(run, "status"), "PASSED, PASSED, PASSED, SKIPPED");
}

TEST(in_compare_a_filter_is_for_those_who_have_the_kernel) {
    const char *start = "compare --mode=C --plugin=one.so --plugin=two.so --matmul";
    const struct tool_run *run = tool_run(NULL, "%s --impl=block 8x9:9x16", start);
    assert_all_end_as(run, "PASSED");
    assert_true(text_ends_with(column(run, "kernel"), ", mine, block"));
    run = tool_run(NULL, "%s --impl=ref 8x9:9x16", start);
    assert_string_equal(column(run, "kernel"), "ref:any, mine, block, b");
    assert_all_end_as(tool_run(NULL, "%s --impl=typo 8x9:9x16", start), "SKIPPED");
}

TEST(no_command_needs_onednn) {
    // This copy looks for a library that no machine has. It finds the others from the build folder.
    tool_shell("LC_ALL=C sed 's/libdnnl\\.so/libnone.so/g' \"$DNNPROBE\" >\"$DNNPROBE-bare\"; "
               "chmod +x \"$DNNPROBE-bare\"; ln -s \"$DNNPROBE-bare\" bare");
    assert_int_equal(tool_shell("./bare --matmul 2x2:2x2")->code, 4);
    const struct tool_run *run = tool_shell(
        "./bare compare --max-ms-per-prb=20 --plugin=two.so --matmul 8x9:9x16 --json=result.json");
    assert_int_equal(run->code, 0);
    assert_contains(run->output, "the library is left out of the comparison");
    assert_string_equal(column(run, "kernel"), "block, b, dnnprobe:scalar");
    run = tool_shell("for command in run shrink explain; do ./bare $command --mode=C "
                     "--plugin=one.so --matmul 3x4:4x5 || exit; done; ./bare info --plugin=one.so "
                     "&& ./bare fuzz --plugin=one.so --count=5");
    assert_int_equal(run->code, 0);
    assert_lacks(run->output, "oneDNN");
    assert_lacks(run->output, "library");
    assert_int_equal(tool_shell("./bare compare --plugin=one.so --lib=./no --matmul 2x2:2x2")->code,
                     4);
}

TEST(fuzz_gives_every_kernel_cases_that_it_takes) {
    const struct tool_run *run = tool_run(NULL, "fuzz --plugin=two.so --count=60 --threads=1");
    assert_int_equal(run->code, 0);
    assert_int_equal(field_integer(run->json, "fuzz.statuses.PASSED"), 60);
    assert_int_equal(json_object_size(field_get(run->json, "fuzz.ops")), 1);
    assert_int_equal(cases_of(run, "matmul", "block"), 30);
    assert_int_equal(cases_of(run, "matmul", "b"), 30);
    run = tool_run(NULL, "fuzz --plugin=two.so --impl=block --count=10 --threads=1");
    assert_int_equal(cases_of(run, "matmul", "block"), 10);
}

TEST(fuzz_draws_what_is_claimed_and_nothing_else) {
    plugin_write("claims.c", "", "",
                 ".handles = \"dt=f64,u8:s8:* attr-post-ops=tanh attr-scales=dst:common "
                 "layout=wei:ba\"");
    const struct tool_run *run =
        tool_run(NULL, "fuzz --plugin=claims.c --mode=I --count=100 --threads=1 -v1");
    assert_int_equal(field_integer(run->json, "fuzz.statuses.INITIALIZED"), 100);
    const char *const drawn[] = {"--dt=f64", "--dt=u8:s8:s32", "--dt=u8:s8:f32",
                                 "=tanh ",   "=dst:common:",   "--wtag=ba"};
    for (int i = 0; i < COUNT_OF(drawn); i++)
        assert_contains(run->output, drawn[i]);
    assert_int_equal(field_integer(run->json, "fuzz.redrawn"), 0);

    run = tool_run(NULL, "fuzz --plugin=" EXAMPLES "conv_int8.c --count=20 --threads=1");
    assert_int_equal(run->code, 0);
    assert_between(field_integer(run->json, "fuzz.statuses.PASSED"), 15, 20);
}

// Rounding and varying sizes must leave each op's descriptor well-formed.
TEST(fuzz_finds_sizes_that_a_kernel_of_any_op_takes) {
    struct text source = {0};
    text_add(&source,
             "#include <dnnprobe/plugin.h>\n"
             "static const char *run(const struct dnnprobe_call *call) { return call->op; }\n"
             "static const char *setup(struct dnnprobe_call *call) {\n"
             "  const struct dnnprobe_tensor *t = call->tensors[0];\n"
             "  return t->dims[t->rank - 1] % 8 ? \"whole vectors only\" : NULL;\n}\n"
             "static const struct dnnprobe_kernel kernels[] = {\n");
    for (int i = 0; i < op_count(); i++)
        text_printf(
            &source,
            "{.name = \"k\", .op = \"%s\", .run = run, .setup = setup, .handles = \"%s\"},\n",
            op_at(i)->name, op_at(i)->is_graph ? "chain" : "");
    text_add(&source, "};\nDNNPROBE_EXPORT(kernels)\n");
    tool_write_text("all.c", source.data);
    text_free(&source);
    const struct tool_run *run =
        tool_run(NULL, "fuzz --plugin=all.c --mode=I --threads=1 --count=%d", 6 * op_count());
    assert_int_equal(run->code, 0);
    assert_lacks(run->output, "warning");
    for (int i = 0; i < op_count(); i++)
        assert_between(cases_of(run, op_at(i)->name, "k"), 4, 8);
}

TEST(fuzz_names_the_kernels_that_it_cannot_reach) {
    const struct tool_run *run =
        tool_run(NULL, "fuzz --plugin=two.so:never --count=4 --threads=1 --fail-on=skipped "
                       "--markdown=out.md");
    assert_int_equal(run->code, 1);
    assert_contains(run->output, "the kernel shy for --matmul took no random case");
    assert_contains(run->output, "the kernel deep for --matmul took no random case");
    assert_contains(tool_shell("cat out.md")->output, "passed in part");
    run = tool_run(NULL, "fuzz --plugin=one.so --conv");
    assert_int_equal(run->code, 4);
    assert_contains(run->output, "mine for --matmul");
    assert_int_equal(tool_run(NULL, "fuzz --plugin=one.so --dt=bf16")->code, 4);
    assert_int_equal(tool_run(NULL, "fuzz --plugin=one.so --plugin=two.so")->code, 2);
}

TEST(fuzz_reports_a_bug_once_for_each_kernel) {
    const struct tool_run *run =
        tool_run(NULL, "fuzz --plugin=two.so:lossy --count=30 --threads=1");
    assert_int_equal(run->code, 1);
    assert_int_equal(tool_case_count(run), 2);
    char kernel[16];
    char reproducer[256];
    assert_string_not_equal(tool_text(run, 0, "kernel"), tool_text(run, 1, "kernel"));
    assert_contains(tool_diagnosis(run, 0), "lost-");
    assert_contains(tool_diagnosis(run, 1), "lost-");
    text_copy(kernel, sizeof kernel, tool_text(run, 1, "kernel"));
    text_copy(reproducer, sizeof reproducer, tool_text(run, 1, "repro"));
    run = tool_run(NULL, "%s", reproducer);
    assert_all_end_as(run, "FAILED");
    assert_string_equal(tool_text(run, 0, "kernel"), kernel);
}

TEST(shrink_keeps_the_kernel_and_the_diagnosis) {
    const struct tool_run *run = tool_run(NULL, "shrink --plugin=two.so:lossy --matmul 8x33:33x32");
    assert_string_equal(tool_text(run, 0, "kernel"), "block");
    assert_contains(tool_diagnosis(run, 0), "lost-");
    assert_contains(tool_text(run, 0, "repro"), "--matmul --plugin=two.so:lossy 4x");
    assert_true(tool_number(run, 0, "check.total") == 4 * 16);
}

TEST(explain_says_what_gets_a_case_a_kernel) {
    const struct tool_run *run = tool_run(
        NULL, "explain --mode=C --plugin=one.so --matmul --stag=ba --attr-post-ops=relu 4x5:5x6");
    assert_contains(run->output, "src in the plug-in's layout, and without the relu post-op");
    assert_contains(run->output, "dnnprobe --matmul --plugin=one.so 4x5:5x6");
    run = tool_run(NULL, "explain --mode=C --plugin=two.so --matmul 4x5:5x6");
    assert_contains(run->output, "block declines: whole blocks only");
}

TEST(info_lists_the_kernels_and_export_declines) {
    const struct tool_run *run = tool_shell("\"$DNNPROBE\" info --plugin=two.so:never");
    assert_int_equal(run->code, 0);
    assert_contains(run->output, "block, for --matmul\n  handles    only the plain f32 case\n");
    assert_contains(run->output, "deep, for --matmul\n  handles    rank=9\n");
    run = tool_shell("\"$DNNPROBE\" export --plugin=one.so --matmul 2x2:2x2");
    assert_int_equal(run->code, 2);
    assert_contains(run->output, "not a plug-in");
}

TEST(replay_runs_a_log_on_the_plugin) {
    tool_shell("\"$DNNPROBE\" --mode=R --onednn-verbose=1 --matmul --impl=ref 3x4:4x5 >a.log");
    const struct tool_run *run = tool_run(NULL, "replay a.log --mode=C --plugin=one.so");
    assert_string_equal(column(run, "kernel"), "mine");
    assert_all_end_as(run, "PASSED");
    assert_false(tool_has(run, 0, "tried"));
    assert_lacks(run->output, "differ from the log's");
}

TEST(a_case_file_names_plugins_from_its_own_folder) {
    tool_shell("mkdir 'a b'; cp two.so 'a b/own.so'; cp one.c 'a b/own.c'; touch 'a b/cblas'");
    tool_write_text("a b/cases.yaml", "defaults: {op: matmul, problems: 5x9:9x16, mode: C}\n"
                                      "cases:\n"
                                      "  - {plugin: [own.c, cblas]}\n"
                                      "  - {plugin: 'own.so:lossy', expect: {status: FAILED}}\n");
    const struct tool_run *run = tool_run(NULL, "run 'a b/cases.yaml'");
    assert_int_equal(run->code, 0);
    assert_string_equal(column(run, "library.version"), "a b/own.c, cblas, a b/own.so:lossy");
    assert_string_equal(column(run, "status"), "PASSED, PASSED, FAILED");

    // What the case expects is not expected of the library.
    run = tool_run(NULL, "compare 'a b/cases.yaml'");
    assert_int_equal(run->code, 0);
    assert_string_equal(column(run, "gate"), "ok, ok, ok, known-bug");
}

TEST(the_gate_fails_a_case_that_a_plugin_has_lost) {
    tool_shell("\"$DNNPROBE\" --plugin=two.so --matmul 4x4:4x16 3x3:3x3 --json=old.json");
    plugin_write("less.c",
                 "static const char *few(struct dnnprobe_call *call) {"
                 "return call->tensors[0]->dims[0] == 3 ? \"no\" : NULL; }",
                 PLUGIN_MATMUL, ".setup = few");
    const struct tool_run *run =
        tool_run(NULL, "--plugin=less.c --matmul 4x4:4x16 3x3:3x3 --baseline=old.json");
    assert_int_equal(run->code, 1);
    assert_string_equal(column(run, "gate"), "ok, failed");
}

TEST(shards_merge_and_resume_notices_an_edit) {
    const char *cases = "--plugin=one.c --matmul 2x3:3x4 3x3:3x3";
    tool_shell("for i in 1 2; do \"$DNNPROBE\" %s --shard=$i/2 --json=$i.json; done; "
               "\"$DNNPROBE\" report 1.json 2.json --json=all.json",
               cases);
    const struct tool_run *run = tool_run(NULL, "%s --resume=all.json", cases);
    assert_int_equal(field_integer(run->json, "resumed"), 2);
    tool_shell("touch one.c");
    run = tool_run(NULL, "%s --resume=all.json", cases);
    assert_int_equal(run->code, 2);
    assert_contains(run->output, "one.c has changed since");
    assert_contains(tool_shell("\"$DNNPROBE\" %s --json=one.c", cases)->output,
                    "would overwrite an input");
}

TEST(reports_name_the_plugin_and_escape_its_text) {
    tool_shell("cp two.so a_name_of_more_than_thirty_two_letters.so");
    plugin_write("rude.c", "", "return \"<i>\\n0:PASSED \\033[2J\";", "");
    const struct tool_run *run = tool_shell(
        "\"$DNNPROBE\" run --mode=C --threads=1 --plugin=a_name_of_more_than_thirty_two_letters.so "
        "--matmul 2x2:2x2 --plugin=rude.c 3x3:3x3 --junit=a.xml --html=a.html --markdown=a.md "
        "--csv=a.csv");
    assert_contains(run->output, "plug-in a_name_of_more_than_thirty_two_letters.so "
                                 "(<b>two</b>\\n\\x1b[31m), 1 thread\n");
    assert_contains(run->output, "<i>\\n0:PASSED \\x1b[2J\n");
    assert_contains(tool_shell("\"$DNNPROBE\" --plugin=rude.c --matmul 3x3:3x3")->output,
                    "<i>\\n0:PASSED \\x1b[2J)");
    assert_string_equal(tool_shell("grep -c letters a.xml a.html a.md a.csv | "
                                   "grep :0; grep -e '<b>two' -e '\033' a.xml a.html a.md")
                            ->output,
                        "");
}

TEST(a_run_that_skips_everything_says_so) {
    const char *warning = "the plug-in ran no case";
    const char *skipped = "--plugin=one.so --matmul --dt=u8:s8:f32 2x2:2x2";
    assert_contains(tool_run(NULL, "%s", skipped)->output, warning);
    assert_contains(tool_run(NULL, "compare --mode=C %s", skipped)->output, warning);
    assert_contains(tool_run(NULL, "run %s --markdown=a.md", skipped)->output, warning);
    assert_contains(tool_shell("cat a.md")->output, "dnnprobe: nothing ran");
    assert_lacks(tool_run(NULL, "run %s --dt=f32 2x2:2x2", skipped)->output, warning);
    assert_contains(tool_run(NULL, "--isa=avx2 %s", skipped)->output, "no effect on a plug-in");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(compare_sets_each_kernel_beside_the_library),
        cmocka_unit_test(compare_fails_for_any_wrong_kernel),
        cmocka_unit_test(compare_combines_plugins_with_other_variants),
        cmocka_unit_test(in_compare_a_filter_is_for_those_who_have_the_kernel),
        cmocka_unit_test(no_command_needs_onednn),
        cmocka_unit_test(fuzz_gives_every_kernel_cases_that_it_takes),
        cmocka_unit_test(fuzz_draws_what_is_claimed_and_nothing_else),
        cmocka_unit_test(fuzz_finds_sizes_that_a_kernel_of_any_op_takes),
        cmocka_unit_test(fuzz_names_the_kernels_that_it_cannot_reach),
        cmocka_unit_test(fuzz_reports_a_bug_once_for_each_kernel),
        cmocka_unit_test(shrink_keeps_the_kernel_and_the_diagnosis),
        cmocka_unit_test(explain_says_what_gets_a_case_a_kernel),
        cmocka_unit_test(info_lists_the_kernels_and_export_declines),
        cmocka_unit_test(replay_runs_a_log_on_the_plugin),
        cmocka_unit_test(a_case_file_names_plugins_from_its_own_folder),
        cmocka_unit_test(the_gate_fails_a_case_that_a_plugin_has_lost),
        cmocka_unit_test(shards_merge_and_resume_notices_an_edit),
        cmocka_unit_test(reports_name_the_plugin_and_escape_its_text),
        cmocka_unit_test(a_run_that_skips_everything_says_so),
    };
    return cmocka_run_group_tests(tests, set_up, tool_leave_scratch);
}

// YAML case files, turned into cases.
#include "support/testing.h"

#include "support/sample.h"
#include "support/tool.h"

static void assert_yaml(const char *yaml, const char *expected) {
    tool_write_text("a.yaml", yaml);
    assert_cases("a.yaml", expected);
}

static void assert_bad_yaml(const char *yaml, const char *message) {
    tool_write_text("a.yaml", yaml);
    assert_refused("a.yaml", message);
}

TEST(lists_sweep_in_the_order_of_the_command_line) {
    assert_yaml(
        "version: 1\n"
        "defaults: {dir: FWD_I, mode: CP}\n"
        "cases:\n"
        "  - op: conv\n"
        "    attr-post-ops: ['', sum+relu]\n"
        "    dt: [u8:s8:u8, f32]\n"
        "    problems: [ic1oc1iw1kw1]\n"
        "  - args: --matmul --dt=u8:s8:f32 2x3:3x4\n",
        "--mode=CP --conv --dir=FWD_I --dt=u8:s8:u8 ic1iw1oc1ow1kw1pw0 | "
        "--mode=CP --conv --dir=FWD_I --dt=u8:s8:u8 --attr-post-ops=sum+relu ic1iw1oc1ow1kw1pw0 | "
        "--mode=CP --conv --dir=FWD_I ic1iw1oc1ow1kw1pw0 | "
        "--mode=CP --conv --dir=FWD_I --attr-post-ops=sum+relu ic1iw1oc1ow1kw1pw0 | "
        "--mode=CP --matmul --dt=u8:s8:f32 2x3:3x4");
    assert_yaml("cases: [{op: [eltwise, reorder], mode: [C, I], problem: 4}]",
                "--eltwise 4 | --mode=I --eltwise 4 | --reorder 4 | --mode=I --reorder 4");
}

TEST(lists_of_kernels_do_not_sweep_and_replace_each_other) {
    assert_yaml(
        "defaults: {op: reorder, skip-impl: [ref, simple]}\n"
        "cases: [{problems: 4}, {impl: [jit, 'brg'], problems: 4}, {skip-impl: , problems: 4}]",
        "--reorder --skip-impl=ref,simple 4 | --reorder --impl=jit,brg 4 | --reorder 4");
}

TEST(an_option_means_what_it_does_for_each_driver) {
    assert_yaml(
        "defaults: {dt: bf16, wtag: ba}\n"
        "cases: [{op: pool, alg: avg_p, problems: ic1iw1kw1}, {op: matmul, problems: 1x1:1x1}]",
        "--pool --dt=bf16:bf16 --alg=avg_p ic1iw1ow1kw1pw0 | --matmul --dt=bf16:bf16:bf16 "
        "--wtag=ba 1x1:1x1");
    assert_bad_yaml("defaults: {dt: u8:s8:u8}\ncases: [{op: pool, problems: ic1iw1kw1}]",
                    "a.yaml:2:30: ic1iw1kw1: pool does not take dt=u8:s8:u8");
}

TEST(attributes_as_maps_equal_their_strings) {
    assert_yaml("cases:\n"
                "- op: matmul\n"
                "  attr-scales: {src: 1e+2, wei: {mask: per_ocic, dt: bf16, groups: 2x1}, dst: "
                "{value: 2}}\n"
                "  attr-zero-points: {src: -3, wei: per_oc}\n"
                "  attr-post-ops:\n"
                "    chain:\n"
                "    - {op: sum, zero-point: 2}\n"
                "    - relu:0.5\n"
                "    - {op: clip, beta: 6}\n"
                "    - {op: add, tag: ab}\n"
                "    - {op: select, dt: s8, mask: 2}\n"
                "    - {op: prelu, mask: per_oc}\n"
                "  problems: 2x4:4x2\n",
                "--matmul --attr-scales=src:common:100+dst:common:2+wei:per_ocic:bf16:2x1 "
                "--attr-zero-points=src:common:-3+wei:per_oc "
                "--attr-post-ops=sum:1:2+relu:0.5+clip:0:6+add:f32:common:ab+select:s8.2+prelu:per_"
                "oc 2x4:4x2");
    assert_yaml("cases: [{op: conv, attr-post-ops: {op: dw, stride: 2}, problems: ic1oc1ih4kh1}]",
                "--conv --attr-post-ops=dw:k3s2p1 ic1ih4oc1oh4kh1ph0");
}

TEST(a_chain_is_not_a_sweep) {
    assert_yaml("cases: [{op: matmul, attr-post-ops: [sum, relu, [sum, relu], {chain: [abs, exp]}, "
                "~], problems: 1x1:1x1}]",
                "--matmul --attr-post-ops=sum 1x1:1x1 | --matmul --attr-post-ops=relu 1x1:1x1 | "
                "--matmul --attr-post-ops=sum+relu 1x1:1x1 | --matmul --attr-post-ops=abs+exp "
                "1x1:1x1 | --matmul 1x1:1x1");
    assert_bad_yaml(
        "cases: [{op: matmul, attr-post-ops: [{op: sum}, {op: relu}], problems: 1x1:1x1}]",
        "put the list under 'chain:'");
}

TEST(anchors_merge_keys_and_documents) {
    assert_yaml(
        "x-a: &a {op: eltwise, alg: abs, dt: bf16}\n"
        ".b: &b {alg: exp, problems: 3}\n"
        "cases: [{dt: f32, <<: [*a, *b]}]\n"
        "---\n"
        "defaults: {op: eltwise, alg: tanh}\n"
        "---\n"
        "defaults: {dt: bf16}\n"
        "cases: [{problems: 4}]\n"
        "---\n"
        "cases: [{problems: 5}]\n"
        "---\n",
        "--eltwise --alg=abs 3 | --eltwise --dt=bf16 --alg=tanh 4 | --eltwise --alg=tanh 5");
}

TEST(includes_lend_defaults_or_bring_cases_and_a_folder_reads_each_once) {
    tool_shell("mkdir -p suite/sub suite/.hidden");
    tool_write_text("suite/sub/common.yml", "defaults: {op: eltwise, alg: abs, dt: bf16}");
    tool_write_text("suite/sub/part.yaml", "defaults: {alg: exp}\ncases: [{problems: 1}]");
    tool_write_text("suite/top.yaml",
                    "include: [sub/part.yaml, sub/common.yml]\ndefaults: {dt: f16}\n"
                    "cases: [{problems: 2}, {include: sub/part.yaml, dt: f32}]");
    tool_write_text("suite/Z.YAML", "cases: [{args: --reorder 3}]");
    tool_write_text("suite/.hidden/x.yaml", "}");
    tool_write_text("suite/notes.txt", "}");
    assert_cases("suite/", "--reorder 3 | --eltwise --dt=f16 --alg=exp 1 | --eltwise --dt=f16 "
                           "--alg=abs 2 | --eltwise --alg=exp 1");

    tool_write_text("suite/sub/part.yaml", "include: ../top.yaml");
    assert_refused("suite", "include loop");
    tool_shell("mkdir none");
    assert_refused("none", "no .yaml or .yml files");
}

TEST(a_batch_is_found_beside_its_file_and_resets_to_the_case) {
    tool_shell("mkdir -p lists");
    tool_write_text("lists/shapes", "1 --alg=exp 2 --reset 3 --alg= 4");
    tool_write_text("lists/a.yaml", "cases: [{op: eltwise, alg: abs, batch: shapes}, {args: "
                                    "--eltwise 5 --seed=1, problems: 6}]");
    assert_cases(
        "lists/a.yaml",
        "--eltwise --alg=abs 1 | --eltwise --alg=exp 2 | --eltwise --alg=abs 3 | --eltwise 4 | "
        "--eltwise --seed=1 5 | --eltwise --seed=1 6");
}

TEST(the_command_line_overrides_the_file_from_either_side) {
    tool_write_text("a.yaml", "defaults: {mode: CP, seed: 1}\n"
                              "cases: [{name: first, op: eltwise, alg: abs, problems: 1}, {args: "
                              "--mode=P --reorder --impl=jit 2}]");
    const char *expected = "--mode=I --eltwise --seed=1 --alg=exp --skip-impl=ref 1 | --mode=I "
                           "--reorder --seed=1 --skip-impl=ref 2";
    assert_cases("--alg=exp --mode=I --skip-impl=ref a.yaml", expected);
    assert_cases("a.yaml --alg=exp --mode=I --skip-impl=ref", expected);
    assert_cases("a.yaml --match=^first --seed= --mode=C --alg=", "--eltwise 1");
    assert_cases("--reorder 3 a.yaml --match=reorder --mode=C --seed=0",
                 "--reorder 3 | --reorder --impl=jit 2");
    assert_refused("a.yaml --alg=nothing", "--alg=nothing: unknown");
    assert_refused("a.yaml --match=nothing", "left none of the 2 cases");
}

TEST(what_has_no_effect_is_warned_of) {
    tool_shell("mkdir -p lone/common");
    tool_write_text("lone/common/d.yaml", "defaults: {sdt: s8}");
    tool_write_text("lone/a.yaml", "cases: [{name: one, args: --reorder --match=4 4_nfour 5}]");
    const struct tool_run *run = tool_run(NULL, "run --mode=L lone --alg=max --match=one/four");
    assert_contains(run->output, "d.yaml has no cases, and no file of this run includes it");
    assert_contains(run->output, "--alg has no effect");
    assert_cases("lone --match=reorder", "--reorder 4_nfour");
    tool_write_text("lone/a.yaml", "include: common\ncases: [{args: --reorder 4}]");
    assert_cases("lone", "--reorder --sdt=s8 4");
}

TEST(labels_select) {
    tool_write_text("a.yaml", "defaults: {op: reorder, labels: all}\n"
                              "cases: [{labels: [a], problems: 1}, {labels: [a, b], problems: 2}, "
                              "{labels: c, problems: 3}]");
    assert_cases("a.yaml --labels=b,c", "--reorder 2 | --reorder 3");
    assert_cases("a.yaml --labels=a+b", "--reorder 2");
    assert_cases("--labels=all,-b a.yaml", "--reorder 1 | --reorder 3");
    assert_cases("a.yaml --labels=a --labels=-b", "--reorder 1");
    assert_cases("a.yaml --labels=-a", "--reorder 3");
    const struct tool_run *run = tool_run(NULL, "run a.yaml --labels=alll");
    assert_int_equal(run->code, 2);
    assert_contains(run->output, "no case has the label 'alll'; did you mean 'all'?");
}

TEST(files_as_editors_save_them_give_the_same_cases) {
    static const char *const commands[] = {
        "cat",
        "sed 's/$/\\r/'",
        "{ printf '\\357\\273\\277'; cat; }",
        "iconv -f UTF-8 -t UTF-16",
        "{ printf '\\376\\377'; iconv -f UTF-8 -t UTF-16BE; }",
        "sed 's/true/yes/'",
        "sed 's/true/On/'",
        "sed 's/: \\(.*\\)/: \"\\1\"/'",
        "sed 's/ *$/  # a remark/'",
    };
    tool_write_text("clean.txt", "version: 1\ncases:\n  - name: 卷积 é\n    op: eltwise\n    "
                                 "inplace: true\n    problems: 4nслой\n");
    for (int i = 0; i < COUNT_OF(commands); i++) {
        tool_shell("%s <clean.txt >a.yaml", commands[i]);
        const struct tool_run *run = tool_run(NULL, "run --mode=L a.yaml");
        assert_string_equal(tool_text(run, 0, "name"), "卷积 é/слой");
        assert_string_equal(tool_text(run, 0, "id"), "--eltwise --inplace=true 4_nслой");
    }
    assert_bad_yaml("cases:\n  - name: caf\xE9\n", "a.yaml:2:14: ");
    assert_refused("a.yaml", "save the file as UTF-8");
}

TEST(every_error_is_listed_with_its_place) {
    tool_write_text("a.yaml", "default: {}\n"
                              "cases:\n"
                              "  - op: matmul\n"
                              "    atr-scales: src:common:2\n"
                              "    dt: [f32, {a: b}]\n"
                              "    dt: f32\n"
                              "    problems: [2x3:4x5]\n"
                              "    expect: {staus: passed, diagnosis: wraped}\n"
                              "  - {op: pool, wtag: any, kernel: jit, problems: ic1iw1kw1}\n");
    tool_write_text("b.yaml", "cases: [{op: reorder, problems: 4}]\n---\ncases:\n\t- a\n");
    const struct tool_run *run = tool_run(NULL, "run a.yaml b.yaml");
    assert_int_equal(run->code, 2);
    assert_null(run->json);
    assert_string_equal(
        run->output,
        "dnnprobe: a.yaml:1:1: unknown key 'default'; did you mean 'defaults'?\n"
        "dnnprobe: a.yaml:4:5: unknown key 'atr-scales'; did you mean 'attr-scales'?\n"
        "dnnprobe: a.yaml:5:15: dt must be a single value, not a map of keys and values\n"
        "dnnprobe: a.yaml:6:5: 'dt' is given twice, first on line 5\n"
        "dnnprobe: a.yaml:7:16: 2x3:4x5: K is 3 in src but 4 in weights\n"
        "dnnprobe: a.yaml:8:14: unknown key 'staus'; did you mean 'status'?\n"
        "dnnprobe: a.yaml:8:40: unknown diagnosis 'wraped'; did you mean 'wrapped'?\n"
        "dnnprobe: a.yaml:9:16: pool has no option 'wtag'\n"
        "dnnprobe: a.yaml:9:27: 'kernel' goes under 'expect'\n"
        "dnnprobe: b.yaml:4:1: this is not valid YAML: indent with spaces, not tabs\n"
        "dnnprobe: 10 errors; nothing was run\n");
}

TEST(what_would_be_silently_lost_is_refused) {
    static const char *const rows[][2] = {
        {"", "a.yaml is empty"},
        {"cases: []", "nothing to run"},
        {"cases: [{args: --matmul 4x4:4x4, dir: BWD_D}]",
         "no driver of this case has an option 'dir'"},
        {"cases: [{op: conv, args: --matmul 4x4:4x4}]", "'op' says otherwise"},
        {"cases: [{args: --reorder --labels=a 4}]", "would hold for the whole run"},
        {"cases: [{op: conv, problems: 'ic4ih4oc4kh1na,ic8ih4oc4kh1nb'}]", "several problems"},
        {"cases: [{op: reorder, labels: a b, problems: 4}]", "has a space"},
        {"version: 2\ncases: []", "needs a newer dnnprobe"},
        {"version:\302\2401", "no-break space"},
        {"- op: conv", "put this list under 'cases:'"},
        {"op: conv", "goes in a case"},
        {"cases: {op: conv}", "cases must be a list"},
        {"cases: [{op: conv}]", "has no 'problems'"},
        {"cases: [{problems: 4}]", "has no 'op'"},
        {"cases: [{op: reorder, sdt: [], problems: 4}]", "empty list"},
        {"cases: [{op: reorder, problems: []}]", "is empty"},
        {"cases: [{op: reorder, problems: --sdt=s8}]", "options are keys"},
        {"cases: [{op: reorder, impl: a, skip-impl: b, problems: 4}]", "set the same thing"},
        {"cases: [{op: reorder, json: a.json, problems: 4}]", "goes under 'defaults'"},
        {"cases: [{op: reorder, problems: 4, include: b.yaml}]", "not both"},
        {"cases: [{args: --reorder 4 --sdt=s8}]", "would change nothing"},
        {"cases: [{op: reorder, labels: 'a,b', problems: 4}]", "operators"},
        {"cases: [{op: reorder, expect: {known-bug: yes}, problems: 4}]", "takes the reason"},
        {"cases: !include b.yaml", "as a tag"},
        {"cases: &a [*a]", "no finished anchor"},
        {"cases: [{name: \"a\\0b\", args: --reorder 4}]", "zero byte"},
        {"defaults: {csv: a.yaml}\ncases: [{args: --reorder 4}]", "would overwrite an input"},
    };
    tool_write_text("b.yaml", "defaults: {}");
    for (int i = 0; i < COUNT_OF(rows); i++)
        assert_bad_yaml(rows[i][0], rows[i][1]);
}

TEST(nesting_and_aliases_have_limits) {
    struct text yaml = {0};
    text_add(&yaml, "x-0: &a0 [a, a, a, a, a, a, a, a]\n");
    for (int i = 1; i < 20; i++)
        text_printf(&yaml, "x-%d: &a%d [*a%d, *a%d, *a%d, *a%d]\n", i, i, i - 1, i - 1, i - 1,
                    i - 1);
    assert_bad_yaml(yaml.data, "more than 1000000 values");
    text_clear(&yaml);
    for (int i = 0; i < 100000; i++)
        text_add(&yaml, "[");
    assert_bad_yaml(yaml.data, "nested more than 32 deep");
    text_free(&yaml);
}

TEST(the_shipped_schema_is_current_and_fits_the_shipped_suites) {
    assert_int_equal(
        tool_shell("\"$DNNPROBE\" schema | cmp - \"$SOURCE_ROOT/cases/schema.json\"")->code, 0);
    assert_int_equal(tool_run(NULL, "run --mode=L \"$SOURCE_ROOT/cases\"")->code, 0);
    tool_require("jsonschema");
    const char *validate =
        "\"$PYTHON\" \"$SOURCE_ROOT/tests/support/validate.py\" \"$SOURCE_ROOT/cases/schema.json\"";
    const struct tool_run *run =
        tool_shell("%s \"$SOURCE_ROOT\"/cases/*.yaml \"$SOURCE_ROOT\"/cases/*/*.yaml", validate);
    assert_string_equal(run->output, "");
    static const char *const wrong[] = {
        "cases: [{dtt: f32}]",    "cases: [{dir: FWD_X}]",
        "cases: [{threads: -1}]", "cases: [{expect: {status: good}}]",
        "cases: [{json: a}]",     "version: 2"};
    for (int i = 0; i < COUNT_OF(wrong); i++) {
        tool_write_text("a.yaml", wrong[i]);
        assert_contains(tool_shell("%s a.yaml", validate)->output, "a.yaml: ");
    }
}

TEST(a_list_that_looks_like_a_chain_still_sweeps_but_warns) {
    static const struct {
        const char *list;
        int warnings;
    } rows[] = {
        {"[sum, relu]", 1},     {"['add:f32', gelu_erf]", 1}, {"[relu, tanh]", 0},
        {"['', sum]", 0},       {"[sum+relu, tanh]", 0},      {"'sum,relu'", 0},
        {"[[sum], [relu]]", 0}, {"[add:f32, mul:f32]", 0},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        struct suite suite = {0};
        struct error error;
        char yaml[200];
        text_format(yaml, sizeof yaml,
                    "cases:\n- {op: matmul, problem: '1x1:1x1', attr-post-ops: %s}", rows[i].list);
        tool_write_text("a.yaml", yaml);
        assert_true(sample_read_suite("a.yaml", &suite, &error));
        assert_int_equal(suite.count, 2);
        assert_int_equal(suite.warnings.count, rows[i].warnings);
        if (i == 0)
            assert_contains(suite.warnings.items[0].text, "write 'sum+relu'");
        suite_free(&suite);
    }
}

TEST(another_word_for_a_key_gets_the_right_one) {
    static const char *const rows[][2] = {
        {"tags", "labels"},
        {"dtype", "dt"},
        {"post_ops", "attr-post-ops"},
        {"postOps", "attr-post-ops"},
        {"scales", "attr-scales"},
        {"zero_points", "attr-zero-points"},
        {"shapes", "problems"},
        {"driver", "op"},
        {"num_threads", "threads"},
        {"skip_impl", "skip-impl"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        char yaml[100];
        char message[100];
        text_format(yaml, sizeof yaml, "cases: [{op: reorder, problem: 4, %s: x}]", rows[i][0]);
        text_format(message, sizeof message, "did you mean '%s'?", rows[i][1]);
        assert_bad_yaml(yaml, message);
    }
}

TEST(results_and_graphs_get_one_line_that_says_what_takes_them) {
    tool_shell("\"$DNNPROBE\" --reorder 4 5 --json=old.json");
    tool_write_text("old.yaml",
                    "cases:\n- {id: a, status: PASSED}\nschema: 1\ntool: {name: dnnprobe}\n");
    tool_write_text("g.json", "{\"version\": \"3.13.0\", \"graph\": []}");
    static const char *const rows[][2] = {{"compare old.json old.json", "'dnnprobe report'"},
                                          {"run old.yaml", "'dnnprobe report'"},
                                          {"run g.json", "--graph --case="}};
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const struct tool_run *run = tool_shell("\"$DNNPROBE\" %s", rows[i][0]);
        assert_int_equal(run->code, 2);
        assert_contains(run->output, rows[i][1]);
        assert_string_equal(strchr(run->output, '\n'), "\n");
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(lists_sweep_in_the_order_of_the_command_line),
        cmocka_unit_test(lists_of_kernels_do_not_sweep_and_replace_each_other),
        cmocka_unit_test(an_option_means_what_it_does_for_each_driver),
        cmocka_unit_test(attributes_as_maps_equal_their_strings),
        cmocka_unit_test(a_chain_is_not_a_sweep),
        cmocka_unit_test(anchors_merge_keys_and_documents),
        cmocka_unit_test(includes_lend_defaults_or_bring_cases_and_a_folder_reads_each_once),
        cmocka_unit_test(a_batch_is_found_beside_its_file_and_resets_to_the_case),
        cmocka_unit_test(the_command_line_overrides_the_file_from_either_side),
        cmocka_unit_test(what_has_no_effect_is_warned_of),
        cmocka_unit_test(labels_select),
        cmocka_unit_test(files_as_editors_save_them_give_the_same_cases),
        cmocka_unit_test(every_error_is_listed_with_its_place),
        cmocka_unit_test(what_would_be_silently_lost_is_refused),
        cmocka_unit_test(nesting_and_aliases_have_limits),
        cmocka_unit_test(the_shipped_schema_is_current_and_fits_the_shipped_suites),
        cmocka_unit_test(a_list_that_looks_like_a_chain_still_sweeps_but_warns),
        cmocka_unit_test(another_word_for_a_key_gets_the_right_one),
        cmocka_unit_test(results_and_graphs_get_one_line_that_says_what_takes_them),
    };
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}

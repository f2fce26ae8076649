// Command lines and batch files, turned into cases.
#include "support/testing.h"

#include "graph/build.h"
#include "ops/graph/nodes.h"
#include "problem/line.h"
#include "support/random_case.h"
#include "support/sample.h"
#include "support/tool.h"

TEST(descriptors_are_completed_as_benchdnn_does) {
    assert_cases("--conv ic3ih7oc8kh3", "--conv ic3ih7oc8oh5kh3ph0");
    assert_cases("--conv ic3ih224oc64oh112kh7sh2", "--conv ic3ih224oc64oh112kh7sh2ph2");
    assert_cases("--conv g1_mb1_ic2oc2_id4kd2dd1pd1_n\"a:1\"",
                 "--conv g1mb1ic2id4oc2od4kd2pd1dd1n\"a:1\"");
    assert_cases("--conv ic1oc1ih5iw6kh1kw2sw2", "--conv ic1ih5iw6oc1oh5ow3kh1kw2sh1sw2ph0pw0");
    assert_cases("--conv --mb=4 mb7ic1oc1iw3kw1", "--conv mb4ic1iw3oc1ow3kw1pw0");
    assert_cases("--matmul 2x1x3x4:1x5x4x6:2x5x3x6nlabel", "--matmul 2x1x3x4:1x5x4x6_nlabel");
}

TEST(attributes_have_one_spelling) {
    assert_cases("--matmul --attr-scales=wei:PER_OC+src0:common:1e+06+dst:0:.1 1x1:1x1",
                 "--matmul --attr-scales=src:common:1e06+dst:0:0.1+wei:per_oc 1x1:1x1");
    assert_cases(
        "--matmul --attr-post-ops=sum:1:0+eltwise_relu:0+binary_add:f32:per_oc:any+"
        "eltwise_exp_use_dst_for_bwd+linear:0:0.333333343 1x1:1x1",
        "--matmul --attr-post-ops=sum+relu+add:f32:per_oc+exp_dst+linear:0:0.33333334 1x1:1x1");
    assert_cases("--matmul --attr-zero-points=src:common:2147483647 1x1:1x1",
                 "--matmul --attr-zero-points=src:common:2147483647 1x1:1x1");
}

TEST(lists_sweep_in_benchdnn_s_order) {
    assert_cases("--matmul --attr-post-ops=,relu --dt=f32,s8 1x1:1x1",
                 "--matmul 1x1:1x1 | --matmul --attr-post-ops=relu 1x1:1x1 | --matmul "
                 "--dt=s8:s8:s8 1x1:1x1 | "
                 "--matmul --dt=s8:s8:s8 --attr-post-ops=relu 1x1:1x1");
    assert_cases("--matmul --bia-dt=undef,f32 --bia_mask=1,2 1x1:1x1",
                 "--matmul 1x1:1x1 | --matmul --bia-dt=f32 --bia_mask=1 1x1:1x1 | --matmul "
                 "--bia-dt=f32 1x1:1x1");
}

TEST(problem_options_apply_to_what_follows_and_settings_anywhere) {
    assert_cases("--matmul 1x1:1x1 --stag=ba 2x2:2x2 --reset 3x3:3x3 --mode=L",
                 "--mode=L --matmul 1x1:1x1 | --mode=L --matmul --stag=ba 2x2:2x2 | --mode=L "
                 "--matmul 3x3:3x3");
    assert_cases(
        "--matmul 1x1:1x1 --seed=1 2x2:2x2 --seed=2 3x3:3x3",
        "--matmul --seed=1 1x1:1x1 | --matmul --seed=1 2x2:2x2 | --matmul --seed=2 3x3:3x3");
    assert_cases("--seed=1 --matmul 1x1:1x1 --seed=2", "--matmul --seed=2 1x1:1x1");
    assert_cases("--conv --dir=FWD_I ic1oc1iw1kw1 --stag=ba --matmul 1x1:1x1",
                 "--conv --dir=FWD_I ic1iw1oc1ow1kw1pw0 | --matmul --stag=ba 1x1:1x1");
    assert_cases("--matmul --impl=a --skip-impl=\"ref\",gemm 1x1:1x1",
                 "--matmul --skip-impl=ref,gemm 1x1:1x1");
    assert_cases("--matmul --match=s8.*2x2 --dt=f32,s8 1x1:1x1 2x2:2x2",
                 "--matmul --dt=s8:s8:s8 2x2:2x2");
}

TEST(errors_name_the_place_the_value_and_the_rule) {
    static const char *const rows[][2] = {
        {"--matmul 4x5:6x7", "4x5:6x7: K is 5 in src but 6 in weights"},
        {"--matmul 2x4x5:3x5x7", "batch dimension 0 is 2 in src but 3 in weights"},
        {"--matmul 2x4x5:5x7", "src has 3 dimensions but weights have 2"},
        {"--matmul 4x5:5x7:4x8", "dst is 4x8, but src and weights make it 4x7"},
        {"--matmul 4x5", "the weights' sizes are missing"},
        {"--matmul 4x-5:5x7", "-5 is out of range"},
        {"--matmul 99999999999x99999999999:99999999999x1", "too many elements"},
        {"--matmul 99999999999999999999x1:1x1", "out of range"},
        {"--matmul ic3ih7oc8kh3", "not a matmul descriptor"},
        {"--conv 4x5:5x7", "not a conv descriptor"},
        {"--conv ic3ih7kh3", "oc is missing"},
        {"--conv ic3ih7oc8kh3sh0", "sh is 0"},
        {"--conv ic3ih7oc8kh9", "oh would be -1"},
        {"--conv ic3ih7oc8oh2kh3ph0", "oh is too small"},
        {"--conv g2ic3ih7oc8kh3", "ic 3 and oc 8 must be multiples of g 2"},
        {"--conv ic3ih7oc8hk3", "unknown size 'hk'; did you mean"},
        {"--conv ic3ih9oc8oh2kh1sh4ph0", "oh is too small"},
        {"--graph ic3ih9oh2kh1sh4ph0", "oh is too small"},
        {"--pool ic3ih10oh2kh1sh4ph0", "oh is too small"},
        {"--conv ic1oc1ih3kh3dw2", "iw is missing"},
        {"--matmul 4x5:5x7x3", "src has 2 dimensions but weights have 3"},
        {"--matmul --dtype=f32 1x1:1x1", "did you mean --dt?"},
        {"--matmul --post_ops=relu 1x1:1x1", "did you mean --attr-post-ops?"},
        {"--matmul --mode-modifier=Q 1x1:1x1", "unknown value 'Q'"},
        {"--conv ic2147483647oc2147483647id2147483647kd1", "too many elements"},
        {"--conv ic1oc1iw2147483647kw2147483647dw2147483647ow1", "would span more than"},
        {"--conv --dir=FWD_X ic1oc1iw1kw1", "--dir=FWD_X: unknown value 'FWD_X'; did you mean"},
        {"--conv --stag=abc ic3ih7oc8kh3", "tag 'abc' has 3 dimensions, but the tensor has 4"},
        {"--matmul --dt=f23 1x1:1x1", "did you mean 'f32'?"},
        {"--matmul --dt=u8:s8 1x1:1x1",
         "it has 2 parts, but the form is SRC:WEI:DST, or one for all"},
        {"--matmul --attr-postops=relu 1x1:1x1", "did you mean --attr-post-ops?"},
        {"--matmul --attr-post-ops=sum+rleu 1x1:1x1",
         "unknown post-op 'rleu'; did you mean 'relu'?"},
        {"--matmul --attr-post-ops=add 1x1:1x1", "add needs its operand's data type"},
        {"--matmul --attr-post-ops=relu+ 1x1:1x1", "a '+' has no entry"},
        {"--matmul --attr-post-ops=relu:0.5x 1x1:1x1", "'0.5x' is not a number"},
        {"--matmul --attr-scales=wei:per_oc:2 1x1:1x1", "only 'common' takes a value"},
        {"--matmul --attr-scales=src:common:nan 1x1:1x1", "'nan' is not a number"},
        {"--matmul --attr-scales=src:common:1+src:common:2 1x1:1x1", "src is given twice"},
        {"--matmul --attr-scales=wei:4 1x1:1x1", "mask 4 names a dimension that wei"},
        {"--matmul --attr-zero-points=src:common:1.5 1x1:1x1", "not a whole number"},
        {"--matmul --strides=2x1:: 4x5:5x7", "elements overlap"},
        {"--matmul --strides=::0x1 4x5:5x7", "none of its strides can be 0"},
        {"--matmul --strides=8x1:: --stag=ab 4x5:5x7", "both a tag and --strides"},
        {"--matmul --dir=FWD_I 1x1:1x1", "--dir is not an option of --matmul"},
        {"--matmul 1x1:1x1 --stag=ba", "--stag=ba: this option comes after the last problem"},
        {"--matmul --dt f32 1x1:1x1", "needs a value, joined by '='"},
        {"--matmul -dt=f32 1x1:1x1", "options start with two dashes"},
        {"--matmull 1x1:1x1", "did you mean --matmul?"},
        {"--dt=f32 1x1:1x1", "name a driver first"},
        {"--matmul", "there is no problem to run"},
        {"--matmul --match=zz 1x1:1x1", "--match left none"},
        {"--matmul --match=[ 1x1:1x1", "not a regular expression"},
        {"--matmul --threads=two 1x1:1x1", "'two' is not a whole number"},
        {"--matmul 1x1:1x1n\xFF", "must be UTF-8"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++)
        assert_refused(rows[i][0], rows[i][1]);
}

TEST(a_sweep_past_the_limit_is_refused_before_it_is_expanded) {
    struct text line = {0};
    text_add(&line, "--matmul");
    static const char *const options[] = {"--stag=", "--wtag=", "--dtag="};
    for (int i = 0; i < 3 * 200; i++)
        text_printf(&line, "%s%sab", i % 200 ? "," : " ", i % 200 ? "" : options[i / 200]);
    text_add(&line, " 1x1:1x1");
    assert_refused(line.data, "the sweeps make 8000000 cases");
    text_free(&line);
}

TEST(what_has_no_effect_gets_a_warning) {
    struct suite suite = {0};
    struct error error;
    assert_true(sample_read_suite(
        "--conv --bia-dt=bf16 --attr-post-ops=relu:0:0:2 ic1oc1iw1kw1 ic2oc1iw1kw1", &suite,
        &error));
    assert_int_equal(suite.warnings.count, 2);
    assert_contains(suite.warnings.items[0].text, "--bia-dt=bf16 has no effect with FWD_B");
    assert_contains(suite.warnings.items[1].text, "third number");
    suite_free(&suite);
}

static void assert_survives_print_and_parse(const char *input) {
    static struct problem first;
    static struct problem second;
    struct suite suite = {0};
    struct error error;
    struct text line = {0};
    if (!sample_read_suite(input, &suite, &error))
        fail_msg("%s: %s", input, error.message);
    suite_get(&suite, 0, &first);
    line_print(&line, &first, LINE_WHOLE);
    assert_string_equal(line.data, suite.cases[0].line);
    suite_free(&suite);

    // Through the command line's reader this time.
    assert_true(sample_read_suite(line.data, &suite, &error));
    suite_get(&suite, 0, &second);
    assert_memory_equal(&first, &second, sizeof first);
    suite_free(&suite);
    text_free(&line);
}

TEST(every_random_case_survives_print_and_parse) {
    struct text line = {0};
    for (uint64_t seed = 0; seed < 3000; seed++) {
        text_clear(&line);
        random_case(seed, NULL, &line);
        assert_survives_print_and_parse(line.data);
    }
    text_free(&line);
}

TEST(floats_keep_every_bit) {
    for (uint32_t bits = 1; bits < 0x7F800000; bits += 0x00101F35) {
        float value = 0;
        memcpy(&value, &bits, sizeof value);
        char line[256];
        text_format(line, sizeof line,
                    "--matmul --attr-scales=dst:common:%.9e --attr-post-ops=linear:-%.9e 1x1:1x1",
                    (double)value, (double)value);
        struct sample *sample = sample_new(line, PASS_MAIN);
        assert_exactly(sample->problem.scales.of[QUANTIZED_DST].value, (double)value);
        assert_exactly((double)sample->problem.post_ops.at[0].alpha, -(double)value);
        sample_free(sample);
    }
}

TEST(names_and_paths_are_quoted_so_that_a_shell_runs_nothing) {
    const char *line = "--matmul '--lib=/a b/it'\\''s.so' '1x1:1x1_n$(x); \xCE\xB1'";
    assert_cases(line, line);
    assert_survives_print_and_parse(line);
}

TEST(batch_files_nest_and_keep_their_state) {
    assert_int_equal(tool_shell("mkdir -p lists")->code, 0);
    tool_write_text("lists/shapes", "1x2:2x3 # the first\n2x2:2x2");
    tool_write_text("lists/main",
                    "# types\n--matmul --dt=f32, \\\n\ts8\n--batch=shapes\n--dt=u8\n");
    assert_cases("--batch=lists/main 4x4:4x4",
                 "--matmul 1x2:2x3 | --matmul --dt=s8:s8:s8 1x2:2x3 | --matmul 2x2:2x2 | "
                 "--matmul --dt=s8:s8:s8 2x2:2x2 | --matmul --dt=u8:u8:u8 4x4:4x4");
}

TEST(batch_files_may_be_saved_in_any_usual_way) {
    static const char little[] = "\xFF\xFE"
                                 "1\0x\0"
                                 "1\0:\0"
                                 "1\0x\0"
                                 "2\0\r\0\n\0";
    static const char big[] = "\xFE\xFF\0"
                              "1\0x\0"
                              "1\0:\0"
                              "1\0x\0"
                              "2";
    tool_write_file("little", little, sizeof little - 1);
    tool_write_file("big", big, sizeof big - 1);
    tool_write_text("marked", "\xEF\xBB\xBF# note\r\n1x1:\\\r\n1x2\r\n");
    assert_cases("--matmul --batch=little --batch=big --batch=marked",
                 "--matmul 1x1:1x2 | --matmul 1x1:1x2 | --matmul 1x1:1x2");
}

TEST(errors_in_batch_files_give_file_and_line) {
    tool_write_text("inner", "1x1:1x1\r\n\r\n4x5:6x7\r\n");
    tool_write_text("outer", "\n--batch=inner\n");
    tool_write_text("loop", "1x1:1x1\n--batch=./loop\n");
    tool_write_file("binary", "a\0b", 3);
    assert_refused("--matmul --batch=outer", "inner:3: 4x5:6x7: K is 5");
    assert_refused("--matmul --batch=loop", "loop:2: --batch=./loop: this is an include loop");
    assert_refused("--matmul --batch=binary", "not text");
    assert_refused("--matmul --batch=absent", "cannot read absent: No such file");
    assert_refused("--matmul --batch=.", "is a folder");
}

// The input's one case has this line, and its one warning this text. NULL stands for no warning.
static void assert_read_as(const char *input, const char *line, const char *warning) {
    struct suite suite = {0};
    struct error error;
    if (!sample_read_suite(input, &suite, &error))
        fail_msg("%s: %s", input, error.message);
    assert_int_equal(suite.count, 1);
    assert_string_equal(suite.cases[0].line, line);
    assert_int_equal(suite.warnings.count, warning != NULL);
    if (warning)
        assert_contains(suite.warnings.items[0].text, warning);
    suite_free(&suite);
}

TEST(descriptors_take_the_liberties_that_benchdnn_allows) {
    static const char *const rows[][3] = {
        {"--conv ic3ih7oc8kh3_ic4kh1nic5", "--conv ic4ih7oc8oh7kh1ph0nic5", "last value: ic4 kh1"},
        {"--ip ic3oc2ic3", "--ip ic3oc2"},
        {"--ip ic+3oc002", "--ip ic3oc2"},
        {"--pool ic2ih5kh2dh1dw3", "--pool ic2ih5oh3kh2ph0dh1"},
        {"--pool ic1iw9ow2kw1sw4pw0", "--pool ic1iw9ow2kw1sw4pw0"},
        {"--ip mb3000000000ic1oc2", "--ip mb3000000000ic1oc2"},
        {"--pool --mb=1 ic5000000000iw1pw1kw3", "--pool mb1ic5000000000iw1ow1kw3pw1"},
        {"--conv ic1oc1iw9000000000kw1sw3000000000",
         "--conv ic1iw9000000000oc1ow3kw1sw3000000000pw0"},
        {"--eltwise --mb=5000000000 2x3", "--eltwise 5000000000x3"},
        {"--binary 4x5:4", "--binary 4x5:4x1"},
        {"--binary 4x5:4x5x3_nx", "--binary 4x5:4x5_nx", "is read as 4x5:4x5_nx"},
        {"--concat 2x3x1:2x4:2x5x1x7", "--concat 2x3x1:2x4x1:2x5x1", "is read as"},
        {"--matmul 4x5:5", "--matmul 4x5:5x1", "is read as 4x5:5x1"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++)
        assert_read_as(rows[i][0], rows[i][1], rows[i][2]);
    assert_all_end_as(tool_run(NULL, "--pool --dir=FWD_I,BWD_D --alg=max,avg_p,avg_np "
                                     "ic3iw9ow2kw1sw4pw0 ic3ih7oh2kh3sh2ph0"),
                      "PASSED");
}

TEST(names_and_values_may_have_any_length) {
    static const char *const forms[][2] = {
        {"--matmul 2x3:3x4_n", ""},
        {"--matmul --skip-impl=", " 2x3:3x4"},
        {"--matmul --grouped=0:2:", " 2x3:3x4"},
        {"--brgemm --wtag=", " 2x3:3x4"},
    };
    struct text line = {0};
    for (int i = 0; i < COUNT_OF(forms); i++) {
        text_clear(&line);
        text_printf(&line, "%s%020000d%s", forms[i][0], i, forms[i][1]);
        assert_read_as(line.data, line.data, NULL);
        assert_survives_print_and_parse(line.data);
        tool_write_text("long", line.data);
        const struct tool_run *run = tool_run(NULL, "--batch=long");
        assert_string_equal(tool_text(run, 0, "status"), i < 2 ? "PASSED" : "SKIPPED");
        assert_string_equal(tool_text(run, 0, "id"), line.data);
    }
    text_free(&line);
    assert_cases("--matmul --grouped=0:2:1+1 --attr-post-ops=mul:f32:3:grouped 2x3:2x3x4",
                 "--matmul --attr-post-ops=mul:f32:3:grouped --grouped=0:2:1+1 2x3:2x3x4");
}

TEST(parallel_creation_changes_the_default_scratchpad) {
    assert_cases("--mode-modifier=P --matmul 1x1:1x1 --attr-scratchpad=library 2x2:2x2 --reset "
                 "3x3:3x3 --mode-modifier=M 4x4:4x4",
                 "--matmul --mode-modifier=P 1x1:1x1 | --matmul 2x2:2x2 | "
                 "--matmul --mode-modifier=P 3x3:3x3 | --matmul 4x4:4x4");
    assert_cases("--reorder 4 --mode-modifier=mp", "--reorder --mode-modifier=P 4");
}

TEST(every_name_of_an_instruction_set_is_taken) {
#ifdef __x86_64__
    assert_read_as("--isa=AVX10_2 --reorder 4", "--reorder --isa=avx10_2 4", NULL);
#endif
    // Older libraries know only the longer name.
    struct sample *sample = sample_new("--isa=avx10_2_amx_2 --reorder 4", PASS_MAIN);
    assert_string_equal(option_isa_name(sample->problem.settings.environment.isa),
                        "avx10_2_512_amx_2");
    sample_free(sample);
}

TEST(files_are_found_in_benchdnn_s_inputs_folder) {
    assert_int_equal(tool_shell("mkdir -p in/reorder/sub in/eltwise")->code, 0);
    tool_write_text("in/reorder/sizes", "4");
    tool_write_text("in/eltwise/sizes", "5");
    tool_write_text("in/reorder/sub/sizes", "6");
    tool_write_text("in/reorder/sub/list", "--batch=sub/sizes");
    assert_cases("--eltwise --batch=sizes --inputs=in", "--eltwise 5");
    assert_cases("--inputs=in/ --reorder --batch=tests/benchdnn/inputs/reorder/sizes",
                 "--reorder 4");
    assert_cases("--reorder --batch=in/reorder/sub/list", "--reorder 6");
    assert_refused("--reorder --batch=sizes", "--inputs=DIR");
    assert_refused("--inputs=in --pool --batch=sizes", "nor is it in in/pool");
    assert_refused("--inputs=absent --reorder 4", "there is no such folder");
}

// The graph of the input's only case.
static struct graph *read_graph(const char *options) {
    static struct problem problem;
    struct suite suite = {0};
    struct error error;
    char input[200];
    text_format(input, sizeof input, "--graph %s --case=g.json", options);
    if (!sample_read_suite(input, &suite, &error))
        fail_msg("%s: %s", input, error.message);
    suite_get(&suite, 0, &problem);
    suite_free(&suite);
    return build_graph(&problem, nodes_settle, &error);
}

TEST(graph_files_are_rewritten_as_benchdnn_s_lists_need) {
    tool_write_text("g.json",
                    "{\"graph\": [{\"id\": 7, \"kind\": \"Dequantize\", \"attrs\": {"
                    "\"qtype\": {\"value\": \"per_channel\"}, \"axis\": {\"value\": 1},"
                    "\"scales\": {\"value\": [0.5, 2.0]}, \"zps\": {\"value\": [3, 4]}},"
                    "\"inputs\": [{\"id\": 0, \"dtype\": \"u8\", \"shape\": [3, 2]}],"
                    "\"outputs\": [{\"id\": 1, \"dtype\": \"f32\", \"shape\": [3, 2]}]}]}");
    struct graph *graph = read_graph("--in-shapes=0:3x5+9:1x1 --tensor-property=0:constant");
    assert_int_equal(graph_scale_count(&graph->nodes[0]), 5);
    for (int i = 0; i < 5; i++) {
        assert_exactly(graph_quantization(&graph->nodes[0], i).scale, i % 2 ? 2 : 0.5);
        assert_exactly(graph_quantization(&graph->nodes[0], i).zero_point, i < 2 ? 3 + i : 0);
    }
    assert_true(graph->tensors[graph_find_tensor(graph, 0)].is_constant);
    assert_contains(graph->warning, "no tensor 9");
    graph_free(graph);
    graph = read_graph("--in-shapes=0:0x2");
    assert_contains(graph->unsupported, "empty tensor");
    graph_free(graph);
    assert_refused("--graph --tensor-property=0:host_scalar --case=g.json", "one element");
    assert_refused("--graph --tensor-property=9:constant --case=g.json", "no tensor 9");
    assert_refused("--graph --tensor-property=0:const --case=g.json", "did you mean 'constant'?");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(descriptors_are_completed_as_benchdnn_does),
        cmocka_unit_test(attributes_have_one_spelling),
        cmocka_unit_test(lists_sweep_in_benchdnn_s_order),
        cmocka_unit_test(problem_options_apply_to_what_follows_and_settings_anywhere),
        cmocka_unit_test(errors_name_the_place_the_value_and_the_rule),
        cmocka_unit_test(a_sweep_past_the_limit_is_refused_before_it_is_expanded),
        cmocka_unit_test(what_has_no_effect_gets_a_warning),
        cmocka_unit_test(every_random_case_survives_print_and_parse),
        cmocka_unit_test(floats_keep_every_bit),
        cmocka_unit_test(names_and_paths_are_quoted_so_that_a_shell_runs_nothing),
        cmocka_unit_test(batch_files_nest_and_keep_their_state),
        cmocka_unit_test(batch_files_may_be_saved_in_any_usual_way),
        cmocka_unit_test(errors_in_batch_files_give_file_and_line),
        cmocka_unit_test(descriptors_take_the_liberties_that_benchdnn_allows),
        cmocka_unit_test(names_and_values_may_have_any_length),
        cmocka_unit_test(parallel_creation_changes_the_default_scratchpad),
        cmocka_unit_test(every_name_of_an_instruction_set_is_taken),
        cmocka_unit_test(files_are_found_in_benchdnn_s_inputs_folder),
        cmocka_unit_test(graph_files_are_rewritten_as_benchdnn_s_lists_need),
    };
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}

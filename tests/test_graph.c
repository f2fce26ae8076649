// The --graph driver: chains, files, partitions, and bugs planted in a fused partition.
#include "support/brief.h"
#include "support/testing.h"

#include "support/tool.h"

#define SHAPE "mb1ic16ih8oh4kh2sh2"
#define TENSOR(id, shape)                                                                          \
    "{\"id\":" #id ",\"dtype\":\"f32\",\"shape\":[" shape "],\"layout_type\":\"undef\"}"
#define STRIDED(id, shape, strides)                                                                \
    "{\"id\":" #id ",\"dtype\":\"f32\",\"shape\":[" shape                                          \
    "],\"layout_type\":\"strided\",\"stride\":[" strides "]}"
#define OP_WITH(id, kind, attributes, inputs, output)                                              \
    "{\"id\":" #id ",\"kind\":\"" kind "\",\"attrs\":{" attributes "},\"inputs\":[" inputs         \
    "],\"outputs\":[" output "]}"
#define OP(id, kind, inputs, output) OP_WITH(id, kind, "", inputs, output)
#define EMPTY_LIST(name) "\"" name "\":{\"value\":[]}"

// A diamond, out of order: the product is read twice.
#define DIAMOND                                                                                    \
    OP(13, "Add", TENSOR(2, "4,5") "," TENSOR(3, "4,5"), TENSOR(4, "4,5"))                         \
    "," OP(11, "MatMul", TENSOR(0, "4,7") "," TENSOR(1, "7,5"),                                    \
           TENSOR(2, "4,5")) "," OP(12, "Tanh", TENSOR(2, "4,5"), TENSOR(3, "4,5"))

static void write_graph(const char *ports, const char *ops) {
    struct text text = {0};
    text_printf(&text, "{\"version\":\"3.0.0\",%s\"graph\":[%s]}", ports, ops);
    tool_write_text("g.json", text.data);
    text_free(&text);
}

static const json_t *partitions_of(const struct tool_run *run, size_t index) {
    return json_object_get(json_array_get(json_object_get(run->json, "cases"), index),
                           "partitions");
}

// A version 1.0 .npy file of f32.
static void write_npy(const char *path, const char *shape, const float *values, size_t count) {
    char bytes[128 + 16 * sizeof *values] = "\x93NUMPY\x01\x00\x76";
    char header[96];
    text_format(header, sizeof header, "{'descr': '<f4', 'fortran_order': False, 'shape': (%s), }",
                shape);
    text_format(bytes + 10, 119, "%-117s\n", header);
    memcpy(bytes + 128, values, count * sizeof *values);
    tool_write_file(path, bytes, 128 + count * sizeof *values);
}

TEST(the_reference_gives_literal_values) {
    static const float src[] = {1, -8, 3, 5, -2};
    static const struct {
        const char *chain, *problem, *shape;
        size_t count;
        float dst[5];
    } rows[] = {
        {"avgpool", "iw5ow3kw3sw2pw1", "1, 1, 3", 3, {-7.0F / 3, 0, 1}},
        {"avgpool:exclude_pad+abs", "iw5ow3kw3sw2pw1", "1, 1, 3", 3, {3.5F, 0, 1.5F}},
        {"maxpool:ceil+square", "iw5kw2sw2pw0", "1, 1, 3", 3, {1, 25, 4}},
        {"maxpool:same_lower", "iw5kw2sw2", "1, 1, 3", 3, {1, 3, 5}},
        {"maxpool+relu:0.5", "iw5ow3kw2dw1pw0", "1, 1, 3", 3, {3, 5, 3}},
        {"maxpool+quant:u8:0.7:3+deq:2:1", "iw5ow2kw3sw2pw0", "1, 1, 2", 2, {12, 18}},
    };
    tool_shell("mkdir -p data");
    write_npy("data/src.npy", "1, 1, 5", src, COUNT_OF(src));
    for (int i = 0; i < COUNT_OF(rows); i++) {
        write_npy("data/dst.npy", rows[i].shape, rows[i].dst, rows[i].count);
        const struct tool_run *run = tool_run(NULL, "--graph --data=data --chain=%s mb1ic1%s",
                                              rows[i].chain, rows[i].problem);
        assert_string_equal(tool_text(run, 0, "check.expected"), "agrees");
    }
}

TEST(the_shipped_suite_meets_its_expectations) {
    const struct tool_run *run = tool_run(NULL, "run --mode=C \"$SOURCE_ROOT/cases/graph.yaml\"");
    assert_int_equal(run->code, 0);
    assert_between(tool_case_count(run), 100, 1000);
    for (int i = 0; i < tool_case_count(run); i++) {
        if (strcmp(tool_text(run, i, "gate"), "known-bug") == 0)
            assert_string_equal(strchr(tool_text(run, i, "known_bug"), '#') + 1,
                                tool_text(run, i, "known_deviation"));
    }
}

TEST(a_folder_on_request_runs_only_where_it_is_named) {
    assert_lacks(tool_run(NULL, "run --mode=L \"$SOURCE_ROOT/cases\"")->output,
                 "second-input-with");
    assert_int_equal(
        tool_case_count(tool_run(NULL, "run --mode=L \"$SOURCE_ROOT/cases/gpu/onednn\"")), 2);
}

TEST(the_pooling_files_of_onednn_pass) {
    brief_skip();
    tool_require("shared");
    const struct tool_run *run =
        tool_run(NULL, "--graph --mb=2 --expected-n-partitions=1 $(for file in "
                       "\"$SOURCE_ROOT\"/../shared/graphs/*.json; do echo --case=$file; done)");
    assert_int_equal(tool_case_count(run), 5);
    for (int i = 0; i < 5; i++) {
        // The last meets a bug of the AVX-512 pooling kernel.
        if (i == 4 && tool_has(run, i, "known_deviation"))
            assert_string_equal(tool_text(run, i, "known_deviation"), "pool-row-major-operand");
        else
            assert_string_equal(tool_text(run, i, "status"), "PASSED");
    }
}

TEST(a_bug_in_a_fused_partition_is_caught) {
    static const char *const rows[][3] = {
        {"graph-drops-src-zero-point", "deq:0.37:9+maxpool+quant:u8:0.59:25", "attribute-ignored"},
        {"graph-drops-dst-zero-point", "deq:0.37:9+avgpool:exclude_pad+quant:u8:0.59:1",
         "attribute-ignored"},
        {"graph-swaps-unary", "avgpool+tanh+logistic", "wrong-order"},
        {"graph-swaps-binary", "maxpool+add:f32:per_oc+mul:f32:per_oc", "none"},
        {"graph-rounds-parameters", "deq:0.37:9+maxpool+quant:u8:0.59:25", "none"},
        {"graph-rounds-parameters", "maxpool+elu:0.7", "none"},
        {"graph-rounds-parameters", "maxpool+relu:0.1+add:f32:per_oc+sqrt", "none"},
        {"graph-drops-dst-zero-point",
         "deq:0.37:100+maxpool+add:u8:per_tensor:0.59:25+quant:u8:0.71:60", "attribute-ignored"},
        {"graph-counts-padding", "avgpool:exclude_pad+tanh", "none"},
    };
    for (int i = 0; i < 2 * COUNT_OF(rows); i++) {
        const char *const *row = rows[i / 2];
        const struct tool_run *run =
            tool_run(i % 2 ? row[0] : NULL, "--graph --chain=%s mb2ic16ih14oh7kh3sh2ph1", row[1]);
        assert_string_equal(tool_text(run, 0, "status"), i % 2 ? "FAILED" : "PASSED");
        assert_string_equal(tool_text(run, 0, "kernel"), "graph:1_partition");
        assert_string_equal(tool_diagnosis(run, 0), i % 2 ? row[2] : "none");
        assert_false(tool_has(run, 0, "known_deviation"));
    }
}

TEST(a_large_window_leaves_negative_maxima_to_check) {
    const struct tool_run *run = tool_run(
        "graph-rounds-parameters",
        "--graph --chain=maxpool+relu:0.1,maxpool+elu:0.7 mb2ic64ih7kh7 mb1ic16ih28kh14sh14");
    assert_contains(run->output, "tests:4 passed:0 skipped:0 mistrusted:0");
}

TEST(a_wrong_attribute_is_an_error_that_names_it) {
    static const char *const rows[][2] = {
        {"kernal:2", "kernel"},
        {"exclude_pad:yes", "true or false"},
        {"exclude_pad:-", "needs the attribute 'exclude_pad'"},
        {"pads_begin:1.5", "list of integers"},
        {"kernel:1x1x1x1x1x1x1x1x1x1x1x1x1", "more than 12 values"},
        {"exclude_pad:1x0", "true or false"},
        {"rounding_type:\xFF", "must be UTF-8"},
        {"rounding_type:CEIL", "one of: floor ceil"},
        {"alpha:1", "takes no attribute 'alpha'"}};
    static const char valid[] =
        "--graph --op-attrs='1:kernel:2*strides:2*pads_begin:0*pads_end:0*exclude_pad:true";
    write_graph("", OP(1, "AvgPool", TENSOR(0, "2,8,9"), TENSOR(1, "2,4,9")));
    assert_string_equal(tool_text(tool_run(NULL, "%s' --case=g.json", valid), 0, "status"),
                        "PASSED");
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const struct tool_run *run = tool_run(NULL, "%s*%s' --case=g.json", valid, rows[i][0]);
        assert_int_equal(run->code, 2);
        assert_contains(run->output, rows[i][1]);
    }
}

TEST(only_softplus_has_a_default_parameter) {
    write_graph("", OP(1, "SoftPlus", TENSOR(0, "4,5"), TENSOR(1, "4,5")));
    assert_string_equal(tool_text(tool_run(NULL, "--graph --case=g.json"), 0, "status"), "PASSED");
    assert_contains(
        tool_run(NULL, "--graph --op-kind=1:HardSigmoid --op-attrs=1:alpha:0.2 --case=g.json")
            ->output,
        "needs the attribute 'beta'");
}

TEST(a_convolution_that_would_abort_the_library_is_an_error) {
    static const char *const rows[][2] = {
        {"--op-attrs='1:strides:1*dilations:1*pads_begin:0*pads_end:0'", NULL},
        {"--op-attrs='1:strides:1*dilations:1*auto_pad:SAME_UPPER'", NULL},
        {"--op-attrs='1:strides:1*dilations:1'", "'pads_begin' has 0 values"},
        {"--op-attrs='1:strides:1*auto_pad:VALID'", "'dilations' has 0 values"},
        {"--op-attrs='1:strides:1*dilations:1*auto_pad:VALID' --in-shapes=2:1x4",
         "4 values, in one dimension"},
    };
    write_graph(
        "", OP_WITH(1, "Convolution",
                    EMPTY_LIST("pads_begin") "," EMPTY_LIST("pads_end") "," EMPTY_LIST("dilations"),
                    TENSOR(0, "1,9,3") "," TENSOR(1, "2,3,4") "," TENSOR(2, "4"), TENSOR(3, "-1")));
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const struct tool_run *run = tool_run(NULL, "--graph %s --case=g.json", rows[i][0]);
        assert_int_equal(run->code, rows[i][1] ? 2 : 0);
        assert_contains(run->output, rows[i][1] ? rows[i][1] : "0:PASSED");
    }
}

TEST(partitions_are_listed_and_can_be_expected) {
    const struct tool_run *run =
        tool_run(NULL, "--graph --expected-n-partitions=1 --chain=maxpool+relu,deq+maxpool " SHAPE);
    assert_int_equal(run->code, 1);
    assert_string_equal(tool_text(run, 0, "status"), "PASSED");
    assert_string_equal(tool_text(run, 1, "status"), "FAILED");
    assert_int_equal(json_array_size(partitions_of(run, 1)), 2);
    assert_contains(run->output, "[MaxPool, ReLU]");
    assert_contains(run->output, "[Dequantize] [MaxPool]");
    tool_write_text("a.yaml", "cases: [{op: graph, problems: " SHAPE ", expect: {partitions: 2}}]");
    assert_string_equal(tool_text(tool_run(NULL, "run --mode=C a.yaml"), 0, "gate"), "failed");
    tool_write_text("a.yaml", "cases: [{op: graph, chain: avgpool:ceil, problems: " SHAPE
                              ", expect: {partitions: 1}}]");
    assert_string_equal(tool_text(tool_run(NULL, "run --mode=C a.yaml"), 0, "gate"), "failed");
}

TEST(a_limit_skips_with_its_op_and_rule) {
    static const char *const rows[][2] = {
        {"avgpool:ceil+relu", "(AvgPool) is unsupported: with ceil rounding"},
        {"deq:0.3:4:per_oc+maxpool", "zero points for each channel must be zero"},
        {"deq+maxpool+quant:s8", "must end in the type that it starts from"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const struct tool_run *run = tool_run(NULL, "--graph --chain=%s " SHAPE, rows[i][0]);
        assert_string_equal(tool_text(run, 0, "status"), "SKIPPED");
        assert_contains(tool_text(run, 0, "reason"), rows[i][1]);
    }
}

TEST(compare_sets_fused_against_one_op_a_partition) {
    const struct tool_run *run =
        tool_run(NULL, "compare --max-ms-per-prb=30 --graph --expected-n-partitions=1 "
                       "--chain=maxpool+mul+relu " SHAPE);
    assert_int_equal(run->code, 0);
    assert_string_equal(tool_text(run, 0, "kernel"), "graph:3_partitions");
    assert_string_equal(tool_text(run, 1, "kernel"), "graph:1_partition");
    assert_true(tool_number(run, 1, "versus.ratio") > 0);
}

TEST(a_file_may_be_any_dag_and_can_be_rewritten) {
    write_graph("", DIAMOND);
    const struct tool_run *run = tool_run(NULL, "--graph --case=g.json --mb=9 --case=g.json --mb=0 "
                                                "--in-shapes=0:3x11+1:11x2 --case=g.json");
    static const int outputs[] = {4 * 5, 9 * 5, 3 * 2};
    for (int i = 0; i < COUNT_OF(outputs); i++) {
        assert_string_equal(tool_text(run, i, "status"), "PASSED");
        assert_int_equal((int)tool_number(run, i, "check.total"), outputs[i]);
    }
    run = tool_run(NULL, "--graph --mode=P --fix-times-per-prb=1 --case=g.json");
    assert_int_equal((int)tool_number(run, 0, "operations"), 2 * 4 * 7 * 5);
    tool_write_text("a.yaml", "cases: [{op: graph, case: g.json}]");
    assert_string_equal(tool_text(tool_run(NULL, "run --mode=C a.yaml"), 0, "status"), "PASSED");
}

TEST(a_file_that_is_replaced_while_its_case_runs_raises_no_false_alarm) {
    write_graph("", OP(1, "Exp", TENSOR(0, "4,5"), TENSOR(1, "4,5")));
    tool_shell("mv g.json later.json");
    write_graph("", OP(1, "Tanh", TENSOR(0, "4,5"), TENSOR(1, "4,5")));
    const struct tool_run *run = tool_run("graph-file-replaced", "--graph --case=g.json");
    assert_string_equal(tool_text(run, 0, "status"), "PASSED");
    assert_contains(tool_shell("cat g.json")->output, "Exp");
}

// oneDNN fuses all four ops, and each of the three tensors between them has 10^12 elements.
TEST(a_graph_with_huge_tensors_between_its_ops_is_skipped_with_their_size) {
    write_graph(
        "",
        OP(1, "MatMul", TENSOR(0, "1000000,1") "," TENSOR(1, "1,1000000"), TENSOR(2, "-1")) "," OP(
            2, "MatMul", TENSOR(0, "1000000,1") "," TENSOR(3, "1,1000000"),
            TENSOR(4, "-1")) "," OP(3, "Multiply", TENSOR(2, "-1") "," TENSOR(4, "-1"),
                                    TENSOR(5, "-1")) "," OP(4, "MatMul",
                                                            TENSOR(5, "-1") "," TENSOR(6,
                                                                                       "1000000,1"),
                                                            TENSOR(7, "-1")));
    // The library needs one of them in f32, and the reference all three at 12 bytes an element.
    static const char *const rows[][2] = {{"R", "the case needs 4 TB of memory"},
                                          {"C", "the case needs 36 TB of memory"}};
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const struct tool_run *run = tool_run(NULL, "--graph --mode=%s --case=g.json", rows[i][0]);
        assert_string_equal(tool_text(run, 0, "status"), "SKIPPED");
        assert_contains(tool_text(run, 0, "reason"), rows[i][1]);
    }
}

TEST(f8_between_two_ops_raises_no_false_alarm) {
    write_graph("", OP(1, "Quantize", TENSOR(0, "50,40"), TENSOR(1, "50,40")) "," OP(
                        2, "Dequantize", TENSOR(1, "50,40"), TENSOR(2, "50,40")));
    const struct tool_run *run = tool_run(
        NULL,
        "--graph --dt=1:f8_e4m3,1:f8_e5m2 --op-attrs=1:scales:0.5+2:scales:0.5 --case=g.json");
    assert_int_equal(tool_case_count(run), 2);
    assert_int_equal(run->code, 0);
}

TEST(an_unknown_op_skips_by_name) {
    write_graph("\"output_ports\":[7],", OP(1, "Erf", TENSOR(0, "4,5"), TENSOR(1, "4,5")));
    const struct tool_run *run = tool_run(NULL, "--graph --case=g.json");
    assert_string_equal(tool_text(run, 0, "status"), "SKIPPED");
    assert_contains(tool_text(run, 0, "reason"), "Erf");
}

TEST(a_broken_file_is_an_error_that_names_the_cause) {
    static const char *const rows[][3] = {
        {"",
         OP(1, "Abs", TENSOR(0, "4"), TENSOR(1, "4")) "," OP(2, "Exp", TENSOR(1, "4"),
                                                             TENSOR(0, "4")),
         "cycle"},
        {"\"input_ports\":[0],", OP(1, "Add", TENSOR(0, "4") "," TENSOR(5, "4"), TENSOR(1, "4")),
         "tensor 5 is dangling"},
        {"\"output_ports\":[8],", OP(1, "Abs", TENSOR(0, "4"), TENSOR(1, "4")),
         "tensor 8 is dangling"},
        {"", OP(1, "Abs", TENSOR(0, "4,5"), TENSOR(1, "4,6")), "4x6"},
        {"", OP(1, "MatMul", TENSOR(0, "4,5") "," TENSOR(2, "6,7"), TENSOR(1, "4,7")), "6x7"},
        {"",
         OP(1, "Abs", TENSOR(2, "4"), TENSOR(3, "4")) "," OP(2, "End", TENSOR(0, "4"),
                                                             TENSOR(2, "4")),
         "an End has one input and no output"},
        {"", OP(1, "Abs", TENSOR(0, "4,5"), STRIDED(1, "4,5", "0,1")),
         "tensor 1: it is written, so none of its strides can be 0"},
        {"", "{", "not valid JSON"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        write_graph(rows[i][0], rows[i][1]);
        const struct tool_run *run = tool_run(NULL, "--graph --case=g.json");
        assert_int_equal(run->code, 2);
        assert_contains(run->output, rows[i][2]);
    }
}

TEST(a_broken_chain_is_an_error_that_names_the_step) {
    static const char *const rows[][2] = {
        {"maxpol", "maxpool"},
        {"maxpool:floor:ceil", "contradict"},
        {"maxpool+clip:3:1", "min is above"},
        {"maxpool+sofmax", "softmax"},
        {"maxpool+softmax:4", "its axis is not one of its input's"},
        {"maxpool+avgpool", "one pooling"},
        {"maxpool+deq", "deq reads integers"},
        {"deq:0+maxpool", "normal number"},
        {"deq:1:300+maxpool", "300"},
        {"maxpool+quant:f32", "u8 or s8"},
        {"maxpool+reshape:7x-1", "reshape"},
        {"maxpool+transpose:0x0x1x2", "transpose"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const struct tool_run *run = tool_run(NULL, "--graph --chain=%s " SHAPE, rows[i][0]);
        assert_int_equal(run->code, 2);
        assert_contains(run->output, rows[i][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_reference_gives_literal_values),
        cmocka_unit_test(the_shipped_suite_meets_its_expectations),
        cmocka_unit_test(a_folder_on_request_runs_only_where_it_is_named),
        cmocka_unit_test(the_pooling_files_of_onednn_pass),
        cmocka_unit_test(a_bug_in_a_fused_partition_is_caught),
        cmocka_unit_test(a_large_window_leaves_negative_maxima_to_check),
        cmocka_unit_test(a_wrong_attribute_is_an_error_that_names_it),
        cmocka_unit_test(only_softplus_has_a_default_parameter),
        cmocka_unit_test(a_convolution_that_would_abort_the_library_is_an_error),
        cmocka_unit_test(partitions_are_listed_and_can_be_expected),
        cmocka_unit_test(a_limit_skips_with_its_op_and_rule),
        cmocka_unit_test(compare_sets_fused_against_one_op_a_partition),
        cmocka_unit_test(a_file_may_be_any_dag_and_can_be_rewritten),
        cmocka_unit_test(a_file_that_is_replaced_while_its_case_runs_raises_no_false_alarm),
        cmocka_unit_test(a_graph_with_huge_tensors_between_its_ops_is_skipped_with_their_size),
        cmocka_unit_test(f8_between_two_ops_raises_no_false_alarm),
        cmocka_unit_test(an_unknown_op_skips_by_name),
        cmocka_unit_test(a_broken_file_is_an_error_that_names_the_cause),
        cmocka_unit_test(a_broken_chain_is_an_error_that_names_the_step),
    };
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}

// The numerics of graph files: deep graphs pass, and what is planted in them is caught.
#include "support/testing.h"

#include "base/memory.h"
#include "support/brief.h"
#include "support/tool.h"

// A graph file that is being written. A tensor is known by its id, and so is the op that writes it.
struct file {
    const char *dtype; // of the tensors that state no other
    struct text ops;
    int count;
    char tensors[128][128];
};

static struct file file;

static void start(const char *dtype) {
    file = (struct file){dtype};
}

static int typed(const char *dtype, const char *shape) {
    text_format(file.tensors[file.count], sizeof *file.tensors,
                "{\"id\":%d,\"dtype\":\"%s\",\"shape\":[%s],\"layout_type\":\"undef\"}", file.count,
                dtype ? dtype : file.dtype, shape);
    return file.count++;
}

static int input(const char *shape) {
    return typed(NULL, shape);
}

#define ATTRIBUTE(name, value) "\"" name "\":{\"value\":" value "}"
#define INPUTS(...)                                                                                \
    (const int[]) {                                                                                \
        __VA_ARGS__, -1                                                                            \
    }

static int typed_op(const char *dtype, const char *kind, const char *attributes,
                    const int *inputs) {
    const int output = typed(dtype, "-1");
    text_printf(&file.ops, "%s{\"id\":%d,\"kind\":\"%s\",\"attrs\":{%s},\"inputs\":[",
                file.ops.data ? "," : "", output, kind, attributes);
    for (int i = 0; inputs[i] >= 0; i++)
        text_printf(&file.ops, "%s%s", i ? "," : "", file.tensors[inputs[i]]);
    text_printf(&file.ops, "],\"outputs\":[%s]}", file.tensors[output]);
    return output;
}

#define OP(kind, ...) typed_op(NULL, kind, "", INPUTS(__VA_ARGS__))
#define OP_WITH(kind, attributes, ...) typed_op(NULL, kind, attributes, INPUTS(__VA_ARGS__))

static void finish(void) {
    struct text text = {0};
    text_printf(&text, "{\"version\":\"3.0.0\",\"graph\":[%s]}", file.ops.data);
    tool_write_text("g.json", text.data);
    text_free(&text);
    text_free(&file.ops);
}

// False if this CPU lacks the graph's type.
static bool passes(void) {
    const struct tool_run *run = tool_run(NULL, "--graph --case=g.json");
    if (strcmp(file.dtype, "bf16") == 0 && strcmp(tool_text(run, 0, "status"), "SKIPPED") == 0)
        return false;
    assert_string_equal(tool_text(run, 0, "status"), "PASSED");
    assert_true(tool_number(run, 0, "check.unjudged") < tool_number(run, 0, "check.total") / 2);
    return true;
}

// `culprit` is the op that the advice must name, or -1.
static void assert_caught(const char *bug, int tensor, int number, const char *diagnosis,
                          int culprit) {
    char text[64];
    text_format(text, sizeof text, tensor < 0 ? "%s" : "%s:%d:%d", bug, tensor, number);
    const struct tool_run *run = tool_run(text, "--graph --case=g.json");
    assert_string_equal(tool_text(run, 0, "status"), "FAILED");
    assert_string_equal(tool_diagnosis(run, 0), diagnosis);
    assert_false(tool_has(run, 0, "known_deviation"));
    char name[32];
    text_format(name, sizeof name, "Op %d (", culprit);
    if (culprit >= 0)
        assert_contains(run->output, name);
}

static const char *const float_types[] = {"f32", "bf16"};

TEST(a_deep_mlp_shows_one_lost_term) {
    for (int type = 0; type < COUNT_OF(float_types); type++) {
        int weights[6];
        start(float_types[type]);
        int x = input("16,128");
        for (int i = 0; i < COUNT_OF(weights); i++) {
            weights[i] = input("128,128");
            x = OP("ReLU", OP("MatMul", x, weights[i]));
        }
        finish();
        if (!passes())
            continue;
        assert_caught("graph-input-loses-row", weights[2], 77, "none", -1);
        if (type > 0)
            continue;
        assert_caught("graph-input-loses-row", weights[2], 127, "lost-term", weights[2] + 1);
        assert_caught("graph-input-tf32", weights[3], 0, "none", -1);
    }
}

TEST(the_reported_mlp_passes_and_fails_with_a_lost_term) {
    brief_skip();
    static const char arguments[] =
        "--graph --case=\"$SOURCE_ROOT/../shared/reports/mlp-5-layers.json\"";
    tool_require("shared");
    assert_string_equal(tool_text(tool_run(NULL, "%s", arguments), 0, "status"), "PASSED");
    assert_string_equal(
        tool_text(tool_run("graph-input-loses-row:21:500", "%s", arguments), 0, "status"),
        "FAILED");
}

TEST(bugs_in_a_gated_mlp_are_caught_and_named) {
    for (int type = 0; type < COUNT_OF(float_types); type++) {
        start(float_types[type]);
        const int x = input("8,64");
        const int gate = input("64,160");
        const int up = input("64,160");
        const int down = input("160,64");
        const int activation =
            OP_WITH("GELU", ATTRIBUTE("mode", "\"gelu_erf\""), OP("MatMul", x, gate));
        const int projection = OP("MatMul", x, up);
        const int y = OP("MatMul", OP("Multiply", activation, projection), down);
        finish();
        if (!passes())
            continue;
        assert_caught("graph-input-swapped", gate, up, "swapped-inputs", projection);
        assert_caught("graph-input-loses-row", down, 159, "lost-term", y);
        assert_caught("graph-input-loses-row", up, 20, "none", -1);
        if (type == 0)
            assert_caught("graph-approximates-gelu", -1, 0, "wrong-function", activation);
    }
}

// One query among many keys, where a single key would have next to no weight.
TEST(mask_head_and_scale_bugs_in_attention_are_caught) {
    for (int type = 0; type < COUNT_OF(float_types); type++) {
        start(float_types[type]);
        const int keys = input("1,2,1024,32");
        const int scale = typed("f32", "1");
        const int key_count = typed("s32", "1");
        const int product = typed_op("f32", "MatMul", ATTRIBUTE("transpose_b", "true"),
                                     INPUTS(input("1,2,1,32"), keys));
        const int scores = typed_op("f32", "Multiply", "", INPUTS(product, scale));
        int row = typed_op("s32", "GenIndex", ATTRIBUTE("axis", "2"), INPUTS(scores));
        row = typed_op("s32", "Add", "", INPUTS(row, key_count));
        row = typed_op("s32", "Subtract", "", INPUTS(row, typed("s32", "1")));
        const int column = typed_op("s32", "GenIndex", ATTRIBUTE("axis", "3"), INPUTS(scores));
        const int visible = typed_op("boolean", "GreaterEqual", "", INPUTS(row, column));
        const int masked =
            typed_op("f32", "Select", "", INPUTS(visible, scores, typed("f32", "1")));
        const int probabilities = OP_WITH("SoftMax", ATTRIBUTE("axis", "3"), masked);
        OP("MatMul", probabilities, input("1,2,1024,32"));
        finish();
        if (!passes())
            continue;
        assert_caught("graph-input-plus", key_count, -1, "wrong-mask", visible);
        assert_caught("graph-input-one", scale, 0, "attribute-ignored", scores);
        assert_caught("graph-input-rotated", keys, 1024 * 32, "none", -1);
    }
}

TEST(an_added_mask_that_is_off_by_one_is_caught) {
    start("f32");
    const int mask = input("1,1,8,200");
    const int queries = input("1,4,8,16");
    const int scores = OP("Add", OP("MatMul", queries, input("1,4,16,200")), mask);
    const int probabilities =
        OP_WITH("SoftMax", ATTRIBUTE("axis", "3") "," ATTRIBUTE("mode", "\"inf_as_zero\""), scores);
    OP("MatMul", probabilities, input("1,4,200,16"));
    finish();
    passes();
    assert_caught("graph-input-rotated", mask, 1, "none", -1);
}

TEST(a_wrong_epsilon_between_two_matmuls_is_caught_and_named) {
    for (int type = 0; type < COUNT_OF(float_types); type++) {
        start(float_types[type]);
        const int x = input("8,64");
        const int y = OP("MatMul", x, input("64,96"));
        const int norm = OP_WITH("LayerNorm",
                                 ATTRIBUTE("epsilon", "1e-5") "," ATTRIBUTE(
                                     "keep_stats", "false") "," ATTRIBUTE("use_affine", "false"),
                                 y);
        OP("MatMul", norm, input("96,32"));
        finish();
        if (passes())
            assert_caught("graph-shrinks-epsilon", -1, 0, "wrong-epsilon", norm);
    }
}

// Each layer may round a sum to either of two codes, and the next one has to allow for both.
TEST(a_deep_int8_mlp_passes_and_shows_a_lost_zero_point) {
    static const char codes[] = ATTRIBUTE("scales", "[0.051]") "," ATTRIBUTE("zps", "[20]");
    start("f32");
    int x = typed("u8", "16,64");
    for (int i = 0; i < 4; i++) {
        x = OP_WITH("Dequantize", codes, x);
        const int weights =
            OP_WITH("Dequantize", ATTRIBUTE("scales", "[0.004]"), typed("s8", "64,64"));
        x = typed_op("u8", "Quantize", codes, INPUTS(OP("ReLU", OP("MatMul", x, weights))));
    }
    finish();
    passes();
    assert_string_equal(
        tool_text(tool_run("graph-drops-dst-zero-point", "--graph --case=g.json"), 0, "status"),
        "FAILED");
}

// Errors that many elements share: those of a broadcast sum, of tied weights and of a Gram matrix.
TEST(correlated_errors_raise_no_false_alarm) {
    start("f32");
    const int weights = input("96,96");
    const int x = OP("MatMul", input("96,96"), weights);
    const int sum = OP_WITH(
        "ReduceSum", ATTRIBUTE("axes", "[1]") "," ATTRIBUTE("keep_dims", "true"), OP("Exp", x));
    const int narrow = OP("TypeCast", typed_op("bf16", "TypeCast", "", INPUTS(sum)));
    const int y = OP("MatMul", OP("Divide", x, narrow), weights);
    OP_WITH("MatMul", ATTRIBUTE("transpose_b", "true"), y, y);
    finish();
    const struct tool_run *run = tool_run(NULL, "--graph --case=g.json");
    assert_int_equal(tool_number(run, 0, "check.errors"), 0);
    assert_true(tool_number(run, 0, "check.error_share") < 1);
}

// The roundings of a long sum drift one way if its terms are all the same.
TEST(a_function_that_levels_off_raises_no_false_alarm_in_a_sum) {
    start("f32");
    OP_WITH("AvgPool",
            ATTRIBUTE("kernel", "[100,100]") "," ATTRIBUTE("strides", "[1,1]") "," ATTRIBUTE(
                "pads_begin", "[0,0]") "," ATTRIBUTE("pads_end",
                                                     "[0,0]") "," ATTRIBUTE("exclude_pad", "false"),
            OP_WITH("Clamp", ATTRIBUTE("min", "0.3") "," ATTRIBUTE("max", "0.31"),
                    input("1,100,100,8")));
    finish();
    passes();
}

// Each sum has only two different products, so their errors do not cancel.
TEST(factors_that_both_hold_copies_raise_no_false_alarm) {
    start("f32");
    int x = typed_op("bf16", "TypeCast", "", INPUTS(input("64,2")));
    int weights = input("2,64");
    x = OP("TypeCast", x);
    for (int i = 0; i < 7; i++) {
        x = OP_WITH("Concat", ATTRIBUTE("axis", "1"), x, x);
        weights = OP_WITH("Concat", ATTRIBUTE("axis", "0"), weights, weights);
    }
    OP("MatMul", x, weights);
    finish();
    passes();
}

// From 8,192 on the steps of bf16 are 64, so rounding makes equals of logits that are far apart.
TEST(coarse_logits_raise_no_false_alarm) {
    for (int size = 10000; size <= 20000; size *= 2) {
        char range[80];
        text_format(range, sizeof range, ATTRIBUTE("min", "%d") "," ATTRIBUTE("max", "%d"), size,
                    size);
        start("f32");
        const int offset = OP_WITH("Clamp", range, input("1"));
        const int x = input("256,8");
        const int logits = OP("Add", OP("MatMul", x, input("8,4")), offset);
        OP("SoftMax", OP("TypeCast", typed_op("bf16", "TypeCast", "", INPUTS(logits))));
        finish();
        const struct tool_run *run = tool_run(NULL, "--graph --fuse=false --case=g.json");
        assert_int_equal(tool_number(run, 0, "check.errors"), 0);
    }
}

TEST(a_known_bug_excuses_nothing_that_it_cannot_cause) {
    static const char channels[] = ATTRIBUTE("scales", "[0.01,0.02,0.03,0.04]") "," ATTRIBUTE(
        "qtype", "\"per_channel\"") "," ATTRIBUTE("axis", "-1");
    static const char strided[] = ATTRIBUTE("axis", "0") "," ATTRIBUTE("mode", "\"inf_as_zero\"");
    // Weights with a negative channel axis are right in a fusion.
    start("f32");
    int x = typed("u8", "32,32");
    const int source = OP_WITH("Dequantize", ATTRIBUTE("scales", "[0.1]"), x);
    OP("MatMul", source, OP_WITH("Dequantize", channels, typed("s8", "32,4")));
    finish();
    passes();
    assert_caught("graph-input-rotated", x, 5, "none", -1);

    // No row is masked here.
    start("f32");
    x = input("32,16");
    OP_WITH("SoftMax", strided, OP("MatMul", x, input("16,32")));
    finish();
    passes();
    assert_caught("graph-input-rotated", x, 5, "none", -1);

    // The wrong output has nothing to do with the gradient that is known to be wrong.
    start("f32");
    x = input("32,16");
    OP("Tanh", x);
    OP_WITH("BatchNormTrainingBackward", ATTRIBUTE("epsilon", "0.1"), input("2,3,3,4"),
            input("2,3,3,4"), input("4"), input("4"));
    finish();
    assert_caught("graph-input-rotated", x, 5, "none", -1);
}

TEST(the_dump_of_a_partitioned_graph_is_read) {
    start("f32");
    OP_WITH("Tanh",
            ATTRIBUTE("backend", "\"dnnl_backend\"") "," ATTRIBUTE("partition_id", "\"100002\""),
            input("8,8"));
    finish();
    passes();
}

// Constant columns make the roundings of a sum alike, which only the interval covers.
TEST(given_data_gets_the_worst_case) {
    enum { SIZE = 64, HEADER = 128 };
    static char bytes[HEADER + sizeof(float) * SIZE * SIZE] = "\x93NUMPY\x01\x00\x76";
    text_format(bytes + 10, 119, "%-117s\n",
                "{'descr': '<f4', 'fortran_order': False, 'shape': (64, 64), }");
    for (size_t i = HEADER; i < sizeof bytes; i += sizeof(float)) {
        const float value = (i % 8 ? 1.1F : 0.9F) / SIZE;
        memcpy(bytes + i, &value, sizeof value);
    }
    tool_shell("mkdir -p data");
    start("f32");
    int x = -1;
    for (int i = 0; i < 5; i++) {
        char path[32];
        const int factor = input("64,64");
        text_format(path, sizeof path, "data/tensor_%d.npy", factor);
        tool_write_file(path, bytes, sizeof bytes);
        x = i ? OP("MatMul", x, factor) : factor;
    }
    finish();
    const struct tool_run *run = tool_run(NULL, "--graph --data=data --case=g.json");
    assert_string_equal(tool_text(run, 0, "status"), "PASSED");
    assert_true(tool_number(run, 0, "check.error_share") < 0.3);
    run = tool_run("graph-input-loses-row:3:5", "--graph --data=data --case=g.json");
    assert_string_equal(tool_text(run, 0, "status"), "FAILED");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_deep_mlp_shows_one_lost_term),
        cmocka_unit_test(the_reported_mlp_passes_and_fails_with_a_lost_term),
        cmocka_unit_test(bugs_in_a_gated_mlp_are_caught_and_named),
        cmocka_unit_test(mask_head_and_scale_bugs_in_attention_are_caught),
        cmocka_unit_test(an_added_mask_that_is_off_by_one_is_caught),
        cmocka_unit_test(a_wrong_epsilon_between_two_matmuls_is_caught_and_named),
        cmocka_unit_test(a_deep_int8_mlp_passes_and_shows_a_lost_zero_point),
        cmocka_unit_test(correlated_errors_raise_no_false_alarm),
        cmocka_unit_test(a_function_that_levels_off_raises_no_false_alarm_in_a_sum),
        cmocka_unit_test(factors_that_both_hold_copies_raise_no_false_alarm),
        cmocka_unit_test(coarse_logits_raise_no_false_alarm),
        cmocka_unit_test(a_known_bug_excuses_nothing_that_it_cannot_cause),
        cmocka_unit_test(the_dump_of_a_partitioned_graph_is_read),
        cmocka_unit_test(given_data_gets_the_worst_case),
    };
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}

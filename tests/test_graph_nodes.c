// Each kind of node in a graph file: its shapes, its errors, its limits and its rewriting.
#include "support/testing.h"

#include <unistd.h>

#include "graph/dump.h"
#include "input/suite.h"
#include "ops/graph/nodes.h"
#include "support/tool.h"

#define WINDOW "*pads_begin:1*pads_end:0*strides:2"

// A graph of one op. Its tensors are words such as 2x3 or s8:2x3, and have the ids 0, 1 and so on.
// The file leaves the outputs' shapes open, so those are what is expected.
struct lone_op {
    const char *kind, *attributes, *inputs, *outputs;
    const char *message;
};

static void add_tensors(struct text *file, const char *words, bool are_inputs, int *id) {
    char copy[200];
    text_copy(copy, sizeof copy, words);
    for (char *rest = copy; rest;) {
        char *shape = text_next_field(&rest, ' ');
        const char *type = strchr(shape, ':') ? text_next_field(&shape, ':') : "f32";
        for (char *at = strchr(shape, 'x'); at; at = strchr(at, 'x'))
            *at = ',';
        text_printf(file, "{\"id\":%d,\"dtype\":\"%s\",\"shape\":[%s]}%s", (*id)++, type,
                    are_inputs ? shape : "-1", rest ? "," : "");
    }
}

// Writes the file, and adds the options that name it to `line`.
static void write_op(const struct lone_op *op, int number, struct text *line) {
    struct text file = {0};
    char path[32];
    int id = 0;
    text_printf(&file, "{\"graph\":[{\"id\":7,\"kind\":\"%s\",\"inputs\":[", op->kind);
    add_tensors(&file, op->inputs, true, &id);
    text_add(&file, "],\"outputs\":[");
    add_tensors(&file, op->outputs, false, &id);
    text_add(&file, "]}]}");
    text_format(path, sizeof path, "%d.json", number);
    tool_write_text(path, file.data);
    text_printf(line, " --op-attrs=%s%s --case=%s", *op->attributes ? "7:" : "", op->attributes,
                path);
    text_free(&file);
    dump_forget();
}

static const struct tool_run *run_ops(const char *options, const struct lone_op *ops, int count) {
    struct text batch = {0};
    for (int i = 0; i < count; i++)
        write_op(&ops[i], i, &batch);
    tool_write_text("ops.batch", batch.data);
    text_free(&batch);
    return tool_run(NULL, "--graph %s --batch=ops.batch", options);
}

static void declare_op(const char *options, const struct lone_op *op, struct signature *signature) {
    static struct problem problem;
    struct text line = {0};
    struct error error = {""};
    text_printf(&line, "--graph %s", options);
    write_op(op, 0, &line);
    if (!suite_parse_line(line.data, &problem, &error) || !op_declare(&problem, signature, &error))
        fail_msg("%s: %s", op->kind, error.message);
    text_free(&line);
}

// The graph's inputs or outputs, in the words of a lone_op.
static void assert_tensors(const struct signature *signature, bool outputs, const char *expected) {
    const struct graph_node *node = signature->graph->nodes;
    char words[200] = "";
    for (int i = 0; i < (outputs ? node->output_count : node->input_count); i++) {
        const struct graph_tensor *tensor =
            &signature->graph->tensors[outputs ? node->outputs[i] : node->inputs[i]];
        const bool is_f32 = tensor->dtype == DTYPE_F32;
        text_append(words, sizeof words, "%s%s%s%s", i ? " " : "",
                    is_f32 ? "" : graph_type_name(tensor), is_f32 ? "" : ":",
                    shape_text(&tensor->shape).text);
    }
    assert_string_equal(words, expected);
}

static const struct lone_op healthy[] = {
    {"Convolution", "groups:2*dilations:2" WINDOW, "2x9x4 3x2x6 6", "2x3x6"},
    {"ConvolutionBackwardData", "dst_shape:2x9x4*dilations:1" WINDOW, "2x4x6 3x4x6", "2x9x4"},
    {"ConvolutionBackwardWeights",
     "weights_shape:6x2x3*groups:2*data_format:NCX*weights_format:OIX*dilations:1" WINDOW,
     "2x4x9 2x6x4", "6x2x3"},
    {"ConvTranspose", "groups:2*output_padding:1*dilations:1" WINDOW, "2x4x6 3x5x6 10", "2x9x10"},
    {"ConvTransposeBackwardData", "groups:2*weights_format:IOX*dilations:1" WINDOW, "2x9x10 6x5x3",
     "2x4x6"},
    {"ConvTransposeBackwardWeights", "weights_shape:3x5x6*groups:2*dilations:1" WINDOW,
     "2x4x6 2x9x10", "3x5x6"},
    {"AvgPoolBackward", "src_shape:2x9x4*kernel:3*exclude_pad:true" WINDOW, "2x4x4", "2x9x4"},
    {"MaxPoolBackward", "kernel:3*dilations:2" WINDOW, "2x9x4 2x3x4", "2x9x4"},
    {"MatMul", "transpose_a:true*transpose_b:true", "2x7x3 5x7 3x1", "2x3x5"},
    {"MatMul", "", "2x3x7 7", "2x3"},
    {"ClampBackward", "min:-0.5*max:1*use_dst:false", "9x8 9x8", "9x8"},
    {"TanhBackward", "", "9x8 9x8", "9x8"},
    {"BiasAdd", "data_format:NCX", "2x3x5 3", "2x3x5"},
    {"SquaredDifference", "", "4x1x5 3x1", "4x3x5"},
    {"GreaterEqual", "", "9x8 8", "boolean:9x8"},
    {"Select", "", "boolean:3x1 5 4x3x5", "4x3x5"},
    {"GenIndex", "axis:-2", "2x3x5", "s32:2x3x5"},
    {"SoftMax", "axis:-1", "2x3x5", "2x3x5 2x3x1"},
    {"LogSoftmax", "", "2x3x5", "2x3x5"},
    {"SoftMaxBackward", "", "2x3x5 2x3x5", "2x3x5"},
    {"LayerNorm", "", "2x3x8 8 8", "2x3x8 2x3 2x3"},
    {"LayerNormBackward", "", "2x3x8 2x3x8 2x3 2x3 8 8", "2x3x8 8 8"},
    {"RMSNorm", "epsilon:0.01", "6x8 8", "6x8"},
    {"GroupNorm", "groups:2", "3x4x5x6 6 6", "3x4x5x6 3x2 3x2"},
    {"BatchNormInference", "epsilon:0.01", "3x4x5x6 6 6 6 6", "3x4x5x6"},
    {"BatchNormForwardTraining", "epsilon:0.01*momentum:0.1*data_format:NCX", "3x4x5x6 4 4 4 4",
     "3x4x5x6 4 4 4 4"},
    {"BatchNormTrainingBackward", "epsilon:0.01", "3x4x5x6 3x4x5x6 6 6 6", "3x4x5x6 6 6"},
    {"ReduceL2", "axes:0x-1", "4x9x5", "9"},
    {"ReduceMean", "axes:1*keep_dims:true", "4x9x5", "4x1x5"},
    {"Concat", "axis:-2", "2x3x5 2x1x5 2x2x5 2x4x5", "2x10x5"},
    {"PReLU", "data_format:NCX", "4x3x5 3", "4x3x5"},
    {"PReLUBackward", "", "4x3x5 5 4x3x5", "4x3x5 5"},
    {"Interpolate", "mode:bilinear*scales:1.5x2", "2x5x3x4", "2x7x6x4"},
    {"InterpolateBackward", "mode:nearest*sizes:8", "2x4x3 2x8x3", "2x4x3"},
    {"Reorder", "", "9x8", "9x8"},
    {"DynamicQuantize", "qtype:per_channel*axis:0", "9x8 9", "s8:9x8"},
    {"DynamicDequantize", "qtype:per_group*group_shape:32x1", "u4:64x6 2x6 u4:2x6", "64x6"},
};

TEST(each_kind_gets_its_shapes_from_its_op) {
    struct signature signature = {0};
    for (int i = 0; i < COUNT_OF(healthy); i++) {
        declare_op("", &healthy[i], &signature);
        assert_tensors(&signature, true, healthy[i].outputs);
    }
    signature_free(&signature);
}

TEST(each_kind_agrees_with_the_library) {
    const struct tool_run *run = run_ops("", healthy, COUNT_OF(healthy));
    assert_int_equal(tool_case_count(run), COUNT_OF(healthy));
    assert_all_end_as(run, "PASSED");
}

// The weights are 3 taps by 5 outputs of a group by 6 inputs, and become g x o x i x w.
TEST(a_view_finds_the_weights_of_each_group) {
    struct signature signature = {0};
    declare_op("", &healthy[3], &signature);
    struct node_problem *work = nodes_problem(signature.graph, signature.graph->nodes);
    const struct view *view = &work->bindings[signature_find(&work->signature, PORT_WEI, 0)].view;
    assert_string_equal(shape_text(&view->shape).text, "2x5x3x3");
    // Group 1, output 4, input 2, tap 1.
    assert_int_equal(view_source(view, ((1 * 5 + 4) * 3 + 2) * 3 + 1), (1 * 5 + 4) * 6 + 3 + 2);
    node_problem_free(work);
    signature_free(&signature);
}

TEST(a_wrong_node_is_an_error_that_names_it_and_the_cause) {
    static const struct lone_op rows[] = {
        {"Select", "", "boolean:4 3x5 3x5", "1", "its condition, 4, does not fit 3x5"},
        {"Select", "", "boolean:4 4", "1", "it has 2 input(s), and needs 3"},
        {"BiasAdd", "", "2x3x5 3", "1", "its bias must have 5 values"},
        {"SoftMax", "axis:2", "3x5", "1", "its axis is not one of its input's"},
        {"SoftMax", "mode:gelu_erf", "3x5", "1", "one of: none inf_as_zero"},
        {"ReLUBackward", "", "3x5 5x3", "1",
         "tensor 1, which is 5x3, does not fit as its diff_dst"},
        {"ReLUBackward", "", "1x3x5 3x5", "1", "tensor 1 is 3x5, but must be 1x3x5"},
        {"SoftMaxBackward", "", "3x5 3x5x1", "1", "tensor 1 is 3x5x1, but must be 3x5"},
        {"PReLUBackward", "", "3x5 5 1x3x5", "1 1", "tensor 2 is 1x3x5, but must be 3x5"},
        {"LayerNorm", "use_affine:false", "3x5", "1", "'keep_stats' is true, but it has no mean"},
        {"LayerNorm", "keep_stats:false", "3x5 4 4", "1", "does not fit as its scale of 5"},
        {"GroupNorm", "groups:4", "2x3x6 6 6", "1 1 1", "4 groups do not divide its 6 channels"},
        {"Concat", "axis:0", "3x5 3x4", "1", "differ in more than dimension 0"},
        {"ReduceSum", "axes:1x-1", "3x5", "1", "name each at most once"},
        {"Interpolate", "mode:nearest", "2x3x4", "1", "it needs 'sizes' or 'scales'"},
        {"ConvolutionBackwardData", "dilations:1" WINDOW, "2x4x6 3x4x6", "1", "'dst_shape'"},
        {"DynamicDequantize", "qtype:per_group*group_shape:4x1", "s8:6x6 2x5", "1",
         "groups of 4x1 do not divide 6x6"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const struct tool_run *run = run_ops("", &rows[i], 1);
        assert_int_equal(run->code, 2);
        assert_contains(run->output, "op 7 (");
        assert_contains(run->output, rows[i].message);
    }
}

TEST(a_limit_of_the_library_skips_with_its_rule) {
    static const struct lone_op rows[] = {
        {"Pow", "beta:2", "3x5", "1", "no kernel for this kind"},
        {"Reciprocal", "", "3x5", "1", "only within a fusion"},
        {"Round", "", "bf16:3x5", "bf16:1", "(Round) is unsupported: "},
        {"RMSNorm", "begin_norm_axis:1", "2x3x5", "1", "only over the last dimension"},
        {"ReduceSum", "axes:1", "3x1", "1", "an axis that is longer than 1"},
        {"BatchNormTrainingBackward", "epsilon:0.1", "3x5 3x5 5 5", "1", "at least 4 dimensions"},
        {"DynamicQuantize", "qtype:per_channel", "3x5 5 s32:5", "s8:1", "no tensor of zero points"},
        {"DynamicDequantize", "", "s4:3x6 1", "1", "more than one scale"},
    };
    const struct tool_run *run = run_ops("", rows, COUNT_OF(rows));
    assert_all_end_as(run, "SKIPPED");
    for (int i = 0; i < COUNT_OF(rows); i++)
        assert_contains(tool_text(run, i, "reason"), rows[i].message);
}

TEST(a_graph_without_a_reference_runs_where_nothing_is_checked) {
    tool_write_text(
        "g.json",
        "{\"graph\":[{\"id\":0,\"kind\":\"ReLU\",\"inputs\":[{\"id\":0,\"dtype\":\"f32\",\"shape\":"
        "[4,8]}],\"outputs\":[{\"id\":1,\"dtype\":\"f32\"}]},{\"id\":1,\"kind\":\"Dropout\","
        "\"inputs\":[{\"id\":1},{\"id\":2,\"dtype\":\"s64\",\"shape\":[]},{\"id\":3,\"dtype\":"
        "\"s64\",\"shape\":[]},{\"id\":4,\"dtype\":\"f32\",\"shape\":[]}],\"outputs\":[{\"id\":5,"
        "\"dtype\":\"f32\"}]}]}");
    const char *options = "--graph --tensor-property=2:host_scalar+3:host_scalar+4:host_scalar";
    const struct tool_run *run = tool_run(NULL, "%s --case=g.json", options);
    assert_all_end_as(run, "SKIPPED");
    assert_contains(tool_text(run, 0, "reason"), "no reference for the graph op Dropout");
    assert_all_end_as(tool_run(NULL, "%s --mode=R --case=g.json", options), "EXECUTED");
}

TEST(the_options_rewrite_what_goes_together) {
    static const struct lone_op groups = {"DynamicDequantize", "qtype:per_group*group_shape:16x1",
                                          "u4:64x6 2x6 u4:2x6", "1"};
    static const struct lone_op shapes = {"DynamicDequantize", "qtype:per_group", "u4:64x6 2x6",
                                          "1"};
    static const struct lone_op norm = {"LayerNormBackward", "", "2x8 2x8 2 2 8 8", "1 1 1"};
    static const struct lone_op select = {"Select", "", "boolean:2x3 2x3 1", "1"};
    static const struct {
        const char *options;
        const struct lone_op *op;
        const char *inputs, *outputs;
    } rows[] = {
        {"", &groups, "u4:64x6 4x6 u4:4x6", "64x6"},
        {"--in-shapes=0:32x4+1:8x4", &shapes, "u4:32x4 8x4", "32x4"},
        {"--mb=5 --dt=bf16", &norm, "bf16:5x8 bf16:5x8 5 5 8 8", "bf16:5x8 8 8"},
        {"--mb=5 --dt=bf16", &select, "boolean:5x3 bf16:5x3 bf16:1", "bf16:5x3"},
        {"--mb=5", &healthy[6], "5x4x4", "5x9x4"},
    };
    struct signature signature = {0};
    for (int i = 0; i < COUNT_OF(rows); i++) {
        declare_op(rows[i].options, rows[i].op, &signature);
        assert_tensors(&signature, false, rows[i].inputs);
        assert_tensors(&signature, true, rows[i].outputs);
    }
    signature_free(&signature);
}

TEST(a_file_is_read_once) {
    static struct problem problem;
    struct text line = {0};
    struct error error;
    text_add(&line, "--graph");
    write_op(&healthy[0], 0, &line);
    assert_true(suite_parse_line(line.data, &problem, &error) && op_is_valid(&problem, &error));
    assert_int_equal(unlink("0.json"), 0);
    assert_true(op_is_valid(&problem, &error));
    dump_forget();
    assert_false(op_is_valid(&problem, &error));
    text_free(&line);
}

TEST(the_graph_lists_of_benchdnn_are_read) {
    tool_require("shared");
    const struct tool_run *run =
        tool_shell("cd \"$SOURCE_ROOT\"/../shared/benchdnn-inputs/graph && "
                   "$DNNPROBE --graph --mode=L --batch=test_graph_ci | tail -n 3");
    assert_contains(run->output, "listed:215");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_kind_gets_its_shapes_from_its_op),
        cmocka_unit_test(each_kind_agrees_with_the_library),
        cmocka_unit_test(a_view_finds_the_weights_of_each_group),
        cmocka_unit_test(a_wrong_node_is_an_error_that_names_it_and_the_cause),
        cmocka_unit_test(a_limit_of_the_library_skips_with_its_rule),
        cmocka_unit_test(a_graph_without_a_reference_runs_where_nothing_is_checked),
        cmocka_unit_test(the_options_rewrite_what_goes_together),
        cmocka_unit_test(a_file_is_read_once),
        cmocka_unit_test(the_graph_lists_of_benchdnn_are_read),
    };
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}

// Roofs: the least work and time of a case, and how the reports show its share.
#include "support/testing.h"

#include "base/random.h"
#include "results/field.h"
#include "roof/roof.h"
#include "support/sample.h"
#include "support/tool.h"

#define TIMED "--max-ms-per-prb=2 --threads=1"
#define TYPE(name) (1U << MATH_##name)

static bool count_with(const char *line, const struct result *result, struct demand *demand) {
    struct suite suite = {0};
    struct error error;
    struct problem *problem = memory_new(1, sizeof *problem);
    if (!sample_read_suite(line, &suite, &error))
        fail_msg("%s: %s", line, error.message);
    suite_get(&suite, 0, problem);
    const bool ok = demand_count(problem, result, demand);
    free(problem);
    suite_free(&suite);
    return ok;
}

static struct demand count(const char *line) {
    struct demand demand;
    if (!count_with(line, &(struct result){0}, &demand))
        fail_msg("%s has no count", line);
    return demand;
}

TEST(work_that_a_kernel_may_leave_out_is_not_counted) {
    static const struct {
        const char *line;
        double operations, read, written, rewritten, cold;
    } rows[] = {
        {"--matmul 2x3:3x5", 60, 84, 40},
        {"--matmul --dt=bf16:u4:f32 --attr-fpmath=bf16:true 2x4:4x6", 96, 28, 48},
        {"--matmul --attr-post-ops=sum 2x3:3x5", 60, 124, 40, 40},
        {"--matmul --cold-cache=wei 2x3:3x5", 60, 84, 40, 0, 60},
        {"--matmul --cold-cache=all 2x3:3x5", 60, 84, 40, 0, 84},
        {"--matmul --attr-post-ops=sum:0 2x3:3x5", 60, 84, 40},
        // The weights' five scales and their zero point are flushed with them, and src's scale is
        // not.
        {"--matmul --cold-cache=wei --dt=u8:s8:f32 --attr-scales=src:common:2+wei:per_oc "
         "--attr-zero-points=wei:common:1 2x3:3x5",
         60, 49, 40, 0, 39},
        {"--conv --cold-cache=wei --dir=FWD_I --attr-post-ops=dw:k3s1p1 mb1ic1ih4oc1kh1", 32, 104,
         64, 0, 40},
        {"--graph --cold-cache=all --chain=maxpool+relu mb1ic1ih4kh2sh2", 0, 64, 16, 0, 64},
        {"--graph --cold-cache=wei --chain=maxpool+relu mb1ic1ih4kh2sh2", 0, 64, 16},
        // The stride skips three quarters of the pooling's input, and none of the sum's other one.
        {"--graph --chain=maxpool+add:f32:15 mb1ic1ih4oh2kh1sh2ph0", 0, 32, 16},
        {"--matmul --strides=0x3x1:: 4x2x3:1x3x5", 240, 84, 160},
        {"--eltwise --alg=relu 10", 0, 40, 40},
        {"--eltwise --alg=relu --inplace=true 10", 0, 40, 40, 40},
        {"--eltwise --dir=BWD_D --alg=linear --alpha=2 10", 0, 40, 40},
        // A stride skips three quarters of src, and eight of nine taps meet only padding.
        {"--conv --dir=FWD_I mb1ic1ih8oc1oh4kh1sh2ph0", 32, 68, 64},
        {"--conv --dir=FWD_I mb1ic1ih1oc1oh1kh3ph1", 2, 8, 4},
        {"--pool --dir=BWD_D --alg=max mb1ic1ih4oh2kh2sh2", 0, 16, 64},
        {"--resampling --alg=nearest mb1ic1ih8oh2", 0, 16, 16},
        // The centres lie between two elements, or on one, or at 0.125, 1.375, 2.625 and 3.875.
        {"--resampling --alg=linear mb1ic1ih8oh4", 0, 256, 64},
        {"--resampling --alg=linear mb1ic1iw8ow2", 0, 16, 8},
        {"--resampling --alg=linear mb1ic1iw9ow3", 0, 12, 12},
        {"--resampling --alg=linear mb1ic1iw5ow4", 0, 20, 16},
        {"--bnorm --dir=BWD_D --flags=G mb2ic3ih1", 0, 36, 24},
        // Two queries see three scores and two of 16 keys, or else all but one score.
        {"--sdpa --dir=FWD_I --scale=none --mask=causal_top_left 1x1x2x4:1x1x4x16:1x1x16x4", 48, 96,
         32},
        {"--sdpa --dir=FWD_I --scale=none --mask=causal_bottom_right 1x1x2x4:1x1x4x16:1x1x16x4",
         496, 544, 32},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const struct demand got = count(rows[i].line);
        if (got.operations != rows[i].operations || got.read_bytes != rows[i].read ||
            got.written_bytes != rows[i].written || got.rewritten_bytes != rows[i].rewritten ||
            got.cold_bytes != rows[i].cold)
            fail_msg("%s: %g operations; %g, %g, %g and %g bytes", rows[i].line, got.operations,
                     got.read_bytes, got.written_bytes, got.rewritten_bytes, got.cold_bytes);
    }
    struct demand demand;
    assert_true(count_with("--matmul --cold-cache=wei 2x3:3x5",
                           &(struct result){.has_warm_weights = true}, &demand));
    assert_exactly(demand.cold_bytes, 0);
    assert_true(
        count_with("--matmul --cold-cache=all --bia-dt=f32 --attr-scales=wei:per_oc 2x3:3x5",
                   &(struct result){.has_warm_weights = true}, &demand));
    assert_exactly(demand.cold_bytes, 24);
}

TEST(a_case_without_a_sound_count_has_no_roof) {
    static const char *const lines[] = {"--matmul 0x3:3x5",
                                        "--matmul --encoding=csr+0.9:: 8x8:8x8",
                                        "--conv --attr-post-ops=dw:k1s2p0 mb1ic8ih8oc8kh1",
                                        "--conv --alg=wino ic8ih8oc8kh3",
                                        "--deconv --alg=wino ic8ih8oc8kh3",
                                        "--engine=cuda --matmul --dt=s4:s4:f32 2x2:2x2"};
    struct demand demand;
    for (int i = 0; i < COUNT_OF(lines); i++)
        assert_false(count_with(lines[i], &(struct result){0}, &demand));
    assert_false(
        count_with("--conv ic8ih8oc8kh3", &(struct result){.kernel = "wino:acl"}, &demand));
}

static int count_set(const bool *flags, int length) {
    int set = 0;
    for (int i = 0; i < length; i++)
        set += flags[i];
    return set;
}

TEST(windows_touch_what_a_plain_loop_touches) {
    for (uint64_t key = 0; key < 200; key++) {
        const int kernel = 1 + (int)random_below(key, 0, 5);
        const int stride = 1 + (int)random_below(key, 1, 6);
        const int gap = (int)random_below(key, 2, 4);
        const int reach = (kernel - 1) * (gap + 1) + 1;
        const int padding = (int)random_below(key, 3, reach + 3);
        const int size = reach + (int)random_below(key, 4, 12);
        const int positions = (size + 2 * padding - reach) / stride + 1;
        bool elements[64] = {0};
        bool taps[64] = {0};
        bool windows[128] = {0};
        for (int i = 0; i < positions * kernel; i++) {
            const int at = i / kernel * stride + i % kernel * (gap + 1) - padding;
            if (at >= 0 && at < size)
                elements[at] = taps[i % kernel] = windows[i / kernel] = true;
        }
        for (int is_backward = 0; is_backward < 2; is_backward++) {
            char line[128];
            text_format(line, sizeof line, "--conv --dir=%s mb1ic1oc1iw%dow%dkw%dsw%ddw%dpw%d",
                        is_backward ? "BWD_D" : "FWD_I", size, positions, kernel, stride, gap,
                        padding);
            const int input =
                is_backward ? count_set(windows, positions) : count_set(elements, size);
            assert_near(count(line).read_bytes, 4 * (input + count_set(taps, kernel)), 1e-9);
        }
    }
}

TEST(the_type_is_that_in_which_a_kernel_may_multiply) {
    static const struct {
        const char *line;
        unsigned types;
    } rows[] = {
        {"--matmul 2x2:2x2", TYPE(F32)},
        {"--matmul --attr-fpmath=tf32 2x2:2x2", TYPE(TF32)},
        {"--matmul --attr-fpmath=bf16 2x2:2x2", TYPE(BF16) | TYPE(F16)},
        {"--matmul --dt=u8:s8:f32 2x2:2x2", TYPE(INT8)},
        {"--matmul --dt=s8:s4:f32 2x2:2x2", TYPE(INT8)},
        {"--matmul --dt=s8:f4_e2m1:f32 2x2:2x2", TYPE(F8) | TYPE(INT8)},
        {"--matmul --dt=bf16:s8:f32 --attr-fpmath=bf16:true 2x2:2x2", TYPE(BF16)},
        {"--matmul --dt=f32:s8:f32 --attr-fpmath=strict:true 2x2:2x2", TYPE(F32)},
        {"--matmul --dt=f32:bf16:f32 2x2:2x2", TYPE(F32)},
        {"--matmul --dt=f8_e4m3:f8_e5m2:f32 2x2:2x2", TYPE(F8)},
        {"--matmul --dt=f16 --attr-acc-mode=f16 2x2:2x2", TYPE(F16) | TYPE(F16_SUMS)},
        {"--conv --dir=BWD_W --dt=bf16:f32:bf16 ic2ih4oc2kh1", TYPE(BF16)},
        {"--rnn --alg=VANILLA_LSTM --prop=FWD_I --cfg=f32u8f32f32 --scaling=common l1t2mb1sic4",
         TYPE(INT8)},
        {"--sdpa --dt=bf16 1x1x2x4:1x1x4x16:1x1x16x4", TYPE(BF16)},
        {"--eltwise --alg=exp 4", 0},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const unsigned types =
            count(rows[i].line).types & ~(rows[i].types & TYPE(F16_SUMS) ? 0 : TYPE(F16_SUMS));
        if (types != rows[i].types)
            fail_msg("%s has the types %#x", rows[i].line, types);
    }
}

#define TENSOR(id, type)                                                                           \
    "{\"id\":" #id ",\"dtype\":\"" type                                                            \
    "\",\"shape\":[4,4],\"stride\":[4,1],\"layout_type\":\"strided\",\"property_type\":\"undef\"}"
#define F32(id) TENSOR(id, "f32")
#define NODE(id, kind, attributes, inputs, output)                                                 \
    "{\"id\":" #id ",\"name\":\"n\",\"kind\":\"" kind "\",\"attrs\":{" attributes                  \
    "},\"inputs\":[" inputs "],\"outputs\":[" output "]}"
#define SCALES                                                                                     \
    "\"scales\":{\"type\":\"f32[]\",\"value\":[0.5]},\"zps\":{\"type\":\"s64[]\",\"value\":[0]}"

// The nodes end with NULL. A process reads each file only once, so each graph needs a name of its
// own.
static struct demand count_graph(const char *file, const char *options, const char *const *nodes) {
    struct text text = {0};
    text_add(
        &text,
        "{\"version\":\"3.13.0\",\"engine_kind\":\"cpu\",\"fpmath_mode\":\"strict\",\"graph\":[");
    for (; *nodes; nodes++)
        text_printf(&text, "%s%s", *nodes, nodes[1] ? "," : "]}");
    tool_write_text(file, text.data);
    text_clear(&text);
    text_printf(&text, "--graph %s --case=%s", options, file);
    const struct demand demand = count(text.data);
    text_free(&text);
    return demand;
}

TEST(a_graph_may_multiply_before_it_dequantises) {
    static const char *const nodes[] = {NODE(0, "Dequantize", SCALES, TENSOR(0, "u8"), F32(1)),
                                        NODE(1, "Dequantize", SCALES, TENSOR(2, "s8"), F32(3)),
                                        NODE(2, "MatMul", "", F32(1) "," F32(3), F32(4)), NULL};
    const struct demand demand = count_graph("int8.json", "", nodes);
    assert_int_equal(demand.types, TYPE(F32) | TYPE(INT8));
    assert_exactly(demand.operations, 128);
    assert_exactly(demand.read_bytes, 32);
    assert_exactly(demand.written_bytes, 64);
}

// With t0 for tensor 0, the graph is t0 * dequantise(quantise(t1)) + t5.
TEST(a_graphs_constants_count_as_what_the_library_may_keep) {
    static const char *const nodes[] = {NODE(0, "Quantize", SCALES, F32(1), TENSOR(2, "s8")),
                                        NODE(1, "Dequantize", SCALES, TENSOR(2, "s8"), F32(3)),
                                        NODE(2, "MatMul", "", F32(0) "," F32(3), F32(4)),
                                        NODE(3, "Add", "", F32(4) "," F32(5), F32(6)), NULL};
    static const struct {
        const char *options;
        double operations, read, cold;
    } rows[] = {
        {"--cold-cache=all", 128, 192, 192},
        {"--cold-cache=all --tensor-property=1:constant", 128, 144, 128},
        {"--tensor-property=5:constant", 128, 128},
        {"--tensor-property=0:constant+1:constant", 0, 64},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const struct demand demand = count_graph("constants.json", rows[i].options, nodes);
        assert_exactly(demand.operations, rows[i].operations);
        assert_exactly(demand.read_bytes, rows[i].read);
        assert_exactly(demand.cold_bytes, rows[i].cold);
    }
}

TEST(only_what_no_cache_can_hold_counts_against_memory) {
    const struct peaks peaks = {
        .gflops = {[MATH_F32] = 100, [MATH_BF16] = 200},
        .level_count = 2,
        .levels = {{"L1", 1e6, {100, 50, 120}}, {"memory", 0, {10, 8, 12}}}};
    static const struct {
        struct demand demand;
        double compute_ms, memory_ms;
        int level;
    } rows[] = {
        {{1e8, TYPE(F32), 1e6}, 1, 0.01, 0},
        {{1e8, TYPE(F32) | TYPE(BF16), 1e6}, 0.5, 0.01, 0},
        {{.read_bytes = 11e6}, 0, 1, 1},
        {{.written_bytes = 9e6}, 0, 1, 1},
        {{.read_bytes = 6.5e6, .written_bytes = 6.5e6}, 0, 1, 1},
        {{.read_bytes = 7e6, .written_bytes = 7e6, .rewritten_bytes = 7e6}, 0, 1, 1},
        {{.read_bytes = 0.9e6, .written_bytes = 0.9e6, .rewritten_bytes = 0.9e6}, 0, 0.018, 0},
        {{.read_bytes = 1.05e6}, 0, 0.0105, 0},
        {{.read_bytes = 1e6, .cold_bytes = 0.5e6}, 0, 0.05, 1},
    };
    struct roof roof;
    for (int i = 0; i < COUNT_OF(rows); i++) {
        assert_true(roof_find(&rows[i].demand, &peaks, &roof));
        assert_near(roof.compute_ms, rows[i].compute_ms, 1e-12);
        assert_near(roof.memory_ms, rows[i].memory_ms, 1e-12);
        assert_int_equal(roof.level, rows[i].level);
    }
    assert_false(roof_find(&(struct demand){1e8, TYPE(F32) | TYPE(F16), 1e6}, &peaks, &roof));
}

TEST(a_plugin_is_held_to_all_that_it_can_use) {
    struct problem *problem = memory_new(1, sizeof *problem);
    struct result result = {.kernel = "jit:avx2", .busy_cores = 4};
    const struct device_info device = {.isa = "avx2", .threads = 4};
    const struct record record = {.problem = problem, .result = &result, .device = &device};
    assert_int_equal(roof_cpu_limits(&record).threads, 4);
    assert_string_equal(roof_cpu_limits(&record).isa, "avx2");
    problem->execution_threads = 2;
    result.busy_cores = 2;
    assert_int_equal(roof_cpu_limits(&record).threads, 2);
    text_copy(problem->settings.environment.plugin, PATH_SIZE, "own.c");
    result.busy_cores = 7;
    assert_int_equal(roof_cpu_limits(&record).threads, 0);
    assert_string_equal(roof_cpu_limits(&record).isa, "");
    free(problem);
}

TEST(the_share_is_in_the_json_and_on_the_console) {
    const struct tool_run *run =
        tool_run(NULL, "run " TIMED " --matmul 100x100:100x100 --eltwise --alg=relu 1000000");
    assert_near(tool_number(run, 0, "roof.ms"), 2e6 / 10000 * 1e-6, 1e-12);
    assert_string_equal(tool_text(run, 0, "roof.limit"), "compute");
    assert_near(tool_number(run, 1, "roof.ms"), 2.9e6 / 4000 * 1e-6, 1e-12);
    assert_string_equal(tool_text(run, 1, "roof.limit"), "memory");
    assert_false(tool_has(run, 1, "roof.type"));
    for (int i = 0; i < 2; i++)
        assert_near(tool_number(run, i, "roof.share") * tool_number(run, i, "time.median_ms") /
                        tool_number(run, i, "roof.ms"),
                    1, 1e-8);
    assert_exactly(field_number(run->json, "machine.peaks.gflops.int8"), 80000);
    assert_contains(run->output, "% f32");
    assert_contains(run->output, "% memory");
    assert_lacks(run->output, "faster than its roof");

    assert_int_equal(rename("result.json", "kept.json"), 0);
    assert_contains(tool_shell("DNNPROBE_PEAKS=kept.json \"$DNNPROBE\" info")->output,
                    "L2       20000 GB/s read, 10000 written, 25000 together; holds 1 MB");
    assert_contains(tool_run(NULL, "--mode=P " TIMED " --matmul 100x100:100x100")->output,
                    "\n    roof: ");
    run = tool_shell("\"$DNNPROBE\" --mode=P " TIMED
                     " --perf-template=is,%%limit%%,%%roof%% --matmul 100x100:100x100");
    assert_contains(run->output, "is,compute,");
    assert_lacks(run->output, "roof: ");
    assert_contains(
        tool_run(NULL, "compare --by=dt --dt=f32,u8:s8:f32 " TIMED " --matmul 100x100:100x100")
            ->output,
        "% int8");
}

TEST(a_share_is_never_clamped_and_peaks_may_be_left_out) {
    static const char *const bad[][2] = {
        {"{", "line 1"},
        {"{\"levels\": []}", "no \"gflops\""},
        {"{\"threads\": -1}", "\"threads\" must be a number"},
        {"{\"gflops\": {\"f33\": 1}}", "f33"},
        {"{\"gflops\": {\"f32\": -1}}", "\"f32\" must be a number"},
        {"{\"gflops\": {}, \"levels\": [{\"name\": \"L1\", \"gbps\": 1}, {}]}",
         "level 1: \"bytes\""}};
    static const char command[] =
        "\"$DNNPROBE\" run " TIMED " --json=result.json --matmul --dt=f32,u8:s8:f32 8x8:8x8";
    tool_write_text(
        "peaks.json",
        "{\"gflops\": {\"f32\": 1e-6}, \"levels\": [{\"name\": \"memory\", \"gbps\": 1}]}");
    const struct tool_run *run = tool_shell("DNNPROBE_PEAKS=peaks.json %s", command);
    assert_int_equal(run->code, 0);
    assert_true(tool_number(run, 0, "roof.share") > 2);
    assert_contains(run->output, "faster than its roof");
    assert_false(tool_has(run, 1, "roof"));
    run = tool_shell("DNNPROBE_PEAKS=none %s", command);
    assert_false(tool_has(run, 0, "roof"));
    assert_null(field_get(run->json, "machine.peaks"));
    for (int i = 0; i < COUNT_OF(bad); i++) {
        tool_write_text("peaks.json", bad[i][0]);
        run = tool_shell("DNNPROBE_PEAKS=peaks.json %s", command);
        assert_int_equal(run->code, 2);
        assert_contains(run->output, "DNNPROBE_PEAKS=peaks.json: ");
        assert_contains(run->output, bad[i][1]);
    }
}

TEST(a_report_keeps_the_peaks_and_leaves_out_a_damaged_share) {
    const struct tool_run *run =
        tool_shell("\"$DNNPROBE\" run --mode=C --json=checked.json --matmul 2x2:2x2 && "
                   "\"$DNNPROBE\" run " TIMED " --json=timed.json --matmul 100x100:100x100 && "
                   "\"$DNNPROBE\" report checked.json timed.json --json=result.json --junit=-");
    assert_exactly(field_number(run->json, "machine.peaks.gflops.int8"), 80000);
    assert_contains(run->output, "roof: ");
    run = tool_shell("sed -i 's/\"share\": *[-+.e0-9]*/\"share\": \"nan\"/' timed.json && "
                     "\"$DNNPROBE\" report timed.json --junit=- && "
                     "\"$DNNPROBE\" report timed.json --markdown=-");
    assert_int_equal(run->code, 0);
    assert_lacks(run->output, "nan%");
}

TEST(replay_ranks_cases_by_the_time_that_could_be_won) {
    tool_shell("for n in 1 2 3 4 5 6 7; do for call in $(seq $((n * n))); do "
               "echo onednn_verbose,v1,primitive,exec,cpu,matmul,jit,undef,src:f32::blocked:ab::f0 "
               "wei:f32::blocked:ab::f0 dst:f32::blocked:ab::f0,,,${n}x4:4x8,1e-$n; done; done "
               ">model.log");
    const struct tool_run *run = tool_run(NULL, "replay " TIMED " model.log");
    double gains[7];
    double total_ms = 0;
    assert_int_equal(tool_case_count(run), COUNT_OF(gains));
    for (int i = 0; i < COUNT_OF(gains); i++) {
        total_ms += gains[i] = tool_number(run, i, "roof.gain_ms");
        assert_near(gains[i] / tool_number(run, i, "calls") /
                        (tool_number(run, i, "time.median_ms") - tool_number(run, i, "roof.ms")),
                    1, 1e-8);
    }
    const json_t *findings = field_get(run->json, "findings");
    const json_t *finding = NULL;
    for (size_t i = 0; i < json_array_size(findings); i++) {
        if (strcmp(field_text(json_array_get(findings, i), "kind"), "headroom") == 0)
            finding = json_array_get(findings, i);
    }
    assert_near(field_number(finding, "gain_ms") / total_ms, 1, 1e-8);
    assert_true(json_is_true(field_get(finding, "has_more")));
    for (size_t rank = 0; rank < 5; rank++) {
        int best = 0;
        for (int i = 0; i < COUNT_OF(gains); i++)
            best = gains[i] > gains[best] ? i : best;
        assert_string_equal(field_text(json_array_get(field_get(finding, "examples"), rank), "id"),
                            tool_text(run, best, "id"));
        gains[best] = 0;
    }
    assert_contains(run->output, "Kernels at their roofs would win at most");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(work_that_a_kernel_may_leave_out_is_not_counted),
        cmocka_unit_test(a_case_without_a_sound_count_has_no_roof),
        cmocka_unit_test(windows_touch_what_a_plain_loop_touches),
        cmocka_unit_test(the_type_is_that_in_which_a_kernel_may_multiply),
        cmocka_unit_test(a_graph_may_multiply_before_it_dequantises),
        cmocka_unit_test(a_graphs_constants_count_as_what_the_library_may_keep),
        cmocka_unit_test(only_what_no_cache_can_hold_counts_against_memory),
        cmocka_unit_test(a_plugin_is_held_to_all_that_it_can_use),
        cmocka_unit_test(the_share_is_in_the_json_and_on_the_console),
        cmocka_unit_test(a_share_is_never_clamped_and_peaks_may_be_left_out),
        cmocka_unit_test(a_report_keeps_the_peaks_and_leaves_out_a_damaged_share),
        cmocka_unit_test(replay_ranks_cases_by_the_time_that_could_be_won),
    };
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}

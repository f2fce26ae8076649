// `dnnprobe replay`, and logs as an input of the other commands.
#include "support/testing.h"

#include "results/field.h"
#include "support/tool.h"

#define V1 "onednn_verbose,v1,primitive,exec,cpu,"
#define PAIR "src:f32::blocked:ba::f0 dst:f32::blocked:ab::f0"
#define PASS                                                                                       \
    V1 "reorder,jit:uni,undef," PAIR ",,,4x8,1\n" V1                                               \
       "matmul,elder:jit,undef,src:f32::blocked:ab::f0 wei:f32::blocked:ab::f0 "                   \
       "dst:f32::blocked:ab::f0,,,2x4:4x8,7\n" V1 "zero_pad,jit,undef," PAIR ",,,2x8,2\n"
#define QUICK "--max-ms-per-prb=5 --threads=1"

static void write_model(void) {
    tool_write_text("model.log", "starting\n" PASS PASS PASS V1 "reorder,jit:u");
}

// Sentences are wrapped wherever they reach the margin.
static void assert_says(const struct tool_run *run, const char *sentence) {
    struct text joined = {0};
    for (const char *at = run->output; *at; at += strspn(at, " \n")) {
        const size_t length = strcspn(at, " \n");
        text_printf(&joined, "%.*s ", (int)length, at);
        at += length;
    }
    assert_contains(text_string(&joined), sentence);
    text_free(&joined);
}

TEST(every_line_is_accounted_for) {
    write_model();
    const struct tool_run *run = tool_run(NULL, "replay " QUICK " model.log");
    static const char *const rows[][2] = {
        {"matmul", "PASSED"}, {"zeropad", "SKIPPED"}, {"reorder", "PASSED"}};
    assert_int_equal(run->code, 0);
    assert_int_equal(tool_case_count(run), 3);
    for (int i = 0; i < COUNT_OF(rows); i++) {
        assert_string_equal(tool_text(run, i, "op"), rows[i][0]);
        assert_string_equal(tool_text(run, i, "status"), rows[i][1]);
        assert_exactly(tool_number(run, i, "calls"), 3);
    }
    assert_near(tool_number(run, 0, "logged.share"), 0.7, 1e-9);
    assert_exactly(tool_number(run, 0, "line"), 3);
    assert_says(run, "70.0% 3 7.00 ms");
    assert_says(run, "zero_pad): 3 calls in 1 case, 6.00 ms, 20.0% of the logged time");
    assert_says(run, "model.log, line 11: it is cut short");
    assert_says(run, "Weights that are repacked on every call: 3 calls in 1 case");
    assert_says(run, "matmul: elder:jit in the log");
    assert_near(field_number(json_array_get(field_get(run->json, "totals"), 0), "ms"),
                3 * (tool_number(run, 0, "time.median_ms") + tool_number(run, 2, "time.median_ms")),
                1e-6);
    assert_int_equal(rename("result.json", "kept.json"), 0);
    assert_says(tool_run(NULL, "report kept.json"), "repacked on every call: 3 calls");
}

TEST(a_log_is_a_file_a_pipe_or_pasted_text) {
    write_model();
    const struct tool_run *run = tool_run(NULL, "replay --mode=L model.log - <model.log");
    assert_int_equal(tool_case_count(run), 3);
    assert_exactly(tool_number(run, 0, "calls"), 6);
    assert_exactly(tool_number(tool_run(NULL, "run --mode=L \"$(cat model.log)\""), 0, "calls"), 3);
    tool_shell("cp model.log MODEL.LOG");
    assert_exactly(tool_number(tool_run(NULL, "run --mode=L MODEL.LOG"), 0, "calls"), 3);
    run = tool_run(NULL, "--log=model.log --reorder 5");
    assert_int_equal(tool_case_count(run), 4);
    assert_contains(run->output, "model.log, line 11 is unreadable");
    run = tool_run(NULL, "run --mode=L --match=matmul --wtag=any --log=model.log");
    assert_string_equal(tool_text(run, 0, "id"), "--matmul --stag=ab --dtag=ab 2x4:4x8");
    assert_says(run, "Not selected, or not reached: 2 of the cases");
}

TEST(what_is_no_log_gets_a_hint) {
    static const char *const rows[][2] = {
        {"replay", "ONEDNN_VERBOSE=1"},
        {"replay prose", "no verbose lines of oneDNN; record a log with 'ONEDNN_VERBOSE=1"},
        {"replay - </dev/null", "standard input: it has no verbose lines"},
        {"replay header", "none for a call"},
        {"run --log=cut", "none of its 1 calls can be read; line 1"},
        {"replay packed", "gzip -dc"},
        {"replay absent", "cannot read absent"},
        {"replay .", "is a folder"},
        {"replay model.log --matmul 2x3:3x4", "only logs"},
        {"replay model.log --yaml=model.log", "would overwrite an input"},
        {"--batch=list", "for the command line"},
    };
    write_model();
    tool_write_text("prose", "loss: 0.1\n");
    tool_write_text("header", "onednn_verbose,v1,info,oneDNN v3.9.0 (commit x)\n");
    tool_write_text("cut", V1 "matmul");
    tool_write_text("packed", "\x1F\x8B\x08");
    tool_write_text("list", "--log=model.log");
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const struct tool_run *run = tool_run(NULL, "%s", rows[i][0]);
        assert_int_equal(run->code, 2);
        assert_contains(run->output, rows[i][1]);
    }
}

TEST(a_logs_text_stays_text) {
    tool_write_text("odd.log", V1 "reorder,<b>\033]0;x\a\xFF,undef," PAIR ",,,4x8,1\n" V1
                                  "reorder,x,undef,\033c<i>,,,4x8,1\n");
    const struct tool_run *run = tool_run(NULL, "replay --mode=C odd.log --html=odd.html");
    assert_int_equal(run->code, 0);
    assert_contains(run->output, "<b>\\x1b]0;x");
    assert_lacks(run->output, "\033");
    run = tool_shell("cat odd.html");
    assert_contains(run->output, "&lt;b&gt;");
    assert_lacks(run->output, "<i>");
}

TEST(the_cases_can_be_kept_as_a_case_file) {
    write_model();
    json_t *first = json_incref(tool_run(NULL, "replay --mode=L model.log --yaml=kept.yaml")->json);
    const struct tool_run *run = tool_run(NULL, "run kept.yaml " QUICK);
    assert_int_equal(run->code, 0);
    assert_int_equal(tool_case_count(run), 3);
    for (int i = 0; i < 3; i++) {
        const json_t *entry = json_array_get(field_get(first, "cases"), (size_t)i);
        assert_string_equal(tool_text(run, i, "id"), field_text(entry, "id"));
        assert_exactly(tool_number(run, i, "calls"), 3);
    }
    assert_string_equal(tool_text(run, 0, "status"), "PASSED");
    assert_says(run, "This run, weighted by calls:");
    json_decref(first);
}

TEST(the_librarys_own_log_replays_as_the_same_cases) {
    static const char *const lines[] = {
        "--conv --dir=BWD_WB --stag=acdb g2mb1ic8ih9oc4oh4kh3sh2ph0",
        "--deconv --dir=FWD_I --attr-post-ops=sum:0.5+relu:0.25 ic3iw5oc4ow7kw3pw0",
        "--ip --dir=FWD_D --wtag=ba --attr-scratchpad=user mb3ic5oc7",
        "--matmul --bia-dt=f32 --strides=64x8x1:: --attr-post-ops=mul:f32:5 2x3x4:1x4x5",
        "--pool --dir=FWD_I --dt=u8:u8 --tag=acdb --alg=avg_p ic4ih6oh3kh2sh2ph0",
        "--eltwise --alg=linear --alpha=2 --beta=-0.5 3x4",
        "--binary --sdt=u8:s8 --alg=mul 3x4:1x4",
        "--reorder --ddt=s8 --dtag=aBc8b --attr-scales=dst:common:2 2x3x4",
    };
    for (int i = 0; i < COUNT_OF(lines); i++) {
        const struct tool_run *run = tool_run(
            NULL,
            "--mode=R --onednn-verbose=2 %s | \"$DNNPROBE\" replay --mode=C - --csv=again.csv",
            lines[i]);
        assert_int_equal(run->code, 0);
        assert_says(run, "Every kernel here is the one in the log");
        assert_says(run, lines[i]);
        assert_says(run, "1 case in");
    }
}

TEST(a_reference_kernel_gets_a_cure) {
    tool_require("avx2");
    tool_write_text(
        "slow.log",
        "onednn_verbose,v1,info,oneDNN v3.7.1 (commit x)\n"
        "onednn_verbose,v1,info,cpu,isa:Intel AVX2\n" V1
        "convolution,ref:any,forward_inference,src:u8::blocked:acdb::f0 "
        "wei:s8:a:blocked:abcde::f0 bia:undef::undef::: dst:u8::blocked:acdb::f0,,"
        "alg:convolution_direct,g4mb1_ic24oc24_ih6oh6kh3sh1dh0ph1_iw6ow6kw3sw1dw0pw1,9\n");
    const struct tool_run *run =
        tool_run("stall-reference", "replay --threads=1 --max-ms-per-prb=30 slow.log");
    assert_int_equal(run->code, 0);
    assert_says(run, "Reference kernels: 1 call in 1 case, 9.00 ms, 100.0%");
    assert_says(run, "Cure");
    assert_says(run, "It keeps the result");
    assert_says(run, "Most ops are called only once");
}

TEST(a_comparison_ends_with_the_total_of_all_calls) {
    write_model();
    const struct tool_run *run = tool_run(
        NULL, "compare --max-ms-per-prb=20 --threads=1,2 --log=model.log --yaml=once.yaml");
    const json_t *total = json_array_get(field_get(run->json, "totals"), 0);
    assert_int_equal(run->code, 0);
    assert_int_equal(field_integer(total, "calls"), 6);
    assert_near(field_number(total, "ms"),
                3 * (tool_number(run, 1, "time.median_ms") + tool_number(run, 5, "time.median_ms")),
                1e-6);
    assert_says(run, "--threads=2 against --threads=1, weighted by calls:");
    assert_says(run, "Not run: 3 calls in 1 case");
    assert_int_equal(tool_case_count(tool_run(NULL, "run --mode=L once.yaml")), 3);
}

TEST(an_upgrade_that_slows_the_model_exits_3) {
    write_model();
    const struct tool_run *run = tool_run(
        "stall-optimised", "compare --threads=1 --max-ms-per-prb=50 --lib= --log=model.log");
    assert_int_equal(run->code, 3);
    assert_string_equal(field_text(json_array_get(field_get(run->json, "totals"), 0), "verdict"),
                        "slower");
    assert_says(run, "and all calls together");
}

// One case is twice as slow, and another is the same. Both take 1 ms with the old library.
static const struct tool_run *judge(int slower_calls, int same_calls) {
    static const char format[] =
        "{\"id\": \"%d\", \"status\": \"PASSED\", \"calls\": %d, \"contest\": \"c\", "
        "\"contender\": \"new\", \"time\": {\"median_ms\": %d}, \"versus\": {\"contender\": "
        "\"old\", "
        "\"ratio\": %d, \"low\": %d, \"high\": %d.01, \"threshold\": 10}}";
    struct text text = {0};
    text_add(&text, "{\"schema\": 1, \"cases\": [");
    text_printf(&text, format, 0, slower_calls, 2, 2, 2, 2);
    text_add(&text, ",");
    text_printf(&text, format, 1, same_calls, 1, 1, 1, 1);
    text_add(&text, "]}");
    tool_write_text("stored.json", text.data);
    text_free(&text);
    return tool_run(NULL, "report stored.json");
}

TEST(a_model_is_slower_only_if_its_calls_together_are) {
    const struct tool_run *run = judge(1, 99);
    assert_int_equal(run->code, 0);
    assert_says(run,
                "101 ms against 100 ms for 100 calls, 1.01 times the time (1.01 to 1.02): same");
    run = judge(50, 50);
    assert_int_equal(run->code, 3);
    assert_says(run, "1.50 times the time (1.50 to 1.51): slower");
    assert_string_equal(tool_text(run, 0, "gate"), "slower");
    assert_false(tool_has(run, 1, "gate"));
}

// The finding of this kind, or NULL.
static const json_t *finding(const struct tool_run *run, const char *kind) {
    const json_t *findings = field_get(run->json, "findings");
    for (size_t i = 0; i < json_array_size(findings); i++) {
        if (strcmp(field_text(json_array_get(findings, i), "kind"), kind) == 0)
            return json_array_get(findings, i);
    }
    return NULL;
}

static const char *finding_text(const struct tool_run *run, const char *kind) {
    if (!finding(run, kind))
        fail_msg("there is no finding %s:\n%s", kind, run->output);
    return field_text(finding(run, kind), "text");
}

static const struct tool_run *replay(const char *options, const char *log) {
    tool_write_text("a.log", log);
    const struct tool_run *run = tool_run(NULL, "replay a.log %s", options);
    if (run->code)
        fail_msg("%s", run->output);
    return run;
}

#define SAYS(what) "onednn_verbose,v1,primitive," what
#define MATRICES "src:f32::blocked:ab::f0 wei:f32::blocked:ab::f0 dst:f32::blocked:ab::f0"
#define PRODUCT(kernel, sizes) "cpu,matmul," kernel ",undef," MATRICES ",,," sizes
#define RELU "cpu,eltwise,x,forward_inference,data:f32::blocked:a::f0,,alg:eltwise_relu,5"

TEST(a_call_that_never_ran_is_replayed_and_reported) {
    const struct tool_run *run =
        replay("--mode=C --junit=a.xml --markdown=a.md",
               SAYS("exec,") RELU ",1\n" SAYS("create:cache_miss,") PRODUCT("x", "2x4:4x8") ",9\n");
    assert_int_equal(tool_case_count(run), 2);
    assert_string_equal(tool_text(run, 1, "status"), "PASSED");
    assert_true(tool_has(run, 1, "logged.never_ran"));
    assert_false(tool_has(run, 1, "logged.median_ms") || tool_has(run, 1, "calls"));
    assert_exactly(field_number(run->json, "log.total_ms"), 1);
    assert_contains(finding_text(run, "never-ran"), "a crash or a hang looks like this");
    assert_says(run, "a.log, line 2: --matmul");
    assert_string_equal(tool_shell("grep -l 'Created but never run' a.xml a.md")->output,
                        "a.xml\na.md\n");
    assert_says(tool_shell("\"$DNNPROBE\" --log=a.log"),
                "line 2: this matmul was created, but never");
    assert_says(tool_shell("\"$DNNPROBE\" run --mode=L a.log"), "Created but never run");
}

TEST(a_refusal_comes_with_its_logged_reason) {
#define DECLINED SAYS("create:dispatch,matmul,") PRODUCT("brg", "2x4:4x8") ",odd isa,src/a.cpp:3\n"
    const struct tool_run *run = replay("--mode=C", DECLINED);
    assert_all_end_as(run, "PASSED");
    assert_says(run, "brg declined it: odd isa (src/a.cpp:3)");
    assert_null(finding(run, "no-reference-kernels"));
    assert_null(finding(run, "other-kernels"));
    run = replay("--mode=L", DECLINED SAYS("exec,") PRODUCT("ref:any", "2x4:4x8") ",1\n");
    assert_null(finding(run, "declined"));
    assert_says(run, "on ref:any brg declined it: odd isa");
    run = replay("", SAYS("create:check,matmul,odd <mask>,src/b.cpp:4\n"));
    assert_all_end_as(run, "SKIPPED");
    assert_non_null(finding(run, "refused"));
    assert_says(run, "line 1: matmul: odd <mask> (src/b.cpp:4)");
}

TEST(a_call_without_a_time_has_no_share) {
    const struct tool_run *run = replay(QUICK, SAYS("exec,") RELU "\n");
    assert_all_end_as(run, "PASSED");
    assert_false(tool_has(run, 0, "logged.median_ms"));
    assert_says(run, "It has no times. Replayed: 1 call in 1 case. Every line");
    assert_says(run, "kernel here - 1 - ");
    assert_lacks(run->output, "% of the logged");
}

TEST(a_model_that_trains_is_not_told_to_freeze) {
    const struct tool_run *run = replay("--mode=L", PASS PASS);
    assert_contains(finding_text(run, "repacked-weights"), "freeze");
    run = replay("--mode=L", PASS PASS V1 "teleport,x,backward_data,,,,4,1\n");
    assert_contains(finding_text(run, "repacked-weights"), "backward passes");
    assert_lacks(run->output, "freeze");
}

#define AT(stamp, ms) "onednn_verbose,v1," stamp ",primitive,exec," RELU "," ms "\n"

TEST(timestamps_tell_how_much_of_the_model_is_logged) {
    const struct tool_run *run =
        replay("--mode=L", AT("100.0", "1") AT("133.0", "1") AT("166.0", "1") AT("199.0", "1"));
    assert_near(field_number(run->json, "log.span.share"), 0.04, 1e-9);
    assert_says(run, "100.0% of the logged time and 4.0% of the wall time");
    assert_contains(finding_text(run, "coverage"), "most of the model does not use oneDNN");
    assert_contains(finding_text(run, "coverage"), "no matmul");
    run = replay("--mode=L", AT("100.0", "9") AT("9100.0", "9") AT("9110.0", "9"));
    assert_contains(finding_text(run, "coverage"), "before line 2, may be loading");
    assert_lacks(finding_text(run, "coverage"), "most of the model");
    run = replay("--mode=L", AT("100.0", "9") AT("101.0", "9"));
    assert_contains(finding_text(run, "coverage"), "they overlap");
    assert_lacks(run->output, "180");
}

TEST(weights_beyond_the_cache_are_timed_cold) {
    // Each pass reads 2 GiB of weights.
    tool_shell("for pass in 1 2; do echo '" SAYS("exec,")
                   PRODUCT("x", "1x3:3x4") ",0.001'; yes '" SAYS("exec,")
                       PRODUCT("x", "1x1024:1024x2048") ",1' | head -256; done >big.log");
    const struct tool_run *run = tool_run(NULL, "replay big.log " QUICK);
    assert_contains(finding_text(run, "cold-weights"), "A pass reads 2.15 GB");
    assert_contains(finding_text(run, "cold-weights"), "512 calls take");
    assert_true(tool_number(run, 0, "time.cold_ms") > 0);
    assert_says(run, "in a loop with warm caches");
    run = tool_run(NULL, "replay big.log --cold-cache=wei " QUICK);
    assert_false(tool_has(run, 0, "time.cold_ms"));
    assert_contains(finding_text(run, "cold-weights"), "514 calls take");
    assert_says(run, "in a loop with cold weights");
    assert_lacks(run->output, "warm");
    assert_null(finding(replay("--mode=L", PASS PASS), "cold-weights"));
}

TEST(findings_claim_nothing_of_what_was_left_out) {
    const struct tool_run *run = replay("--mode=L --match=eltwise", SAYS("exec,") RELU
                                        ",1\n" SAYS("exec,") PRODUCT("ref:any", "2x4:4x8") ",1\n");
    assert_null(finding(run, "no-reference-kernels"));
    run = replay("--mode=C", "onednn_verbose,v1,info,cpu,isa:Intel AVX10.2 and Intel AMX\n" PASS);
    assert_lacks(finding_text(run, "other-kernels"), "holds the library");
    write_model();
    run =
        tool_shell("for log in a model; do \"$DNNPROBE\" replay --mode=L $log.log --json=$log.json "
                   ">out; done; \"$DNNPROBE\" report a.json model.json");
    assert_says(run, "Merged from other logs, and left out here: 3 of the cases");
    assert_lacks(run->output, "repacked");
}

TEST(frameworks_logs_get_findings_that_hold) {
    static const char *const rows[][3] = {
        {"lstm", "repacked on every call: 12 calls", "recur"},
        {"train_bn", "The log has backward passes", "freeze"},
        {"ov_resnet18_int8", "done once: 21 calls in 12 cases", "recur"},
        {"vit_f32_timestamps", "2.6% of the 3.42 s", "cache"},
    };
    tool_require("shared");
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const struct tool_run *run = tool_run(
            NULL, "replay --mode=L \"$SOURCE_ROOT/../shared/reports/logs/%s.log\"", rows[i][0]);
        assert_says(run, rows[i][1]);
        assert_lacks(run->output, rows[i][2]);
    }
}

TEST(frameworks_logs_add_up) {
    tool_require("shared");
    const struct tool_run *run =
        tool_shell("for log in \"$SOURCE_ROOT\"/../shared/logs/*.log; do \"$DNNPROBE\" replay "
                   "--mode=L \"$log\" "
                   ">out; grep -q \"^The log has $(grep -c ,exec, \"$log\") calls\" out && "
                   "grep -q 'Every line of a call was read' out && echo right || echo \"$log\"; "
                   "done | sort -u");
    assert_string_equal(run->output, "right\n");
    run = tool_run(NULL, "replay --mode=L \"$SOURCE_ROOT/../shared/logs/torch_resnet18.log\"");
    assert_says(run, "Weights that are repacked on every call: 60 calls in 11 cases");
    run = tool_run(NULL, "replay --mode=L \"$SOURCE_ROOT/../shared/logs/torch_int8_resnet18.log\"");
    assert_lacks(run->output, "repacked");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_line_is_accounted_for),
        cmocka_unit_test(a_log_is_a_file_a_pipe_or_pasted_text),
        cmocka_unit_test(what_is_no_log_gets_a_hint),
        cmocka_unit_test(a_logs_text_stays_text),
        cmocka_unit_test(the_cases_can_be_kept_as_a_case_file),
        cmocka_unit_test(the_librarys_own_log_replays_as_the_same_cases),
        cmocka_unit_test(a_reference_kernel_gets_a_cure),
        cmocka_unit_test(a_comparison_ends_with_the_total_of_all_calls),
        cmocka_unit_test(an_upgrade_that_slows_the_model_exits_3),
        cmocka_unit_test(a_model_is_slower_only_if_its_calls_together_are),
        cmocka_unit_test(a_call_that_never_ran_is_replayed_and_reported),
        cmocka_unit_test(a_refusal_comes_with_its_logged_reason),
        cmocka_unit_test(a_call_without_a_time_has_no_share),
        cmocka_unit_test(a_model_that_trains_is_not_told_to_freeze),
        cmocka_unit_test(timestamps_tell_how_much_of_the_model_is_logged),
        cmocka_unit_test(weights_beyond_the_cache_are_timed_cold),
        cmocka_unit_test(findings_claim_nothing_of_what_was_left_out),
        cmocka_unit_test(frameworks_logs_get_findings_that_hold),
        cmocka_unit_test(frameworks_logs_add_up),
    };
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}

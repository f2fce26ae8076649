// What the lines of a verbose log say together: how far each call got, and how the model runs.
#include "support/logs.h"

#define SAYS(what) "onednn_verbose,v1,primitive," what
#define CREATION(how) SAYS(how) ",cpu,matmul,gemm:jit,undef," MATRICES ",,,2x4:4x8,"
#define CREATED CREATION("create:cache_miss") "7\n"
#define FUNCTION V1 "eltwise,x,forward_inference,data:f32::blocked:a::f0,,alg:eltwise_relu,5,1\n"

TEST(creations_stand_in_only_for_want_of_executions) {
    const struct logged_case *logged = read_one(CREATED CREATION(
        "create:nested_primitive_cache_hit") "1\n" CREATION("create_nested:cache_miss") "1\n");
    assert_true(logged->is_creation);
    assert_int_equal(logged->calls, 2);
    assert_exactly(logged->total_ms, 8);
}

TEST(a_creation_is_matched_with_its_execution) {
    static const struct {
        const char *text;
        int64_t calls;
        bool ends_log;
    } rows[] = {
        {CREATED PRODUCT "1\n", 1, false},
        {FUNCTION CREATED TRANSPOSE "1\n", 0, true},
        {CREATED FUNCTION, 0, false},
        {CREATED PRODUCT "1\n" CREATED, 1, true},
        {SAYS("create:cache_miss") ",cpu,matmul,gemm:jit,undef," MATRICES ",,,*x4:4x8,7\n" PRODUCT
                                   "1\n",
         1, false},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const struct log *log = read_log(rows[i].text);
        const struct logged_case *logged = find_case(PLAIN_MATMUL " 2x4:4x8");
        assert_int_equal(logged->calls, rows[i].calls);
        assert_int_equal(logged->stage, rows[i].calls ? CALL_EXECUTED : CALL_CREATED);
        assert_int_equal(logged->ends_log, rows[i].ends_log);
        assert_false(logged->is_creation);
        assert_int_equal(log->count, log->calls + !rows[i].calls);
        assert_exactly(log->total_ms, (double)log->calls);
    }
}

#define ANY(type) "src:" type ":a:any:any::f0 wei:" type ":a:any:any::f0 dst:" type ":a:any:any::f0"
#define CHOSEN "src:f32:a:blocked:ab::f0 wei:f32:a:blocked:ba::f0 dst:f32:a:blocked:ab::f0"
#define DECLINE(kernel, type, reason)                                                              \
    SAYS("create:dispatch,matmul,cpu,matmul,")                                                     \
    kernel ",undef," ANY(type) ",,,2x4:4x8," reason ",src/a.cpp:12\n"

TEST(dispatch_lines_give_the_call_and_the_reasons) {
    const struct logged_case *logged = read_one(DECLINE("brg", "bf16", "unsupported isa") DECLINE(
        "brg", "bf16", "unsupported isa") DECLINE("ref", "bf16", "f,t,l padding"));
    assert_string_equal(logged->line, "--matmul --dt=bf16:bf16:bf16 2x4:4x8");
    assert_int_equal(logged->stage, CALL_DECLINED);
    assert_string_equal(logged->kernel, "");
    assert_false(logged->is_reference_kernel);
    assert_int_equal(logged->declines.count, 2);
    assert_int_equal(logged->declines.at[0].count, 2);
    assert_string_equal(logged->declines.at[1].subject, "ref");
    assert_string_equal(logged->declines.at[1].reason, "f,t,l padding");
    assert_string_equal(logged->declines.at[1].source, "src/a.cpp:12");

    logged = read_one(DECLINE("brg", "f32", "no") V1 "matmul,x,undef," CHOSEN ",,,2x4:4x8,1\n");
    assert_int_equal(logged->calls, 1);
    assert_string_equal(logged->declines.at[0].reason, "no");

    // An inner product tries out a matmul on its own weights, but not one of another type.
    read_log(DECLINE("brg", "f16", "no") DECLINE("brg", "f32", "no") V1
             "inner_product,x,forward_inference," CHOSEN ",,,mb2ic4oc8,1\n");
    assert_int_equal(current.count, 2);
    assert_int_equal(find_case("--matmul --dt=f16")->calls, 0);

    logged = read_one(SAYS(
        "create:dispatch,binary,cpu,binary,x,undef,src:f32::blocked:ab::f0 ") "src:f32:a:any:any::"
                                                                              "f0 "
                                                                              "dst:f32:a:any:any::"
                                                                              "f0,,alg:binary_add,"
                                                                              "4x5:4x1");
    assert_null(logged->obstacle);
}

TEST(a_reason_without_a_call_is_kept) {
    const struct logged_case *logged =
        read_one(SAYS("create:check,matmul,bad, bad mask,a.cpp:7,,"));
    assert_contains(logged->obstacle, "oneDNN logged: bad, bad mask");
    assert_true(current.remarks.at[0].ends_log);
    read_one(SAYS("create:check,matmul,bad mask,a.cpp:7\n") PRODUCT
             "1\nonednn_verbose,v1,common,error,runtime,no device,b.cpp:8\n"
             "onednn_verbose,v1,graph,create:dispatch,pattern_matcher,sdp,dnnl_backend\n");
    assert_int_equal(current.remarks.count, 2);
    assert_false(current.remarks.at[0].ends_log);
    assert_int_equal(current.remarks.at[1].kind, REMARK_ERROR);
    assert_string_equal(current.remarks.at[1].reason, "no device");
}

#define REORDER(from, to, sizes)                                                                   \
    V1 "reorder,x,undef,src:f32::blocked:" from "::f0 dst:f32::blocked:" to "::f0,,," sizes ",1\n"
#define MATMUL(sizes) V1 "matmul,x,undef," MATRICES ",,," sizes ",1\n"
#define BATCHED(sizes)                                                                             \
    V1 "matmul,x,undef,src:f32::blocked:abc::f0 wei:f32::blocked:abc::f0 "                         \
       "dst:f32::blocked:abc::f0,,," sizes ",1\n"
#define LSTM(steps)                                                                                \
    V1 "rnn,x,forward_inference,src_layer:f32::blocked:abc::f0 "                                   \
       "wei_layer:f32:a:blocked:abdEc32e::f0 wei_iter:f32:a:blocked:abdEc32e::f0 "                 \
       "dst_layer:f32::blocked:abc::f0,,alg:vanilla_lstm direction:bidirectional_sum "             \
       "activation:undef flags:,l1t" steps "mb1sic64slc32dhc64dic64,1\n"
#define PACK REORDER("ba", "ab", "4x8")
#define BLOCK REORDER("ab", "BA16a16b", "4x8")
#define PACK_LSTM REORDER("abdec", "abdEc32e", "1x2x32x4x64")
#define LAYER MATMUL("2x4:4x8")
#define STEM MATMUL("2x3:3x4")
#define TWICE(lines) lines lines

TEST(the_order_of_calls_tells_which_reorders_recur) {
    static const struct {
        const char *lines[2];
        enum recurrence recurrence;
        bool packs_weights;
    } rows[] = {
        {{PACK LAYER PACK LAYER PACK LAYER}, RECURS, true},
        {{PACK PACK PACK LAYER LAYER LAYER}, DONE_ONCE, true},
        // Two equal layers, which pack in the first of two passes; in each process; in a prefill.
        {{TWICE(PACK LAYER) TWICE(LAYER)}, DONE_ONCE, true},
        {{TWICE(PACK LAYER) TWICE(LAYER) START, TWICE(PACK LAYER) TWICE(LAYER)}, DONE_ONCE, true},
        {{TWICE(PACK MATMUL("9x4:4x8")), TWICE(TWICE(LAYER))}, DONE_ONCE, true},
        // One pass cannot tell, and two can.
        {{STEM TWICE(PACK LAYER)}, MAY_RECUR, true},
        {{TWICE(STEM TWICE(PACK LAYER))}, RECURS, true},
        // One pass that shows in its last layer, and one of each of two processes at once.
        {{TWICE(PACK LAYER) STEM}, MAY_RECUR, true},
        {{START START TWICE(STEM), TWICE(TWICE(PACK LAYER))}, MAY_RECUR, true},
        // Packing for each new batch size is not packing on every call.
        {{PACK TWICE(TWICE(LAYER)), PACK TWICE(MATMUL("9x4:4x8"))}, RECURS, false},
        {{PACK_LSTM LSTM("5") PACK_LSTM LSTM("6") PACK_LSTM LSTM("7")}, RECURS, true},
        {{TWICE(TRANSPOSE "1\n" LAYER)}, RECURS, false},
        {{TWICE(LAYER TRANSPOSE "1\n")}, RECURS, false},
        {{TWICE(LAYER REORDER("ab", "ba", "2x8")) TWICE(STEM) STEM}, RECURS, false},
        {{LAYER LAYER TRANSPOSE "1\n"}, DONE_ONCE, false},
        // Neither a batch of matrices nor what may be the src counts as weights.
        {{TWICE(REORDER("acb", "abc", "3x4x8") BATCHED("3x2x4:3x4x8"))}, RECURS, false},
        {{TWICE(REORDER("ba", "ab", "4x4") MATMUL("4x4:4x4"))}, RECURS, false},
        // Logs without ops.
        {{TWICE(BLOCK) REORDER("ab", "BA16a16b", "5x8") BLOCK}, DONE_ONCE, false},
        {{TWICE(TWICE(BLOCK))}, MAY_RECUR, false},
        {{TWICE(REORDER("abc", "aBc8b", "1x8x3"))}, RECURS, false},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        char text[8192];
        text_format(text, sizeof text, "%s%s", rows[i].lines[0],
                    rows[i].lines[1] ? rows[i].lines[1] : "");
        read_log(text);
        const struct logged_case *reorder = find_case("--reorder");
        if (reorder->recurrence != rows[i].recurrence ||
            reorder->packs_weights != rows[i].packs_weights)
            fail_msg("row %d: %d, %d", i, reorder->recurrence, reorder->packs_weights);
    }
}

TEST(training_shows_in_directions_or_in_the_sizes_of_matmuls) {
    assert_false(read_log(LAYER MATMUL("2x8:8x4") TWICE(MATMUL("4x4:4x4")))->model.trains);
    assert_true(read_log(LAYER MATMUL("2x8:8x4") MATMUL("4x2:2x8"))->model.trains);
    assert_true(read_log(V1 "teleport,x,backward_data,,,,4,1\n")->model.trains);
}

TEST(a_pass_reads_the_weights_of_all_its_layers) {
    const struct log *log = read_log(TWICE(STEM TWICE(LAYER) BATCHED("3x2x4:3x4x8")));
    assert_exactly(log->model.pass_bytes, 4 * (3 * 4 + 2 * 4 * 8));
    assert_exactly(log->model.shared_bytes, 4 * (3 * 4 + 4 * 8));
    assert_false(find_case("2x4:4x8")->has_cold_weights);
    assert_exactly(read_log(TWICE(LSTM("5")))->model.pass_bytes, 4 * 2 * (32 + 64) * 4 * 64);
    // Problems that are timed one after another are no pass.
    assert_exactly(read_log(TWICE(STEM) TWICE(LAYER))->model.pass_bytes, 4 * 4 * 8);
    read_log(TWICE(PACK LAYER));
    assert_exactly(find_case("--matmul")->weight_bytes, 0);
}

TEST(a_long_loop_reads_the_same_weights) {
    struct text text = {0};
    for (int request = 0; request < 2; request++) {
        text_add(&text, STEM);
        for (int i = 0; i < 1000; i++)
            text_add(&text, MATMUL("1x512:512x512"));
        assert_exactly(read_log(text.data)->model.pass_bytes, 4 * (3 * 4 + 512 * 512));
    }
    text_free(&text);
}

#define STAMPED(stamp, ms)                                                                         \
    "onednn_verbose,v1," stamp ",primitive,exec,cpu,reorder,x,undef," PLAIN_PAIR ",,,4x8," ms "\n"

TEST(timestamps_give_the_span_of_each_process) {
    const struct log *log =
        read_log(STAMPED("1700000000000.5", "2") STAMPED("1700000000010,5", "1,5")
                     START STAMPED("1800000000000.0", "1") STAMPED("1800000000003.0", "1"));
    assert_true(span_is_known(&log->span));
    assert_exactly(log->span.ms, 11.5 + 4);
    assert_exactly(log->span.pause_ms, 8);
    assert_int_equal(log->span.pause_line, 2);
    assert_false(span_is_known(&read_log(STAMPED("17.5", "1"))->span));
    assert_false(span_is_known(&read_log(TWICE(STAMPED("1.7E+12", "1")))->span));
    assert_false(span_is_known(&read_log(STAMPED("5.0", "1") STAMPED("9.0", "1") LAYER)->span));
}

TEST(calls_of_several_threads_overlap_and_fill_pauses) {
    const struct log *log =
        read_log(STAMPED("100.0", "1") STAMPED("200.0", "1") STAMPED("105.0", "98"));
    assert_exactly(log->span.pause_ms, 4);
    assert_exactly(read_log(STAMPED("100.0", "10") STAMPED("104.0", "10"))->span.overlap_ms, 6);
    assert_exactly(read_log(STAMPED("100.0", "4") STAMPED("104.0", "10"))->span.overlap_ms, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(creations_stand_in_only_for_want_of_executions),
        cmocka_unit_test(a_creation_is_matched_with_its_execution),
        cmocka_unit_test(dispatch_lines_give_the_call_and_the_reasons),
        cmocka_unit_test(a_reason_without_a_call_is_kept),
        cmocka_unit_test(the_order_of_calls_tells_which_reorders_recur),
        cmocka_unit_test(training_shows_in_directions_or_in_the_sizes_of_matmuls),
        cmocka_unit_test(a_pass_reads_the_weights_of_all_its_layers),
        cmocka_unit_test(a_long_loop_reads_the_same_weights),
        cmocka_unit_test(timestamps_give_the_span_of_each_process),
        cmocka_unit_test(calls_of_several_threads_overlap_and_fill_pauses),
    };
    return cmocka_run_group_tests(tests, NULL, release);
}

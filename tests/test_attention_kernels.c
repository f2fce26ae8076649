// Attention on oneDNN Graph: its pattern, the kernels that run it, and the commands around them.
#include "support/brief.h"
#include "support/testing.h"

#include "support/exported.h"

#define DECOMPOSED "sdp_decomp_kernel_t"
#define GENERAL "larger_partition_kernel_t"

// With one thread, three heads are enough for the kernel that works head by head.
#define SDPA "--threads=1 --sdpa "
#define HEADS " 2x3x5x16:2x3x16x12:2x3x12x8 "
#define GROUPS " 2x6x5x16:2x2x16x12:2x2x12x8 "
#define ONE_KV_HEAD " 2x3x5x16:2x1x16x12:2x1x12x8 "
#define TWO_HEADS " 1x2x5x16:1x2x16x12:1x2x12x8 "

static const json_t *list_of(const struct tool_run *run, int index, const char *key) {
    return json_object_get(json_array_get(json_object_get(run->json, "cases"), (size_t)index), key);
}

// The list as JSON text, which is good until the next call.
static const char *text_of(const struct tool_run *run, int index, const char *key) {
    static char text[8192];
    char *dumped = json_dumps(list_of(run, index, key), JSON_COMPACT);
    assert_non_null(dumped);
    text_copy(text, sizeof text, dumped);
    free(dumped);
    return text;
}

static const struct tool_run *assert_fused_and_right(const char *arguments, int count) {
    const struct tool_run *run = tool_run(NULL, SDPA "%s", arguments);
    assert_int_equal(tool_case_count(run), count);
    assert_all_end_as(run, "PASSED");
    for (int i = 0; i < count; i++)
        assert_int_equal(json_array_size(list_of(run, i, "partitions")), 1);
    return run;
}

TEST(every_mask_and_every_sharing_of_heads_is_one_partition) {
    assert_fused_and_right("--mask=none,buffer,buffer_1d,buffer_2d,select,causal_top_left,"
                           "causal_bottom_right" HEADS GROUPS ONE_KV_HEAD,
                           21);
    assert_fused_and_right("--mask=buffer --mask-dims=Bx1x1xK,1xHxQxK --scale=div,none" GROUPS, 4);
    assert_fused_and_right("--qtag=acbd --ktag=abdc,adbc --vtag=acbd --dtag=acbd" HEADS GROUPS, 4);
    assert_fused_and_right("--strides=:1536x512x1x16:768x256x8x1:" HEADS, 1);
    assert_fused_and_right("--dir=FWD_D --mask=none,causal_bottom_right" HEADS GROUPS, 4);
}

TEST(quantised_keys_and_values_are_fused_too) {
    const struct tool_run *run = assert_fused_and_right(
        "--dt=f32:s8:u8:f32,f32:u4:s4:f32 --attr-scales=key:15:f32:16x1+value:7 "
        "--attr-zero-points=,key:15:s8:16x1+value:7:s8 1x4x5x32:1x2x32x16:1x2x16x16",
        4);
    assert_contains(text_of(run, 0, "partitions"), "DynamicDequantize");
}

TEST(the_kernel_is_the_one_that_the_library_names) {
    const struct tool_run *run =
        tool_run(NULL, SDPA "--mode=I" HEADS TWO_HEADS "--mask=causal_top_left" HEADS);
    assert_string_equal(tool_text(run, 0, "kernel"), DECOMPOSED);
    assert_string_equal(tool_text(run, 1, "kernel"), GENERAL);
    assert_string_equal(tool_text(run, 2, "kernel"), GENERAL);
    run = tool_run(NULL, "--threads=3 --sdpa --mode=I" HEADS "--ctx-init=2" HEADS);
    assert_string_equal(tool_text(run, 0, "kernel"), GENERAL);
    assert_string_equal(tool_text(run, 1, "kernel"), DECOMPOSED);
}

TEST(a_graph_keeps_its_name_and_shows_its_kernels_beside_the_partitions) {
    const struct tool_run *run =
        tool_run(NULL, "--graph --chain=maxpool+relu --fuse=false ic8ih6kh2sh2");
    assert_string_equal(tool_text(run, 0, "kernel"), "graph:2_partitions");
    assert_contains(run->output, "kernels: pooling_fwd_t, eltwise_fwd_t\n");
    assert_contains(text_of(run, 0, "partitions"), "\"kernel\":\"eltwise_fwd_t\"");
}

TEST(a_filter_chooses_the_kernel_that_really_runs) {
    const struct tool_run *run =
        tool_shell("ONEDNN_VERBOSE=1 \"$DNNPROBE\" " SDPA "--mode=R --skip-impl=decomp" HEADS
                   "--skip-impl=" HEADS "| grep -o 'graph,exec,cpu.*,[a-z_]*kernel_t' "
                   "| sed 's/.*,//'");
    assert_string_equal(run->output, GENERAL "\n" DECOMPOSED "\n");
    run = tool_run(NULL, SDPA "--impl=larger" HEADS "--impl=decomp" TWO_HEADS);
    assert_string_equal(tool_text(run, 0, "kernel"), GENERAL);
    assert_string_equal(tool_text(run, 0, "status"), "PASSED");
    assert_string_equal(tool_text(run, 1, "status"), "SKIPPED");
    assert_contains(tool_text(run, 1, "reason"), "--impl leaves none of " GENERAL);
}

TEST(learning_the_name_leaves_the_verbose_output_as_the_user_set_it) {
    static const char *const engines[] = {"", "--lib=\"$WRAPPER\" --engine=gpu"};
    for (int i = 0; i < COUNT_OF(engines); i++) {
        static const char command[] =
            "DNNPROBE_TEST_BUG=gpu ONEDNN_VERBOSE=%s \"$DNNPROBE\" %s " SDPA
            "--mode=R" HEADS GROUPS;
        const struct tool_run *run = tool_shell(command, "0", engines[i]);
        assert_lacks(run->output, "onednn_verbose");
        assert_contains(run->output, DECOMPOSED " : 2");
        run = tool_shell(command, "1", engines[i]);
        assert_contains(run->output, "info,oneDNN v");
        assert_contains(run->output, "graph,exec,cpu");
        assert_lacks(run->output, "cache_miss");
        run = tool_shell(command, "dispatch", engines[i]);
        assert_contains(strstr(run->output, "0:EXECUTED"), "create:dispatch");
        assert_lacks(run->output, "graph,exec");
        assert_lacks(run->output, "cache_miss");
    }
}

TEST(the_log_of_a_case_replays_as_that_case_alone) {
    static const char *const cases[] = {
        "--qtag=acbd --ktag=adbc --mask=select --scale=mul 2x6x5x16:2x2x16x12:2x2x12x8",
        "--mask=causal_bottom_right --scale=div 2x3x5x16:2x3x16x12:2x3x12x8",
        "--dir=FWD_D --scale=mul --alg=SOFTMAX 2x3x5x16:2x3x16x12:2x3x12x8",
        "--dir=BWD_D --ktag=abdc --dtag=acbd --mask=buffer --scale=mul 2x3x8x8:2x3x8x8:2x3x8x8",
        "--dt=f32:s8:f32:f32 --scale=none --attr-scales=key:11 2x3x8x8:2x3x8x8:2x3x8x8",
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        tool_shell("\"$DNNPROBE\" " SDPA "--mode=R --onednn-verbose=all %s >own.log", cases[i]);
        const struct tool_run *run = tool_run(NULL, "replay --mode=L own.log");
        assert_int_equal(tool_case_count(run), 1);
        assert_string_equal(tool_text(run, 0, "id") + strlen("--sdpa "), cases[i]);
        assert_lacks(run->output, "never ran");
    }
}

// With SSE4.1, only the reference matmul takes quantised keys.
TEST(attention_is_on_a_reference_kernel_only_if_a_primitive_inside_is) {
    const struct tool_run *run =
        tool_run(NULL, SDPA "--mode=I --isa=sse41" TWO_HEADS
                            "--dt=f32:s8:f32:f32 --attr-scales=key:11" TWO_HEADS);
    assert_string_equal(tool_text(run, 0, "kernel"), GENERAL);
    assert_null(list_of(run, 0, "reference_kernel"));
    assert_true(json_is_true(list_of(run, 1, "reference_kernel")));
}

TEST(a_missing_type_is_skipped_with_options_that_run_the_case) {
    static const char options[] = "--dt=f32:s8:f32:f32 --mdt=f32 --attr-scales=key:11";
    const struct tool_run *run = tool_run(
        NULL, "--isa=avx2 " SDPA
              "--dt=f16:s8:f16:f16 --mask=buffer --mdt=f16 --attr-scales=key:11:f16" HEADS);
    assert_all_end_as(run, "SKIPPED");
    assert_contains(tool_text(run, 0, "reason"), options);
    assert_lacks(run->output, "unfused");
    assert_all_end_as(tool_run(NULL, "--isa=avx2 " SDPA "--mask=buffer %s" HEADS, options),
                      "PASSED");
}

TEST(unfused_attention_is_checked_and_compared) {
    const struct tool_run *run =
        tool_run(NULL, SDPA
                 "--fuse=false --dir=FWD_I,FWD_D --mask=buffer,select,causal_bottom_right" GROUPS);
    assert_all_end_as(run, "PASSED");
    assert_string_equal(tool_text(run, 0, "kernel"), "graph:unfused");
    assert_int_equal(json_array_size(list_of(run, 0, "partitions")), 5);
    run = tool_run(NULL, "compare --fix-times-per-prb=3 " SDPA "--impl=larger" HEADS);
    assert_int_equal(tool_case_count(run), 2);
    assert_all_end_as(run, "PASSED");
    assert_string_equal(tool_text(run, 0, "kernel"), "graph:unfused");
    assert_string_equal(tool_text(run, 1, "kernel"), GENERAL);
}

// Whether a change helps depends on timing, so only its being tried is asserted.
static void assert_explained(const char *arguments, const char *reason, const char *change) {
    const struct tool_run *run = tool_run(NULL, "explain --fix-times-per-prb=3 %s", arguments);
    assert_contains(text_of(run, 0, "declined"), reason);
    assert_contains(text_of(run, 0, "tried"), change);
}

TEST(explain_gives_the_cause_and_tries_the_cure) {
    assert_explained(SDPA "--mask=causal_top_left" HEADS, "implicit causal mask", "as a buffer");
    if (brief_is_on())
        return;
    assert_explained("--threads=3 --sdpa" HEADS, "Batch size * num_head_q", "on 2 threads");
    assert_explained(SDPA "--fuse=false" HEADS, "one op a partition", "\"fused\"");
    assert_explained(SDPA "--dt=f32:s8:f32:f32 --attr-scales=key:11:bf16" HEADS,
                     "the type of its scales", "the scales in the query's type");
}

TEST(a_refusal_is_skipped_with_its_limit_even_where_the_library_would_abort) {
    static const char *const rows[][2] = {
        {"--isa=avx2 --dt=bf16", "no bf16 kernels"},
        {"--isa=avx2 --dt=f16 --fuse=false", "no f16 kernels"},
        {"--qtag=aBcd8b", "only strided tensors"},
        {"--dt=f32:f8_e4m3:f32:f32", "no key in f8_e4m3"},
        {"--dt=f32:s8:f32:f32 --attr-scales=key:2", "key_scale is 1x3x1x1"},
        {"--dt=f32:s8:f32:f32 --attr-scales=key:3", "along only one axis"},
        {"--dt=f32:s8:f32:f32 --attr-scales=key:15:f32:8x1", "a multiple of 16"},
        {"--dt=f32:s8:f32:f32 --attr-scales=key:11 --attr-zero-points=key:common:2",
         "in the shape of the scales"},
        {"--dt=f32:u4:f32:f32 --attr-scales=key:11 --fuse=false --strides=:65536x8192x128x1::",
         "without gaps"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const struct tool_run *run = tool_run(NULL, SDPA "%s" HEADS, rows[i][0]);
        assert_all_end_as(run, "SKIPPED");
        assert_contains(tool_text(run, 0, "reason"), rows[i][1]);
    }
    assert_all_end_as(tool_run("refuses-all", SDPA "--mask=none,causal_top_left" HEADS),
                      "UNIMPLEMENTED");
}

// Its own tensors take 32 MB, and its scores 16 TB.
TEST(scores_that_do_not_fit_in_memory_are_skipped_with_their_size) {
    const struct tool_run *run =
        tool_run(NULL, SDPA "--mode=R --fuse=true,false 1x1x2000000x1:1x1x1x2000000:1x1x2000000x1");
    assert_all_end_as(run, "SKIPPED");
    for (int i = 0; i < 2; i++)
        assert_contains(tool_text(run, i, "reason"), "B of memory, and");
}

TEST(attention_runs_on_the_gpu_engine_and_under_the_timing_conditions) {
    const struct tool_run *run = tool_run("gpu", "run --engine=gpu --fix-times-per-prb=2 " SDPA
                                                 "--mask=select,causal_bottom_right "
                                                 "--fuse=true,false" GROUPS);
    assert_all_end_as(run, "PASSED");
    assert_string_equal(tool_text(run, 0, "kernel"), DECOMPOSED);
    run = tool_run(NULL, "run --cold-cache=all --fix-times-per-prb=2 " SDPA
                         "--mask=causal_bottom_right" HEADS HEADS);
    assert_all_end_as(run, "PASSED");
}

TEST(an_exported_program_has_the_same_verdict) {
    assert_int_equal(assert_same_verdict(SDPA "--mask=causal_bottom_right --ktag=abdc" GROUPS),
                     RIGHT);
    assert_int_equal(assert_same_verdict(SDPA "--dt=f32:s4:f32:f32 --attr-scales=key:11" HEADS),
                     RIGHT);
    assert_int_equal(
        assert_same_verdict(SDPA "--mask=select --mask-dims=Bx1x1xK --impl=larger" HEADS), RIGHT);
}

// The smoke list has only f16, which many CPUs lack.
TEST(the_smoke_list_of_benchdnn_passes_in_f32) {
    tool_require("shared");
    tool_shell(
        "sed s/=f16/=f32/ \"$SOURCE_ROOT\"/../shared/benchdnn-inputs/sdpa/test_sdpa_smoke >list");
    const struct tool_run *run =
        tool_run(NULL, "--inputs=\"$SOURCE_ROOT\"/../shared/benchdnn-inputs " SDPA "--batch=list");
    assert_int_equal(tool_case_count(run), 16);
    assert_all_end_as(run, "PASSED");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_mask_and_every_sharing_of_heads_is_one_partition),
        cmocka_unit_test(quantised_keys_and_values_are_fused_too),
        cmocka_unit_test(the_kernel_is_the_one_that_the_library_names),
        cmocka_unit_test(a_graph_keeps_its_name_and_shows_its_kernels_beside_the_partitions),
        cmocka_unit_test(a_filter_chooses_the_kernel_that_really_runs),
        cmocka_unit_test(learning_the_name_leaves_the_verbose_output_as_the_user_set_it),
        cmocka_unit_test(the_log_of_a_case_replays_as_that_case_alone),
        cmocka_unit_test(attention_is_on_a_reference_kernel_only_if_a_primitive_inside_is),
        cmocka_unit_test(a_missing_type_is_skipped_with_options_that_run_the_case),
        cmocka_unit_test(unfused_attention_is_checked_and_compared),
        cmocka_unit_test(explain_gives_the_cause_and_tries_the_cure),
        cmocka_unit_test(a_refusal_is_skipped_with_its_limit_even_where_the_library_would_abort),
        cmocka_unit_test(scores_that_do_not_fit_in_memory_are_skipped_with_their_size),
        cmocka_unit_test(attention_runs_on_the_gpu_engine_and_under_the_timing_conditions),
        cmocka_unit_test(an_exported_program_has_the_same_verdict),
        cmocka_unit_test(the_smoke_list_of_benchdnn_passes_in_f32),
    };
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}

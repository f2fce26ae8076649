// Attention: its descriptor and options, its reference, and the bugs that its data must show.
#include "support/testing.h"

#include "check/judge.h"
#include "ops/diagnosis_names.h"
#include "ops/sdpa/forward.h"
#include "support/sample.h"
#include "support/tool.h"
#include "tensor/npy.h"

#define TINY " 1x2x3x4:1x1x4x6:1x1x6x2"

TEST(options_sweep_as_in_benchdnn_and_have_one_spelling) {
    assert_cases("--sdpa --scale=library,div --mask=none,buffer --dt=bf16" TINY,
                 "--sdpa --dt=bf16:bf16:bf16:bf16" TINY
                 " | --sdpa --dt=bf16:bf16:bf16:bf16 --scale=div" TINY
                 " | --sdpa --dt=bf16:bf16:bf16:bf16 --mask=buffer" TINY
                 " | --sdpa --dt=bf16:bf16:bf16:bf16 --mask=buffer --scale=div" TINY);
    assert_cases("--sdpa --mask=none,buffer --mask-dims=1x1xqxk,Bx1x1xK" TINY,
                 "--sdpa" TINY " | --sdpa --mask=buffer_2d" TINY
                 " | --sdpa --mask=buffer --mask-dims=Bx1x1xK" TINY);
    assert_cases("--sdpa --dt=f32:s8:u4:f32 --attr-scales=vs:7:f16+kq:15:f32:2x1 "
                 "--attr-zero-points=src2:common:3" TINY,
                 "--sdpa --dt=f32:s8:u4:f32 --attr-scales=key:15:f32:2x1+value:7:f16 "
                 "--attr-zero-points=value:common:3" TINY);
}

TEST(bad_cases_are_refused_with_their_cause) {
    static const char *const rows[][2] = {
        {"1x2x3x4:1x2x6x4:1x2x6x4", "ends in 4x6"},
        {"1x2x3x4:1x2x4x6", "three shapes"},
        {"2x3x4:2x4x6:2x6x4", "four sizes"},
        {"1x3x3x4:1x2x4x6:1x2x6x4", "3 heads are no multiple of the key's 2"},
        {"1x2x3x4:1x2x4x6:1x1x6x4", "the value has 1"},
        {"2x2x3x4:1x2x4x6:1x2x6x4", "batch"},
        {"1x2x3x4:1x0x4x6:1x0x6x4", "at least one head"},
        {"--dt=f32:f32:f32" TINY, "QUERY:KEY:VALUE:DST"},
        {"--mask=buffer --mask-dims=1x1x3x6" TINY, "BxHxQxK"},
        {"--mask=buffer --mdt=u8" TINY, "--mask=select"},
        {"--attr-scales=key:common:2" TINY, "a key in f32 takes no scale"},
        {"--dt=f32:s8:s8:f32 --attr-scales=key:15:f32:3x1" TINY, "groups of 3"},
        {"--dt=f32:s8:s8:f32 --attr-scales=key:8+kq:8" TINY, "key is given twice"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        char line[200];
        text_format(line, sizeof line, "--sdpa %s", rows[i][0]);
        assert_refused(line, rows[i][1]);
    }
}

TEST(a_case_that_the_release_skipped_is_found_in_its_baseline) {
    tool_shell("sed 's/--concat --sdt=s8 --ddt=s8 2x3:2x5/--sdpa --scale=mul --dt=f32" TINY
               "/g; s/no --concat/no --sdpa/' \"$SOURCE_ROOT/tests/data/release-0.1.0/rows.json\" "
               ">old.json");
    const struct tool_run *run =
        tool_run(NULL, "--sdpa --scale=mul" TINY " --matmul --reset 2x3:3x4 --baseline=old.json");
    assert_string_equal(tool_text(run, 0, "baseline.status"), "SKIPPED");
}

TEST(a_query_that_sees_no_key_gives_zeros_or_is_not_judged) {
    GIVES("--sdpa --mask=causal_bottom_right 1x1x3x1:1x1x1x2:1x1x2x1", {"query", "1 1 0"},
          {"value", "4 8"}, {"dst", "0 4 6"});
    struct sample *sample = sample_new(
        "--sdpa --alg=SOFTMAX --mask=causal_bottom_right 1x1x3x1:1x1x1x2:1x1x2x1", PASS_MAIN);
    assert_false(reference_expect(sample_reference(sample, "dst"), 0).judged);
    assert_true(reference_expect(sample_reference(sample, "dst"), 1).judged);
    sample_free(sample);
}

// In f32 such a number swallows the scores, so one kernel averages the values and another may not.
TEST(a_row_that_only_finite_numbers_hide_is_not_judged) {
    struct sample *sample = sample_new("--sdpa --mask=buffer 1x1x2x1:1x1x1x2:1x1x2x1", PASS_MAIN);
    sample_set(sample, "mask", "-1e9 -1e9 -3e38 0");
    sample_set(sample, "value", "4 8");
    assert_false(reference_expect(sample_reference(sample, "dst"), 0).judged);
    const struct allowed_range second = reference_expect(sample_reference(sample, "dst"), 1);
    assert_near(second.low, 8, 1e-4);
    assert_near(second.high, 8, 1e-4);
    sample_free(sample);
}

static void compare_with_scalar(void *context, int64_t start, int64_t count, const double *values,
                                const double *errors) {
    const struct reference *reference = context;
    for (int64_t i = 0; i < count; i++) {
        double value = 0;
        double error = 0;
        reference->type->element(reference->core, start + i, &value, &error);
        if (!(fabs(value - values[i]) <= 1e-11 &&
              (error == errors[i] || fabs(error - errors[i]) <= 1e-4 * error)))
            abort(); // cmocka's own failure cannot leave a parallel loop
    }
}

TEST(the_fast_path_agrees_with_the_scalar_code_across_tiles_and_panels) {
    static const char *const lines[] = {
        "--sdpa --mask=causal_bottom_right 1x4x70x8:1x2x8x300:1x2x300x5",
        "--sdpa --mask=causal_bottom_right --dt=bf16 1x1x200x8:1x1x8x40:1x1x40x3",
        "--sdpa --mask=buffer --scores-dt=f16 2x2x3x8:2x1x8x530:2x1x530x4",
        ("--sdpa --dt=bf16:u4:s8:f32 --attr-scales=key:15:bf16:4x1+value:15:f32:1x2 "
         "--attr-zero-points=key:11:u8 1x2x9x8:1x2x8x270:1x2x270x4")};
    for (int i = 0; i < 2 * COUNT_OF(lines); i++) {
        struct sample *sample = sample_new(lines[i / 2], i % 2 ? PASS_MIRRORED : PASS_MAIN);
        const struct reference *reference = sample_reference(sample, "dst");
        assert_true(
            reference->type->fast_path(reference->core, compare_with_scalar, (void *)reference));
        sample_free(sample);
    }
}

TEST(the_memory_of_a_tile_does_not_grow_with_the_queries) {
    struct sdpa_geometry geometry = {1, 32, 8, 2048, 2048, 128, 128, 4};
    const double bytes = forward_tile_bytes(&geometry);
    assert_between((int64_t)bytes, 1 << 20, 6 << 20);
    geometry.queries *= 64;
    assert_exactly(forward_tile_bytes(&geometry), bytes);
}

// The median width of the bound, over the root mean square of the results.
static double typical_bound(const char *line) {
    struct sample *sample = sample_new(line, PASS_MAIN);
    const struct reference *reference = sample_reference(sample, "dst");
    const int64_t count = shape_count(&reference->epilogue.shape);
    double *errors = memory_new((size_t)count, sizeof *errors);
    double squares = 0;
    double limit = 0x1p-30;
    for (int64_t i = 0; i < count; i++) {
        double value = 0;
        reference->type->element(reference->core, i, &value, &errors[i]);
        squares += value * value;
    }
    for (int64_t below = 0; 2 * below < count;) {
        limit *= 1.1;
        below = 0;
        for (int64_t i = 0; i < count; i++)
            below += errors[i] <= limit;
    }
    free(errors);
    sample_free(sample);
    return limit / sqrt(squares / (double)count);
}

TEST(the_bound_stays_narrow_over_2048_keys) {
    assert_true(typical_bound("--sdpa 1x1x35x128:1x1x128x2048:1x1x2048x128") < 2e-4);
    assert_true(typical_bound("--sdpa --dt=bf16 1x1x35x128:1x1x128x2048:1x1x2048x128") < 0.01);
}

static void save(const char *path, struct shape shape, double value, double last) {
    struct tensor tensor;
    assert_true(tensor_create(&tensor, DTYPE_F32, &shape));
    for (int64_t i = 0; i < shape_count(&shape); i++)
        tensor_set(&tensor, i, i + 1 < shape_count(&shape) ? value : last);
    assert_true(npy_write(path, &tensor, &(struct error){""}));
    tensor_free(&tensor);
}

// Equal terms drift where random ones cancel. A NaN in a hidden value reaches the results of only
// those kernels that multiply it by zero.
TEST(users_data_may_be_constant_or_hold_a_hidden_nan) {
#define USER_CASE "--sdpa --data=. --mask=none,causal_top_left 1x2x2x8:1x2x8x9000:1x2x9000x8"
    save("query.npy", (struct shape){4, {1, 2, 2, 8}}, 0.3, 0.9);
    save("key.npy", (struct shape){4, {1, 2, 8, 9000}}, 0.7, 1.3);
    save("value.npy", (struct shape){4, {1, 2, 9000, 8}}, 0.1, (double)NAN);
    assert_all_end_as(tool_run(NULL, USER_CASE), "PASSED");
    const struct tool_run *run = tool_run("attention-flash", USER_CASE);
    assert_all_end_as(run, "PASSED");
    assert_exactly(tool_number(run, 0, "check.unjudged"), 16);
    assert_string_equal(tool_text(tool_run("attention-one-fewer", USER_CASE), 1, "status"),
                        "FAILED");
}

TEST(a_mask_of_booleans_is_read_as_numpy_saves_it) {
    const struct tool_run *run =
        tool_shell("mkdir flags && printf '\\223NUMPY\\1\\0\\70\\0%%-55s\\n\\0\\1' "
                   "\"{'descr':'|b1','fortran_order':False,'shape':(2,)}\" >flags/mask.npy");
    assert_int_equal(run->code, 0);
    struct tensor mask;
    assert_true(tensor_create(&mask, DTYPE_U8, &(struct shape){4, {1, 1, 1, 2}}));
    assert_true(npy_read("flags/mask.npy", &mask, &(struct error){""}));
    assert_exactly(tensor_get(&mask, 0), 0);
    assert_exactly(tensor_get(&mask, 1), 1);
    tensor_free(&mask);
}

TEST(the_source_tags_of_a_template_are_those_of_query_key_and_value) {
    assert_contains(tool_run(NULL, "--mode=P --fix-times-per-prb=1 --perf-template=tags=%%stag%% "
                                   "--sdpa --ktag=abdc" TINY)
                        ->output,
                    "tags=abcd:abdc:abcd");
}

#define SHORT " 1x2x9x64:1x2x64x128:1x2x128x64"
#define LONG " 1x1x4x64:1x1x64x2048:1x1x2048x64"
#define ONE_QUERY " 1x1x1x64:1x1x64x2048:1x1x2048x64"
#define EACH_LENGTH SHORT LONG ONE_QUERY
#define GROUPED " 2x4x3x32:2x2x32x128:2x2x128x32"
#define GROUPED_DECODE " 1x4x1x32:1x2x32x2048:1x2x2048x32"
#define MANY_HEADS " 1x8x1x64:1x1x64x2048:1x1x2048x64"
#define ODD_SCALE " --mask=causal_top_left 1x16x16x24:1x16x24x16:1x16x16x24"
#define TAIL " 1x2x9x64:1x2x64x130:1x2x130x64"
#define QUANTIZED                                                                                  \
    "--dt=f32:s8:u8:f32 --attr-scales=key:11+value:7 --attr-zero-points=key:11:s8+value:7:u8"

// Both types are tried, unless the CPU lacks bf16.
static const struct tool_run *run_kernel(const char *kernel, const char *arguments) {
    char name[64];
    const char *seeds = getenv("DNNPROBE_TEST_SEEDS");
    text_format(name, sizeof name, "attention-%s", kernel);
    return tool_run(name, "--threads=1 --seed=$(seq -s, %s) --sdpa --dt=f32,bf16 %s",
                    seeds ? seeds : "1", arguments);
}

static bool lacks_type(const struct tool_run *run, int index) {
    return strcmp(tool_text(run, index, "status"), "SKIPPED") == 0 &&
           strstr(tool_text(run, index, "id"), "bf16");
}

TEST(streaming_kernels_pass) {
    static const char *const rows[][2] = {
        {"flash", "--mask=none,buffer,select,causal_top_left,causal_bottom_right" TAIL GROUPED
                  " 1x1x20x8:1x1x8x10:1x1x10x24 --mask=none" LONG},
        {"scale-in-query", "--dt=bf16 --scores-dt=bf16" ODD_SCALE},
        {"split", "--scale=div --mask=buffer_1d,causal_bottom_right" LONG " " QUANTIZED TAIL}};
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const struct tool_run *run = run_kernel(rows[i][0], rows[i][1]);
        assert_int_equal(run->code, 0);
        for (int k = 0; k < tool_case_count(run); k++) {
            if (strcmp(tool_text(run, k, "status"), "PASSED") != 0 && !lacks_type(run, k))
                tool_fail_case(run, k, "a right kernel does not pass");
        }
    }
}

static const struct bug {
    const char *name, *arguments;
    const char *diagnosis; // NULL where it depends on the seed
} bugs[] = {
    {"one-more", "--mask=causal_top_left" EACH_LENGTH " --mask=causal_bottom_right" LONG,
     "wrong-mask"},
    {"one-fewer", "--mask=causal_bottom_right" EACH_LENGTH, "wrong-mask"},
    {"last-key", EACH_LENGTH, "lost-tail"},
    {"heads-interleaved", GROUPED GROUPED_DECODE, "wrong-head"},
    {"scale-1/d", EACH_LENGTH, "wrong-scale"},
    {"sum-not-rescaled", EACH_LENGTH, "not-rescaled"},
    {"no-maximum", EACH_LENGTH, "exp-overflow"},
    {"scores-in-bf16", SHORT LONG, "reduced-precision"},
    {"scores-in-bf16", ONE_QUERY, NULL},
    {"softmax-in-bf16", "--dt=f32" EACH_LENGTH, "none"},

    {"other-corner", "--mask=causal_top_left,causal_bottom_right" SHORT, "wrong-mask"},
    {"three-fewer", "--mask=causal_bottom_right" SHORT, "wrong-mask"},
    {"eleven-more", "--mask=causal_top_left" SHORT ONE_QUERY, "wrong-mask"},
    {"one-fewer-gives-nan", "--mask=causal_top_left" SHORT ONE_QUERY, "wrong-mask"},
    {"one-fewer-in-first-head", "--mask=causal_bottom_right" SHORT MANY_HEADS, "wrong-mask"},
    {"place-in-tile", "--mask=causal_top_left,causal_bottom_right" SHORT, "wrong-mask"},
    {"other-triangle", "--mask=causal_top_left,causal_bottom_right" SHORT ONE_QUERY, "wrong-mask"},
    {"hidden-score-is-zero", "--mask=causal_top_left" SHORT, "wrong-mask"},
    {"split-natural-mask", "--mask=buffer_1d" SHORT, "wrong-mask"},
    {"last-key-unmasked", "--mask=buffer_2d" SHORT, "wrong-mask"},
    {"one-more-at-tile-end", "--mask=causal_top_left 1x1x70x32:1x1x32x70:1x1x70x32", "wrong-mask"},
    {"diagonal-block-unmasked", "--mask=causal_top_left" SHORT, "wrong-mask"},
    {"no-mask", "--mask=buffer_1d,select,causal_top_left" SHORT, "mask-ignored"},
    {"tail-unmasked", "--mask=buffer_1d,select" TAIL, "wrong-mask"},
    {"mask-as-booleans", "--mask=buffer_2d" SHORT, "wrong-mask"},
    {"mask-of-first-batch", "--mask=select --mask-dims=Bx1x1xK" GROUPED, "wrong-mask"},
    {"mask-of-first-head", "--mask=buffer" GROUPED, "wrong-mask"},
    {"mask-of-first-query", "--mask=buffer_2d" GROUPED, "wrong-mask"},
    {"empty-row-is-nan", "--mask=buffer_1d,select" SHORT, "masked-row"},
    {"hidden-block-is-nan", "--mask=buffer_1d,select" SHORT, "masked-row"},
    {"maximum-before-mask", "--mask=buffer_1d" SHORT, NULL},
    {"next-head", GROUPED, "wrong-head"},
    {"last-head-wraps", GROUPED, "wrong-head"},
    {"values-of-next-head", GROUPED, "wrong-head"},
    {"queries-of-neighbour", GROUPED, "wrong-head"},
    {"heads-reversed", GROUPED, "wrong-head"},
    {"first-batch", GROUPED, "wrong-head"},
    {"no-scale", "--mask=causal_bottom_right" SHORT ONE_QUERY, "wrong-scale"},
    {"scale-doubled", GROUPED_DECODE LONG, "wrong-scale"},
    {"scale-negated", SHORT, "wrong-scale"},
    {"multiplies", "--scale=div" SHORT, "wrong-scale"},
    {"scale-assumed", "--scale=mul" SHORT, "wrong-scale"},
    {"scale-of-values", "1x1x1x96:1x1x96x128:1x1x128x64", "wrong-scale"},
    {"scale-of-padded", SHORT, "wrong-scale"},
    {"scale-after-mask", "--mask=buffer_1d" SHORT, "wrong-scale"},
    {"first-key", SHORT, "lost-term"},
    {"last-keys", "--mask=none,causal_bottom_right" SHORT, "lost-tail"},
    {"last-key-of-last-head", GROUPED_DECODE, "lost-tail"},
    {"scale-in-query", "--dt=bf16" ODD_SCALE, "reduced-precision"},
    {"tail-block", TAIL, "lost-tail"},
    {"padding-counted", TAIL, "padding-counted"},
    {"output-not-rescaled", SHORT, "not-rescaled"},
    {"maximum-from-zero", SHORT, "exp-overflow"},
    {"maximum-misses-last", SHORT, NULL},
    {"maximum-of-first-block", SHORT, NULL},
    {"zero-point-ignored", QUANTIZED SHORT, "attribute-ignored"},
    {"key-scale-of-neighbour", QUANTIZED SHORT, "wrong-index"},
    {"sum-plus-one", SHORT, NULL},

    // No mistake of the reference's describes these, so none may be named.
    {"middle-key", LONG, "none"},
    {"middle-key-of-first-head", "--dt=bf16" MANY_HEADS, "none"},
    {"first-element", SHORT, "none"},
    {"last-element", SHORT, "none"},
    {"last-value-repeated", SHORT, "none"},
    {"last-column", GROUPED, "none"},
    {"column-not-rescaled", SHORT, "none"},
    {"split-unweighted", LONG, "none"},
    {"exp-clamped", LONG, "none"},
    {"weights-in-bf16", "--dt=f32" SHORT, "none"},
};

static void bug_is_caught(void **state) {
    const struct bug *bug = *state;
    const struct tool_run *run = run_kernel(bug->name, bug->arguments);
    bool has_run = false;
    assert_true(tool_case_count(run) > 0);
    for (int i = 0; i < tool_case_count(run); i++) {
        has_run = has_run || !lacks_type(run, i);
        if (!lacks_type(run, i) &&
            (strcmp(tool_text(run, i, "status"), "FAILED") != 0 ||
             (bug->diagnosis && strcmp(tool_diagnosis(run, i), bug->diagnosis) != 0)))
            tool_fail_case(run, i, "the bug was missed, or misnamed");
    }
    assert_int_equal(run->code, has_run);
    assert_true(!bug->diagnosis || strcmp(bug->diagnosis, "none") == 0 ||
                names_find(diagnosis_names(), bug->diagnosis) >= 0);
}

TEST(a_failure_shrinks_to_the_sizes_and_options_that_cause_it) {
    const struct tool_run *run = tool_shell(
        "DNNPROBE_TEST_BUG=attention-heads-interleaved \"$DNNPROBE\" shrink --lib=\"$WRAPPER\" "
        "--sdpa --mask=buffer_1d " QUANTIZED GROUPED);
    assert_contains(run->output, "libdnnl_wrapper.so 1x4x1x1:1x2x1x1:1x2x1x1");
}

int main(void) {
    enum { NAMED = 13 };
    struct CMUnitTest tests[NAMED + COUNT_OF(bugs)] = {
        cmocka_unit_test(options_sweep_as_in_benchdnn_and_have_one_spelling),
        cmocka_unit_test(bad_cases_are_refused_with_their_cause),
        cmocka_unit_test(a_case_that_the_release_skipped_is_found_in_its_baseline),
        cmocka_unit_test(a_query_that_sees_no_key_gives_zeros_or_is_not_judged),
        cmocka_unit_test(a_row_that_only_finite_numbers_hide_is_not_judged),
        cmocka_unit_test(the_fast_path_agrees_with_the_scalar_code_across_tiles_and_panels),
        cmocka_unit_test(the_memory_of_a_tile_does_not_grow_with_the_queries),
        cmocka_unit_test(the_bound_stays_narrow_over_2048_keys),
        cmocka_unit_test(users_data_may_be_constant_or_hold_a_hidden_nan),
        cmocka_unit_test(a_mask_of_booleans_is_read_as_numpy_saves_it),
        cmocka_unit_test(the_source_tags_of_a_template_are_those_of_query_key_and_value),
        cmocka_unit_test(streaming_kernels_pass),
        cmocka_unit_test(a_failure_shrinks_to_the_sizes_and_options_that_cause_it),
    };
    for (int i = 0; i < COUNT_OF(bugs); i++)
        tests[NAMED + i] = (struct CMUnitTest){
            .name = bugs[i].name, .test_func = bug_is_caught, .initial_state = (void *)&bugs[i]};
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}

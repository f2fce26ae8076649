// Attention's backward pass: its reference, its bound, and its pattern on oneDNN Graph.
#include "support/testing.h"

#include <sys/stat.h>

#include "ops/sdpa/sdpa.h"
#include "support/exported.h"
#include "support/sample.h"
#include "support/tool.h"
#include "tensor/npy.h"

#define BACKWARD "--sdpa --dir=BWD_D "
#define CHECKED BACKWARD "--mode=C --threads=1 "
#define GROUPED "1x6x40x32:1x2x32x50:1x2x50x32"
#define ALL_MASKS "--mask=none,buffer,select,causal_top_left,causal_bottom_right "

static const char *const gradients[] = {PORT_DIFF_QUERY, PORT_DIFF_KEY, PORT_DIFF_VALUE};

static const struct bug_row {
    const char *bug, *diagnosis, *output, *mask;
    bool is_only_in_f32;
} bugs[] = {
    {"attention-query-unscaled", "wrong-scale", PORT_DIFF_QUERY, "none"},
    {"attention-key-unscaled", "wrong-scale", PORT_DIFF_KEY, "none"},
    {"attention-no-correction", "lost-correction", PORT_DIFF_QUERY, "none"},
    {"attention-short-correction", "none", PORT_DIFF_QUERY, "none"},
    {"attention-no-mask", "mask-ignored", PORT_DIFF_QUERY, "select"},
    {"attention-mask-of-first-head", "wrong-mask", PORT_DIFF_QUERY, "buffer"},
    {"attention-one-more", "wrong-mask", PORT_DIFF_QUERY, "causal_top_left"},
    {"attention-one-fewer", "wrong-mask", PORT_DIFF_QUERY, "causal_bottom_right"},
    {"attention-last-head", "lost-head", PORT_DIFF_KEY, "none"},
    {"attention-heads-overwrite", "lost-head", PORT_DIFF_KEY, "none"},
    {"attention-second-head", "none", PORT_DIFF_KEY, "none"},
    {"attention-last-query", "lost-tail", PORT_DIFF_KEY, "causal_bottom_right"},
    {"attention-last-query-block", "lost-tail", PORT_DIFF_KEY, "causal_top_left"},
    {"attention-last-key", "lost-tail", PORT_DIFF_QUERY, "none"},
    {"attention-last-key-block", "lost-tail", PORT_DIFF_QUERY, "causal_bottom_right"},
    {"attention-gradients-swapped", "none", PORT_DIFF_KEY, "none"},
    {"attention-stats-as-base-2", "wrong-stats", PORT_DIFF_QUERY, "none"},
    {"attention-stats-of-first-head", "wrong-stats", PORT_DIFF_QUERY, "causal_top_left"},
    {"attention-stale-stats", NULL, PORT_DIFF_QUERY, "none"},
    {"attention-stats-in-bf16", NULL, NULL, "none"},
    {"attention-scores-in-bf16", NULL, NULL, "none"},
    {"attention-slopes-in-bf16", NULL, PORT_DIFF_QUERY, "none", true},
    {"attention-weights-in-bf16", NULL, PORT_DIFF_QUERY, "none", true},
};

// A row without a diagnosis or an output leaves that open. The second case is in bf16, which a CPU
// may lack, and whose bound may be too wide to confirm a diagnosis.
static void bug_is_caught(void **state) {
    const struct bug_row *row = *state;
    const struct tool_run *run = tool_run(row->bug, CHECKED "--dt=f32%s --mask=%s " GROUPED,
                                          row->is_only_in_f32 ? "" : ",bf16", row->mask);
    for (int i = 0; i < tool_case_count(run); i++) {
        if (i > 0 && strcmp(tool_text(run, i, "status"), "SKIPPED") == 0)
            continue;
        const char *name = tool_diagnosis(run, i);
        const bool may_be_any = !row->diagnosis || (i > 0 && strcmp(name, "none") == 0);
        if (strcmp(tool_text(run, i, "status"), "FAILED") != 0 ||
            (!may_be_any && strcmp(name, row->diagnosis) != 0) ||
            (row->output && !strstr(tool_text(run, i, "reason"), row->output)))
            tool_fail_case(run, i, "the bug was missed, or misnamed");
    }
    assert_int_equal(run->code, 1);
}

static void assert_all_that_run_pass(const struct tool_run *run) {
    assert_string_equal(tool_text(run, 0, "status"), "PASSED");
    for (int i = 1; i < tool_case_count(run); i++) {
        const char *status = tool_text(run, i, "status");
        if (strcmp(status, "PASSED") != 0 &&
            !(strcmp(status, "SKIPPED") == 0 && strstr(tool_text(run, i, "reason"), "f16 kernels")))
            tool_fail_case(run, i, "a right kernel did not pass");
    }
}

TEST(right_kernels_of_other_designs_pass) {
    static const char *const kernels[] = {"attention-flash", "attention-base-2",
                                          "attention-own-softmax"};
    for (int i = 0; i < COUNT_OF(kernels); i++)
        assert_all_that_run_pass(tool_run(kernels[i], CHECKED "--dt=f32,bf16 " ALL_MASKS GROUPED));
}

TEST(the_library_fuses_the_pattern_and_passes) {
    const struct tool_run *run =
        tool_run(NULL, CHECKED "--dt=f32,bf16,f16 " ALL_MASKS "2x4x30x16:2x2x16x21:2x2x21x24 "
                               "--ktag=adbc --qtag=acbd --scale=div 1x2x3x24:1x2x24x130:1x2x130x8");
    assert_all_that_run_pass(run);
    assert_string_not_equal(tool_text(run, 0, "kernel"), "graph:unfused");
    for (int i = 0; i < tool_case_count(run); i++) {
        if (strcmp(tool_text(run, i, "status"), "PASSED") == 0)
            assert_string_equal(tool_text(run, i, "kernel"), tool_text(run, 0, "kernel"));
    }
}

TEST(graphs_that_do_not_fuse_pass) {
    assert_all_end_as(tool_run(NULL, CHECKED "--mask=causal_bottom_right 1x2x9x8:1x1x8x12:1x1x12x1 "
                                             "--scale=none 1x2x9x8:1x1x8x12:1x1x12x8 "
                                             "--scale=mul --fuse=false 1x2x9x8:1x1x8x12:1x1x12x8"),
                      "PASSED");
}

TEST(gradients_that_are_zero_by_their_shapes_are_trusted) {
    assert_all_end_as(tool_run(NULL,
                               CHECKED "1x2x20x8:1x2x8x1:1x2x1x8 --mask=causal_top_left "
                                       "1x2x1x8:1x2x8x40:1x2x40x8 1x1x2x8:1x1x8x200:1x1x200x8 "
                                       "--mask=causal_bottom_right 1x1x200x8:1x1x8x3:1x1x3x8"),
                      "PASSED");
}

TEST(what_cannot_run_is_skipped_by_name) {
    static const char *const rows[][2] = {
        {"--dt=f32:s8:f32:f32 --attr-scales=key:common:0.5", "quantised keys or values"},
        {"--scores-dt=bf16", "scores in another type than f32"},
        {"--dt=f32:f32:bf16:f32", "one type for all tensors"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const struct tool_run *run = tool_run(NULL, CHECKED "%s " GROUPED, rows[i][0]);
        assert_all_end_as(run, "SKIPPED");
        assert_contains(tool_text(run, 0, "reason"), rows[i][1]);
    }
}

// The probabilities are 1 and 0, so with dst at 3 in place of 5, dS is 2 * (5 - 3) and 0.
TEST(the_gradients_follow_from_the_given_dst_and_stats) {
    static const char *const results[][2] = {
        {PORT_DIFF_QUERY, "12"}, {PORT_DIFF_KEY, "8 0"}, {PORT_DIFF_VALUE, "2 0"}};
    for (int i = 0; i < COUNT_OF(results); i++)
        GIVES(BACKWARD "--scale=none --mask=causal_top_left 1x1x1x1:1x1x1x2:1x1x2x1",
              {"query", "2"}, {"key", "3 4"}, {"value", "5 7"}, {"dst", "3"}, {"stats", "6"},
              {"diff_dst", "2"}, {results[i][0], results[i][1]});
}

TEST(generated_dst_and_stats_are_the_exact_ones_rounded) {
    const char *line = "--dt=bf16 --mask=causal_bottom_right 1x2x9x8:1x1x8x7:1x1x7x4";
    char text[160];
    text_format(text, sizeof text, BACKWARD "%s", line);
    struct sample *backward = sample_new(text, PASS_MIRRORED);
    text_format(text, sizeof text, "--sdpa --dir=FWD_D %s", line);
    struct sample *forward = sample_new(text, PASS_MAIN);
    for (int i = 0; !forward->signature.at[i].is_output; i++)
        memcpy(forward->tensors[i].data, backward->tensors[i].data,
               tensor_bytes(&forward->tensors[i]));
    for (int i = 0; i < 2; i++) {
        const struct tensor *given = sample_tensor(backward, i ? PORT_STATS : PORT_DST);
        const struct reference *exact = sample_reference(forward, i ? PORT_STATS : PORT_DST);
        for (int64_t j = 0; j < shape_count(&given->shape); j++)
            assert_exactly(tensor_get(given, j),
                           dtype_round_one(given->dtype, sample_exact(exact, j)));
    }
    sample_free(forward);
    sample_free(backward);
}

struct survey {
    const struct reference *reference;
    int64_t count, disagreements;
    double squares, errors;
};

// Every seventh output is also computed by the scalar code.
static void survey_run(void *context, int64_t start, int64_t count, const double *values,
                       const double *errors) {
    struct survey *survey = context;
    for (int64_t i = 0; i < count; i++) {
        double value = values[i];
        double error = errors[i];
        if ((start + i) % 7 == 0)
            survey->reference->type->element(survey->reference->core, start + i, &value, &error);
#pragma omp critical
        {
            survey->count++;
            survey->squares += value * value;
            survey->errors += error;
            survey->disagreements += !(fabs(value - values[i]) <= error * 1e-6 &&
                                       fabs(error - errors[i]) <= error * 1e-6);
        }
    }
}

TEST(the_tiles_agree_with_the_scalar_code_and_the_bound_is_narrow) {
    static const struct {
        const char *line;
        double most; // the mean bound over the outputs' root mean square
    } rows[] = {
        {BACKWARD "--mask=causal_bottom_right 1x2x200x8:1x1x8x110:1x1x110x12", 1e-4},
        {BACKWARD "--dt=bf16 --mask=buffer 2x2x100x16:2x1x16x100:2x1x100x8", 0.04},
        {BACKWARD "--dt=f16 --mask=causal_top_left 1x1x100x8:1x1x8x200:1x1x200x8", 0.005},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        struct sample *sample = sample_new(rows[i].line, PASS_MAIN);
        for (int j = 0; j < COUNT_OF(gradients); j++) {
            struct survey survey = {sample_reference(sample, gradients[j])};
            reference_evaluate(survey.reference, REFERENCE_FAST, survey_run, &survey);
            assert_int_equal(survey.count,
                             shape_count(&sample_tensor(sample, gradients[j])->shape));
            assert_int_equal(survey.disagreements, 0);
            assert_near(survey.errors / sqrt(survey.squares * (double)survey.count), 0,
                        rows[i].most);
        }
        sample_free(sample);
    }
}

// With equal keys and queries, every rounding error has the same sign.
TEST(the_users_constant_data_passes_and_gets_its_own_dst_and_stats) {
    const char *line = BACKWARD "1x2x300x16:1x1x16x300:1x1x300x8";
    static const char *const constants[] = {PORT_QUERY, PORT_KEY, PORT_DIFF_DST};
    struct sample *sample = sample_new(line, PASS_MAIN);
    assert_int_equal(mkdir("constant", 0700), 0);
    for (int i = 0; i < COUNT_OF(constants); i++) {
        struct tensor *tensor = sample_tensor(sample, constants[i]);
        char path[64];
        fill_tensor(tensor, &(struct fill_rule){FILL_CONSTANT, .unit = 0.3});
        text_format(path, sizeof path, "constant/%s.npy", constants[i]);
        assert_true(npy_write(path, tensor, &(struct error){""}));
    }
    sample_free(sample);
    assert_int_equal(tool_run(NULL, "--mode=C --data=constant %s", line)->code, 0);
    assert_all_end_as(tool_run("attention-last-query", "--mode=C --data=constant %s", line),
                      "FAILED");
}

TEST(benchdnns_backward_shapes_pass) {
    tool_require("shared");
    assert_all_end_as(tool_run(NULL, CHECKED "--mask=causal_top_left --batch=\"$SOURCE_ROOT/../"
                                             "shared/benchdnn-inputs/sdpa/shapes_bwd\""),
                      "PASSED");
}

TEST(a_failure_shrinks_to_two_heads_of_a_group) {
    const struct tool_run *run =
        tool_shell("DNNPROBE_TEST_BUG=attention-last-head $DNNPROBE shrink " WRAPPED BACKWARD
                   "--threads=1 --mask=buffer 2x6x9x8:2x2x8x12:2x2x12x8");
    assert_contains(run->output, "--dir=BWD_D 1x2x1x1:1x1x1x");
}

TEST(an_exported_case_has_the_same_verdict) {
    const char *line = BACKWARD "--mask=causal_bottom_right 1x4x5x8:1x2x8x7:1x2x7x8";
    assert_int_equal(assert_same_verdict(line), RIGHT);
    assert_true(exported_write("attention-key-unscaled", line));
    exported_build(WRAPPER_FLAGS);
    assert_program_ends("attention-key-unscaled", WRONG, line);
    assert_program_ends("attention-flash", RIGHT, line);
}

int main(void) {
    enum { NAMED = 12 };
    struct CMUnitTest tests[NAMED + COUNT_OF(bugs)] = {
        cmocka_unit_test(the_gradients_follow_from_the_given_dst_and_stats),
        cmocka_unit_test(generated_dst_and_stats_are_the_exact_ones_rounded),
        cmocka_unit_test(the_tiles_agree_with_the_scalar_code_and_the_bound_is_narrow),
        cmocka_unit_test(right_kernels_of_other_designs_pass),
        cmocka_unit_test(the_library_fuses_the_pattern_and_passes),
        cmocka_unit_test(graphs_that_do_not_fuse_pass),
        cmocka_unit_test(gradients_that_are_zero_by_their_shapes_are_trusted),
        cmocka_unit_test(what_cannot_run_is_skipped_by_name),
        cmocka_unit_test(the_users_constant_data_passes_and_gets_its_own_dst_and_stats),
        cmocka_unit_test(benchdnns_backward_shapes_pass),
        cmocka_unit_test(a_failure_shrinks_to_two_heads_of_a_group),
        cmocka_unit_test(an_exported_case_has_the_same_verdict),
    };
    for (int i = 0; i < COUNT_OF(bugs); i++)
        tests[NAMED + i] = (struct CMUnitTest){
            .name = bugs[i].bug, .test_func = bug_is_caught, .initial_state = (void *)&bugs[i]};
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}

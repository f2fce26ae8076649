// The reference's fast paths against its scalar code.
#include "support/testing.h"

#include "base/number.h"
#include "base/random.h"
#include "check/judge.h"
#include "ops/rnn/rnn.h"
#include "ref/contraction.h"
#include "support/random_case.h"
#include "support/sample.h"

struct collected {
    double *values, *errors;
    int *visits;
};

static void collect(void *context, int64_t start, int64_t count, const double *values,
                    const double *errors) {
    const struct collected *collected = context;
    for (int64_t i = 0; i < count; i++) {
        collected->values[start + i] = values[i];
        collected->errors[start + i] = errors[i];
        collected->visits[start + i]++;
    }
}

// The audit takes its outputs together, and must get the very bits of one at a time.
static void assert_batch_agrees(const struct reference *reference, int64_t total) {
    enum { MOST = 300 };
    const int64_t count = reference->type->elements ? number_min(total, MOST) : 0;
    int64_t indices[MOST] = {0};
    double values[2][MOST];
    double errors[2][MOST];
    for (int64_t i = 0; i < count; i++) {
        indices[i] = random_below(1, (uint64_t)i, total);
        reference->type->element(reference->core, indices[i], &values[0][i], &errors[0][i]);
    }
    reference_elements(reference, count, indices, values[1], errors[1]);
    for (int64_t i = 0; i < count; i++) {
        assert_true(values[0][i] == values[1][i] || (isnan(values[0][i]) && isnan(values[1][i])));
        assert_true(errors[0][i] == errors[1][i] || (isnan(errors[0][i]) && isnan(errors[1][i])));
    }
}

// How far the paths may differ, over the bound. An RNN's long products are in f32, which its bound
// counts.
static double share_of_bound(const struct problem *problem) {
    if (strcmp(problem->op->name, "rnn") != 0)
        return 1e-6;
    const struct rnn_sizes n = rnn_sizes(problem);
    const int64_t gates = problem_is_forward(problem) ? n.dhc : n.gates * n.dhc;
    const int64_t depth = number_max(number_max(n.slc, n.sic), number_max(gates, n.dic));
    return depth < RNN_LEAST_POOLED ? 1e-6 : 0.125;
}

static void assert_paths_agree(const char *line, enum pass pass) {
    struct sample *sample = sample_new(line, pass);
    struct sample *scalar = sample_new(line, pass); // shares nothing that the fast path works out
    scalar->problem.settings.reference = REFERENCE_SCALAR;
    const double share = share_of_bound(&sample->problem);
    for (int place = 0; place < sample->signature.count; place++) {
        if (!sample->signature.at[place].is_output)
            continue;
        const struct reference *plain = sample_reference(scalar, sample->signature.at[place].name);
        const struct reference *reference =
            sample_reference(sample, sample->signature.at[place].name);
        const size_t total = (size_t)shape_count(&reference->epilogue.shape);
        struct collected fast = {memory_new(total, sizeof(double)),
                                 memory_new(total, sizeof(double)), memory_new(total, sizeof(int))};
        reference_evaluate(reference, REFERENCE_FAST, collect, &fast);
        assert_batch_agrees(plain, (int64_t)total);
        for (size_t i = 0; i < total; i++) {
            double value = 0;
            double error = 0;
            plain->type->element(plain->core, (int64_t)i, &value, &error);
            if (!isfinite(value) && !isfinite(fast.values[i]) && fast.visits[i] == 1)
                continue;
            // Integer sums, and all those of the exact pass, must be equal.
            const double tolerance = reference->quantum > 0 || isinf(error) ? 0 : error * share;
            if (fast.visits[i] != 1 || !(fabs(fast.values[i] - value) <= tolerance) ||
                !(fast.errors[i] == error || fabs(fast.errors[i] - error) <= error * share))
                fail_msg("%s: output %zu is %.17g on the fast path and %.17g on the scalar one",
                         line, i, fast.values[i], value);
        }
        free(fast.values);
        free(fast.errors);
        free(fast.visits);
    }
    sample_free(scalar);
    sample_free(sample);
}

TEST(the_fast_path_agrees_with_the_scalar_code_on_random_cases) {
    struct text line = {0};
    for (uint64_t seed = 0; seed < 600; seed++) {
        text_clear(&line);
        text_printf(&line, "--seed=%d ", (int)seed);
        random_case(seed, NULL, &line);
        assert_paths_agree(line.data, (enum pass)(seed % PASS_COUNT));
    }
    text_free(&line);
}

TEST(the_fast_path_agrees_across_the_edges_of_its_tiles) {
    assert_paths_agree("--matmul --dt=u8:s8:s32 513x129:129x257", PASS_MAIN);
    assert_paths_agree("--matmul 3x5:5x1025", PASS_MAIN);
    assert_paths_agree("--matmul --bia-dt=f32 40x0:0x40", PASS_MAIN);
    assert_paths_agree("--conv --dt=u8:s8:f32 --attr-zero-points=src:per_dim_1 mb3ic2oc3ih21kh9ph4",
                       PASS_MAIN);
}

TEST(the_fast_path_agrees_in_each_way_that_it_reads_and_multiplies) {
    static const char *const lines[] = {
        "--matmul --dt=bf16 17x700:700x9",
        ("--matmul --dt=bf16:u4:bf16 --attr-fpmath=bf16:true --attr-scales=wei:per_ocic:bf16:32x1 "
         "--attr-zero-points=wei:per_ocic:u4:32x1 2x576:576x40"),
        "--ip --dir=FWD_I mb3ic600oc20",
        "--ip --dir=FWD_I --dt=bf16 mb7ic515oc83",
        "--matmul --dt=s8:s8:f32 13x259:259x109",
        "--matmul --dt=f16 19x301:301x90",
        "--matmul 3x523:523x70",
        ("--matmul --dt=f32:s8:f32 --attr-fpmath=strict:true --attr-scales=wei:per_ocic:f32:32x1 "
         "--attr-zero-points=wei:per_oc:s8 2x96:96x1100"),
        "--deconv --dt=u8:s8:f32 --attr-zero-points=src:common:5 mb2ic5oc7ih9oh18kh4sh2ph1",
        "--conv --dt=u8:s8:u8 g3mb2ic3oc3ih20kh3ph1",
        "--conv g2mb2ic2oc2ih35kh3sh2ph1",
        "--conv --dir=BWD_D g2mb2ic2oc2ih25kh3sh3ph1",
        "--conv --dir=BWD_WB g2mb2ic2oc2ih20kh3ph1",
        "--conv --dir=BWD_W --dt=bf16 mb2ic2oc16ih35kh3sh2ph2dh1",
    };
    for (int i = 0; i < COUNT_OF(lines); i++) {
        assert_paths_agree(lines[i], PASS_MAIN);
        assert_paths_agree(lines[i], PASS_EXACT);
    }
}

TEST(a_factor_has_the_same_values_at_any_stride) {
    for (uint64_t seed = 0; seed < 400; seed++) {
        struct shape view = {.rank = 3};
        struct shape whole = view;
        for (int axis = 0; axis < view.rank; axis++) {
            view.dims[axis] = 1 + random_below(seed, (uint64_t)axis, 3);
            whole.dims[axis] = view.dims[axis] * (1 + random_below(seed, (uint64_t)axis + 3, 3));
        }
        struct factor factor = {0};
        struct tensor scales;
        assert_true(tensor_create(&factor.values, DTYPE_F32, &whole) &&
                    tensor_create(&scales, DTYPE_F32, &view));
        fill_tensor(&factor.values, &(struct fill_rule){FILL_CONSTANT, .unit = 1});
        for (int64_t i = 0; i < shape_count(&view); i++)
            tensor_set(&scales, i, (double)i);
        factor.scales = broadcast_over(&scales, &view, &whole);
        const int64_t start = random_below(seed, 6, shape_count(&whole));
        for (int64_t stride = 2; stride <= 81; stride++) {
            const int64_t count = number_divide_up(shape_count(&whole) - start, stride);
            double values[RUN_LENGTH];
            factor_load(&factor, start, stride, count, values);
            for (int64_t i = 0; i < count; i++)
                assert_exactly(values[i], factor_get(&factor, start + i * stride));
        }
        tensor_free(&factor.values);
        tensor_free(&scales);
    }
}

TEST(the_fast_path_of_pooling_agrees_across_its_bands) {
    static const char *const windows[] = {"mb1ic9ih70iw61kh3sh2ph1kw3sw2pw1",
                                          "mb1ic3ih90iw50kh2sh5dh2ph3kw3pw1",
                                          "mb1ic2iw5000kw4sw3pw2",
                                          "mb1ic2id14ih20iw21kd3sd2pd1kh2kw2",
                                          "mb1ic1ih60oh62iw90ow90kh2ph1kw1",
                                          "mb3ic7ih7oh1kh7"};
    static const char *const kinds[] = {"--alg=max", "--alg=avg_np", "--alg=avg_p --dir=BWD_D",
                                        "--alg=max --dir=BWD_D --dt=bf16"};
    for (int i = 0; i < COUNT_OF(windows) * COUNT_OF(kinds); i++) {
        char line[128];
        text_format(line, sizeof line, "--pool %s %s", kinds[i % COUNT_OF(kinds)],
                    windows[i / COUNT_OF(kinds)]);
        assert_paths_agree(line, PASS_MAIN);
    }
}

TEST(the_fast_path_of_rnns_agrees_across_its_tiles) {
    assert_paths_agree("--rnn --alg=VANILLA_GRU --prop=BWD_DW l2t3mb13sic45", PASS_MAIN);
    assert_paths_agree("--rnn --alg=VANILLA_LSTM --prop=BWD_DW t2mb35sic8slc1100", PASS_TIES);
    assert_paths_agree("--rnn --alg=LBR_GRU --prop=BWD_DW t30mb35sic4slc33", PASS_MAIN);
    assert_paths_agree("--rnn --alg=VANILLA_GRU --prop=BWD_DW t3mb13sic33slc70", PASS_MAIN);
    assert_paths_agree("--rnn --activation=TANH t2mb530sic3slc101", PASS_MAIN);
}

TEST(the_fast_paths_of_small_ops_agree_across_their_parts) {
    static const char *const lines[] = {
        "--lrn --dir=BWD_D mb2ic40ih15",
        "--lrn --alg=WITHIN --dir=BWD_D mb1ic2id6ih11iw12ls3beta0.6",
        "--resampling --alg=linear mb1ic9ih30iw31oh70ow45",
        "--resampling --alg=nearest --dir=BWD_D mb1ic2id9ih20iw21od4oh30ow5",
        "--reduction --alg=norm_lp_sum --p=2 3x5x11x150:1x5x1x150",
        "--bnorm --flags=CH mb9ic530",
        "--bnorm --flags=CH mb9ic1ih10",
        "--bnorm --dir=BWD_DW --flags=CHA --dt=bf16 mb7ic70ih3",
    };
    for (int i = 0; i < COUNT_OF(lines); i++)
        assert_paths_agree(lines[i], PASS_MAIN);
}

TEST(the_fast_path_of_softmax_agrees_across_its_blocks) {
    for (enum pass pass = PASS_MAIN; pass <= PASS_EXACT; pass++) {
        assert_paths_agree("--softmax --axis=1 7x1500", pass);
        assert_paths_agree("--softmax --axis=1 --alg=LOGSOFTMAX 2x5x700", pass);
        assert_paths_agree("--softmax --axis=1 --alg=SOFTMAX_INF_AS_ZERO 700x3", pass);
        assert_paths_agree("--softmax --axis=1 --sdt=bf16 2x21x530", pass);
        assert_paths_agree("--softmax --axis=1 --alg=LOGSOFTMAX 530x19", pass);
        assert_paths_agree("--softmax --axis=0 --dir=BWD_D --alg=LOGSOFTMAX 1100x35", pass);
    }
}

TEST(sums_over_a_sparse_factor_have_the_values_and_bounds_of_whole_sums) {
    static const char *const lines[] = {"--matmul --encoding=csr+0.9:: 9x300:300x530",
                                        "--matmul --dt=f16 --encoding=:coo+0.95: 3x700:700x21",
                                        ("--matmul --dt=u8:s8:s32 --attr-zero-points=src:common:3 "
                                         "--encoding=:packed+0.9: 5x64:64x16"),
                                        "--matmul --encoding=csr+1:: 4x10:10x3"};
    for (int i = 0; i < COUNT_OF(lines); i++) {
        assert_paths_agree(lines[i], PASS_MAIN);
        struct sample *sample = sample_new(lines[i], PASS_MAIN);
        const struct contraction *sparse = sample_reference(sample, "dst")->core;
        struct contraction whole = *sparse;
        whole.sparse_terms = NULL;
        assert_non_null(sparse->sparse_terms);
        for (int64_t output = 0; output < whole.batch_stride; output++) {
            double values[2];
            double errors[2];
            contraction_type.element(sparse, output, &values[0], &errors[0]);
            contraction_type.element(&whole, output, &values[1], &errors[1]);
            assert_exactly(values[0], values[1]);
            assert_exactly(errors[0], errors[1]);
        }
        sample_free(sample);
    }
}

TEST(a_grid_takes_in_a_value_that_comes_after_many_others) {
    static const struct {
        double last;
        struct grid grid;
    } rows[] = {{-2, {1, 4, true}},    {3, {1, 4, false}}, {0, {1, 4, false}},
                {0.5, {0.5, 4, true}}, {-8, {1, 8, true}}, {(double)NAN, {0}}};
    float values[2000] = {4};
    struct tensor tensor = {DTYPE_F32, {1, {COUNT_OF(values)}}, values};
    for (int i = 1; i < COUNT_OF(values); i++)
        values[i] = 1;
    for (int i = 0; i < COUNT_OF(rows); i++) {
        tensor_set(&tensor, COUNT_OF(values) - 1, rows[i].last);
        const struct grid grid = tensor_grid(&tensor);
        assert_exactly(grid.quantum, rows[i].grid.quantum);
        assert_exactly(grid.largest, rows[i].grid.largest);
        assert_int_equal(grid.powers_of_two, rows[i].grid.powers_of_two);
    }
}

// Odd products of one sign pass 2^24 soonest, and f32 would round their sum. The larger zero points
// take it past 2^31, and then a factor past 16 bits.
TEST(the_fast_path_is_exact_on_the_largest_integer_sums) {
    static const int zero_points[] = {0, -2, -300, -32512, -32513};
    for (int i = 0; i < COUNT_OF(zero_points); i++) {
        char line[128];
        text_format(line, sizeof line,
                    "--matmul --dt=u8:s8:s32 --attr-zero-points=src:common:%d+wei:common:-128 "
                    "17x767:767x19",
                    zero_points[i]);
        struct sample *sample = sample_new(line, PASS_MAIN);
        memset(sample_tensor(sample, "src")->data, 255, tensor_bytes(sample_tensor(sample, "src")));
        memset(sample_tensor(sample, "wei")->data, 127, tensor_bytes(sample_tensor(sample, "wei")));
        double values[17 * 19];
        double errors[COUNT_OF(values)];
        int visits[COUNT_OF(values)] = {0};
        reference_evaluate(sample_reference(sample, "dst"), REFERENCE_FAST, collect,
                           &(struct collected){values, errors, visits});
        for (int output = 0; output < COUNT_OF(values); output++)
            assert_exactly(values[output], 767.0 * (255 - zero_points[i]) * 255);
        sample_free(sample);
    }
}

static bool wrong_fast_path(const void *core, core_sink *sink, void *context) {
    (void)core;
    const double zeros[RUN_LENGTH] = {0};
    for (int64_t row = 0; row < 64; row++)
        sink(context, row * 64, 64, zeros, zeros);
    return true;
}

TEST(a_faulty_fast_path_is_noticed_and_cannot_pass_a_kernel) {
    struct sample *sample = sample_new("--matmul 64x64:64x64", PASS_MAIN);
    struct reference broken = *sample_reference(sample, "dst");
    const struct core_type type = {broken.type->element, wrong_fast_path, NULL};
    broken.type = &type;
    struct tensor *dst = sample_tensor(sample, "dst");
    memset(dst->data, 0, tensor_bytes(dst));
    struct judgement judgement = {0};
    judge_output(&broken, dst, 0, REFERENCE_FAST, &judgement);
    assert_true(judgement.distrusted_fast_path);
    assert_int_equal(judgement.tally.errors, 64 * 64);
    judge_free(&judgement);
    judge_output_again(&broken, dst, 0, REFERENCE_FAST, &judgement);
    assert_true(judgement.distrusted_fast_path);
    assert_int_equal(judgement.tally.errors, 64 * 64);
    judge_free(&judgement);
    sample_free(sample);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_fast_path_agrees_with_the_scalar_code_on_random_cases),
        cmocka_unit_test(the_fast_path_agrees_across_the_edges_of_its_tiles),
        cmocka_unit_test(the_fast_path_agrees_in_each_way_that_it_reads_and_multiplies),
        cmocka_unit_test(a_factor_has_the_same_values_at_any_stride),
        cmocka_unit_test(the_fast_path_of_pooling_agrees_across_its_bands),
        cmocka_unit_test(the_fast_path_of_rnns_agrees_across_its_tiles),
        cmocka_unit_test(the_fast_paths_of_small_ops_agree_across_their_parts),
        cmocka_unit_test(the_fast_path_of_softmax_agrees_across_its_blocks),
        cmocka_unit_test(sums_over_a_sparse_factor_have_the_values_and_bounds_of_whole_sums),
        cmocka_unit_test(a_grid_takes_in_a_value_that_comes_after_many_others),
        cmocka_unit_test(the_fast_path_is_exact_on_the_largest_integer_sums),
        cmocka_unit_test(a_faulty_fast_path_is_noticed_and_cannot_pass_a_kernel),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

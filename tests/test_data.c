// What generated test data promises.
#include "support/testing.h"

#include <omp.h>

#include "base/random.h"
#include "ref/reference.h"
#include "support/sample.h"

static int64_t count_equal(const struct tensor *tensor, double value) {
    int64_t count = 0;
    for (int64_t i = 0; i < shape_count(&tensor->shape); i++)
        count += tensor_get(tensor, i) == value;
    return count;
}

static bool same_tensor(struct sample *a, struct sample *b, const char *name) {
    return memcmp(sample_tensor(a, name)->data, sample_tensor(b, name)->data,
                  tensor_bytes(sample_tensor(a, name))) == 0;
}

TEST(data_depends_on_the_seed_but_not_on_layout_or_threads) {
    const int threads = omp_get_max_threads();
    omp_set_num_threads(1);
    struct sample *first = sample_new("--conv --dt=u8:s8:u8 ic48ih20oc40kh3", PASS_MAIN);
    omp_set_num_threads(3);
    struct sample *second =
        sample_new("--conv --dt=u8:s8:u8 --stag=aBx16b --wtag=xba ic48ih20oc40kh3", PASS_MAIN);
    struct sample *third = sample_new("--conv --dt=u8:s8:u8 --seed=1 ic48ih20oc40kh3", PASS_MAIN);
    omp_set_num_threads(threads);
    assert_true(same_tensor(first, second, "src") && same_tensor(first, second, "wei"));
    assert_false(same_tensor(first, third, "src") || same_tensor(first, third, "wei"));
    sample_free(first);
    sample_free(second);
    sample_free(third);
}

// Thinning that takes nothing, and a bound that nothing reaches, leave only the general code.
TEST(the_shortcuts_of_filling_give_the_bits_of_the_general_code) {
    static const enum dtype dtypes[] = {DTYPE_F32, DTYPE_BF16, DTYPE_F16, DTYPE_F8_E4M3,
                                        DTYPE_S8,  DTYPE_U8,   DTYPE_S4};
    const struct shape shape = {1, {1500}};
    for (uint64_t key = 0; key < 840; key++) {
        const enum dtype dtype = dtypes[key % COUNT_OF(dtypes)];
        const struct dtype_info *type = dtype_info(dtype);
        const bool has_steps = type->is_integer || key % 2;
        struct fill_rule rule = {
            has_steps ? FILL_STEPS : FILL_OCTAVE,
            key,
            .unit = type->is_integer ? 1
                    : has_steps      ? 0x1p-3
                    : key % 8 == 0   ? 0.25
                                     : 0.37,
            .octaves = has_steps ? 0 : (int)random_below(key, 5, 9),
            .coarse = has_steps || key % 3 == 1 ? DTYPE_UNDEF
                      : key % 3                 ? DTYPE_F16
                                                : dtype,
            .center = type->is_integer ? (double)random_below(key, 0, 5) : 0,
            .above = (double)(1 + random_below(key, 1, 256)) * (key % 11 < 3 ? 5.3 : 1),
            .below = (double)random_below(key, 2, 257),
            .density = has_steps && key % 3 == 0 ? 0.8 : 1,
            .negated = key % 5 == 0,
            .length = key % 4 == 1 ? 2 + random_below(key, 3, 700) : 0,
            .stride = 1 + random_below(key, 4, 3),
            .lowest = type->lowest,
            .highest = type->highest,
        };
        struct tensor quick;
        struct tensor general;
        assert_true(tensor_create(&quick, dtype, &shape) && tensor_create(&general, dtype, &shape));
        fill_tensor(&quick, &rule);
        rule.highest = type->is_integer ? type->highest + 0.25 : 2 * type->highest;
        rule.density = lesser(rule.density, 1 - 0x1p-40);
        fill_tensor(&general, &rule);
        assert_memory_equal(quick.data, general.data, tensor_bytes(&quick));
        tensor_free(&quick);
        tensor_free(&general);
    }
}

TEST(floats_use_their_whole_mantissa_and_both_signs) {
    struct sample *sample = sample_new("--matmul 40x50:50x3", PASS_MAIN);
    const uint32_t *bits = sample_tensor(sample, "src")->data;
    for (int bit = 0; bit < 32; bit += bit == 20 ? 11 : 1) {
        int set = 0;
        for (int i = 0; i < 2000; i++)
            set += (int)(bits[i] >> bit & 1);
        assert_between(set, 800, 1200);
    }
    sample_free(sample);
}

TEST(int8_data_reaches_both_ends_and_the_output_covers_its_range) {
    struct sample *sample =
        sample_new("--conv --dir=FWD_I --dt=s8:s8:s8 ic64ih12oc32kh3ph1", PASS_MAIN);
    assert_true(count_equal(sample_tensor(sample, "src"), -128) &&
                count_equal(sample_tensor(sample, "src"), 127));
    struct tensor *dst = sample_tensor(sample, "dst");
    const struct reference *reference = sample_reference(sample, "dst");
    const int64_t total = shape_count(&dst->shape);
    for (int64_t i = 0; i < total; i++)
        tensor_set(dst, i, reference_expect(reference, i).value);
    for (int value = -127; value < 127; value++)
        assert_true(count_equal(dst, value) > 0);
    assert_between(count_equal(dst, -128), total / 50, total / 5);
    assert_between(count_equal(dst, 127), total / 50, total / 5);
    sample_free(sample);
}

TEST(stated_values_are_kept_and_generated_ones_differ) {
    struct sample *sample =
        sample_new("--conv --dt=u8:s8:u8 --attr-scales=src:common:0.3+wei:per_oc "
                   "--attr-zero-points=src:common:7+dst:per_dim_1 ic8ih5oc70kh3",
                   PASS_MAIN);
    assert_exactly(tensor_get(sample_tensor(sample, "src_scale"), 0), (double)0.3F);
    assert_exactly(tensor_get(sample_tensor(sample, "src_zero_point"), 0), 7);
    const struct tensor *scales = sample_tensor(sample, "wei_scale");
    const struct tensor *zero_points = sample_tensor(sample, "dst_zero_point");
    for (int64_t i = 0; i < 70; i++) {
        int exponent = 0;
        assert_int_equal(count_equal(scales, tensor_get(scales, i)), 1);
        assert_true(frexp(tensor_get(scales, i), &exponent) > 0.5);
        for (int64_t distance = 1; distance <= i && distance <= 32; distance *= 2)
            assert_true(tensor_get(zero_points, i) != tensor_get(zero_points, i - distance));
    }
    sample_free(sample);
}

TEST(weights_stay_inside_a_kernel_s_limits_unless_the_fill_is_full) {
    for (int full = 0; full < 2; full++) {
        struct sample *sample = sample_new(full ? "--matmul --dt=s8:s8:s32 --fill=full 4x64:64x64"
                                                : "--matmul --dt=s8:s8:s32 4x64:64x64",
                                           PASS_MAIN);
        recipe_make(&sample->problem, &sample->signature, (struct arithmetic){true, true},
                    PASS_MAIN, &sample->recipe);
        recipe_fill(&sample->recipe, &sample->signature, NULL, sample->tensors);
        int64_t inside = 0;
        for (int value = -64; value <= 64; value += 2)
            inside += count_equal(sample_tensor(sample, "wei"), value);
        assert_int_equal(inside == 4096, !full);
        sample_free(sample);
    }
}

TEST(the_exact_pass_leaves_no_room_for_error) {
    struct sample *sample = sample_new(
        "--matmul --bia-dt=f32 --attr-post-ops=sum:0.5+relu+mul:f32:per_oc 8x3000:3000x8",
        PASS_EXACT);
    const struct reference *reference = sample_reference(sample, "dst");
    for (int64_t i = 0; i < 64; i++)
        assert_exactly(reference_expect(reference, i).low, reference_expect(reference, i).high);
    sample_free(sample);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(data_depends_on_the_seed_but_not_on_layout_or_threads),
        cmocka_unit_test(the_shortcuts_of_filling_give_the_bits_of_the_general_code),
        cmocka_unit_test(floats_use_their_whole_mantissa_and_both_signs),
        cmocka_unit_test(int8_data_reaches_both_ends_and_the_output_covers_its_range),
        cmocka_unit_test(stated_values_are_kept_and_generated_ones_differ),
        cmocka_unit_test(weights_stay_inside_a_kernel_s_limits_unless_the_fill_is_full),
        cmocka_unit_test(the_exact_pass_leaves_no_room_for_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

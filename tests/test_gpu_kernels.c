// The arithmetic of our GPU kernels, compiled as host C, against the reference's. It needs no CUDA.
#include "support/testing.h"

#include "backend/cuda/kernels/map.h"
#include "base/random.h"
#include "ref/function.h"

TEST(every_f16_and_bf16_is_read_exactly) {
    static const enum dtype types[] = {DTYPE_F16, DTYPE_BF16};
    for (uint32_t i = 0; i < 2 << 16; i++) {
        const uint16_t code = (uint16_t)i;
        double expected = 0;
        dtype_load(types[i >> 16], &code, 0, 1, 1, &expected);
        const double got = (double)decode(types[i >> 16], code);
        if (!isnan(expected) || !isnan(got))
            assert_exactly(got, expected);
    }
}

// The values at, just beside and between those of the narrow types.
TEST(conversions_round_to_even_and_saturate) {
    static const enum dtype types[] = {DTYPE_F16, DTYPE_BF16, DTYPE_S8, DTYPE_U8, DTYPE_S32};
    for (int type = 0; type < COUNT_OF(types); type++) {
        for (uint32_t i = 0; i < 3 << 20; i++) {
            const float value = float_of((i / 3 << 12) + i % 3 - 1);
            const double got = (double)decode(types[type], encode(types[type], value));
            const double expected = dtype_round_one(types[type], (double)value);
            if (isnan(value))
                assert_true(isnan(got) || dtype_is_integer(types[type]));
            else
                assert_exactly(got,
                               types[type] == DTYPE_S32 ? fmin(expected, 2147483520) : expected);
        }
    }
}

TEST(each_function_is_within_the_allowance_of_the_reference) {
    for (enum algorithm algorithm = ALG_ABS; algorithm <= ALG_TANH_DST; algorithm++) {
        const struct function function = {algorithm_forward(algorithm), 0.75, 2.5};
        const struct action action = {{0}, function.algorithm, 0.75F, 2.5F};
        for (uint32_t i = 0; i < 4096; i++) {
            const float input =
                ldexpf((float)(int32_t)random_bits(1, i) * 0x1p-31F, (int)i % 12 - 6);
            float x[TILE_LANES] = {input};
            act_alone(&action, action_is_curved(action.algorithm), (struct tile){1, 1}, x);
            const double exact = function_value(&function, (double)input);
            if (function_is_defined(&function, (double)input, (double)input))
                assert_near((double)x[0], exact,
                            function_allowance(&function, (double)input, exact));
        }
    }
}

TEST(a_map_saturates_once_after_the_sum_and_the_dst_scale) {
    _Alignas(16) float sums[11] = {1000, -1000, 300, -300, 3, 5, 7, -3, 200, 254, 256};
    _Alignas(16) int8_t dst[12] = {-128, 127, -100, 100, 0, 0, 0, 0, 100, 0, 0, 42};
    const int8_t expected[12] = {127, -128, 100, -100, 2, 2, 4, -2, 127, 127, 127, 42};
    float scale = 2;
    const struct view to = {(char *)dst, {1}, DTYPE_S8, true};
    struct map_job job = {
        {3, 1, {{3}}}, 11, {(char *)sums, {1}, DTYPE_F32, true}, to, .action_count = 2};
    job.actions[0] = (struct action){to, ALG_SUM, 1};
    job.actions[1] = (struct action){{(char *)&scale, {0}, DTYPE_F32}, ALG_MUL, .inverts = true};
    for (uint32_t thread = 0; thread < job.space.threads; thread++)
        map_thread(&job, thread, 1, false, false);
    assert_memory_equal(dst, expected, sizeof dst);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_f16_and_bf16_is_read_exactly),
        cmocka_unit_test(conversions_round_to_even_and_saturate),
        cmocka_unit_test(each_function_is_within_the_allowance_of_the_reference),
        cmocka_unit_test(a_map_saturates_once_after_the_sum_and_the_dst_scale),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

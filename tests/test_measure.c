// The stopping rule, against a made-up clock.
#include "support/testing.h"

#include "base/random.h"
#include "measure/sampler.h"

struct fake_kernel {
    double call_ms;
    double noise; // the share by which a sample may be off
    int64_t calls, runs;
    double spent_ms;
};

static bool run_fake(void *context, int64_t calls, double *elapsed_ms) {
    struct fake_kernel *kernel = context;
    const double offset = (double)random_below(1, (uint64_t)kernel->runs, 2001) / 1000 - 1;
    const double cold_start_ms = kernel->runs++ ? 0 : 5;
    *elapsed_ms = (double)calls * kernel->call_ms * (1 + kernel->noise * offset) + cold_start_ms;
    kernel->calls += calls;
    kernel->spent_ms += *elapsed_ms;
    return true;
}

static struct timing measure(struct fake_kernel *kernel, double budget_ms, int64_t fixed_runs) {
    struct timing timing;
    assert_true(
        sampler_measure(&(struct sampler){run_fake, kernel, budget_ms, fixed_runs}, &timing));
    return timing;
}

TEST(the_interval_has_the_ranks_of_the_binomial_tables) {
    static const int rows[][3] = {{5, 1, 5}, {6, 1, 6}, {10, 2, 9}, {20, 6, 15}, {100, 40, 61}};
    for (int row = 0; row < COUNT_OF(rows); row++) {
        double samples[100];
        for (int i = 0; i < rows[row][0]; i++)
            samples[i] = rows[row][0] - i;
        const struct timing timing = statistics_summarize(samples, rows[row][0]);
        assert_exactly(timing.median_ms, (rows[row][0] + 1) / 2.0);
        assert_exactly(timing.low_ms, rows[row][1]);
        assert_exactly(timing.high_ms, rows[row][2]);
        assert_exactly(timing.min_ms, 1);
    }
}

TEST(a_steady_kernel_stops_early_and_its_cold_call_is_left_out) {
    struct fake_kernel kernel = {1, 0.01};
    const struct timing timing = measure(&kernel, 1000, 0);
    assert_true(kernel.spent_ms < 100);
    assert_true(statistics_uncertainty(&timing) <= 0.02);
    assert_near(timing.max_ms, 1, 0.011);
}

TEST(a_noisy_kernel_stops_at_the_budget) {
    struct fake_kernel kernel = {5, 0.9};
    const struct timing timing = measure(&kernel, 1000, 0);
    assert_near(kernel.spent_ms, 1005, 5);
    assert_true(statistics_uncertainty(&timing) > 0.02);
}

TEST(a_kernel_slower_than_the_budget_gets_one_sample) {
    struct fake_kernel kernel = {5000, 0};
    assert_int_equal(measure(&kernel, 1000, 0).samples, 1);
    assert_int_equal(kernel.calls, 2);
}

TEST(calls_too_short_for_the_clock_are_batched) {
    struct fake_kernel kernel = {1e-4, 0};
    const struct timing timing = measure(&kernel, 1000, 0);
    assert_int_equal(timing.calls_per_sample, 128);
    assert_near(timing.median_ms, 1e-4, 1e-12);
}

TEST(a_fixed_count_overrides_the_budget) {
    struct fake_kernel kernel = {1e-4, 0};
    assert_int_equal(measure(&kernel, 0, 7).samples, 7);
    assert_int_equal(kernel.calls, 8);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_interval_has_the_ranks_of_the_binomial_tables),
        cmocka_unit_test(a_steady_kernel_stops_early_and_its_cold_call_is_left_out),
        cmocka_unit_test(a_noisy_kernel_stops_at_the_budget),
        cmocka_unit_test(a_kernel_slower_than_the_budget_gets_one_sample),
        cmocka_unit_test(calls_too_short_for_the_clock_are_batched),
        cmocka_unit_test(a_fixed_count_overrides_the_budget),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

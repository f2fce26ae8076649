// The stopping rule, against a made-up clock.
#include "support/testing.h"

#include "base/random.h"
#include "measure/pairs.h"
#include "measure/sampler.h"

struct fake_kernel {
    double call_ms;
    double noise; // the share by which a sample may be off
    int64_t calls, runs;
    double spent_ms;
    double busy_until_ms; // before then, another program makes calls up to twice as slow
};

static bool run_fake(void *context, int64_t calls, double *elapsed_ms) {
    struct fake_kernel *kernel = context;
    const double offset = (double)random_below(1, (uint64_t)kernel->runs, 2001) / 1000 - 1;
    const double cold_start_ms = kernel->runs++ ? 0 : 5;
    *elapsed_ms = (double)calls * kernel->call_ms * (1 + kernel->noise * offset) + cold_start_ms;
    if (kernel->spent_ms < kernel->busy_until_ms)
        *elapsed_ms *= 2 - 0.5 * kernel->spent_ms / kernel->busy_until_ms;
    kernel->calls += calls;
    kernel->spent_ms += *elapsed_ms;
    return true;
}

static struct timing measure(struct fake_kernel *kernel, double budget_ms, int64_t fixed_runs) {
    struct timing timing;
    assert_true(sampler_measure(
        &(struct sampler){run_fake, kernel, budget_ms, fixed_runs, .shortest_ms = 0.01}, &timing));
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

static struct timing seek_least(struct fake_kernel *kernel) {
    struct timing timing;
    assert_true(sampler_measure(
        &(struct sampler){run_fake, kernel, 1000, .shortest_ms = 0.01, .seeks_least = true},
        &timing));
    return timing;
}

TEST(the_least_time_is_soon_known_on_a_quiet_machine) {
    struct fake_kernel kernel = {0.1, 0.05};
    assert_near(seek_least(&kernel).min_ms, 0.095, 0.001);
    assert_true(kernel.spent_ms < 300);
}

TEST(the_search_for_the_least_time_outlasts_a_disturbance) {
    struct fake_kernel kernel = {0.1, 0.01, .busy_until_ms = 300};
    assert_true(measure(&kernel, 1000, 0).min_ms > 0.15);
    kernel = (struct fake_kernel){0.1, 0.01, .busy_until_ms = 300};
    assert_near(seek_least(&kernel).min_ms, 0.1, 0.002);
    assert_near(kernel.spent_ms, 810, 10);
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

// Both kernels drift together by a factor of three. Each session has a ratio of its own.
static struct comparison compare_sessions(const double *ratios, int sessions, int rounds) {
    double times[MOST_ROUNDS] = {0};
    double base[MOST_ROUNDS] = {0};
    for (int session = 0; session < sessions; session++) {
        for (int round = 0; round < rounds; round++) {
            const int at = session * SESSION_ROUNDS + round;
            base[at] = 1 + at % 3;
            times[at] = base[at] * ratios[session] * (1 + 0.002 * (round - 3));
        }
    }
    return pairs_compare(times, base);
}

TEST(paired_rounds_cancel_drift) {
    const struct comparison slower =
        compare_sessions((double[]){1.15, 1.15, 1.15, 1.15}, 4, SESSION_ROUNDS);
    assert_int_equal(slower.verdict, VERDICT_SLOWER);
    assert_near(slower.ratio, 1.15, 1e-9);
    assert_true(slower.is_settled && slower.low > 1.14 && slower.high < 1.16);
    assert_int_equal(compare_sessions((double[]){0.9, 0.9, 0.9}, 3, SESSION_ROUNDS).verdict,
                     VERDICT_FASTER);
    assert_int_equal(compare_sessions((double[]){1.02, 1.02, 1.02}, 3, SESSION_ROUNDS).verdict,
                     VERDICT_SAME);
}

TEST(sessions_go_on_until_five_percent_can_be_told_from_nothing) {
    static const double ratios[] = {1.03, 1.048, 1.03, 1.048, 1.04, 1.04};
    assert_false(compare_sessions(ratios, 4, SESSION_ROUNDS).is_settled);
    const struct comparison slower = compare_sessions(ratios, 6, SESSION_ROUNDS);
    assert_true(slower.verdict == VERDICT_SLOWER && slower.is_settled);
    const struct comparison open =
        compare_sessions((double[]){1.01, 1.045, 1.04}, 3, SESSION_ROUNDS);
    assert_true(open.verdict == VERDICT_SAME && !open.is_settled);
}

TEST(one_lucky_process_or_a_few_samples_make_no_verdict) {
    assert_int_equal(compare_sessions((double[]){1.1}, 1, SESSION_ROUNDS).verdict, VERDICT_UNCLEAR);
    assert_int_equal(compare_sessions((double[]){1.1, 1.1, 1.1, 1}, 4, SESSION_ROUNDS).verdict,
                     VERDICT_UNCLEAR);
    assert_int_equal(compare_sessions((double[]){1.3}, 1, 1).verdict, VERDICT_UNCLEAR);
    assert_int_equal(compare_sessions((double[]){300}, 1, 1).verdict, VERDICT_SLOWER);
    assert_int_equal(compare_sessions(NULL, 0, 0).verdict, VERDICT_NONE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_interval_has_the_ranks_of_the_binomial_tables),
        cmocka_unit_test(a_steady_kernel_stops_early_and_its_cold_call_is_left_out),
        cmocka_unit_test(a_noisy_kernel_stops_at_the_budget),
        cmocka_unit_test(the_least_time_is_soon_known_on_a_quiet_machine),
        cmocka_unit_test(the_search_for_the_least_time_outlasts_a_disturbance),
        cmocka_unit_test(a_kernel_slower_than_the_budget_gets_one_sample),
        cmocka_unit_test(calls_too_short_for_the_clock_are_batched),
        cmocka_unit_test(a_fixed_count_overrides_the_budget),
        cmocka_unit_test(paired_rounds_cancel_drift),
        cmocka_unit_test(sessions_go_on_until_five_percent_can_be_told_from_nothing),
        cmocka_unit_test(one_lucky_process_or_a_few_samples_make_no_verdict),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

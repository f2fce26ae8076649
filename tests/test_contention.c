// Waiting for busy hyperthreads, on cores that follow a script.
#include "support/testing.h"

#include <math.h>

#include "measure/contention.h"

#define FREE 0.7
#define BUSY 1.3
#define ENDLESS_MS 1e9

static int busy_probes; // that are still to come; negative for ever
static int measurements;

static double scripted_probe(void) {
    const double figure = busy_probes ? BUSY : FREE;
    busy_probes -= busy_probes > 0;
    return figure;
}

static double measure(void *context) {
    measurements++;
    return contention_look(context);
}

static int count_measurements(struct contention *contention, int busy, double patience_ms) {
    busy_probes = busy;
    measurements = 0;
    contention_outlast(contention, patience_ms, measure, contention);
    return measurements;
}

TEST(a_contended_measurement_is_repeated_once_the_cores_are_free) {
    struct contention contention = {scripted_probe};
    assert_int_equal(count_measurements(&contention, 0, ENDLESS_MS), 1);
    assert_int_equal(count_measurements(&contention, 50, ENDLESS_MS), 2);
    assert_int_equal(busy_probes, 0);
}

TEST(cores_that_are_always_shared_are_not_waited_for) {
    struct contention contention = {scripted_probe};
    for (int i = 0; i < 3; i++)
        assert_int_equal(count_measurements(&contention, -1, ENDLESS_MS), 1);
    assert_true(contention.waited_ms == 0);
}

TEST(waiting_ends_with_the_patience) {
    struct contention contention = {scripted_probe};
    count_measurements(&contention, 0, 50);
    assert_int_equal(count_measurements(&contention, -1, 50), 1);
    assert_true(contention.waited_ms >= 50);
}

TEST(a_series_that_starts_on_busy_cores_finds_the_free_ones) {
    struct contention contention = {scripted_probe};
    assert_int_equal(count_measurements(&contention, 1, ENDLESS_MS), 2);
    assert_true(contention.least == FREE);
}

TEST(an_unknown_figure_is_neither_more_nor_less) {
    assert_true(contention_exceeds(BUSY, FREE));
    assert_false(contention_exceeds(BUSY, 0) || contention_exceeds(0, FREE));
    assert_false(contention_exceeds(BUSY, (double)NAN) || contention_exceeds((double)NAN, FREE));
}

TEST(the_real_probe_gives_a_figure) {
    const double figure = contention_probe();
    assert_true(isfinite(figure) && figure >= 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_contended_measurement_is_repeated_once_the_cores_are_free),
        cmocka_unit_test(cores_that_are_always_shared_are_not_waited_for),
        cmocka_unit_test(waiting_ends_with_the_patience),
        cmocka_unit_test(a_series_that_starts_on_busy_cores_finds_the_free_ones),
        cmocka_unit_test(an_unknown_figure_is_neither_more_nor_less),
        cmocka_unit_test(the_real_probe_gives_a_figure),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}

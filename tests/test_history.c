// `report` over runs of several dates.
#include "support/testing.h"

#include "results/field.h"
#include "support/tool.h"

// Stores a run as `name`.json, dated in January and changed by a sed script.
static void store(const char *name, const char *day_and_hour, const char *arguments,
                  const char *edit) {
    tool_shell("\"$DNNPROBE\" %s --json=%s.json; sed -i -E -e "
               "'s/\"started\": \"[^\"]*/\"started\": \"2026-01-%s:00:00Z/' -e '%s' %s.json",
               arguments, name, day_and_hour, edit, name);
}

#define FAILS "/\"id\": \"--reorder 4\"/ {s/PASSED/FAILED/; s/\"gate\": \"ok/\"gate\": \"failed/}"
#define SKIPS "s/\"status\": \"PASSED/\"status\": \"SKIPPED/"
#define OTHER_VERSION "s/\"version\": \"3/&0/g"
#define TIMED "--mode=CP --fix-times-per-prb=1 --reorder 4"
#define TAKES(ms)                                                                                  \
    "s/\"median_ms\": [^,]*/\"median_ms\": " #ms "/; s/\"disturbed\": true/\"disturbed\": false/"

static void assert_history(const struct tool_run *run, int index, const char *key,
                           const char *expected) {
    const json_t *history =
        field_get(json_array_get(field_get(run->json, "cases"), (size_t)index), "history");
    struct text got = {0};
    for (size_t i = 0; i < json_array_size(history); i++)
        text_printf(&got, "%s%.10s", i ? " " : "", field_text(json_array_get(history, i), key));
    assert_string_equal(text_string(&got), expected);
    text_free(&got);
}

TEST(a_case_is_one_entry_with_its_latest_status) {
    store("a", "01T02", "--reorder 4 4 6", FAILS);
    store("b", "02T02", "--seed=1 --reorder 4 4 6", OTHER_VERSION);
    store("c", "03T02", "--reorder 5 4 4", "");
    const struct tool_run *run = tool_run(NULL, "report c.json a.json b.json");
    assert_string_equal(tool_text(run, 1, "status"), "PASSED");
    assert_int_equal(tool_case_count(run), 4);
    assert_string_equal(field_text(run->json, "started"), "2026-01-03T02:00:00Z");
    assert_history(run, 0, "status", "");
    assert_history(run, 1, "status", "FAILED PASSED PASSED");
    assert_history(run, 1, "started", "2026-01-01 2026-01-02 2026-01-03");
    assert_string_equal(tool_text(run, 2, "id"), "--reorder 4 #2");
    assert_history(run, 2, "status", "PASSED PASSED PASSED");
    assert_string_equal(tool_text(run, 3, "started"), "2026-01-02T02:00:00Z");
    assert_contains(run->output, "  --reorder 4\n    2026-01-01 02:00  FAILED");
}

TEST(the_exit_code_is_that_of_the_worst_run) {
    static const struct {
        const char *edit, *options;
        int code;
    } rows[] = {
        {"", "", 0},
        {FAILS, "", 1},
        {"s/\"gate\": \"ok/\"gate\": \"slower/", "", 3},
        {SKIPS, "", 0},
        {SKIPS, "--fail-on=skipped", 1},
        {"s/\"schema\": 1/&, \"partial\": true/", "", 2},
    };
    store("passed", "02T02", "--reorder 4", "");
    for (int i = 0; i < COUNT_OF(rows); i++) {
        for (int is_later = 0; is_later < 2; is_later++) {
            store("other", is_later ? "03T02" : "01T02", "--reorder 4", rows[i].edit);
            const struct tool_run *run =
                tool_run(NULL, "report other.json passed.json %s", rows[i].options);
            assert_int_equal(run->code, rows[i].code);
            assert_int_equal(tool_case_count(run), 1);
        }
    }
}

TEST(an_earlier_failure_keeps_its_date_through_further_merges) {
    store("a", "01T02", "--reorder 4", FAILS);
    store("b", "02T02", "--reorder 4", "");
    store("c", "03T02", "--reorder 4", "");
    tool_shell("\"$DNNPROBE\" report a.json b.json --json=all.json");
    const struct tool_run *run = tool_run(NULL, "report all.json c.json");
    assert_int_equal(run->code, 1);
    assert_history(run, 0, "gate", "failed ok ok");
    assert_contains(run->output, "it failed in the earlier run of 2026-01-01T02:00:00Z");
}

TEST(a_baseline_judges_the_earlier_runs_too) {
    store("base", "01T02", "--reorder 4", "");
    store("a", "02T02", "--reorder 4",
          SKIPS "; s/\"status\": \"SKIPPED\"/&, \"limit\": \"library\"/");
    store("b", "03T02", "--reorder 4", "");
    assert_int_equal(tool_run(NULL, "report a.json b.json")->code, 0);
    assert_int_equal(tool_run(NULL, "report b.json --baseline=base.json")->code, 0);
    const struct tool_run *run = tool_run(NULL, "report a.json b.json --baseline=base.json");
    assert_int_equal(run->code, 1);
    assert_history(run, 0, "gate", "failed ok");
}

TEST(every_report_has_the_history) {
    store("a", "01T02", TIMED, TAKES(2.0));
    store("b", "02T02", TIMED, TAKES(3.0));
    const struct tool_run *run =
        tool_run(NULL, "report a.json b.json --markdown=r.md --junit=r.xml --csv=r.csv");
    assert_contains(run->output, "3.00 ms   +50%\n");
    assert_contains(tool_shell("cat r.xml")->output, "3.00 ms   +50%\n");
    assert_contains(tool_shell("cat r.md")->output, "| 2.00 ms, 3.00 ms |");
    assert_contains(tool_shell("cat r.csv")->output, ",\"'2026-01-02T02:00:00Z\",\"PASSED\",2,");
}

TEST(a_report_with_histories_takes_more_runs_and_counts_none_twice) {
    store("a", "01T02", "--reorder 4", "");
    store("b", "02T02", "--reorder 4", "");
    store("c", "03T02", "--reorder 4", "");
    tool_shell("\"$DNNPROBE\" report a.json b.json --json=all.json");
    const struct tool_run *run = tool_run(NULL, "report all.json a.json b.json c.json");
    assert_int_equal(tool_case_count(run), 1);
    assert_history(run, 0, "started", "2026-01-01 2026-01-02 2026-01-03");
}

TEST(a_pass_under_other_conditions_hides_no_failure) {
    static const char *const rows[][3] = {
        {"01T03", "--reorder 4", OTHER_VERSION},
        {"01T03", "--seed=1 --reorder 4", ""},
        {"01T02", "--reorder 4", ""},
        {"09T02", "--reorder 4", "s/\"cpu\": \"/&Other /"},
        {"09T02", "--reorder 4", "s/\"isa\": \"/&other/"},
        {"09T02", "--reorder 4", "s/\"threads\": /&1/"},
        {"09T02", "--mode=R --reorder 4", ""},
        {"09T02", "--fill=nan --reorder 4", ""},
    };
    store("a", "01T02", "--reorder 4", FAILS);
    for (int i = 0; i < COUNT_OF(rows); i++) {
        store("b", rows[i][0], rows[i][1], rows[i][2]);
        const struct tool_run *run = tool_run(NULL, "report a.json b.json");
        assert_int_equal(run->code, 1);
        assert_string_equal(tool_text(run, 1, "id"), "--reorder 4 #2");
    }
}

TEST(each_night_s_shards_are_one_run) {
    store("a1", "01T02", "--reorder 4 5 --shard=1/2", "");
    store("a2", "01T03", "--reorder 4 5 --shard=2/2", "");
    store("b1", "02T02", "--reorder 4 5 --shard=1/2", "");
    store("b2", "02T03", "--reorder 4 5 --shard=2/2", "");
    const struct tool_run *run = tool_run(NULL, "report a1.json b2.json b1.json a2.json");
    assert_int_equal(run->code, 0);
    assert_int_equal(tool_case_count(run), 2);
    assert_string_equal(tool_text(run, 0, "id"), "--reorder 4");
    assert_history(run, 1, "started", "2026-01-01 2026-01-02");
    // Each night has to be whole, and a shard that ran a day late still belongs.
    assert_int_equal(tool_run(NULL, "report a1.json b1.json b2.json")->code, 2);
    assert_int_equal(tool_run(NULL, "report a1.json a2.json b1.json")->code, 2);
    assert_int_equal(tool_run(NULL, "report a1.json b2.json")->code, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_case_is_one_entry_with_its_latest_status),
        cmocka_unit_test(the_exit_code_is_that_of_the_worst_run),
        cmocka_unit_test(an_earlier_failure_keeps_its_date_through_further_merges),
        cmocka_unit_test(a_baseline_judges_the_earlier_runs_too),
        cmocka_unit_test(every_report_has_the_history),
        cmocka_unit_test(a_report_with_histories_takes_more_runs_and_counts_none_twice),
        cmocka_unit_test(a_pass_under_other_conditions_hides_no_failure),
        cmocka_unit_test(each_night_s_shards_are_one_run),
    };
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}

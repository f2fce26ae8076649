#include "planted.h"

#include "brief.h"
#include "ops/diagnosis_names.h"

const struct tool_run *planted_run(const char *bug, const char *arguments) {
    const char *stated = getenv("DNNPROBE_TEST_SEEDS");
    const long seeds = stated ? strtol(stated, NULL, 10) : brief_count(2, 1);
    if (strstr(arguments, "--reorder"))
        setenv("DNNPROBE_TEST_REORDERS", "1", 1);
    const struct tool_run *run = tool_run(bug, "--seed=$(seq -s, 0 %ld) %s", seeds - 1, arguments);
    unsetenv("DNNPROBE_TEST_REORDERS");
    assert_int_equal(tool_case_count(run), seeds);
    return run;
}

static void bug_is_caught_and_named(void **state) {
    const struct planted *row = *state;
    const struct tool_run *run = planted_run(row->bug, row->arguments);
    for (int i = 0; i < tool_case_count(run); i++) {
        if (strcmp(tool_text(run, i, "status"), row->status ? row->status : "FAILED") != 0 ||
            (strcmp(tool_diagnosis(run, i), row->diagnosis) != 0 &&
             !(row->may_be_unnamed && strcmp(tool_diagnosis(run, i), "none") == 0)) ||
            (row->where &&
             !(tool_has(run, i, "check.where") &&
               strstr(tool_text(run, i, "check.where"), row->where)) &&
             !strstr(tool_text(run, i, "reason"), row->where)))
            tool_fail_case(run, i, "the bug was missed, or misnamed");
    }
    assert_int_equal(run->code, 1);
    assert_true(strcmp(row->diagnosis, "none") == 0 ||
                names_find(diagnosis_names(), row->diagnosis) >= 0);

    if (!brief_is_on())
        assert_all_end_as(planted_run("none", row->arguments), "PASSED");
}

struct CMUnitTest planted_test(const struct planted *row) {
    return (struct CMUnitTest){
        .name = row->bug, .test_func = bug_is_caught_and_named, .initial_state = (void *)row};
}

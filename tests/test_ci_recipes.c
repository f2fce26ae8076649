// The recipes of docs/ci.md, read from that page, fail when they should.
#include "support/testing.h"

#include "support/tool.h"

// Stands in for Slurm: it runs a job's tasks one by one, and tells how they ended only with --wait.
static const char sbatch[] =
    "#!/bin/sh\n"
    "tasks=1 waits=\n"
    "for word; do\n"
    "  case $word in --array=1-*) tasks=${word#*1-};; --wait) waits=1;; esac\n"
    "done\n"
    "for task in $(seq $tasks); do SLURM_ARRAY_TASK_ID=$task sh -c \"$word\" >&2; code=$?; done\n"
    "echo 7; [ -z \"$waits\" ] || exit $code\n";

// The tool with the wrapper as its library. The shard that $LOST names never starts.
static const char launcher[] = "#!/bin/sh\n"
                               "case \"$*\" in *--shard=$LOST/*) exit 137;; esac\n"
                               "[ $1 = run ] && set -- \"$@\" --lib=\"$WRAPPER\"\n"
                               "exec \"$DNNPROBE\" \"$@\"\n";

// Writes the code under a heading to the file `recipe`.
static void extract(const char *heading) {
    const struct tool_run *run =
        tool_shell("sed -n '/^### %s/,/^```$/p' \"$SOURCE_ROOT/docs/ci.md\" | "
                   "sed '1,/^```/d; $d' >recipe; mkdir -p bin cases; test -s recipe",
                   heading);
    assert_int_equal(run->code, 0);
    tool_write_text("bin/sbatch", sbatch);
    tool_write_text("bin/dnnprobe", launcher);
    tool_write_text("cases/a.yaml",
                    "cases: [{op: matmul, mode: C, problems: [2x2:2x2, 2x2:2x20, 3x3:3x3]}]\n");
}

// Each run finds the files of the one before it.
static void assert_fails_when_it_should(void) {
    static const struct {
        const char *variables;
        int code;
    } rows[] = {{"", 0}, {"LOST=2", 2}, {"DNNPROBE_TEST_BUG=crash", 1}};
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const struct tool_run *run =
            tool_shell("chmod +x bin/*; PATH=$PWD/bin:$PATH PARALLEL_HOME=$PWD %s sh -e recipe",
                       rows[i].variables);
        if (run->code != rows[i].code)
            fail_msg("'%s' gives %d:\n%s", rows[i].variables, run->code, run->output);
    }
}

// Turns a matrix's two dnnprobe commands into a script, as if its jobs ran on one machine.
static void play_matrix(void) {
    tool_shell("sed -n 's/${{ matrix.shard }}/$CI_NODE_INDEX/g; s/.*: dnnprobe /dnnprobe /p' "
               "recipe >commands\n"
               "{ echo 'rm -f shard-*; CI_NODE_TOTAL=4 GITHUB_STEP_SUMMARY=summary'\n"
               "  echo \"for CI_NODE_INDEX in 1 2 3 4; do $(head -n 1 commands) || true; done\"\n"
               "  tail -n 1 commands; } >recipe");
    assert_fails_when_it_should();
}

TEST(gnu_parallel) {
    tool_require("parallel");
    extract("GNU parallel");
    assert_fails_when_it_should();
}

TEST(slurm) {
    extract("Slurm");
    assert_fails_when_it_should();
}

TEST(gitlab) {
    extract("A GitLab");
    assert_string_equal(tool_shell("grep -c 'when: always' recipe")->output, "3\n");
    play_matrix();
}

TEST(github) {
    extract("A GitHub");
    assert_string_equal(
        tool_shell("grep -c -e 'fail-fast: false' -e 'if: always()' recipe")->output, "3\n");
    play_matrix();
}

TEST(actionlint_accepts_the_workflow) {
    tool_require("actionlint");
    extract("A GitHub");
    assert_string_equal(tool_shell("actionlint - <recipe")->output, "");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(gnu_parallel),
        cmocka_unit_test(slurm),
        cmocka_unit_test(gitlab),
        cmocka_unit_test(github),
        cmocka_unit_test(actionlint_accepts_the_workflow),
    };
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}

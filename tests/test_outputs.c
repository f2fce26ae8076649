// Where reports go: streams, pipes, and files that are there already.
#include "support/testing.h"

#include "support/tool.h"

#define TOOL "\"$DNNPROBE\" --reorder 4 5 "

TEST(a_dash_gives_standard_output_to_one_report) {
    static const char *const formats[] = {"json", "junit", "csv", "markdown", "html", "yaml"};
    assert_int_equal(tool_shell(TOOL "--json=stored.json")->code, 0);
    for (int i = 0; i < COUNT_OF(formats); i++) {
        const struct tool_run *run =
            tool_shell("\"$DNNPROBE\" report stored.json --%s=file >/dev/null && "
                       "\"$DNNPROBE\" report stored.json --%s=- 2>console | cmp - file && "
                       "test ! -e ./- && cat console",
                       formats[i], formats[i]);
        assert_int_equal(run->code, 0);
        assert_contains(run->output, "2 passed");
    }
}

TEST(the_console_and_the_library_then_print_to_standard_error) {
    static const char *const commands[] = {"", "run", "compare", "explain", "shrink"};
    for (int i = 0; i < COUNT_OF(commands); i++) {
        const struct tool_run *run =
            tool_shell("\"$DNNPROBE\" %s -v1 --onednn-verbose=1 --mode=C --reorder 4 --json=- "
                       ">result.json; code=$?; ls; exit $code",
                       commands[i]);
        assert_int_equal(run->code, 0);
        assert_string_equal(tool_text(run, 0, "status"), "PASSED");
        assert_contains(run->output, "run: --reorder");
        assert_contains(run->output, "onednn_verbose");
        assert_lacks(run->output, ".journal");
    }
}

TEST(a_stream_keeps_what_it_has) {
    static const char *const ways[] = {
        "--yaml=/dev/stdout >>log", "--yaml=/dev/stderr 2>>log",
        "--yaml=/dev/fd/7 7>>log",  "--yaml=/proc/self/fd/1 >>log",
        "--yaml=- >>log",           "--yaml=link >>log",
        "--yaml=log >>log",         "--yaml=/dev/stdout --csv=/dev/stdout >>log",
    };
    tool_shell("ln -s /dev/stdout link");
    for (int i = 0; i < COUNT_OF(ways); i++) {
        const struct tool_run *run =
            tool_shell("echo before >log; (" TOOL "%s) >/dev/null 2>&1 && echo after >>log && "
                       "grep -e before -e after -e args log",
                       ways[i]);
        assert_string_equal(run->output, "before\n  - args: \"--reorder 4\"\n"
                                         "  - args: \"--reorder 5\"\nafter\n");
    }
    assert_string_equal(tool_shell("{ echo before; " TOOL "--yaml=/dev/stdout; echo after; } >log; "
                                   "cut -c1-7 log | grep -e before -e after -e ^version -e ^1:")
                            ->output,
                        "before\n1:PASSE\nversion\nafter\n");
}

TEST(a_report_has_a_new_file_on_standard_output_to_itself) {
    static const char *const paths[] = {"/dev/stdout", "/dev/fd/1", "new.json"};
    for (int i = 0; i < COUNT_OF(paths); i++) {
        const struct tool_run *run =
            tool_shell(TOOL "--json=%s >new.json 2>console && grep -c PASSED console && "
                            "\"$DNNPROBE\" report new.json >/dev/null && head -c 9 new.json",
                       paths[i]);
        assert_string_equal(run->output, "2\n{\"schema\"");
    }
}

TEST(outputs_that_would_spoil_something_are_refused_before_the_run) {
    static const struct {
        const char *arguments, *message;
        int code;
    } rows[] = {
        {"--json=- --csv=-", "--json and --csv both go to standard output", 2},
        {"--json=/dev/stdout --csv=-", "--json and --csv both go to standard output", 2},
        {"--save-packed=-", "--save-packed needs a file", 2},
        {"--save-packed=./old.json --baseline=old.json", "--baseline and --save-packed name", 2},
        {"--save-packed=old.json --resume=old.json", "--resume and --save-packed name", 2},
        {"--csv=old.json --resume=old.json", "--resume and --csv name the same file", 2},
        {"--json=a --csv=a.journal", "the journal of --json and --csv name the same file", 2},
        {"--baseline=old.json --baseline=copy.json", "only one, and it is already 'old.json'", 2},
        {"--json=/dev/fd/3 3>&-", "cannot write /dev/fd/3: No such file", 4},
        {"--json=/dev/fd/7 7<old.json", "cannot write /dev/fd/7: Bad file descriptor", 4},
        {"--json=.", "cannot write .: Is a directory", 4},
    };
    tool_shell("\"$DNNPROBE\" --matmul 2x2:2x2 --json=old.json; cp old.json copy.json");
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const struct tool_run *run =
            tool_shell("\"$DNNPROBE\" --matmul 2x2:2x2 %s", rows[i].arguments);
        assert_contains(run->output, rows[i].message);
        assert_lacks(run->output, "PASSED");
        assert_int_equal(run->code, rows[i].code);
    }
    assert_int_equal(tool_shell("cmp old.json copy.json")->code, 0);
    assert_int_equal(
        tool_run(NULL, "report old.json --baseline=old.json --baseline=copy.json")->code, 2);
    assert_int_equal(
        tool_run(NULL, "--matmul 2x2:2x2 --baseline=old.json --baseline=./old.json")->code, 0);
}

TEST(a_replaced_file_keeps_its_mode) {
    const struct tool_run *run = tool_shell(
        "umask 022; touch a b c; chmod 600 a; chmod 775 b; chmod 640 c; ln -s c d\n"
        "\"$DNNPROBE\" --matmul 2x2:2x2 --json=a --save-packed=b --csv=d --html=e >/dev/null &&\n"
        "test -s a -a -s b -a -s c -a -L d && stat -c %%a a b c e");
    assert_string_equal(run->output, "600\n775\n640\n644\n");
}

// Runs `action` once the tool waits for a reader of `pipe`.
static const struct tool_run *act_while_pipe_waits(const char *action) {
    return tool_shell("rm -f pipe; mkfifo pipe; : >log\n" TOOL
                      "--json=result.json --yaml=pipe >log 2>&1 & tool=$!\n"
                      "until grep -q 'waiting for a process to read the pipe pipe' log; do "
                      "sleep 0.05; done\n"
                      "%s; wait $tool; code=$?; cat log; exit $code",
                      action);
}

TEST(a_pipe_waits_for_its_reader) {
    const struct tool_run *run = act_while_pipe_waits("cat pipe");
    assert_int_equal(run->code, 0);
    assert_contains(run->output, "- args: \"--reorder 5\"");
}

TEST(one_signal_ends_the_wait_for_a_reader) {
    const struct tool_run *run = act_while_pipe_waits("kill -TERM $tool");
    assert_int_equal(run->code, 143);
    assert_contains(run->output, "cannot write pipe: no process reads this pipe");
    assert_int_equal(tool_case_count(run), 2);
}

TEST(one_signal_ends_a_write_that_a_reader_has_left_blocked) {
    static const char *const ways[] = {">pipe", "--junit=pipe >/dev/null"};
    for (int i = 0; i < COUNT_OF(ways); i++) {
        const struct tool_run *run =
            tool_shell("rm -f pipe; mkfifo pipe; exec 7<>pipe\n"
                       "\"$DNNPROBE\" --mode=L --reorder $(seq 5000) --json=result.json %s 7>&- &\n"
                       "tool=$!; head -c 1 <&7 >/dev/null; kill -TERM $tool; wait $tool",
                       ways[i]);
        assert_int_equal(run->code, 143);
        assert_between(tool_case_count(run), 1, 5000);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_dash_gives_standard_output_to_one_report),
        cmocka_unit_test(the_console_and_the_library_then_print_to_standard_error),
        cmocka_unit_test(a_stream_keeps_what_it_has),
        cmocka_unit_test(a_report_has_a_new_file_on_standard_output_to_itself),
        cmocka_unit_test(outputs_that_would_spoil_something_are_refused_before_the_run),
        cmocka_unit_test(a_replaced_file_keeps_its_mode),
        cmocka_unit_test(a_pipe_waits_for_its_reader),
        cmocka_unit_test(one_signal_ends_the_wait_for_a_reader),
        cmocka_unit_test(one_signal_ends_a_write_that_a_reader_has_left_blocked),
    };
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}

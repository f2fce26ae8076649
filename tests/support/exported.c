#include "exported.h"

#include "brief.h"
#include "testing.h"

bool exported_write(const char *bug, const char *arguments) {
    const struct tool_run *run =
        tool_shell("DNNPROBE_TEST_BUG=%s \"$DNNPROBE\" export %s%s >repro.c", bug ? bug : "",
                   bug ? WRAPPED : "", arguments);
    if (run->code != 0 && !strstr(run->output, "the case is skipped"))
        fail_msg("%s: %s", arguments, run->output);
    return run->code == 0;
}

void exported_build(const char *flags) {
    const struct tool_run *run = tool_shell(
        "eval \"$(sed -n 's|^// Build: ||p' repro.c) -std=c11 -Wall -Wextra -Werror %s %s\"", flags,
        brief_is_on() ? "-O0" : "");
    if (run->code != 0 || *run->output)
        fail_msg("%s", run->output);
}

const struct tool_run *exported_run(const char *bug) {
    return tool_shell("DNNPROBE_TEST_BUG=%s ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 ./repro",
                      bug ? bug : "");
}

void assert_program_ends(const char *bug, int code, const char *arguments) {
    const struct tool_run *run = exported_run(bug);
    if (run->code != code)
        fail_msg("%s exits with %d and not %d: %s", arguments, run->code, code, run->output);
}

int exported_promise(void) {
    const char *status =
        tool_shell("sed -n 's|^// Result: *\\([A-Z_]*\\).*|\\1|p' repro.c")->output;
    assert_true(strlen(status) > 1);
    return strstr("PASSED\nMISTRUSTED\nINITIALIZED\n", status)    ? RIGHT
           : strstr("UNIMPLEMENTED\nINVALID_ARGUMENTS\n", status) ? REFUSED
                                                                  : WRONG;
}

int assert_same_verdict(const char *arguments) {
    if (!exported_write(NULL, arguments))
        return -1;
    const int code = exported_promise();
    exported_build("");
    assert_program_ends(NULL, code, arguments);
    return code;
}

long exported_lines(void) {
    return strtol(tool_shell("wc -l <repro.c")->output, NULL, 10);
}

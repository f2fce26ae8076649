// Who may name a plug-in, and what one that misbehaves costs.
#include "support/testing.h"

#include <unistd.h>

#include "base/text.h"
#include "support/plugin.h"
#include "support/tool.h"

// Every compilation adds a line to the file "compiled".
static int set_up(void **state) {
    if (tool_enter_scratch(state) != 0)
        return -1;
    plugin_write("theirs.c", "", PLUGIN_MATMUL, "");
    plugin_write("mine.c", "", PLUGIN_MATMUL, "");
    tool_write_text("cc.sh", "echo \"$@\" >>compiled; exec cc \"$@\"");
    tool_write_text("list", "--matmul\n--plugin=theirs.c\n2x2:2x2\n");
    tool_shell("mkdir folder");
    tool_write_text("folder/a.yaml",
                    "cases: [{op: matmul, problems: '2x2:2x2', plugin: ../theirs.c}]");
    tool_write_text("outer.yaml", "include: folder/a.yaml");
    return setenv("CC", "sh cc.sh", 1) || setenv("CFLAGS", "-O1", 1);
}

static const struct tool_run *assert_compiles_nothing(const char *command) {
    unlink("compiled");
    const struct tool_run *run = tool_shell("%s", command);
    if (access("compiled", F_OK) == 0)
        fail_msg("%s has compiled a plug-in:\n%s", command, run->output);
    return run;
}

static void assert_refused(const char *arguments, const char *place) {
    char text[512];
    text_format(text, sizeof text, "\"$DNNPROBE\" %s", arguments);
    const struct tool_run *run = assert_compiles_nothing(text);
    text_format(text, sizeof text, "a plug-in is code, so %s cannot name one", place);
    assert_contains(run->output, text);
    assert_int_equal(run->code, 2);
}

TEST(pasted_text_names_no_plugin) {
    static const char *const rows[] = {
        "'dnnprobe run --plugin=theirs.c --matmul 2x2:2x2'",
        "run '--plugin=theirs.c --matmul 2x2:2x2'",
        "compare './benchdnn --matmul 2x2:2x2 --plugin=theirs.c'",
        "shrink '0:FAILED (1 ms) __REPRO: --matmul --plugin=theirs.c 2x2:2x2'",
        "run --matmul '--plugin=theirs.c\n2x2:2x2'",
        "compare --matmul '2x2:2x2 --plugin=theirs.c'",
        "run --matmul '--plugin=theirs.c: --dt=f32 2x2:2x2'",
        "run \"$(cat list)\"",
    };
    for (int i = 0; i < COUNT_OF(rows); i++)
        assert_refused(rows[i], "pasted text");
}

TEST(nor_does_a_case_file_that_pasted_text_names) {
    assert_refused("run '--mode=C\nfolder'", "a case file from pasted text");
    assert_refused("run 'outer.yaml\n--mode=C'", "a case file from pasted text");
    assert_int_equal(assert_compiles_nothing("\"$DNNPROBE\" 'benchdnn --matmul folder'")->code, 2);
    assert_string_equal(tool_text(tool_run(NULL, "run --mode=C outer.yaml"), 0, "kernel"), "mine");
}

TEST(batch_files_and_args_name_no_plugin) {
    assert_refused("--batch=list", "a batch file");
    assert_refused("--batch=/dev/stdin <list", "a batch file");
    tool_write_text("lines", "$ dnnprobe --matmul --plugin=theirs.c 2x2:2x2\n");
    assert_refused("run --batch=lines", "a batch file");
    tool_write_text("b.yaml", "cases: [{batch: list}]");
    assert_refused("run b.yaml", "a batch file");
    tool_write_text("b.yaml", "cases: [{args: '--matmul --plugin=theirs.c 2x2:2x2'}]");
    assert_refused("run b.yaml", "a case's 'args'");
}

TEST(the_command_line_replaces_such_a_plugin) {
    static const char *const rows[] = {"--batch=list", "\"$(cat list)\"",
                                       "'dnnprobe --matmul --plugin=theirs.c 2x2:2x2'",
                                       "'--mode=C\nfolder'"};
    unlink("compiled");
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const struct tool_run *run = tool_run(NULL, "%s --plugin=mine.c", rows[i]);
        assert_string_equal(tool_text(run, 0, "library.version"), "mine.c");
        assert_contains(run->output, "the command line's --plugin is used");
    }
    assert_lacks(tool_shell("cat compiled")->output, "theirs");
}

TEST(logs_graphs_and_names_carry_no_plugin) {
    tool_shell("\"$DNNPROBE\" --mode=R --onednn-verbose=1 --matmul 3x4:4x5 >a.log");
    static const char *const edits[] = {"s/3x4:4x5/--plugin=theirs.c &/",
                                        "s/3x4:4x5/& --plugin=theirs.c/",
                                        "s/,matmul,/,other --plugin=theirs.c,/",
                                        "s/,matmul,/,other,/; s/3x4:4x5/--plugin=theirs.c 1/",
                                        "$a dnnprobe --plugin=theirs.c --matmul 2x2:2x2"};
    for (int i = 0; i < COUNT_OF(edits); i++) {
        char command[256];
        text_format(command, sizeof command, "sed '%s' a.log | \"$DNNPROBE\" replay --mode=C -",
                    edits[i]);
        assert_compiles_nothing(command);
    }
    tool_write_text("g.json", "{\"plugin\": \"theirs.c\", \"graph\": []}");
    assert_compiles_nothing("\"$DNNPROBE\" --graph --case=g.json");
    assert_compiles_nothing("\"$DNNPROBE\" --matmul '2x2:2x2n\"a --plugin=theirs.c\"'");
}

TEST(stored_results_load_no_plugin) {
    tool_shell("\"$DNNPROBE\" --plugin=theirs.c --matmul 2x2:2x2 --json=old.json");
    const struct tool_run *run =
        assert_compiles_nothing("\"$DNNPROBE\" --matmul 2x2:2x2 --resume=old.json");
    assert_int_equal(run->code, 2);
    assert_contains(run->output, "ran with --plugin=theirs.c");
    assert_int_equal(
        assert_compiles_nothing("\"$DNNPROBE\" --matmul 2x2:2x2 --baseline=old.json")->code, 0);
    assert_contains(assert_compiles_nothing("\"$DNNPROBE\" run old.json")->output, "has results");

    // The case file of a fuzz run keeps the other settings.
    run = assert_compiles_nothing(
        "sed 's/\"op\":/\"occurrences\": 1, &/' old.json >found.json; \"$DNNPROBE\" report "
        "found.json --yaml=found.yaml && \"$DNNPROBE\" run --mode=C found.yaml && cat found.yaml");
    assert_int_equal(run->code, 0);
    assert_contains(run->output, "--plugin has to name again");
}

TEST(a_path_may_have_spaces_and_quotes) {
    tool_shell("mkdir \"my own's 2\"; cp mine.c \"my own's 2/a b.c\"");
    const struct tool_run *run = tool_run(NULL, "\"--plugin=my own's 2/a b.c\" --matmul 2x2:2x2");
    assert_all_end_as(run, "PASSED");
    char reproducer[256];
    text_copy(reproducer, sizeof reproducer, tool_text(run, 0, "repro"));
    assert_string_equal(tool_text(tool_run(NULL, "%s", reproducer), 0, "library.version"),
                        "my own's 2/a b.c");
}

// $FAULT names a callback and what it does there, for a case of three rows.
static const char faults[] =
    "#include <signal.h>\n#include <unistd.h>\n"
    "static void fault(const char *place, const struct dnnprobe_call *call) {\n"
    "  const char *wanted = getenv(\"FAULT\");\n"
    "  if (!strstr(wanted, place) || (call && call->tensors[0]->dims[0] != 3)) return;\n"
    "  if (strstr(wanted, \"print\")) puts(\"{chatter\");\n"
    "  if (strstr(wanted, \"crash\")) raise(SIGSEGV);\n"
    "  if (strstr(wanted, \"exit\")) exit(0);\n"
    "  while (strstr(wanted, \"hang\")) pause();\n"
    "}\n"
    "__attribute__((constructor)) static void load(void) { fault(\"load\", NULL); }\n"
    "static const char *setup(struct dnnprobe_call *c) { fault(\"setup\", c); return NULL; }\n"
    "static const char *prepare(struct dnnprobe_call *c) { fault(\"prepare\", c); return NULL; }\n"
    "static void release(struct dnnprobe_call *c) { fault(\"release\", c); }\n";

static const struct tool_run *run_faulty(const char *fault, const char *arguments) {
    if (access("faulty.so", F_OK) != 0) {
        plugin_write("faulty.c", faults, "fault(\"run\", call);" PLUGIN_MATMUL,
                     ".setup = setup, .prepare = prepare, .release = release");
        tool_shell("cc -shared -fPIC -I\"$SOURCE_ROOT/include\" faulty.c -o faulty.so");
    }
    return tool_shell("FAULT='%s' \"$DNNPROBE\" --matmul %s", fault, arguments);
}

TEST(a_fault_in_any_callback_costs_one_case) {
    static const char *const places[] = {"setup", "prepare", "run", "release"};
    static const char *const kinds[] = {"crash", "exit"};
    for (int i = 0; i < COUNT_OF(places) * COUNT_OF(kinds); i++) {
        char fault[32];
        text_format(fault, sizeof fault, "%s %s", places[i / 2], kinds[i % 2]);
        const struct tool_run *run =
            run_faulty(fault, "--plugin=faulty.so 3x2:2x2 2x2:2x2 --json=result.json");
        assert_int_equal(run->code, 1);
        assert_string_equal(tool_text(run, 0, "status"), "CRASHED");
        assert_lacks(tool_text(run, 0, "reason"), "primitive");
        assert_string_equal(tool_text(run, 1, "status"), "PASSED");
    }
    unlink("compiled");
    const struct tool_run *run = run_faulty(
        "setup hang", "--plugin=faulty.c --timeout=2 3x2:2x2 2x2:2x2 --json=result.json");
    assert_string_equal(tool_text(run, 0, "reason"), "setting up the kernel took more than 2 s");
    assert_string_equal(tool_text(run, 1, "status"), "PASSED");
    assert_string_equal(tool_shell("wc -l <compiled")->output, "1\n");
}

TEST(a_fault_while_loading_ends_the_run) {
    const struct tool_run *run = run_faulty("load crash", "--plugin=faulty.so 2x2:2x2");
    assert_int_equal(run->code, 4);
    assert_contains(run->output, "loading faulty.so ended in SIGSEGV");
    run = run_faulty("load exit", "--plugin=faulty.so 2x2:2x2");
    assert_int_equal(run->code, 4);
    assert_contains(run->output, "ended in exit with status 0");
}

TEST(what_a_plugin_prints_stays_out_of_the_results) {
    assert_all_end_as(run_faulty("load setup prepare run release print",
                                 "--plugin=faulty.so 3x2:2x2 --json=- >result.json"),
                      "PASSED");
    const struct tool_run *run =
        run_faulty("run print crash", "--plugin=faulty.so 3x2:2x2 >output");
    assert_contains(run->output, "{chatter");
    assert_lacks(tool_shell("cat output")->output, "chatter");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(pasted_text_names_no_plugin),
        cmocka_unit_test(nor_does_a_case_file_that_pasted_text_names),
        cmocka_unit_test(batch_files_and_args_name_no_plugin),
        cmocka_unit_test(the_command_line_replaces_such_a_plugin),
        cmocka_unit_test(logs_graphs_and_names_carry_no_plugin),
        cmocka_unit_test(stored_results_load_no_plugin),
        cmocka_unit_test(a_path_may_have_spaces_and_quotes),
        cmocka_unit_test(a_fault_in_any_callback_costs_one_case),
        cmocka_unit_test(a_fault_while_loading_ends_the_run),
        cmocka_unit_test(what_a_plugin_prints_stays_out_of_the_results),
    };
    return cmocka_run_group_tests(tests, set_up, tool_leave_scratch);
}

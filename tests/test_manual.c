// What is made from the option table, and what the README shows.
#include "support/testing.h"

#include "support/tool.h"

// What bash offers at the end of the line.
static const char *complete(const char *line) {
    tool_write_text("complete.bash", "source <(\"$DNNPROBE\" help bash)\n"
                                     "COMP_LINE=$1 COMP_POINT=${#1} COMP_WORDBREAKS=$' \\t=:'\n"
                                     "_dnnprobe\n"
                                     "echo -n \"${COMPREPLY[*]}\"\n");
    return tool_shell("bash complete.bash '%s'", line)->output;
}

TEST(commands_and_drivers_complete) {
    assert_string_equal(complete("dnnprobe re"), "replay report");
    assert_string_equal(complete("dnnprobe --mat"), "--matmul --match=");
    assert_string_equal(complete("dnnprobe template --mat"), "--matmul");
}

TEST(only_the_options_of_the_last_driver_complete) {
    assert_string_equal(complete("dnnprobe run --matmul --bia"), "--bia-dt= --bia_mask=");
    assert_string_equal(complete("dnnprobe run --matmul 2x3:3x4 --conv --bia"), "--bia-dt=");
    assert_string_equal(complete("dnnprobe run --pool --bia"), "");
    assert_string_equal(complete("dnnprobe run --ju"), "--junit=");
}

TEST(values_complete_after_each_separator) {
    assert_string_equal(complete("dnnprobe --pool --alg="), "max avg_np avg_p");
    assert_string_equal(complete("dnnprobe --eltwise --alg=ge"), "gelu_erf gelu_tanh");
    assert_string_equal(complete("dnnprobe --conv --dt=u8:s8:b"), "bf16");
    assert_string_equal(complete("dnnprobe --conv --dt=f32,b"), "f32,bf16");
    assert_string_equal(complete("dnnprobe info --engine=c"), "cpu cuda");
}

TEST(paths_are_left_to_bash) {
    assert_string_equal(complete("dnnprobe run --json=F"), "");
    assert_string_equal(complete("dnnprobe run ru"), "");
}

TEST(the_man_page_has_every_option_of_the_help) {
    tool_require("man");
    const struct tool_run *run =
        tool_shell("\"$DNNPROBE\" help man >page.1 && MANWIDTH=200 man --warnings -l page.1 >page; "
                   "\"$DNNPROBE\" help all | grep -o '^  --[^ ]*' | cut -c3- >options; "
                   "test $(wc -l <options) -gt 80 || echo too few; "
                   "while read -r option; do grep -qF -- \"$option\" page || echo $option; "
                   "done <options");
    assert_string_equal(run->output, "");
}

TEST(the_help_is_about_a_screen_and_leads_to_the_rest) {
    const struct tool_run *run = tool_shell("COLUMNS=100 \"$DNNPROBE\" --help >help; "
                                            "test $(wc -l <help) -le 35 && cat help");
    assert_int_equal(run->code, 0);
    assert_contains(run->output, "--sdpa");
    assert_contains(run->output, "dnnprobe help all");
}

TEST(the_page_of_options_is_current) {
    assert_int_equal(
        tool_shell("\"$DNNPROBE\" help markdown | cmp - \"$SOURCE_ROOT/docs/options.md\"")->code,
        0);
}

TEST(each_command_has_its_own_help) {
    const struct tool_run *run = tool_shell("\"$DNNPROBE\" fuzz --count=1 --help");
    assert_contains(run->output, "--count=N");
    assert_lacks(run->output, "--baseline");
    assert_contains(tool_shell("\"$DNNPROBE\" run --conv --help")->output, "--wtag=");
    run = tool_shell(
        "\"$DNNPROBE\" --help | sed -n '/^Usage/,/^$/s/^  dnnprobe \\([a-z]\\+\\).*/\\1/p' | "
        "while read -r name; do \"$DNNPROBE\" $name --help >own; "
        "\"$DNNPROBE\" help $name | cmp - own; "
        "grep -o '^  dnnprobe [a-z]*' own | uniq | cut -c12-; done | xargs");
    assert_string_equal(
        run->output,
        "run compare explain fuzz shrink replay export template report info schema help\n");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(commands_and_drivers_complete),
        cmocka_unit_test(only_the_options_of_the_last_driver_complete),
        cmocka_unit_test(values_complete_after_each_separator),
        cmocka_unit_test(paths_are_left_to_bash),
        cmocka_unit_test(the_man_page_has_every_option_of_the_help),
        cmocka_unit_test(the_help_is_about_a_screen_and_leads_to_the_rest),
        cmocka_unit_test(the_page_of_options_is_current),
        cmocka_unit_test(each_command_has_its_own_help),
    };
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}

// scripts/build in a checkout that has been moved or copied.
#include "support/testing.h"

#include "support/tool.h"

// A checkout with the real script, an empty project, and a Meson that holds its own path, as
// conda's does. The package manager is a stand-in that puts such a Meson into the prefix.
static void make_checkout(void) {
    tool_shell("mkdir -p old/scripts bin; cp \"$SOURCE_ROOT/scripts/build\" old/scripts\n"
               "echo 'meson meson meson' >old/scripts/dependencies.txt; touch old/meson.build\n"
               "ln -s /bin/false bin/meson");
    tool_write_text("bin/ninja", "#!/bin/sh\ntest \"$(cat $2/build.ninja)\" -ef $2/..\n");
    tool_write_text("bin/micromamba",
                    "#!/bin/sh\n"
                    "case \"$*\" in create*|*--force-reinstall*) ;; *) exit 0;; esac\n"
                    "while [ $1 != --prefix ]; do shift; done\n"
                    "mkdir -p $2/bin $2/conda-meta; ln -sf /bin/sh $2/bin/python\n"
                    "{ echo \"#!$2/bin/python\"; cat \"$SCRATCH/meson.sh\"; } >$2/bin/meson\n"
                    "chmod +x $2/bin/meson\n");
    tool_write_text("meson.sh", "[ $1 = --version ] && echo 1.0 && exit\n"
                                "shift $(($# - 2)); mkdir -p $1; echo $2 >$1/build.ninja\n");
    tool_shell("chmod +x bin/ninja bin/micromamba");
}

static const char *build(const char *before, const char *checkout) {
    const struct tool_run *run =
        tool_shell("%s; PATH=$PWD/bin:$PATH %s/scripts/build", before, checkout);
    if (run->code != 0)
        fail_msg("%s", run->output);
    return run->output;
}

TEST(a_moved_or_copied_checkout_is_set_up_again_once) {
    make_checkout();
    assert_contains(build(":", "old"), "Building");
    assert_contains(build("mv old new", "new"), "Installing meson");
    assert_string_equal(build(":", "new"), "");
    assert_string_equal(build("ln -s new link", "link"), "");
    assert_contains(build("cp -a new copy", "copy"), "Building");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_moved_or_copied_checkout_is_set_up_again_once),
    };
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}

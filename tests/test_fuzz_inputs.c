// The fuzzers' seeds, and the inputs that once made a parser fail.
#include "support/testing.h"

#include <glob.h>

#include "base/file.h"
#include "fuzz/targets.h"
#include "support/tool.h"

// A target aborts if what it has accepted does not hold up. A file's name says if it is refused.
TEST(every_input_is_accepted_or_refused) {
    int misnamed = 0;
    for (int target = 0; target < targets_names().count; target++) {
        const char *name = names_at(targets_names(), target);
        char pattern[2048];
        glob_t found;
        int accepted = 0;
        text_format(pattern, sizeof pattern, "%s/tests/fuzz/inputs/%s/*", getenv("SOURCE_ROOT"),
                    name);
        assert_int_equal(glob(pattern, 0, NULL, &found), 0);
        for (size_t i = 0; i < found.gl_pathc; i++) {
            const char *path = found.gl_pathv[i];
            struct text input = {0};
            struct error error;
            assert_true(file_read(path, 1 << 20, &input, &error));
            const bool is_accepted = targets_run(name, (const uint8_t *)input.data, input.length);
            if (is_accepted == text_starts_with(strrchr(path, '/'), "/refused-")) {
                print_error("%s is %s\n", path, is_accepted ? "accepted" : "refused");
                misnamed++;
            }
            accepted += is_accepted;
            text_free(&input);
        }
        assert_true(accepted > 0);
        globfree(&found);
    }
    assert_int_equal(misnamed, 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_input_is_accepted_or_refused)};
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}

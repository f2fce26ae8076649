// --data, --save-failed and the .npy files behind them.
#include "support/testing.h"

#include <unistd.h>

#include "support/tool.h"
#include "tensor/npy.h"

static void write_npy(const char *path, int version, const char *header, const void *data,
                      size_t size) {
    struct text file = {0};
    const char start[] = {(char)version, 0, (char)strlen(header), 0, 0, 0};
    text_add(&file, "\x93NUMPY");
    text_add_bytes(&file, start, version == 1 ? 4 : 6);
    text_add(&file, header);
    text_add_bytes(&file, data, size);
    tool_write_file(path, file.data, file.length);
    text_free(&file);
}

#define HEADER(descr, order, shape)                                                                \
    "{'descr': '" descr "', 'fortran_order': " order ", 'shape': (" shape "), }\n"

// Reads a.npy as a 2x3 tensor, which must then count from 1, or else fail with the message.
static void assert_reads(enum dtype dtype, const char *message) {
    struct tensor tensor;
    struct error error = {""};
    assert_true(tensor_create(&tensor, dtype, &(struct shape){2, {2, 3}}));
    assert_int_equal(npy_read("a.npy", &tensor, &error), !message);
    for (int i = 0; !message && i < 6; i++)
        assert_exactly(tensor_get(&tensor, i), i + 1);
    if (message) {
        assert_contains(error.message, "a.npy: ");
        assert_contains(error.message, message);
    }
    tensor_free(&tensor);
}

static const float counting[] = {1, 2, 3, 4, 5, 6};

TEST(all_versions_orders_and_byte_orders_are_read) {
    for (int version = 1; version <= 3; version++) {
        write_npy("a.npy", version, HEADER("<f4", "False", "2, 3"), counting, sizeof counting);
        assert_reads(DTYPE_F32, NULL);
    }
    write_npy("a.npy", 1, HEADER("|i1", "True", "2L, 1L, 3L"), "\1\4\2\5\3\6", 6);
    assert_reads(DTYPE_S8, NULL);
    assert_reads(DTYPE_S4, NULL);
    write_npy("a.npy", 1, HEADER(">f2", "True", "2, 3"), "\x3C\0\x44\0\x40\0\x45\0\x42\0\x46\0",
              12);
    assert_reads(DTYPE_F16, NULL);
    write_npy("a.npy", 1, HEADER("<V2", "False", "2, 3"),
              "\x80\x3F\0\x40\x40\x40\x80\x40\xA0\x40\xC0\x40", 12);
    assert_reads(DTYPE_BF16, NULL);
}

TEST(a_wrong_file_gets_an_error_that_says_what_was_expected) {
    write_npy("a.npy", 1, HEADER("<f4", "False", "3, 2"), counting, sizeof counting);
    assert_reads(DTYPE_F32, "its shape is 3x2, but the case needs 2x3");
    write_npy("a.npy", 1, HEADER("<f8", "False", "2, 3"), counting, sizeof counting);
    assert_reads(DTYPE_F32, "its type is float64, but the case needs float32");
    write_npy("a.npy", 1, HEADER("<f4", "False", "2, 3"), counting, 20);
    assert_reads(DTYPE_F32, "it has 20 bytes of data, and needs 24");
    write_npy("a.npy", 1, HEADER("<f4", "False", "2, 3"), counting, sizeof counting);
    assert_reads(DTYPE_F4_E2M1, "element 4 is 5, which f4_e2m1 cannot hold exactly");
    write_npy("a.npy", 4, HEADER("<f4", "False", "2, 3"), counting, sizeof counting);
    assert_reads(DTYPE_F32, "format version 4");
    write_npy("a.npy", 1, HEADER("<f4", "False", "2, -3"), counting, sizeof counting);
    assert_reads(DTYPE_F32, "no valid shape");
    tool_write_text("a.npy", "1,2,3\n4,5,6\n");
    assert_reads(DTYPE_F32, "not a .npy file");
}

TEST(a_file_cut_anywhere_is_refused) {
    for (int length = 0; length < 10 + (int)strlen(HEADER("<f4", "False", "2, 3")) + 24; length++) {
        write_npy("a.npy", 1, HEADER("<f4", "False", "2, 3"), counting, sizeof counting);
        assert_int_equal(truncate("a.npy", length), 0);
        assert_reads(DTYPE_F32, length == 0 ? "empty" : length < 6 ? "not a .npy" : "cut off");
    }
}

static void write_product(float last) {
    const float product[] = {22, 28, 49, last};
    assert_int_equal(tool_shell("rm -rf own; mkdir own")->code, 0);
    write_npy("own/src.npy", 1, HEADER("<f4", "False", "2, 3"), counting, sizeof counting);
    write_npy("own/wei.npy", 1, HEADER("<f4", "False", "3, 2"), counting, sizeof counting);
    write_npy("own/dst.npy", 1, HEADER("<f4", "False", "2, 2"), product, sizeof product);
}

TEST(the_expected_output_is_compared_even_if_the_library_skips) {
    write_product(64);
    const struct tool_run *run =
        tool_run(NULL, "--data=own --matmul 2x3:3x2 --impl=nothing 2x3:3x2");
    assert_int_equal(run->code, 0);
    assert_string_equal(tool_text(run, 0, "status"), "PASSED");
    assert_string_equal(tool_text(run, 0, "check.expected"), "agrees");
    assert_string_equal(tool_text(run, 1, "status"), "SKIPPED");
    assert_string_equal(tool_text(run, 1, "check.expected"), "agrees");

    write_product(65);
    run = tool_run(NULL, "run --data=own --matmul 2x3:3x2");
    assert_int_equal(run->code, 1);
    assert_string_equal(tool_text(run, 0, "check.expected"), "differs");
    assert_contains(run->output, "dst.npy[1,1]: expected 64, got 65");
}

TEST(files_are_checked_before_anything_runs) {
    write_product(64);
    const struct tool_run *run = tool_run(NULL, "--data=own --matmul 2x3:3x2 2x3:3x4");
    assert_int_equal(run->code, 2);
    assert_string_equal(
        run->output, "dnnprobe: 2x3:3x4: own/wei.npy: its shape is 3x2, but the case needs 3x4\n");
    assert_contains(tool_run(NULL, "--data=absent --matmul 2x3:3x2")->output,
                    "--data=absent: No such file");
    tool_write_text("own/bias.npy", "");
    assert_contains(tool_run(NULL, "--data=own --matmul 2x3:3x2")->output,
                    "warning: own/bias.npy is not used");
}

TEST(structured_data_raises_no_false_alarm) {
    struct tensor src;
    struct tensor wei;
    struct error error;
    assert_true(tensor_create(&src, DTYPE_F32, &(struct shape){2, {2, 16384}}) &&
                tensor_create(&wei, DTYPE_F32, &(struct shape){2, {16384, 2}}));
    for (int i = 0; i < 32768; i++) {
        tensor_set(&src, i, 0.3);
        tensor_set(&wei, i, i < 16384 ? 0.7 : -0.6);
    }
    assert_int_equal(tool_shell("mkdir flat")->code, 0);
    assert_true(npy_write("flat/src.npy", &src, &error) && npy_write("flat/wei.npy", &wei, &error));
    assert_contains(
        tool_run(NULL, "--data=flat --matmul 2x16384:16384x2 --impl=ref 2x16384:16384x2")->output,
        "tests:2 passed:2 ");
    tensor_free(&src);
    tensor_free(&wei);
}

TEST(a_saved_failure_replays_from_its_files) {
    const struct tool_run *run = tool_run(
        "wei-scale-tail",
        "--save-failed=saved/here --conv --dt=u8:s8:u8 --attr-scales=src:common:0.3+wei:per_oc "
        "--attr-post-ops=sum+add:f32:per_oc g2ic6ih9oc8kh3");
    assert_contains(tool_text(run, 0, "check.saved"), "saved/here/conv-");
    const double errors = tool_number(run, 0, "check.errors");
    run =
        tool_run("wei-scale-tail", "--data=$(echo saved/here/*) --batch=$(echo saved/here/*)/args");
    assert_exactly(tool_number(run, 0, "check.errors"), errors);
    assert_lacks(run->output, "warning");
    run = tool_run(NULL, "--data=$(echo saved/here/*) --batch=$(echo saved/here/*)/args");
    assert_string_equal(tool_text(run, 0, "status"), "PASSED");
    assert_string_equal(tool_text(run, 0, "check.expected"), "agrees");
}

// 2x3 times 3x2, of which one or both are in Fortran order.
static void write_matrices(bool is_src_fortran) {
    static const float by_columns[] = {1, 4, 2, 5, 3, 6};
    static const float weights[] = {1, 3, 5, 2, 4, 6};
    static const float product[] = {22, 28, 49, 64};
    char header[128];
    tool_shell("mkdir -p views");
    text_format(header, sizeof header, "%-117s\n",
                is_src_fortran ? HEADER("<f4", "True", "2, 3") : HEADER("<f4", "False", "2, 3"));
    write_npy("views/src.npy", 1, header, is_src_fortran ? by_columns : counting, sizeof counting);
    text_format(header, sizeof header, "%-117s\n", HEADER("<f4", "True", "3, 2"));
    write_npy("views/wei.npy", 1, header, weights, sizeof weights);
    write_npy("views/dst.npy", 1, HEADER("<f4", "False", "2, 2"), product, sizeof product);
}

TEST(a_file_in_the_kernels_layout_is_given_to_the_library_as_it_lies) {
    static const struct {
        const char *options;
        bool is_src_fortran, views_src, views_weights;
    } rows[] = {
        {"--stag=ab --wtag=ba", false, true, true}, {"--stag=ba --wtag=ab", true, true, false},
        {"--stag=ab --wtag=ba", true, false, true}, {"--impl=ref --wtag=ab", true, true, false},
        {"--strides=3x1:1x3:", false, true, true},  {"--strides=4x1:1x4:", false, false, false},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        write_matrices(rows[i].is_src_fortran);
        const struct tool_run *run =
            tool_run("tell-mappings", "--matmul --data=views %s 2x3:3x2", rows[i].options);
        assert_string_equal(tool_text(run, 0, "status"), "PASSED");
        assert_string_equal(tool_text(run, 0, "check.expected"), "agrees");
        assert_int_equal(strstr(run->output, "mapped from src.npy") != NULL, rows[i].views_src);
        assert_int_equal(strstr(run->output, "mapped from wei.npy") != NULL, rows[i].views_weights);
        assert_int_equal(strstr(run->output, "views: the library reads the .npy of src") != NULL,
                         rows[i].views_src);
    }
}

TEST(a_view_is_guarded_and_its_file_never_changes) {
    static const char *const rows[][2] = {{"src-modified", "input-modified"},
                                          {"write-after-src", "out-of-bounds"}};
    write_matrices(false);
    tool_shell("cp views/src.npy before.npy");
    for (int i = 0; i < COUNT_OF(rows); i++) {
        const struct tool_run *run =
            tool_run(rows[i][0], "--matmul --data=views --stag=ab 2x3:3x2");
        assert_string_equal(tool_diagnosis(run, 0), rows[i][1]);
        assert_int_equal(tool_shell("cmp views/src.npy before.npy")->code, 0);
    }
}

// Each column of diff_dst sums to zero, so diff_bias shows nothing while diff_wei does.
TEST(a_good_output_does_not_hide_one_that_proves_nothing) {
    static const float gradient[] = {1, 2, 3, -1, -2, -3};
    tool_shell("mkdir -p cancelling");
    write_npy("cancelling/diff_dst.npy", 1, HEADER("<f4", "False", "2, 3"), gradient,
              sizeof gradient);
    const struct tool_run *run =
        tool_run(NULL, "--ip --data=cancelling --dir=BWD_W,BWD_WB mb2ic8oc3");
    assert_string_equal(tool_text(run, 0, "status"), "PASSED");
    assert_string_equal(tool_text(run, 1, "status"), "MISTRUSTED");
    assert_contains(tool_text(run, 1, "reason"), "100% of the outputs of diff_bia are zero");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(all_versions_orders_and_byte_orders_are_read),
        cmocka_unit_test(a_wrong_file_gets_an_error_that_says_what_was_expected),
        cmocka_unit_test(a_file_cut_anywhere_is_refused),
        cmocka_unit_test(the_expected_output_is_compared_even_if_the_library_skips),
        cmocka_unit_test(files_are_checked_before_anything_runs),
        cmocka_unit_test(structured_data_raises_no_false_alarm),
        cmocka_unit_test(a_saved_failure_replays_from_its_files),
        cmocka_unit_test(a_file_in_the_kernels_layout_is_given_to_the_library_as_it_lies),
        cmocka_unit_test(a_view_is_guarded_and_its_file_never_changes),
        cmocka_unit_test(a_good_output_does_not_hide_one_that_proves_nothing),
    };
    return cmocka_run_group_tests(tests, tool_enter_scratch, tool_leave_scratch);
}

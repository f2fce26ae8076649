#include "tool.h"

#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "random_case.h"
#include "testing.h"

static char scratch[1024];
static struct tool_run latest;
static struct text output;

int tool_enter_scratch(void **state) {
    (void)state;
    const char *parent = getenv("TMPDIR");
    text_format(scratch, sizeof scratch, "%s/dnnprobe-test-XXXXXX", parent ? parent : "/tmp");
    // No test may depend on how busy the machine is, so the tool finds no scheduler statistics.
    setenv("DNNPROBE_PROC", "proc", 1);
    return mkdtemp(scratch) && setenv("SCRATCH", scratch, 1) == 0 ? chdir(scratch) : -1;
}

int tool_leave_scratch(void **state) {
    (void)state;
    const int code = tool_shell("rm -r \"$SCRATCH\"")->code;
    text_free(&output);
    return code;
}

const struct tool_run *tool_shell(const char *format, ...) {
    char command[8192];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(command, sizeof command, format, arguments);
    va_end(arguments);
    json_decref(latest.json);
    unlink("result.json");

    text_clear(&output);
    text_printf(&output, "{ %s\n} 2>&1; exit $?", command);
    FILE *stream = popen(output.data, "r"); // NOLINT(cert-env33-c): the tests are shell commands
    assert_non_null(stream);
    text_clear(&output);
    char block[4096];
    for (size_t count = 0; (count = fread(block, 1, sizeof block, stream)) > 0;)
        text_add_bytes(&output, block, count);
    const int status = pclose(stream);
    latest = (struct tool_run){WEXITSTATUS(status), text_string(&output),
                               json_load_file("result.json", JSON_REJECT_DUPLICATES, NULL)};
    assert_lacks(latest.output, "Sanitizer");
    assert_lacks(latest.output, "runtime error:");
    return &latest;
}

const struct tool_run *tool_run(const char *bug, const char *format, ...) {
    char words[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(words, sizeof words, format, arguments);
    va_end(arguments);
    return tool_shell("DNNPROBE_TEST_BUG=%s \"$DNNPROBE\" %s --json=result.json %s", bug ? bug : "",
                      words, bug ? "--lib=\"$WRAPPER\"" : "");
}

static json_t *find(const struct tool_run *run, int index, const char *path) {
    json_t *value = json_array_get(json_object_get(run->json, "cases"), (size_t)index);
    if (!value)
        fail_msg("there is no case %d in the JSON of:\n%s", index, run->output);
    char copy[128];
    text_copy(copy, sizeof copy, path);
    for (char *cursor = copy; cursor;)
        value = json_object_get(value, text_next_field(&cursor, '.'));
    return value;
}

void tool_fail_case(const struct tool_run *run, int index, const char *complaint) {
    fail_msg("%s: %s", complaint,
             json_dumps(json_array_get(json_object_get(run->json, "cases"), (size_t)index), 0));
}

static json_t *require(const struct tool_run *run, int index, const char *path, bool is_text) {
    json_t *value = find(run, index, path);
    char complaint[192];
    text_format(complaint, sizeof complaint, "'%s' is missing, or no %s", path,
                is_text ? "text" : "number");
    if (is_text ? !json_is_string(value) : !json_is_number(value))
        tool_fail_case(run, index, complaint);
    return value;
}

const char *tool_text(const struct tool_run *run, int index, const char *path) {
    return json_string_value(require(run, index, path, true));
}

double tool_number(const struct tool_run *run, int index, const char *path) {
    return json_number_value(require(run, index, path, false));
}

bool tool_has(const struct tool_run *run, int index, const char *path) {
    return find(run, index, path) != NULL;
}

const char *tool_diagnosis(const struct tool_run *run, int index) {
    return tool_has(run, index, "check") && !tool_has(run, index, "check.diagnosis")
               ? "none"
               : tool_text(run, index, "check.diagnosis");
}

void assert_all_end_as(const struct tool_run *run, const char *status) {
    if (tool_case_count(run) < 1)
        fail_msg("there is no case in: %s", run->output);
    for (int i = 0; i < tool_case_count(run); i++) {
        if (strcmp(tool_text(run, i, "status"), status) != 0)
            tool_fail_case(run, i, "another status was expected");
    }
}

int assert_nothing_unexplained(const struct tool_run *run) {
    int passed = 0;
    assert_true(tool_case_count(run) > 0);
    for (int i = 0; i < tool_case_count(run); i++) {
        const char *status = tool_text(run, i, "status");
        passed += strcmp(status, "PASSED") == 0;
        if (!strstr("PASSED MISTRUSTED SKIPPED", status) && !tool_has(run, i, "known_deviation"))
            tool_fail_case(run, i, "no known bug explains this");
    }
    return passed;
}

int tool_case_count(const struct tool_run *run) {
    return (int)json_array_size(json_object_get(run->json, "cases"));
}

void tool_require(const char *need) {
    static const char *const probes[][2] = {
        {"actionlint", "command -v actionlint"},
        {"avx2", "\"$DNNPROBE\" info --isa=avx2 | grep -q 'isa *avx2$'"},
        {"chromium", "command -v chromium"},
        {"clang", "echo '#include <omp.h>' | clang-14 -fopenmp -fsyntax-only -x c -"},
        {"cmark-gfm", "command -v cmark-gfm"},
        {"cuda", "test -f \"${DNNPROBE%/*}/libdnnprobe_cuda.so\""},
        {"jsonschema", "\"$PYTHON\" -c 'import jsonschema, yaml'"},
        {"man", "command -v man && command -v groff"},
        {"numpy", "\"$PYTHON\" -c 'import numpy'"},
        {"parallel", "parallel --version | grep -q GNU"},
        {"shared", "test -d \"$SOURCE_ROOT/../shared/workloads\""},
        {"tbb", "test -f \"${DNNPROBE%/*}/libdnnprobe_tbb.so\""},
        {"threadpool-build", "test -d \"$DNNPROBE_TEST_THREADPOOL\""},
        {"two-cores", "test $(nproc) -gt 1 && taskset -c 0 true"},
        {"valgrind", "command -v valgrind"},
    };
    for (int i = 0; i < COUNT_OF(probes); i++) {
        if (strcmp(probes[i][0], need) != 0)
            continue;
        if (tool_shell("%s", probes[i][1])->code != 0)
            tool_skip(need);
        return;
    }
    fail_msg("there is no probe for %s", need);
}

void tool_skip(const char *need) {
    print_message("# needs %s\n", need);
    skip();
}

void tool_write_file(const char *path, const void *bytes, size_t size) {
    FILE *stream = fopen(path, "wb");
    assert_non_null(stream);
    assert_int_equal(fwrite(bytes, 1, size, stream), size);
    assert_int_equal(fclose(stream), 0);
}

void tool_write_text(const char *path, const char *text) {
    tool_write_file(path, text, strlen(text));
}

void tool_write_random_cases(const char *op, int count) {
    struct text batch = {0};
    for (int seed = 0; seed < count; seed++) {
        text_add(&batch, "--reset ");
        random_case((uint64_t)seed, op, &batch);
        text_add(&batch, "\n");
    }
    tool_write_text("random", text_string(&batch));
    text_free(&batch);
}

#include "targets.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "gate/baseline.h"
#include "graph/dump.h"
#include "input/args/command_line.h"
#include "ops/table.h"
#include "problem/line.h"
#include "report/report.h"
#include "report/run_summary.h"
#include "results/merge.h"
#include "tensor/npy.h"

static void require(bool holds, const char *what, const char *text) {
    if (!holds) {
        fprintf(stderr, "%s: %s\n", what, text);
        abort();
    }
}

static void write_input(const char *path, const void *data, size_t size) {
    FILE *stream = fopen(path, "wb");
    require(stream && fwrite(data, 1, size, stream) == size && fclose(stream) == 0, "cannot write",
            path);
}

// Every case must come back from its line as it was, and every refusal must have a message.
static bool read_words(const char *first, const char *second, const char *third) {
    const char *words[] = {first, second, third};
    struct suite suite = {0};
    const bool ok = command_line_read(third    ? 3
                                      : second ? 2
                                               : 1,
                                      (char *const *)words, "C", false, &suite);
    require(ok || suite.errors.items[0].text[0], "a refusal without a message", first);
    for (int i = 0; ok && i < suite.count && i < 16; i++) {
        static struct problem problem;
        struct text again = {0};
        suite_get(&suite, i, &problem);
        line_print(&again, &problem, LINE_WHOLE);
        require(strcmp(again.data, suite.cases[i].line) == 0, "the line changes",
                suite.cases[i].line);
        require(op_estimate_cost(&problem) >= 0, "the cost is no number", again.data);
        text_free(&again);
    }
    suite_free(&suite);
    return ok;
}

// The first line is the driver, and the rest its descriptor.
static bool descriptor(char *text, UNUSED size_t size) {
    const char *driver = text_next_field(&text, '\n');
    return text && text_starts_with(driver, "--") && op_find(driver + 2) && *text != '-' &&
           read_words(driver, text, NULL);
}

// The first line is the driver, and the rest one option.
static bool attributes(char *text, UNUSED size_t size) {
    const char *driver = text_next_field(&text, '\n');
    const struct op *op = text && text_starts_with(driver, "--") ? op_find(driver + 2) : NULL;
    return op && text_starts_with(text, "--") && read_words(driver, text, op->example);
}

static bool pasted(char *text, UNUSED size_t size) {
    return access(text, F_OK) != 0 && read_words(text, NULL, NULL);
}

static bool batch(char *data, size_t size) {
    write_input("input", data, size);
    return read_words("--conv", "--batch=input", NULL);
}

static bool yaml(char *data, size_t size) {
    write_input("input.yaml", data, size);
    return read_words("input.yaml", NULL, NULL);
}

static bool verbose_log(char *data, size_t size) {
    write_input("input", data, size);
    return read_words("--log=input", NULL, NULL);
}

static bool graph(char *data, size_t size) {
    dump_forget();
    write_input("input", data, size);
    return read_words("--graph", "--case=input", NULL);
}

// What is read is also held against itself as a baseline, and written in every format.
static bool results(char *data, size_t size) {
    static const enum option_id formats[] = {OPTION_JSON, OPTION_JUNIT, OPTION_CSV, OPTION_MARKDOWN,
                                             OPTION_HTML};
    struct words paths = {0};
    struct words gaps = {0};
    struct document document = {0};
    struct baseline baseline = {0};
    struct suite suite = {0};
    struct error error;
    write_input("input", data, size);
    words_add(&paths, "input", 0);
    require(document_open(&document, &error), "no scratch file", "");
    const bool ok = merge_files(&paths, &document, &gaps, (struct history_judge){0}, &error) &&
                    baseline_load(&baseline, "input", &error);
    if (ok) {
        struct run_summary summary;
        for (int i = 0; i < document.count; i++) {
            json_t *entry = document_get(&document, i);
            baseline_compare(&baseline, entry, 0.1);
            baseline_settle(entry);
            document_replace(&document, i, entry);
            json_decref(entry);
        }
        baseline_conclude(&baseline, &suite.sharded, &document);
        document_summarize(&document);
        for (int i = 0; i < COUNT_OF(formats); i++)
            suite.values[formats[i]] = memory_copy_string("/dev/null");
        require(report_write_files(&suite, &document, &error), "cannot write", error.message);
        run_summary_make(&summary, &document, 100);
        run_summary_free(&summary);
    }
    suite_free(&suite);
    baseline_free(&baseline);
    document_free(&document);
    words_free(&gaps);
    words_free(&paths);
    return ok;
}

static bool npy(char *data, size_t size) {
    const struct shape shape = {3, {2, 1, 3}};
    bool ok = false;
    write_input("input", data, size);
    for (enum dtype dtype = DTYPE_F32; dtype < DTYPE_COUNT; dtype++) {
        struct tensor tensor;
        struct tag order;
        size_t offset = 0;
        require(tensor_create(&tensor, dtype, &shape), "no memory", "");
        const bool is_read = npy_read("input", &tensor, &(struct error){""});
        if (npy_locate("input", dtype, &shape, &offset, &order))
            require(is_read && offset + tensor_bytes(&tensor) <= size,
                    "a view of what cannot be read", dtype_name(dtype));
        tensor_free(&tensor);
        ok = ok || is_read;
    }
    return ok;
}

// No fuzzer could guess the checksum, so the input is also tried with the right one after it.
static bool packed(char *data, size_t size) {
    const uint64_t checksum = packed_file_checksum(0, (struct span){(unsigned char *)data, size});
    bool ok = false;
    memcpy(data + size, &checksum, sizeof checksum);
    for (size_t length = size; length <= size + sizeof checksum; length += sizeof checksum) {
        write_input("input", data, length);
        ok = read_words("--matmul", "--load-packed=input", "2x3:3x4") || ok;
    }
    return ok;
}

static const struct {
    const char *name;
    bool (*run)(char *data, size_t size);
    bool names_files;
} targets[] = {
    {"descriptor", descriptor},
    {"attributes", attributes, true},
    {"pasted", pasted, true},
    {"batch", batch, true},
    {"yaml", yaml, true},
    {"log", verbose_log},
    {"graph", graph},
    {"results", results},
    {"npy", npy},
    {"packed", packed},
};

struct names targets_names(void) {
    return NAMES_IN(targets, name);
}

static bool is_in_path(char letter) {
    return isalnum((unsigned char)letter) || (letter && strchr("./_-", letter));
}

// A word such as "/" would have all the machine's case files read.
static bool names_outer_folder(const char *text) {
    for (const char *at = text; *at; at++) {
        char word[PATH_SIZE];
        int length = 0;
        if (*at != '/' || (at > text && is_in_path(at[-1])))
            continue;
        while (is_in_path(at[length]))
            length++;
        text_format(word, sizeof word, "%.*s", length, at);
        if (file_is_folder(word))
            return true;
    }
    return false;
}

bool targets_run(const char *name, const uint8_t *data, size_t size) {
    const int index = names_find(targets_names(), name);
    require(index >= 0, "there is no such target", name);
    char *copy = memory_new(size + sizeof(uint64_t), 1);
    if (size)
        memcpy(copy, data, size);
    // An input reads nothing outside the working folder, and not standard input. A million repeats
    // are valid, and only slow.
    const bool may_run = !targets[index].names_files ||
                         !(memmem(copy, size, "repeats", 7) || memmem(copy, size, "log=-", 5) ||
                           memmem(copy, size, "..", 2) || memmem(copy, size, "/dev", 4) ||
                           memmem(copy, size, "/proc", 5) || memmem(copy, size, "/sys", 4));
    const bool ok = may_run && !names_outer_folder(copy) && targets[index].run(copy, size);
    free(copy);
    return ok;
}

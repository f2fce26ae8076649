#include "input/pasted/pasted.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "base/architecture.h"
#include "input/args/flag.h"
#include "input/args/old_spelling.h"
#include "input/pasted/shell_words.h"

static const char result_mark[] = "__REPRO:";

static const char *base_name(const char *path) {
    const char *name = path;
    for (; *path; path++)
        name = *path == '/' || *path == '\\' ? path + 1 : name;
    return name;
}

static bool is_benchdnn(const char *word) {
    return *word != '-' && !strchr(word, '=') &&
           (text_ends_with(word, "benchdnn") || text_ends_with(word, "benchdnn.exe"));
}

// Whether benchdnn prints the word before a case's arguments.
static bool marks_output(const char *word) {
    return strcmp(word, result_mark) == 0 || strcmp(word, "run:") == 0 ||
           strcmp(word, "create:") == 0;
}

static bool is_program(const char *word) {
    return is_benchdnn(word) || strcmp(base_name(word), "dnnprobe") == 0 || marks_output(word);
}

static bool is_option(const char *word) {
    return flag_op(word) || flag_option(word, &(struct flag){0}) || old_spelling_is_option(word) ||
           (text_starts_with(word, "-v") && isdigit((unsigned char)word[2]));
}

// Leaves of a result line, and of a perf line, only the reproducer. The rest is not shell syntax.
static void add_line(struct text *text, const char *line, size_t length) {
    const char *end = line + length;
    const char *mark = memmem(line, length, result_mark, strlen(result_mark));
    const char *field = text_starts_with(line, "perf,") ? memmem(line, length, ",--", 3) : NULL;
    if (mark || field) {
        line = mark ? mark + strlen(result_mark) : field + 1;
        text_printf(text, "%s ", result_mark);
    }
    // Options may have commas in them, but a descriptor has none.
    for (const char *at = line; !mark && field && at < end; at++) {
        if (at[0] == ' ' && at[1] != '-' && at[1] != ' ' && memchr(at, ',', (size_t)(end - at)))
            end = strchr(at, ',');
    }
    text_add_bytes(text, line, (size_t)(end - line));
    text_add(text, "\n");
}

static void split(const char *text, struct words *words) {
    struct text lines = {0};
    while (*text) {
        const size_t length = strcspn(text, "\n");
        add_line(&lines, text, length);
        text += length + (text[length] == '\n');
    }
    shell_words_split(text_string(&lines), words);
    text_free(&lines);
}

// benchdnn needs no option for a convolution, and its oldest result lines name no driver.
static bool implies_convolution(const char *program) {
    return is_benchdnn(program) || strcmp(program, result_mark) == 0;
}

static bool starts_arguments(const char *before, const char *word) {
    const char *channels = strstr(word, "ic");
    return (is_program(before) && is_option(word)) ||
           (implies_convolution(before) && channels && isdigit((unsigned char)channels[2]));
}

// Where benchdnn's arguments start among the words of one command, or -1. Without a program that
// is known by its name, they are the options around the driver.
static int find_start(const struct word *words, int count) {
    int start = 0;
    while (start < count && !flag_op(words[start].text) &&
           !(start && starts_arguments(words[start - 1].text, words[start].text)))
        start++;
    if (start == count)
        return -1;
    while (start > 0 && is_option(words[start - 1].text))
        start--;
    return start;
}

static int count_command(const struct words *words, int first) {
    int end = first;
    while (end < words->count && *words->items[end].text)
        end++;
    return end - first;
}

// The place of the first command's arguments, or -1.
static int find_first_start(const char *text) {
    struct words words = {0};
    int found = -1;
    split(text, &words);
    for (int first = 0; found < 0 && first < words.count;
         first += count_command(&words, first) + 1) {
        const int start = find_start(words.items + first, count_command(&words, first));
        found = start < 0 ? -1 : first + start;
    }
    words_free(&words);
    return found;
}

bool pasted_holds_command(const char *word) {
    struct flag flag = {0};
    if (!strpbrk(word, " \t\n\xA0"))
        return false;
    // The values of these two may quote a command.
    const enum option_id id = flag_option(word, &flag);
    return id != OPTION_MATCH && id != OPTION_PERF_TEMPLATE && find_first_start(word) >= 0;
}

bool pasted_is_command(const char *word) {
    return pasted_holds_command(word) && access(word, F_OK) != 0;
}

bool pasted_has_prefix(const char *line) {
    line += strspn(line, " \t");
    if (*line == '#' || *line == '-' || *line == '\'' || !strpbrk(line, " \t,\xA0"))
        return false;
    // Descriptors and options may share a line, so a prefix has to show what it is.
    const size_t first = strcspn(line, " \t");
    const size_t comment = strstr(line, " #") ? (size_t)(strstr(line, " #") - line) : strlen(line);
    const bool is_variable = isupper((unsigned char)*line) && memchr(line, '=', first);
    bool has_program = is_variable || strchr("$./", *line);
    static const char *const starts[] = {"run: ", "create: ", "perf,", "numactl ", "taskset "};
    for (int i = 0; i < COUNT_OF(starts); i++)
        has_program = has_program || text_starts_with(line, starts[i]);
    static const char *const marks[] = {result_mark, "benchdnn ", "benchdnn\t", "benchdnn.exe ",
                                        "dnnprobe ", " run: --",  " create: --"};
    for (int i = 0; i < COUNT_OF(marks); i++)
        has_program = has_program || memmem(line, comment, marks[i], strlen(marks[i]));
    return has_program && find_first_start(line) > 0;
}

// The setting that does what a variable does, such as "threads", or NULL.
static const char *setting_of(const char *word) {
    static const char *const prefixes[] = {"ONEDNN_", "DNNL_", "MKLDNN_"};
    for (int i = 0; i < COUNT_OF(prefixes); i++) {
        const char *name = text_starts_with(word, prefixes[i]) ? word + strlen(prefixes[i]) : "";
        if (text_starts_with(name, "MAX_CPU_ISA="))
            return "isa";
        if (text_starts_with(name, "CPU_ISA_HINTS="))
            return "cpu-isa-hints";
    }
    return text_starts_with(word, "OMP_NUM_THREADS=") ? "threads" : NULL;
}

// A value that a shell would have to compute is dropped like any other word, and so is another
// architecture's instruction set, which the library would ignore.
static bool add_setting(struct words *settings, const char *word) {
    word += text_starts_with(word, "$env:") ? strlen("$env:") : 0; // PowerShell's way
    const char *name = setting_of(word);
    const char *value = name ? strchr(word, '=') + 1 : "";
    char setting[160];
    if (!isalnum((unsigned char)*value) ||
        !architecture_check_isa(THIS_ARCHITECTURE, value, &(struct error){""}))
        return false;
    value = strcasecmp(value, "all") == 0 ? "default" : value;
    // OpenMP's list has a count for each level of nesting, and oneDNN uses the first.
    text_format(setting, sizeof setting, "--%s=%.*s", name, (int)strcspn(value, ","), value);
    words_add(settings, setting, 0);
    return true;
}

struct splitting {
    struct words *arguments, *notes;
    struct words exported; // settings that hold for the commands after them
    struct text dropped;
    const char *driver;    // the word for it in the last typed command, or NULL
    bool is_open;          // more arguments may follow for the last command
    enum pasted_kind kind; // of that command
    bool awaits_problem;   // that command has ended in an option
};

static void drop(struct splitting *work, const struct word *words, int count,
                 struct words *settings) {
    for (int i = 0; i < count; i++) {
        if (!add_setting(settings, words[i].text) && !is_program(words[i].text) &&
            strcmp(words[i].text, "$") != 0 && !(i && is_program(words[i - 1].text)))
            text_printf(&work->dropped, "%s%s", work->dropped.length ? " " : "", words[i].text);
    }
}

static void add_arguments(struct splitting *work, const struct word *words, int count) {
    for (int i = 0; i < count; i++) {
        words_add(work->arguments, words[i].text, 0);
        work->awaits_problem = *words[i].text == '-' &&
                               !text_starts_with(words[i].text, "--batch=") &&
                               !text_starts_with(words[i].text, "--case=");
    }
}

static void start_command(struct splitting *work, const struct word *words, int count, int start) {
    int driver = -1;
    if (work->arguments->count)
        words_add(work->arguments, "", (int)work->kind);
    work->kind = start && marks_output(words[start - 1].text) ? PASTED_OUTPUT : PASTED_TYPED;
    words_add_all(work->arguments, &work->exported);
    drop(work, words, start, work->arguments);
    for (int i = start; i < count; i++)
        driver = flag_op(words[i].text) ? i : driver;
    if (work->kind == PASTED_TYPED)
        work->driver = driver < 0 ? NULL : words[driver].text;
    // The driver may be on a later line, which then replaces this one.
    if (driver < 0 && implies_convolution(words[start - 1].text))
        words_add(work->arguments, work->driver ? work->driver : "--conv", 0);
    add_arguments(work, words + start, count - start);
    work->is_open = true;
}

// A terminal or a mail program may have broken a command's line without a backslash.
static bool continues_command(const struct splitting *work, const struct word *words, int start) {
    if (!work->is_open || start > 0)
        return false;
    return work->awaits_problem || (start < 0 && text_starts_with(words[0].text, "--"));
}

void pasted_split(const char *text, struct words *arguments, struct words *notes) {
    struct splitting work = {arguments, notes};
    struct words words = {0};
    split(text, &words);
    for (int first = 0; first < words.count; first += count_command(&words, first) + 1) {
        const struct word *command = words.items + first;
        const int count = count_command(&words, first);
        const int start = find_start(command, count);
        work.is_open = work.is_open && (!first || command[-1].line);
        if (count && continues_command(&work, command, start)) {
            add_arguments(&work, command, count);
        } else if (start >= 0) {
            start_command(&work, command, count, start);
        } else if (count) {
            drop(&work, command, count, &work.exported);
            work.is_open = false;
        }
    }
    words_add(arguments, "", (int)work.kind);
    if (work.dropped.length) {
        char note[400];
        text_format(note, sizeof note, "dropped from the pasted command, and not run: %.200s%s",
                    work.dropped.data, work.dropped.length > 200 ? "..." : "");
        words_add(notes, note, 0);
    }
    words_free(&words);
    words_free(&work.exported);
    text_free(&work.dropped);
}

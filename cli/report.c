// `dnnprobe report`: merges stored results, and writes them in other formats.
#include "report/report.h"
#include "report/replay/hints.h"

#include "base/file.h"
#include "cli.h"
#include "gate/baseline.h"
#include "gate/expect.h"
#include "gate/overlap.h"
#include "input/args/arguments.h"
#include "input/args/flag.h"
#include "input/args/run_options.h"
#include "report/history_text.h"
#include "report/run_summary.h"
#include "results/merge.h"
#include "results/totals.h"
#include "run/interrupt.h"

enum { LISTED_CASES = 100, LISTED_HISTORIES = 30 };

struct job {
    struct suite suite; // only its options
    struct words paths, gaps;
    struct document document;
    struct baseline baseline;
};

static bool read_word(struct job *job, const char *word, struct error *error) {
    struct flag flag = {0};
    const enum option_id id = flag_option(word, &flag);
    if (*word != '-') {
        words_add(&job->paths, word, 0);
        return true;
    }
    if (!id && *flag.name && !option_find(flag.name, NULL, &(enum option_id){0}, error) &&
        !flag_op(word))
        return false;
    if (!id || !option_is_for_run(id) || id == OPTION_RESUME ||
        !(option_names_file(id) || id == OPTION_FAIL_ON || id == OPTION_THRESHOLD))
        return FAIL(error,
                    "report takes JSON files, and only --json, --junit, --csv, --markdown, --html, "
                    "--yaml, --baseline, --threshold and --fail-on");
    job->suite.given[id] = true;
    return flag.value ? run_options_set(&job->suite, id, flag.value, NULL, error)
                      : FAIL(error, "it needs a value, joined by '='");
}

static bool read_words(struct job *job, int count, char **arguments, struct error *error) {
    for (int i = 0; i < count; i++) {
        if (!read_word(job, arguments[i], error))
            return FAIL_IN(error, "%.400s", arguments[i]);
    }
    for (int i = 0; i < job->paths.count; i++)
        *lookup_at(&job->suite.inputs, file_identify(job->paths.items[i].text).text) = 1;
    return (job->paths.count ||
            FAIL(error,
                 "name the JSON results, as in 'dnnprobe report a.json b.json --html=all.html'")) &&
           run_options_check_files(&job->suite, error);
}

static void judge_entry(json_t *entry, void *context) {
    struct job *job = context;
    if (job->baseline.head) {
        baseline_compare(&job->baseline, entry, run_options_threshold(&job->suite, NULL));
        baseline_settle(entry);
    }
    expect_apply_fail_on(entry, run_options_fail_on(&job->suite, NULL));
    expect_apply_unclear(entry, run_options_fail_on(&job->suite, NULL));
}

// False if the baseline has nothing to compare with.
static bool judge(struct job *job) {
    struct document *document = &job->document;
    const bool compares = job->baseline.head;
    if (compares)
        baseline_check_machine(&job->baseline, document->head);
    for (int i = 0; (compares || job->suite.values[OPTION_FAIL_ON]) && i < document->count; i++) {
        json_t *entry = document_get(document, i);
        judge_entry(entry, job);
        document_replace(document, i, entry);
        json_decref(entry);
    }
    if (compares)
        baseline_conclude(&job->baseline, &job->suite.sharded, document);
    const bool is_usable = overlap_conclude(document) || !compares;
    totals_conclude(document);
    history_carry_gates(document);
    hints_conclude(document);
    document_summarize(document);
    return is_usable;
}

static void print_run_summary(struct document *document) {
    struct run_summary summary;
    struct text text = {0};
    run_summary_make(&summary, document, LISTED_CASES);
    history_text_print_all(&text, document, LISTED_HISTORIES);
    run_summary_print(&text, &summary, true);
    printf("%s\n%s\n%s\n", summary.machine.data, text_string(&text), summary.counts.data);
    text_free(&text);
    run_summary_free(&summary);
}

static int run_job(struct job *job, int count, char **arguments) {
    struct error error;
    if (!read_words(job, count, arguments, &error))
        return cli_fail(EXIT_BAD_INPUT, &error);
    if (!report_check_files(&job->suite, &error) || !document_open(&job->document, &error))
        return cli_fail(EXIT_UNUSABLE, &error);
    const char *baseline = job->suite.values[OPTION_BASELINE];
    if ((baseline && !baseline_load(&job->baseline, baseline, &error)) ||
        !merge_files(&job->paths, &job->document, &job->gaps,
                     (struct history_judge){judge_entry, job}, &error))
        return cli_fail(EXIT_BAD_INPUT, &error);
    for (int i = 0; i < job->suite.warnings.count; i++)
        cli_say("warning: %s", job->suite.warnings.items[i].text);
    const bool has_usable_baseline = judge(job);

    const bool written = document_check(&job->document, &error) &&
                         report_write_files(&job->suite, &job->document, &error);
    print_run_summary(&job->document);
    if (!written)
        return cli_fail(EXIT_UNUSABLE, &error);
    for (int i = 0; i < job->gaps.count; i++)
        cli_say("%s", job->gaps.items[i].text);
    const struct case_counts counts = document_counts(&job->document);
    return job->gaps.count || !has_usable_baseline ? EXIT_BAD_INPUT : cli_exit_code(&counts);
}

int command_report(int count, char **arguments) {
    struct job job = {0};
    interrupt_survive_writes();
    const int code = run_job(&job, count, arguments);
    baseline_free(&job.baseline);
    document_free(&job.document);
    words_free(&job.paths);
    words_free(&job.gaps);
    suite_free(&job.suite);
    return code;
}

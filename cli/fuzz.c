// `dnnprobe fuzz`: runs random cases, and reports one small case for each distinct failure.
#include <inttypes.h>
#include <stdlib.h>

#include "cli.h"
#include "fuzz/to_json.h"
#include "fuzz_input.h"
#include "input/args/run_options.h"
#include "progress.h"
#include "report/console/console.h"
#include "report/console/fuzzed.h"
#include "report/console/terminal.h"
#include "results/field.h"
#include "run/interrupt.h"

// Between two lines of progress: on a terminal, where each replaces the last, and in a log.
enum { TERMINAL_PROGRESS_MS = 200, LOG_PROGRESS_MS = 15000 };

struct hunt {
    struct fuzz_input input;
    struct fuzz fuzz;
    struct document document;
    bool has_terminal;
    int64_t start_ns, shown_ns;
    int announced; // findings
};

static void announce_case(const char *line) {
    printf("run: %s\n", line);
}

static void show_progress(struct hunt *hunt) {
    if (clock_ms_since(hunt->shown_ns) <
        (hunt->has_terminal ? TERMINAL_PROGRESS_MS : LOG_PROGRESS_MS))
        return;
    hunt->shown_ns = clock_now_ns();
    char status[160];
    text_format(status, sizeof status,
                "[%.0f s] %" PRId64 " cases, %d kernels, %" PRId64 " pairs, %d distinct failures",
                clock_ms_since(hunt->start_ns) / 1000, hunt->fuzz.cases,
                fuzz_count_kernels(&hunt->fuzz), hunt->fuzz.coverage.pairs,
                hunt->fuzz.findings.count);
    fflush(stdout);
    if (hunt->has_terminal)
        fprintf(stderr, "\r\033[K%.*s\r", (int)terminal_fit(status, terminal_width(stderr) - 1),
                status);
    else
        fprintf(stderr, "%s\n", status);
}

// So that a run which is killed has still shown what it found.
static void announce_findings(struct hunt *hunt) {
    for (; hunt->announced < hunt->fuzz.findings.count; hunt->announced++) {
        const struct finding *finding = hunt->fuzz.findings.at[hunt->announced];
        if (*finding->result.deviation)
            continue;
        json_t *entry = fuzz_finding_to_json(finding, hunt->announced);
        if (hunt->has_terminal)
            progress_clear();
        printf("case %" PRId64 ": %s %s\n", finding->first_case, field_text(entry, "status"),
               field_text(entry, "repro"));
        fflush(stdout);
        json_decref(entry);
    }
}

static bool is_done(const struct hunt *hunt) {
    return hunt->input.seconds > 0 ? hunt->fuzz.drawn > 0 && clock_ms_since(hunt->start_ns) >=
                                                                 1000 * hunt->input.seconds
                                   : hunt->fuzz.drawn >= hunt->input.count;
}

// False if it had to stop early.
static bool search(struct hunt *hunt, struct error *error) {
    bool ok = true;
    while (ok && (!is_done(hunt) || hunt->fuzz.cases < hunt->fuzz.drawn)) {
        const bool finishes = hunt->fuzz.cases < hunt->fuzz.drawn && is_done(hunt);
        ok = !interrupt_signal() && (finishes ? fuzz_finish_case : fuzz_step)(&hunt->fuzz, error);
        announce_findings(hunt);
        show_progress(hunt);
        ok = ok && (!ferror(stdout) || FAIL(error, "nothing reads the output any more"));
    }
    if (hunt->has_terminal)
        progress_clear();
    if (!ok && interrupt_signal())
        error_set(error, "interrupted after %" PRId64 " cases", hunt->fuzz.cases);
    return ok;
}

// Files come first: standard output may be blocked or closed.
static bool report(struct hunt *hunt, bool is_partial, struct error *error) {
    struct document *document = &hunt->document;
    struct text repeat = {0};
    fuzz_to_json(&hunt->fuzz, run_options_fail_on(&hunt->input.suite, NULL), document);
    fuzz_input_print_repeat(&repeat, &hunt->input, hunt->fuzz.cases);
    field_set_text(field_get(document->head, "fuzz"), "repeat", repeat.data);
    text_free(&repeat);
    field_set_real(document->head, "elapsed_s", clock_ms_since(hunt->start_ns) / 1000);
    if (is_partial)
        json_object_set_new(document->head, "partial", json_true());
    const bool written =
        report_write_files(&hunt->input.suite, document, error) && document_check(document, error);
    fuzzed_print(stdout, document);
    return written;
}

static int run(struct hunt *hunt) {
    const struct suite *suite = &hunt->input.suite;
    struct fuzz *fuzz = &hunt->fuzz;
    struct error error;
    struct error stop;
    fuzz->request = &hunt->input.request;
    fuzz->announce = suite_number(suite, OPTION_VERBOSE) >= 1 ? announce_case : NULL;
    fuzz->job_count = suite_number(suite, OPTION_JOBS);
    hunt->has_terminal = progress_is_wanted();
    for (int i = 0; i < suite->warnings.count; i++)
        cli_say("warning: %s", suite->warnings.items[i].text);
    if (!fuzz->announce)
        process_silence_workers();
    interrupt_survive_writes();
    if (!report_check_files(suite, &error) || !document_open(&hunt->document, &error))
        return cli_fail(EXIT_UNUSABLE, &error);
    interrupt_catch();
    if (!fuzz_start(fuzz, &error))
        return cli_fail(EXIT_UNUSABLE, &error);
    const int libraries = fuzz->request->libraries.count;
    document_describe_run(&hunt->document, suite, &fuzz->devices[libraries - 1]);
    for (int i = 0; i < libraries; i++)
        console_print_device(stdout, &fuzz->devices[i]);

    // Loading a large library for each instruction set would use up a short --time.
    hunt->start_ns = hunt->shown_ns = clock_now_ns();
    const bool is_whole = search(hunt, &stop);
    const bool written = report(hunt, !is_whole, &error);
    if (!written)
        cli_fail(EXIT_UNUSABLE, &error);
    if (!is_whole)
        return cli_fail(EXIT_UNUSABLE, &stop);
    if (fuzz->cases && !fuzz_count_kernels(fuzz) && !fuzz->findings.count) {
        error_set(&error, "the library had no kernel for any case, so nothing was checked");
        return cli_fail(EXIT_UNUSABLE, &error);
    }
    if (written && fuzz->targets.count && fuzz->request->reports_refusals &&
        field_get(hunt->document.head, "warnings")) {
        error_set(&error, "--fail-on=skipped makes a kernel or a driver without a case fatal");
        return cli_fail(EXIT_WRONG, &error);
    }
    const struct case_counts counts = document_counts(&hunt->document);
    return written ? cli_exit_code(&counts) : EXIT_UNUSABLE;
}

int command_fuzz(int count, char **arguments) {
    struct hunt *hunt = memory_new(1, sizeof *hunt);
    struct error error;
    const int code = fuzz_input_read(&hunt->input, count, arguments, &error)
                         ? run(hunt)
                         : cli_fail(EXIT_BAD_INPUT, &error);
    fuzz_free(&hunt->fuzz);
    fuzz_input_free(&hunt->input);
    document_free(&hunt->document);
    free(hunt);
    return code;
}

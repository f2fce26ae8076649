#include "continuation.h"

#include "base/file.h"
#include "base/stream.h"
#include "campaign_entry.h"
#include "report/console/console.h"
#include "report/console/terminal.h"
#include "report/details.h"
#include "results/field.h"

const char *continuation_report_path(const struct campaign *run) {
    const char *path = run->suite.values[OPTION_JSON];
    return path && run->style->runs_once && !stream_is_named(path) ? path : NULL;
}

enum exit_code continuation_load(struct campaign *run, struct error *error) {
    const char *path = run->suite.values[OPTION_RESUME];
    const char *report = continuation_report_path(run);
    if (!path)
        return EXIT_OK;
    // So that a job that may be started again has the same command the first time.
    if (report && file_is_same(path, report) && !resume_is_possible(path)) {
        cli_say("there is no %s to resume from yet, so all cases will run", path);
        return EXIT_OK;
    }
    if (!document_open(&run->resume.earlier, error))
        return EXIT_UNUSABLE;
    if (!resume_load(&run->resume, path, &run->suite, error))
        return EXIT_BAD_INPUT;
    return document_check(&run->resume.earlier, error) ? EXIT_OK : EXIT_UNUSABLE;
}

static void warn_of_journal(const struct error *error) {
    cli_say("warning: %s; from here on, results would not survive a kill", error->message);
}

enum exit_code continuation_begin(struct campaign *run, struct error *error) {
    struct resume *resume = &run->resume;
    json_t *head = run->document.head;
    if (resume->places) {
        if (!resume_check_libraries(resume, &run->suite, &run->supervisor, head, error))
            return EXIT_BAD_INPUT;
        cli_say("resuming from %s, which has %d of the %d cases", resume->path.data,
                resume->earlier.count, run->suite.count);
    }
    const char *report = continuation_report_path(run);
    if (report && !journal_start(&run->journal, report, head, &resume->earlier, error))
        warn_of_journal(error);
    return EXIT_OK;
}

void continuation_keep(struct campaign *run) {
    struct error error;
    if (!journal_add(&run->journal, &run->document, &error))
        warn_of_journal(&error);
}

static void print_failure(const json_t *entry) {
    struct text title = {0};
    struct text text = {0};
    entry_print_title(&title, entry);
    text_printf(&text, "%s before the run was resumed: ", details_status(entry));
    text_add_visible(&text, title.data);
    text_add(&text, "\n");
    console_print_notes(&text, entry, terminal_width(stdout));
    fputs(text.data, stdout);
    text_free(&title);
    text_free(&text);
}

void continuation_report(struct campaign *run, int index) {
    json_t *entry = resume_take(&run->resume, &run->suite, index);
    run->explained += field_get(entry, "tried") != NULL;
    campaign_add_entry(run, entry, run->suite.cases[index].annotation, true);
    if (entry_gate(entry) == GATE_FAILED)
        print_failure(entry);
    if (run->style->console->add_resumed)
        run->style->console->add_resumed(run->console, index, entry);
    json_decref(entry);
}

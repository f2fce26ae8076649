#include "report/report.h"

#include <errno.h>
#include <poll.h>
#include <string.h>

#include "base/output.h"
#include "base/stream.h"
#include "results/journal.h"
#include "run/interrupt.h"

extern const struct file_format report_json, report_junit, report_csv, report_markdown, report_html,
    report_yaml;

static const struct file_format *const formats[] = {&report_json,     &report_junit, &report_csv,
                                                    &report_markdown, &report_html,  &report_yaml};

bool report_wants_files(const struct suite *suite) {
    for (int i = 0; i < COUNT_OF(formats); i++) {
        if (suite->values[formats[i]->option])
            return true;
    }
    return false;
}

bool report_check_files(const struct suite *suite, struct error *error) {
    for (int i = 0; i < COUNT_OF(formats); i++) {
        const char *path = suite->values[formats[i]->option];
        if (path)
            stream_reserve_if_standard_output(path);
        if (path && !output_can_be_written(path, error))
            return false;
    }
    return true;
}

// A named pipe's reader may come at any time, but after an interrupt it has only a moment.
static bool begin_when_read(struct output_file *file, const char *path, struct error *error) {
    enum { STEP_MS = 20, MOMENT_STEPS = 50 };
    int steps_left = MOMENT_STEPS;
    for (int64_t step = 0; !output_begin(file, path, error); step++) {
        if (errno != ENXIO || !stream_needs_reader(path) || (interrupt_signal() && !steps_left--))
            return false;
        if (step == MOMENT_STEPS && !interrupt_signal())
            fprintf(stderr, "dnnprobe: waiting for a process to read the pipe %s\n", path);
        poll(NULL, 0, STEP_MS);
    }
    return true;
}

static bool write_file(const struct file_format *format, const char *path,
                       struct document *document, struct error *error) {
    struct output_file file;
    if (!begin_when_read(&file, path, error))
        return false;
    interrupt_watch_output(fileno(file.stream));
    format->write(file.stream, document);
    const bool ok = document_check_reads(document, error) ? output_commit(&file, error)
                                                          : FAIL_IN(error, "cannot write %s", path);
    interrupt_watch_output(-1);
    output_discard(&file);
    return ok;
}

bool report_write_files(const struct suite *suite, struct document *document, struct error *error) {
    struct text causes = {0};
    // Streams come last, since they may block.
    for (int streams = 0; streams < 2; streams++) {
        for (int i = 0; i < COUNT_OF(formats); i++) {
            const char *path = suite->values[formats[i]->option];
            if (!path || stream_is_named(path) != streams)
                continue;
            if (!write_file(formats[i], path, document, error))
                text_printf(&causes, "%s%s", causes.length ? "; " : "", error->message);
            else if (formats[i] == &report_json && !streams && !document->write_cause)
                journal_remove(path);
        }
    }
    const bool ok = !causes.length || FAIL(error, "%s", causes.data);
    text_free(&causes);
    return ok;
}

#include "results/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/output.h"
#include "input/args/run_options.h"

static void write_entry(FILE *stream, struct document *document, int index) {
    struct text line = {0};
    document_get_text(document, index, &line);
    fprintf(stream, "%s\n", line.data);
    text_free(&line);
}

static void stop_writing(struct journal *journal) {
    if (journal->stream)
        fclose(journal->stream);
    journal->stream = NULL;
}

bool journal_start(struct journal *journal, const char *report, const json_t *head,
                   struct document *earlier, struct error *error) {
    struct output_file file;
    text_printf(&journal->path, "%s" JOURNAL_SUFFIX, report);
    if (!output_begin(&file, journal->path.data, error))
        return false;
    output_copy_mode(&file, report);
    json_dumpf(head, file.stream, JSON_REAL_PRECISION(10));
    fputs("\n", file.stream);
    for (int i = 0; i < earlier->count; i++)
        write_entry(file.stream, earlier, i);
    journal->stream = fdopen(fcntl(fileno(file.stream), F_DUPFD_CLOEXEC, 0), "w");
    if (!journal->stream) {
        error_set(error, "cannot write %s: %s", journal->path.data, strerror(errno));
        output_discard(&file);
    } else if (!output_commit(&file, error)) {
        stop_writing(journal);
    }
    return journal->stream;
}

bool journal_add(struct journal *journal, struct document *document, struct error *error) {
    if (!journal->stream)
        return true;
    write_entry(journal->stream, document, document->count - 1);
    if (fflush(journal->stream) == 0 && !ferror(journal->stream))
        return true;
    error_set(error, "cannot write %s: %s", journal->path.data, strerror(errno));
    stop_writing(journal);
    return false;
}

void journal_remove(const char *report) {
    struct text path = {0};
    text_printf(&path, "%s" JOURNAL_SUFFIX, report);
    unlink(path.data);
    text_free(&path);
}

void journal_close(struct journal *journal) {
    stop_writing(journal);
    text_free(&journal->path);
}

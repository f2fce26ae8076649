// JSON results, with one case a line.
#include "report/report.h"

static void write_json(FILE *stream, struct document *document) {
    struct text line = {0};
    fputs("{", stream);
    json_dumpf(document->head, stream, JSON_EMBED | JSON_REAL_PRECISION(10));
    fputs(",\n \"cases\": [", stream);
    for (int i = 0; i < document->count; i++) {
        text_clear(&line);
        document_get_text(document, i, &line);
        fprintf(stream, "%s\n  %s", i ? "," : "", line.data);
    }
    fputs("\n ]}\n", stream);
    text_free(&line);
}

const struct file_format report_json = {OPTION_JSON, write_json};

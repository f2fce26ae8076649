#include "report/report.h"

#include "base/output.h"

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
        if (path && !output_can_be_written(path, error))
            return false;
    }
    return true;
}

static bool write_file(const struct file_format *format, const char *path,
                       struct document *document, struct error *error) {
    struct output_file file;
    if (!output_begin(&file, path, error))
        return false;
    format->write(file.stream, document);
    if (document_check(document, error))
        return output_commit(&file, error);
    output_discard(&file);
    return FAIL_IN(error, "cannot write %s", path);
}

bool report_write_files(const struct suite *suite, struct document *document, struct error *error) {
    struct text causes = {0};
    for (int i = 0; i < COUNT_OF(formats); i++) {
        const char *path = suite->values[formats[i]->option];
        if (path && !write_file(formats[i], path, document, error))
            text_printf(&causes, "%s%s", causes.length ? "; " : "", error->message);
    }
    const bool ok = !causes.length || FAIL(error, "%s", causes.data);
    text_free(&causes);
    return ok;
}

#include "report/report.h"

extern const struct report_format report_json;

static const struct report_format *const file_formats[] = {&report_json};

int report_file_format_count(void) {
    return COUNT_OF(file_formats);
}

const struct report_format *report_file_format(int index) {
    return file_formats[index];
}

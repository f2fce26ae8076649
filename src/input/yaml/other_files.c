#include "input/yaml/other_files.h"

#include "base/file.h"

static bool reject_results(const char *path, struct suite *suite) {
    suite->limits.is_stopped = true;
    suite_reject(suite,
                 "%.300s has results, not cases; 'dnnprobe report' reads those, and compares two "
                 "runs as 'dnnprobe report NEW.json --baseline=OLD.json'",
                 path);
    return true;
}

bool other_files_reject_path(const char *path, struct suite *suite) {
    char rest[8];
    return text_ends_with(path, ".json") && !file_is_stream(path) &&
           file_find_line(path, "{\"schema\": ", rest, sizeof rest) && reject_results(path, suite);
}

bool other_files_reject_document(const struct node *document, struct suite *suite) {
    if (node_get(document, "schema") && node_get(document, "tool"))
        return reject_results(document->path, suite);
    if (node_get(document, "model_type") && !node_get(document, "cases")) {
        suite->limits.is_stopped = true;
        suite_reject(suite, "%.300s is a model's config; give it as --model=FILE", document->path);
        return true;
    }
    if (!node_get(document, "graph") || node_get(document, "cases"))
        return false;
    suite->limits.is_stopped = true;
    suite_reject(suite, "%.300s has a graph, not cases; give it as --graph --case=FILE",
                 document->path);
    return true;
}

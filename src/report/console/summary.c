#include "report/console/summary.h"

#include "base/names.h"
#include "base/text.h"
#include "problem/entries.h"

// NOLINTNEXTLINE(readability-non-const-parameter): other entries are cut up
static bool parse_part(char *text, void *target, struct error *error) {
    static const char *const names[] = {"failures", "impl", "impl-csv"};
    struct summary_parts *parts = target;
    bool *const switches[] = {&parts->failures, &parts->kernels, &parts->kernels_csv};
    const bool wanted = !text_starts_with(text, "no-");
    int index = 0;
    if (!names_parse(NAMES(names), "part", wanted ? text : text + 3, &index, error))
        return false;
    *switches[index] = wanted;
    return true;
}

bool summary_parse(const char *text, struct summary_parts *parts, struct error *error) {
    *parts = (struct summary_parts){true, true, false};
    return !text || entries_parse(text, parse_part, parts, error) ||
           FAIL_IN(error, "--summary=%s", text);
}

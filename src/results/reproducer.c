#include "results/reproducer.h"

#include <stdlib.h>

#include "problem/inherited.h"
#include "problem/line.h"
#include "problem/op.h"
#include "results/field.h"

static bool is_set(const struct problem *problem, enum option_id id) {
    return line_differs(problem, op_defaults(problem->op), id);
}

// Without --data, a line has only the options that its precision stands for.
static bool line_lacks_precision(const struct problem *problem) {
    return problem->settings.precision && !problem->settings.data[0];
}

// A precision adds an execution on f32 originals. Its values are not judged, but it may crash,
// hang or overrun a buffer.
static bool may_have_failed_on_originals(const json_t *entry) {
    return outcome_is_failure(entry_status(entry)) && !field_get(entry, "check.elements");
}

// --reset leaves settings alone, so one that any of the cases has is spelled out for all of them.
static void print_case(struct text *text, const struct problem *cases, int count, int index) {
    for (enum option_id id = OPTION_FIRST; count > 1 && id; id = option_next(id)) {
        if (option_get(id)->scope != SCOPE_SETTING || is_set(&cases[index], id))
            continue;
        bool is_set_elsewhere = false;
        for (int i = 0; i < count; i++)
            is_set_elsewhere = is_set_elsewhere || is_set(&cases[i], id);
        if (is_set_elsewhere) {
            line_print_option(text, &cases[index], id);
            text_add(text, " ");
        }
    }
    if (line_lacks_precision(&cases[index])) {
        line_print_option(text, &cases[index], OPTION_PRECISION);
        text_add(text, " ");
    }
    line_print(text, &cases[index], LINE_WHOLE);
}

static bool set_repro(json_t *object, struct problem *cases, int count, int threads,
                      struct text *text) {
    bool has_changed = count > 1 || line_lacks_precision(&cases[count - 1]);
    for (int i = 0; i < count; i++)
        has_changed = inherited_spell_out(&cases[i], threads) || has_changed;
    if (!has_changed)
        return false;
    for (int i = 0; i < count; i++) {
        text_add(text, i ? " --reset " : "");
        print_case(text, cases, count, i);
    }
    field_set_text(object, "repro", text->data);
    return true;
}

bool reproducer_complete(json_t *entry, const struct problem *problem, const struct words *causes,
                         struct text *text) {
    // A case without a library has not run.
    if (!field_get(entry, "library"))
        return false;
    const int threads = (int)field_integer(entry, "threads");
    struct problem *cases = memory_resize(NULL, (size_t)causes->count + 1, sizeof *cases);
    for (int i = 0; i < causes->count; i++)
        suite_get_line(causes->items[i].text, &cases[i]);
    cases[causes->count] = *problem;
    if (line_lacks_precision(problem) && !may_have_failed_on_originals(entry))
        cases[causes->count].settings.precision = PRECISION_NONE;
    const bool has_changed = set_repro(entry, cases, causes->count + 1, threads, text);
    field_set_words(entry, "after", causes);

    const json_t *fixes = field_get(entry, "fixes");
    for (size_t i = 0; i < json_array_size(fixes); i++) {
        json_t *fix = json_array_get(fixes, i);
        struct text line = {0};
        if (suite_parse_line(field_text(fix, "repro"), cases, &(struct error){""}))
            set_repro(fix, cases, 1, threads, &line);
        text_free(&line);
    }
    free(cases);
    return has_changed;
}

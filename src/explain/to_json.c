#include "explain/to_json.h"

#include "problem/line.h"
#include "results/field.h"

static json_t *fix_json(const struct fix *fix, bool is_bound) {
    static const char *const effects[EFFECT_COUNT] = {"unchanged", "padded", "changed", "changed"};
    const struct result *result = &fix->variant.result;
    json_t *object = json_object();
    struct text line = {0};
    line_print(&line, &fix->variant.problem, LINE_WHOLE);
    field_set_text(object, "change", fix->change);
    field_set_text(object, "summary", fix->summary);
    field_set_text(object, "result", effects[fix->effect]);
    field_set_text(object, "repro", line.data);
    field_set_text(object, "kernel", result->kernel);
    field_set_text(object, "status", outcome_status_name(result->outcome.status));
    if (result->timing.samples)
        field_set_real(object, "median_ms", result->timing.median_ms);
    if (fix->comparison.is_disturbed) {
        json_object_set_new(object, "disturbed", json_true());
    } else if (fix->comparison.verdict) {
        field_set_real(object, "speedup", 1 / fix->comparison.ratio);
        field_set_real(object, "low", 1 / fix->comparison.high);
        field_set_real(object, "high", 1 / fix->comparison.low);
    }
    if (fix->comparison.verdict && is_bound)
        json_object_set_new(object, "at_least", json_true());
    text_free(&line);
    return object;
}

void to_json_add_explanation(json_t *entry, const struct explanation *explanation) {
    const struct declines *declines = &explanation->declines;
    // A reason that is not routine comes first, since it is more likely the one that matters.
    for (int i = 0; i < 2 * declines->count; i++) {
        const struct decline *decline = &declines->at[i % declines->count];
        if (decline->is_routine != (i >= declines->count))
            continue;
        json_t *object = json_object();
        field_set_text(object, "reason", decline->reason);
        field_set_text(object, "kernels", decline->kernels);
        json_array_append_new(field_list(entry, "declined"), object);
    }
    json_t *fixes = field_list(entry, "fixes");
    for (int i = 0; i < explanation->fix_count; i++)
        json_array_append_new(fixes, fix_json(&explanation->fixes[i], explanation->base.is_cut));
    if (explanation->is_disturbed)
        field_set_text(entry, "unclear", "the machine was too busy to show which changes help");
    json_t *tried = field_object(entry, "tried");
    field_set_words(tried, "changes", &explanation->tried);
    field_set_integer(tried, "combinations", explanation->combinations);
    field_set_words(tried, "rejected", &explanation->rejected);
}

#include "explain/cures.h"

#include <string.h>

static enum effect effect_of(const char *name) {
    static const char *const mild[] = {"dir", "prepack", "fuse"};
    static const char *const types[] = {"dt", "sdt", "ddt", "cfg"};
    return names_find(NAMES(mild), name) >= 0    ? EFFECT_NONE
           : names_find(NAMES(types), name) >= 0 ? EFFECT_TYPE
                                                 : EFFECT_ATTRIBUTE;
}

static void offer(struct editor *editor, const char *name, const char *value, enum effect effect) {
    char summary[192];
    text_format(summary, sizeof summary, "the --%s that the refusal asks for", name);
    editor_offer_option(editor, name, value, effect, summary);
}

// A refusal leaves the mode open. That of the first input's own type rounds nothing further.
static void offer_math_mode(struct editor *editor, bool applies_to_integers) {
    const struct names modes = problem_fpmath_names();
    const int own = names_find(modes, dtype_name(editor->signature.at[0].dtype));
    const char *suffix =
        applies_to_integers || editor->original->fpmath.applies_to_integers ? ":true" : "";
    char value[32];
    text_format(value, sizeof value, "%s%s", names_at(modes, own < 0 ? FPMATH_STRICT : own),
                suffix);
    offer(editor, "attr-fpmath", value, EFFECT_NONE);
    text_format(value, sizeof value, "%s%s", names_at(modes, FPMATH_BF16), suffix);
    offer(editor, "attr-fpmath", value, EFFECT_ATTRIBUTE);
}

void cures_offer(struct editor *editor, const char *refusal) {
    for (const char *at = strstr(refusal, "--"); at; at = strstr(at + 2, "--")) {
        char word[128];
        text_format(word, sizeof word, "%.*s", (int)strcspn(at + 2, " ,;)"), at + 2);
        char *value = word;
        const char *name = text_next_field(&value, '=');
        const enum option_id id = option_named(name, editor->original->op);
        if (id == OPTION_FPMATH && (!value || text_starts_with(value, "MODE")))
            offer_math_mode(editor, value && strstr(value, ":true"));
        else if (id && value && option_get(id)->scope == SCOPE_PROBLEM)
            offer(editor, name, value, effect_of(name));
    }
}

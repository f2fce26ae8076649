#include "problem/editor.h"

#include <stdarg.h>
#include <stdio.h>

struct problem *editor_edit(struct editor *editor) {
    editor->edited = *editor->original;
    return &editor->edited;
}

void editor_offer(struct editor *editor, enum effect effect, int family, const char *format, ...) {
    char summary[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(summary, sizeof summary, format, arguments);
    va_end(arguments);
    editor->visit(&(struct change){&editor->edited, effect, family, summary}, editor->context);
}

void editor_offer_option(struct editor *editor, const char *name, const char *value,
                         enum effect effect, const char *summary) {
    const struct op *op = editor->original->op;
    const enum option_id id = option_named(name, op);
    if (!id)
        error_internal("there is no option --%s", name);
    if (op_takes(op, id) && option_apply(id, value, editor_edit(editor), &(struct error){""}))
        editor_offer(editor, effect, (int)id, "%s", summary);
}

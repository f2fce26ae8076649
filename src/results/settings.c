#include "results/settings.h"

#include <stdlib.h>

#include "input/suite.h"
#include "problem/line.h"
#include "problem/op.h"
#include "results/field.h"

static const enum option_id timing_options[] = {
    OPTION_MODE,           OPTION_COLD_CACHE, OPTION_FIXED_RUNS,      OPTION_ISA_HINTS,
    OPTION_LIBRARY_MEMORY, OPTION_FILL,       OPTION_LIBRARY_VERBOSE, OPTION_DATA,
    OPTION_LOAD_PACKED,
};

void settings_store(json_t *entry, const struct problem *problem) {
    json_t *settings = field_object(entry, "settings");
    struct text value = {0};
    for (int i = 0; i < COUNT_OF(timing_options); i++) {
        const enum option_id id = timing_options[i];
        if (id != OPTION_MODE && !line_differs(problem, op_defaults(problem->op), id))
            continue;
        text_clear(&value);
        option_print(&value, id, problem);
        field_set_text(settings, option_get(id)->name, text_string(&value));
    }
    text_free(&value);
}

void settings_print(struct text *text, const json_t *entry) {
    struct problem *problem = memory_new(1, sizeof *problem);
    json_t *derived = json_object();
    if (!field_get(entry, "settings") && *field_text(entry, "repro") &&
        suite_parse_line(field_text(entry, "repro"), problem, &(struct error){""})) {
        settings_store(derived, problem);
        entry = derived;
    }
    text_add(text, "");
    for (int i = 0; i < COUNT_OF(timing_options); i++) {
        const char *name = option_get(timing_options[i])->name;
        const char *value = field_text(field_get(entry, "settings"), name);
        if (*value)
            text_printf(text, "%s--%s=%s", text->length ? " " : "", name, value);
    }
    json_decref(derived);
    free(problem);
}

void settings_print_openmp(struct text *text) {
    static const char *const names[] = {"OMP_WAIT_POLICY",   "OMP_PROC_BIND",  "OMP_PLACES",
                                        "GOMP_CPU_AFFINITY", "GOMP_SPINCOUNT", "KMP_AFFINITY",
                                        "KMP_BLOCKTIME"};
    for (int i = 0; i < COUNT_OF(names); i++) {
        const char *value = getenv(names[i]);
        if (value && *value)
            text_printf(text, "%s%s=%s", text->length ? " " : "", names[i], value);
    }
    text_add(text, text->length ? "" : "default");
}

#include "results/accuracy_entry.h"

#include <string.h>

#include "problem/precision.h"
#include "results/field.h"

// Below this many outputs, chance moves the SQNR by about a decibel or more.
enum { FEWEST_TELLING_OUTPUTS = 64 };

bool accuracy_entry_has_generated_data(const json_t *entry) {
    return strcmp(field_text(entry, "accuracy.data"), "given") != 0;
}

bool accuracy_entry_is_of_originals(const json_t *entry) {
    return strcmp(field_text(entry, "accuracy.against"), "originals") == 0;
}

bool accuracy_entry_is_rough(const json_t *entry) {
    return field_integer(entry, "accuracy.outputs") < FEWEST_TELLING_OUTPUTS;
}

static void print_note(struct text *note, const struct accuracy *accuracy) {
    if (!accuracy->is_of_originals)
        text_add(note, "against the exact result of the kernel's own inputs");
    else
        text_add(note, "against the exact result of the f32 originals");
    if (!*accuracy->generated)
        text_add(note, " in --data");
    else if (accuracy->has_given)
        text_printf(note, "; generated, since --data lacks them: %s", accuracy->generated);
    else if (accuracy->is_of_originals)
        text_add(note, ", generated from a normal distribution");
    else
        text_add(note, ", which are generated test data, so it says nothing of quantisation");
    if (accuracy->is_narrowed)
        text_add(note, "; the weights have fewer than 8 bits, since this kernel would saturate or "
                       "halve them");
    if (accuracy->outputs < FEWEST_TELLING_OUTPUTS)
        text_printf(note, "; rough, since it is of only %d output%s", (int)accuracy->outputs,
                    accuracy->outputs == 1 ? "" : "s");
}

static void set_accuracy(json_t *object, const struct accuracy *accuracy) {
    struct text note = {0};
    print_note(&note, accuracy);
    field_set_real(object, "max_error", accuracy->max_error);
    field_set_real(object, "sqnr_db", accuracy->sqnr_db);
    field_set_real(object, "cosine", accuracy->cosine);
    field_set_integer(object, "outputs", accuracy->outputs);
    field_set_text(object, "against", accuracy->is_of_originals ? "originals" : "inputs");
    field_set_text(object, "data",
                   !*accuracy->generated ? "given"
                   : accuracy->has_given ? "partly generated"
                                         : "generated");
    field_set_text(object, "note", note.data);
    text_free(&note);
}

void accuracy_entry_set(json_t *entry, const struct problem *problem,
                        const struct accuracy *accuracy) {
    if (problem->settings.precision) {
        const char *obstacle = precision_obstacle(problem);
        field_set_text(field_object(entry, "params"), "precision",
                       precision_names[problem->settings.precision]);
        field_set_text(entry, "precision_unfit", obstacle ? obstacle : "");
    }
    if (accuracy->outputs)
        set_accuracy(field_object(entry, "accuracy"), accuracy);
}

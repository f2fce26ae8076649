#include "backend/onednn/deviations/symptoms.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/architecture.h"

// Among fewer outputs than this, or with one wrong value, a hypothesis can fit by chance.
enum { FEW_OUTPUTS = 64 };

int symptoms_minor_version(const struct symptoms *symptoms) {
    const char *dot = strchr(symptoms->device->library_version, '.');
    return dot ? (int)strtol(dot + 1, NULL, 10) : -1;
}

bool symptoms_isa_has_avx512(const struct symptoms *symptoms) {
    return text_starts_with(symptoms->device->isa, "avx512") ||
           text_starts_with(symptoms->device->isa, "avx10");
}

bool symptoms_isa_is_aarch64(const struct symptoms *symptoms) {
    return architecture_has_isa(ARCHITECTURE_AARCH64, symptoms->device->isa);
}

bool symptoms_isa_has_vnni(const struct symptoms *symptoms) {
    if (symptoms_isa_is_aarch64(symptoms))
        return true;
    return symptoms_isa_has_avx512(symptoms) ? strcmp(symptoms->device->isa, "avx512_core") != 0
                                             : strstr(symptoms->device->isa, "vnni") != NULL;
}

bool symptoms_errors_are_within(const struct symptoms *symptoms, double absolute,
                                enum dtype dtype) {
    const struct dtype_info *type = dtype_info(dtype);
    for (int i = 0; i < symptoms->wrong_count; i++) {
        const struct wrong_element *wrong = &symptoms->wrong[i];
        const double size = fmax(fabs(wrong->expected), ldexp(1, 1 - type->exponent_bias));
        if (!(fabs(wrong->got - wrong->expected) <=
              absolute + ldexp(size, 1 - type->mantissa_bits)))
            return false;
    }
    return symptoms->wrong_count > 0;
}

static bool has_word(const char *words, const char *word) {
    const size_t length = strlen(word);
    for (const char *at = words; *at; at += strcspn(at, " "), at += *at == ' ') {
        if (strcspn(at, " ") == length && strncmp(at, word, length) == 0)
            return true;
    }
    return false;
}

static const char *kind_of(const struct symptoms *symptoms) {
    const bool was_executing = strstr(symptoms->reason, "executing");
    const bool was_creating = strstr(symptoms->reason, "creat");
    if (symptoms->status == STATUS_CRASHED && !was_executing)
        return was_creating && strstr(symptoms->reason, "SIGABRT") ? "abort" : "late-crash";
    if (symptoms->status == STATUS_CRASHED)
        return "crash";
    if (symptoms->status == STATUS_TIMEOUT)
        return "hang";
    if (symptoms->status != STATUS_FAILED)
        return "other";
    if (*symptoms->diagnosis)
        return symptoms->diagnosis;
    // A failure without test data is one of a call, or of the number of partitions.
    return *symptoms->data ? "wrong" : was_creating ? "error" : "other";
}

// Some diagnoses only say more exactly how a kernel of a broader kind goes wrong.
static const char *broader_kind(const char *diagnosis) {
    if (has_word("over-read stale-state thread-count needs-alignment not-thread-safe "
                 "uninitialised-scratchpad",
                 diagnosis))
        return "nondeterministic";
    return has_word(
               "lost-term repeated-term wrong-index wrong-group strides-ignored swapped-nibbles "
               "narrow-accumulator function-range",
               diagnosis)
               ? "wrong"
               : NULL;
}

bool symptoms_are_among(const struct symptoms *symptoms, const char *kinds) {
    static const char observed[] =
        "unwritten old-dst-read nondeterministic out-of-bounds input-modified dirty-padding "
        "fp-state-changed nan-lost infinity-lost zero-sign-lost subnormal-flushed "
        "conversion-overflow";
    const char *broader = broader_kind(symptoms->diagnosis);
    const bool is_hypothesis =
        *symptoms->diagnosis && !broader && !has_word(observed, symptoms->diagnosis);
    const bool may_be_chance =
        (symptoms->outputs > 0 && symptoms->outputs < FEW_OUTPUTS) || symptoms->wrong_count == 1;
    return has_word(kinds, kind_of(symptoms)) ||
           (*symptoms->diagnosis && has_word(kinds, symptoms->diagnosis)) ||
           (broader && has_word(kinds, broader)) ||
           (is_hypothesis && has_word(kinds, may_be_chance ? "wrong" : "hypothesis"));
}

#include "input/annotation.h"

#include <stdlib.h>
#include <string.h>

static char *copy_string(const char *string) {
    return string ? memory_copy_string(string) : NULL;
}

static struct words copy_words(const struct words *words) {
    struct words copy = {0};
    words_add_all(&copy, words);
    return copy;
}

struct annotation annotation_copy(const struct annotation *annotation) {
    struct annotation copy = *annotation;
    copy.name = copy_string(annotation->name);
    copy.file = copy_string(annotation->file);
    copy.labels = copy_words(&annotation->labels);
    copy.expectation.kernels = copy_words(&annotation->expectation.kernels);
    copy.expectation.not_kernels = copy_words(&annotation->expectation.not_kernels);
    copy.expectation.diagnoses = copy_words(&annotation->expectation.diagnoses);
    copy.expectation.known_bug = copy_string(annotation->expectation.known_bug);
    copy.fail_on = copy_string(annotation->fail_on);
    copy.threshold = copy_string(annotation->threshold);
    copy.role.contenders = copy_words(&annotation->role.contenders);
    return copy;
}

void annotation_free(struct annotation *annotation) {
    free(annotation->name);
    free(annotation->file);
    words_free(&annotation->labels);
    words_free(&annotation->expectation.kernels);
    words_free(&annotation->expectation.not_kernels);
    words_free(&annotation->expectation.diagnoses);
    free(annotation->expectation.known_bug);
    free(annotation->fail_on);
    free(annotation->threshold);
    words_free(&annotation->role.contenders);
    *annotation = (struct annotation){0};
}

struct names annotation_fail_on_names(void) {
    static const char *const names[] = {"skipped", "mistrusted", "ref", "fixed", "unclear"};
    return NAMES(names);
}

bool annotation_parse_fail_on(const char *text, unsigned *bits, struct error *error) {
    char *copy = memory_copy_string(text);
    bool ok = true;
    *bits = 0;
    for (char *cursor = *copy ? copy : NULL; ok && cursor;) {
        const char *word = text_next_field(&cursor, ',');
        int index = 0;
        ok = names_parse(annotation_fail_on_names(), "condition", word + strspn(word, " "), &index,
                         error);
        *bits |= 1U << index;
    }
    free(copy);
    return ok;
}

bool annotation_parse_threshold(const char *text, double *share, struct error *error) {
    char *end = NULL;
    const double percent = strtod(text, &end);
    *share = percent / 100;
    return (end != text && (!*end || strcmp(end, "%") == 0) && percent >= 0 && percent <= 1e6) ||
           FAIL(error, "'%.100s' is not a percentage from 0 to 1000000, such as 10", text);
}

#include "fuzz/corpus.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

// About how many of the latest cases the staleness describes.
enum { RECENT_CASES = 100 };

static struct reached_kernel *find_kernel(struct corpus *corpus, const char *name) {
    for (int i = 0; i < corpus->kernel_count; i++) {
        if (strcmp(corpus->kernels[i].name, name) == 0)
            return &corpus->kernels[i];
    }
    corpus->kernels =
        memory_make_room(corpus->kernels, corpus->kernel_count, sizeof *corpus->kernels);
    struct reached_kernel *kernel = &corpus->kernels[corpus->kernel_count++];
    *kernel = (struct reached_kernel){0};
    text_copy(kernel->name, sizeof kernel->name, name);
    return kernel;
}

void corpus_add(struct corpus *corpus, struct dice *dice, const char *kernel, bool is_reference,
                const char *line) {
    corpus->cases++;
    corpus->staleness += ((line ? 0 : 1) - corpus->staleness) / RECENT_CASES;
    if (!*kernel)
        return;
    struct reached_kernel *reached = find_kernel(corpus, kernel);
    reached->is_reference = is_reference;
    reached->cases++;
    if (!line)
        return;
    const int place =
        reached->kept_count < KEPT_CASES ? reached->kept_count++ : dice_below(dice, KEPT_CASES);
    free(reached->kept[place]);
    reached->kept[place] = memory_copy_string(line);
}

// A reference kernel takes almost any case, so it needs no help to be reached.
static bool is_more_wanted(const struct reached_kernel *a, const struct reached_kernel *b) {
    return a->is_reference != b->is_reference ? b->is_reference : a->cases < b->cases;
}

const char *corpus_pick(const struct corpus *corpus, struct dice *dice) {
    if (!corpus->kernel_count)
        return NULL;
    const struct reached_kernel *one = &corpus->kernels[dice_below(dice, corpus->kernel_count)];
    const struct reached_kernel *other = &corpus->kernels[dice_below(dice, corpus->kernel_count)];
    const struct reached_kernel *kernel = is_more_wanted(other, one) ? other : one;
    return kernel->kept_count ? kernel->kept[dice_below(dice, kernel->kept_count)] : NULL;
}

const char *corpus_pick_for(const struct corpus *corpus, struct dice *dice, const char *name) {
    for (int i = 0; i < corpus->kernel_count; i++) {
        const struct reached_kernel *kernel = &corpus->kernels[i];
        if (kernel->kept_count && strcmp(kernel->name, name) == 0)
            return kernel->kept[dice_below(dice, kernel->kept_count)];
    }
    return NULL;
}

void corpus_free(struct corpus *corpus) {
    for (int i = 0; i < corpus->kernel_count; i++) {
        for (int j = 0; j < corpus->kernels[i].kept_count; j++)
            free(corpus->kernels[i].kept[j]);
    }
    free(corpus->kernels);
}

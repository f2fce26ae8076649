#include "report/roof.h"

#include <math.h>
#include <string.h>

#include "results/field.h"

// Beyond what changing clocks explain.
#define EXCESSIVE_SHARE 1.05

bool roof_is_known(const json_t *entry) {
    const double share = field_number(entry, "roof.share");
    return share >= 0 && isfinite(100 * share);
}

static void print_share(struct text *text, double share, int width) {
    if (share < 0.0095)
        text_printf(text, "%*s", width, "<1%");
    else
        text_printf(text, "%*.0f%%", width ? width - 1 : 0, 100 * share);
}

// A type goes without what follows its underscore, which says how it is summed.
static void print_bound(struct text *text, const json_t *entry) {
    const bool computes = strcmp(field_text(entry, "roof.limit"), "compute") == 0;
    const char *name = field_text(entry, computes ? "roof.type" : "roof.level");
    char word[32];
    text_format(word, sizeof word, " %.*s", (int)strcspn(name, computes ? "_" : ""), name);
    text_add_visible(text, word);
}

void roof_print(struct text *text, const json_t *entry) {
    if (!roof_is_known(entry))
        return;
    print_share(text, field_number(entry, "roof.share"), 0);
    print_bound(text, entry);
}

void roof_print_aligned(struct text *text, const json_t *entry) {
    const size_t end = text->length + ROOF_WIDTH;
    if (roof_is_known(entry)) {
        print_share(text, field_number(entry, "roof.share"), 4);
        print_bound(text, entry);
    } else {
        text_add(text, "   -");
    }
    while (text->length < end)
        text_add(text, " ");
}

void roof_print_excess(struct text *text, const json_t *entry, const char *indent) {
    if (roof_is_known(entry) && field_number(entry, "roof.share") > EXCESSIVE_SHARE)
        text_printf(text,
                    "%sfaster than its roof: the kernel does less work than dnnprobe counts, or "
                    "the peaks are too low; see docs/roofs.md\n",
                    indent);
}

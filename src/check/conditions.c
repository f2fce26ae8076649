#include "check/conditions.h"

#include "base/memory.h"
#include "base/text.h"

// In the order of their bits.
static const struct {
    const char *name, *phrase;
} known[] = {
    {"odd-addresses", "buffers that are only element-aligned"},
    {"at-end", "buffers that end at a page's end"},
    {"moved", "new buffers"},
    {"fewer-threads", "fewer threads"},
    {"flush-to-zero", "flush-to-zero set"},
    {"round-upward", "rounding upward set"},
    {"larger-sizes", "larger run-time sizes"},
    {"smaller-sizes", "smaller run-time sizes"},
    {"second-thread", "a second thread executing it"},
    {"one-thread", "one thread"},
    {"aligned-src"},
    {"aligned-outputs"},
    {"after-timing"},
};

const struct condition_cause conditions_causes[] = {
    {CONDITION_SECOND_THREAD, "not-thread-safe",
     "The kernel is right alone, and not while another thread executes it too; with a user "
     "scratchpad it must keep nothing that it writes in itself or in static memory."},
    {CONDITIONS_OF_THREADS, "thread-count",
     "The kernel is right only with all the threads that there were at its creation; split the "
     "work among those that really run."},
    {CONDITIONS_UNALIGNED, "needs-alignment",
     "The kernel is right only on aligned buffers, but a caller need align them only to one "
     "element; use unaligned loads and stores, or test the address."},
    {0},
};

unsigned conditions_without(unsigned conditions, unsigned omitted) {
    return (conditions & ~omitted) |
           (conditions & omitted & CONDITIONS_UNALIGNED ? CONDITION_MOVED : 0);
}

// No input is as far off as an output, so that peeling a loop for one does not align the other.
int conditions_skew(unsigned conditions, int place, bool is_output) {
    if (is_output)
        return conditions & CONDITION_ALIGNED_OUTPUTS ? 0 : 1;
    return place == 0 && conditions & CONDITION_ALIGNED_SRC ? 0 : 3 - place % 2;
}

const char *conditions_name(unsigned condition) {
    const int bit = __builtin_ctz(condition);
    return bit < COUNT_OF(known) ? known[bit].name : NULL;
}

void conditions_describe(unsigned conditions, char *text, size_t size) {
    text[0] = '\0';
    for (int bit = 0; bit < COUNT_OF(known); bit++) {
        if (conditions >> bit & 1 && known[bit].phrase)
            text_append(text, size, "%s%s", *text ? " and " : " with ", known[bit].phrase);
    }
}

#include "base/string_pool.h"

#include <string.h>

#include "base/lookup.h"
#include "base/words.h"

const char *string_pool_keep(const char *text) {
    static struct words kept;
    static struct lookup places; // in `kept`, from 1
    if (!*text)
        return "";
    // A text whose digest another has taken tries the next digest of its chain.
    for (uint64_t digest = 0;;) {
        digest = lookup_quick_digest(digest, text);
        int *place = lookup_at_digest(&places, digest);
        if (!*place) {
            words_add(&kept, text, 0);
            *place = kept.count;
        }
        if (strcmp(kept.items[*place - 1].text, text) == 0)
            return kept.items[*place - 1].text;
    }
}

#include "input/args/flag.h"

#include <string.h>

struct flag flag_split(const char *word) {
    struct flag flag = {0};
    const size_t length = strcspn(word + 2, "=");
    memcpy(flag.name, word + 2, length < sizeof flag.name ? length : sizeof flag.name - 1);
    flag.value = word[2 + length] ? word + 3 + length : NULL;
    return flag;
}

enum option_id flag_option(const char *word, struct flag *flag) {
    if (!text_starts_with(word, "--"))
        return OPTION_NONE;
    *flag = flag_split(word);
    return option_named(flag->name, NULL);
}

const struct op *flag_op(const char *word) {
    return text_starts_with(word, "--") ? op_find(word + 2) : NULL;
}

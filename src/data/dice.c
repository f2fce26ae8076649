#include "data/dice.h"

#include <string.h>

#include "base/memory.h"
#include "base/random.h"

int dice_below(struct dice *dice, int count) {
    return (int)random_below(dice->key, dice->throws++, count);
}

bool dice_one_in(struct dice *dice, int count) {
    return dice_below(dice, count) == 0;
}

bool dice_wide_one_in(struct dice *dice, int count) {
    return dice->is_wide && dice_one_in(dice, count);
}

const char *dice_pick(struct dice *dice, const char *words) {
    static char buffers[8][96];
    static int next;
    int count = 1;
    for (const char *at = words; *at && (*at != '|' || dice->is_wide); at++)
        count += *at == ' ' && at[1] != '|';
    for (int skip = dice_below(dice, count); skip > 0; skip--) {
        words += strcspn(words, " ");
        words += strspn(words, " |");
    }
    char *word = buffers[next++ % COUNT_OF(buffers)];
    text_format(word, sizeof buffers[0], "%.*s", (int)strcspn(words, " "), words);
    return word;
}

int dice_size(struct dice *dice, int most) {
    if (dice_one_in(dice, 3))
        return 1 + dice_below(dice, most < 8 ? most : 8);
    const int near = 16 * (1 + dice_below(dice, (most + 15) / 16)) + dice_below(dice, 3) - 1;
    return dice_one_in(dice, 2) && near <= most + 1 ? near : 1 + dice_below(dice, most);
}

#include "random_case.h"

#include <string.h>

#include "base/random.h"
#include "data/dice.h"
#include "ops/table.h"

// A seed's case is known to pass on many CPUs, so the first release's ops keep their places here.
// The first two have by far the most kernels and attributes.
static const char *const first_ops[] = {"conv", "matmul",  "conv-gradient", "deconv", "ip",
                                        "pool", "eltwise", "binary",        "reorder"};

void random_case(uint64_t seed, const char *op, struct text *line) {
    struct dice dice = {random_key(seed, 0), 0, line};
    const int drawn = dice_below(&dice, dice_one_in(&dice, 2) ? 2 : COUNT_OF(first_ops));
    op = op ? op : first_ops[drawn];
    char name[32];
    text_format(name, sizeof name, "%.*s", (int)strcspn(op, "-"), op);
    const struct op *found = op_find(name);
    if (!found || !found->random_case)
        error_internal("there are no random cases of %s", op);
    (text_ends_with(op, "-gradient") ? found->random_gradient : found->random_case)(&dice);
}

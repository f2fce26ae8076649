#include "ops/matmul/random.h"

#include "data/random_options.h"

static void add_matmul_quantization(struct dice *dice, int rank, bool is_int8) {
    const char *lead = " --attr-scales=";
    if (is_int8 || dice_one_in(dice, 3)) {
        random_entry(dice, &lead, "src", NULL, random_scale(dice));
        random_entry(dice, &lead, "wei", "per_oc", random_scale(dice));
        random_entry(dice, &lead, "dst", dice_one_in(dice, 6) ? "per_oc" : NULL,
                     random_scale(dice));
    }
    lead = " --attr-zero-points=";
    if (is_int8 && dice_one_in(dice, 2)) {
        random_entry(dice, &lead, "src", dice_one_in(dice, 4) ? "per_oc" : NULL,
                     dice_pick(dice, "1 3 -2 100"));
        random_entry(dice, &lead, "wei", dice_one_in(dice, 4) ? "per_oc" : NULL,
                     dice_pick(dice, "1 -1 20"));
        random_entry(dice, &lead, "dst", rank == 2 && dice_one_in(dice, 4) ? "per_oc" : NULL,
                     dice_pick(dice, "1 -7 100"));
    }
}

void matmul_random_descriptor(struct dice *dice, int rank, int m, int n, int k) {
    char src[32] = "";
    char wei[32] = "";
    for (int axis = 0; axis < rank - 2; axis++) {
        const int size = 1 + dice_below(dice, 4);
        text_append(src, sizeof src, "%dx", dice_one_in(dice, dice->is_wide ? 6 : 5) ? 1 : size);
        text_append(wei, sizeof wei, "%dx", dice_one_in(dice, 3) ? 1 : size);
    }
    text_printf(dice->line, " %s%dx%d:%s%dx%d", src, m, k, wei, k, n);
}

void matmul_random_case(struct dice *dice) {
    if (dice->is_wide) {
        matmul_random_wide_case(dice);
        return;
    }
    static const char *const tags[] = {"any ab ab ba", "any abc abc acb bac", "any abcd abdc acbd"};
    const int rank = dice_one_in(dice, 2) ? 2 : 2 + dice_below(dice, 3);
    const int m = dice_one_in(dice, 6) ? 1 : dice_size(dice, 70);
    const int n = dice_size(dice, 130);
    const int k = dice_size(dice, dice_one_in(dice, 8) ? 2000 : 130);
    const bool has_bias = dice_one_in(dice, 2);
    text_add(dice->line, "--matmul");
    const struct random_types types = random_product_types(dice, has_bias);
    if (has_bias)
        text_printf(dice->line, " --bia_mask=%d",
                    dice_one_in(dice, 4) ? dice_below(dice, 1 << rank) : 1 << (rank - 1));
    add_matmul_quantization(dice, rank, types.is_int8);
    if (rank == 2 && dice_one_in(dice, 6)) {
        const int gaps[] = {dice_below(dice, 9), dice_below(dice, 9), dice_below(dice, 9)};
        text_printf(dice->line, " --strides=%dx1:%dx1:%dx1", k + gaps[0], n + gaps[1], n + gaps[2]);
    } else if (dice_one_in(dice, 2)) {
        text_printf(dice->line, " --stag=%s", dice_pick(dice, tags[rank - 2]));
        text_printf(dice->line, " --wtag=%s", dice_pick(dice, tags[rank - 2]));
        text_printf(dice->line, " --dtag=%s",
                    dice_one_in(dice, 5) ? dice_pick(dice, tags[rank - 2]) : "abx");
    }
    random_post_ops(dice, rank, types.sum_forms);
    random_kernel_choice(dice);

    matmul_random_descriptor(dice, rank, m, n, k);
}

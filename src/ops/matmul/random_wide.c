// Random matmuls for `fuzz`, with every type, grouping and layout that the op can spell.
#include "base/memory.h"
#include "data/random_companions.h"
#include "data/random_options.h"
#include "ops/matmul/random.h"

enum family { FAMILY_FLOAT, FAMILY_SMALL_FLOAT, FAMILY_INT8, FAMILY_COMPRESSED };

struct choices {
    enum family family;
    int rank, m, n, k;
    int group; // a divisor of K, along which scales and zero points may be grouped
    const char *sum_forms;
};

static void add_types(struct dice *dice, struct choices *choices) {
    const char *bias = "f32";
    choices->sum_forms = "sum sum:0.5 sum:-1.3";
    text_add(dice->line, " --dt=");
    if (choices->family == FAMILY_FLOAT) {
        text_add(dice->line, dice_pick(dice, "f32 f32 f32 f32 f32 f32 f32 bf16 bf16 bf16:bf16:f32 "
                                             "bf16:bf16:f32 f32:bf16:f32 f32:f16:f32 f16 "
                                             "f16:f16:f32 bf16:bf16:s8 f32:f32:u8"));
    } else if (choices->family == FAMILY_SMALL_FLOAT) {
        text_add(dice->line, dice_pick(dice, "f8_e5m2:f8_e5m2 f8_e4m3:f8_e4m3 f8_e4m3:f8_e5m2 "
                                             "bf16:f8_e4m3 f4_e2m1:f4_e2m1 f32:f4_e2m1"));
        text_printf(dice->line, ":%s", dice_pick(dice, "f32 f32 bf16 f16 f8_e4m3 f8_e5m2"));
    } else if (choices->family == FAMILY_INT8) {
        const char *dst = dice_pick(dice, "s8 u8 s32 f32 f32 f32 f32 bf16 bf16 f16");
        text_add(dice->line, dice_pick(dice, "u8 s8"));
        text_printf(dice->line, ":%s:%s", dice_pick(dice, "s8 s8 s8 s8 s8 s8 u8 s4 u4"), dst);
        if (dst[1] == '8')
            choices->sum_forms = "sum sum:0.5 sum:0.7:3 sum:1:0:s8 sum:2:-5:u8";
        bias = "f32 f32 f32 s32 s8 u8 bf16";
    } else {
        const char *src = dice_pick(dice, "f32 f32 f32 f32 bf16 bf16 bf16 f16");
        text_printf(dice->line, "%s:%s", src, dice_pick(dice, "s8 u8 s4 u4"));
        text_printf(dice->line, ":%s", dice_one_in(dice, 2) ? src : "f32");
        text_printf(dice->line, " --attr-fpmath=%s:true",
                    src[1] == '3' ? dice_pick(dice, "strict strict strict bf16 any") : src);
        bias = "f32 f32 bf16";
    }
    if (dice_one_in(dice, 3)) {
        text_printf(dice->line, " --bia-dt=%s", dice_pick(dice, bias));
        text_printf(dice->line, " --bia_mask=%d",
                    dice_one_in(dice, 4) ? dice_below(dice, 1 << choices->rank)
                                         : 1 << (choices->rank - 1));
    }
}

// Adds an entry that varies along K in groups. oneDNN then wants both axes of the matrix in the
// mask.
static void add_grouped(struct dice *dice, const char **lead, const struct choices *choices,
                        const char *name, const char *types) {
    const bool is_src = *name == 's';
    const char *mask = dice_pick(dice, "per_ocic per_ocic per_ocic per_tensor");
    const int group = dice_one_in(dice, 5)    ? choices->k
                      : dice_one_in(dice, 24) ? 1
                                              : choices->group;
    const int across = !is_src && choices->n % 16 == 0 && dice_one_in(dice, 6) ? 16 : 1;
    text_printf(dice->line, "%s%s:%s:%s:%dx%d", *lead, name, mask, dice_pick(dice, types),
                is_src ? 1 : group, is_src ? group : across);
    *lead = "+";
}

static void add_scales(struct dice *dice, const struct choices *choices) {
    const char *types = "f32 f32 f32 bf16 f16";
    const char *lead = " --attr-scales=";
    char rows[8];
    text_format(rows, sizeof rows, "%d", 1 << (choices->rank - 2));
    if (choices->group && choices->family != FAMILY_COMPRESSED && dice_one_in(dice, 3))
        add_grouped(dice, &lead, choices, "src", types);
    else if (choices->family == FAMILY_INT8 || dice_one_in(dice, 2))
        random_entry(dice, &lead, "src",
                     choices->family == FAMILY_INT8 && dice_one_in(dice, 3) ? rows : NULL,
                     dice_pick(dice, "0.5 2 0.37 0.011 1.7 0.5:bf16 2:f16"));
    if (choices->group && !dice_one_in(dice, 4))
        add_grouped(dice, &lead, choices, "wei",
                    choices->family == FAMILY_SMALL_FLOAT ? "f32 bf16 e8m0 f8_e4m3" : types);
    else
        random_entry(dice, &lead, "wei", "per_oc per_oc per_oc per_oc:bf16 per_oc:f16",
                     dice_pick(dice, "0.25 4 0.37 0.0031 13 0.5:bf16 2:f16"));
    if (dice_one_in(dice, 2))
        random_entry(dice, &lead, "dst", dice_one_in(dice, 40) ? "per_oc" : NULL,
                     dice_pick(dice, "0.25 0.5 1 2 4 0.37 0.011 1.7 13 0.5:bf16"));
}

static void add_zero_points(struct dice *dice, const struct choices *choices) {
    const bool is_int8 = choices->family == FAMILY_INT8;
    const char *lead = " --attr-zero-points=";
    if (is_int8 && choices->group && dice_one_in(dice, 5))
        add_grouped(dice, &lead, choices, "src", "s32 s8 u8");
    else if (is_int8)
        random_entry(dice, &lead, "src", dice_one_in(dice, 4) ? "per_oc" : NULL,
                     dice_pick(dice, "1 3 -2 100 3:u8 -2:s8"));
    if (choices->group && dice_one_in(dice, 2))
        add_grouped(dice, &lead, choices, "wei", "s32 s8 u8 s4 u4");
    else
        random_entry(dice, &lead, "wei", "per_oc per_oc:s8 per_oc:u8 per_oc:s4 per_oc:u4",
                     dice_pick(dice, "1 -1 5 2:s8 3:u8"));
    if (is_int8 && dice_one_in(dice, 2))
        random_entry(dice, &lead, "dst", dice_one_in(dice, 4) ? "per_oc" : NULL,
                     dice_pick(dice, "1 -7 100"));
}

static void add_tag(struct dice *dice, const char *option, int rank, const char *usual) {
    static const char *const transposed[] = {"ba", "acb", "abdc", "abced"};
    const int kind = dice_below(dice, *option == 'd' ? 8 : 6);
    text_printf(dice->line, " --%s=%s", option,
                kind == 0   ? transposed[rank - 2]
                : kind == 1 ? random_order(dice, rank).text
                            : dice_pick(dice, usual));
}

// Rows and columns of one element have kernels of their own, and long ones are split in blocks.
static int matrix_size(struct dice *dice, int most) {
    if (dice_one_in(dice, 5))
        return dice_one_in(dice, 40) ? 0 : 1;
    return dice_size(dice, dice_one_in(dice, 8) ? 8 * most : most);
}

static void choose_sizes(struct dice *dice, struct choices *choices) {
    choices->rank = dice_one_in(dice, 3) ? 2 : dice_one_in(dice, 12) ? 5 : 3 + dice_below(dice, 2);
    choices->m = matrix_size(dice, 40);
    choices->n = matrix_size(dice, 100);
    choices->k = matrix_size(dice, dice_one_in(dice, 8) ? 600 : 130);
    if (choices->family != FAMILY_FLOAT && dice_one_in(dice, 2)) {
        choices->group = 16 << dice_below(dice, 4);
        choices->k = choices->group * (1 + dice_below(dice, dice_one_in(dice, 8) ? 24 : 4));
    }
    // Rows of 4-bit values must fill their bytes.
    if (choices->family != FAMILY_FLOAT && dice_one_in(dice, 2))
        choices->n += choices->n % 2;
}

void matmul_random_wide_case(struct dice *dice) {
    static const enum family families[] = {
        FAMILY_FLOAT,      FAMILY_FLOAT,      FAMILY_FLOAT,      FAMILY_FLOAT,
        FAMILY_INT8,       FAMILY_INT8,       FAMILY_INT8,       FAMILY_INT8,
        FAMILY_COMPRESSED, FAMILY_COMPRESSED, FAMILY_COMPRESSED, FAMILY_SMALL_FLOAT};
    if (dice_one_in(dice, 16)) {
        random_special_matmul(dice);
        return;
    }
    struct choices choices = {families[dice_below(dice, COUNT_OF(families))]};
    choose_sizes(dice, &choices);
    const int rank = choices.rank;
    text_add(dice->line, "--matmul");
    add_types(dice, &choices);
    if (choices.family != FAMILY_FLOAT || dice_one_in(dice, 3))
        add_scales(dice, &choices);
    if (choices.family >= FAMILY_INT8 && dice_one_in(dice, 2))
        add_zero_points(dice, &choices);

    // Sizes that come at run time need layouts that are known.
    const bool has_runtime_sizes = dice_one_in(dice, 8);
    if (has_runtime_sizes) {
        const int chosen = 1 + dice_below(dice, dice_one_in(dice, 2) ? 2 : 15);
        const int batches = chosen & 8 ? (1 << (rank - 2)) - 1 : 0;
        text_printf(dice->line, " --runtime_dims_masks=%d:%d",
                    batches | ((chosen & 1) | (chosen & 4) >> 1) << (rank - 2),
                    batches | ((chosen & 2) | (chosen & 4) >> 2) << (rank - 2));
    }
    if (has_runtime_sizes || !dice_one_in(dice, 3)) {
        add_tag(dice, "stag", rank, "abx");
        add_tag(dice, "wtag", rank, has_runtime_sizes ? "abx" : "abx abx any");
        add_tag(dice, "dtag", rank, "abx");
    }
    random_post_ops(dice, rank, choices.sum_forms);
    if (choices.family != FAMILY_INT8) {
        random_dropout(dice);
        random_rounding(dice);
    }

    matmul_random_descriptor(dice, rank, choices.m, choices.n, choices.k);
}

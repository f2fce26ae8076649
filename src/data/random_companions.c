#include "data/random_companions.h"

#include "base/names.h"
#include "data/random_options.h"

void random_dropout(struct dice *dice) {
    if (!dice_wide_one_in(dice, 24))
        return;
    text_printf(dice->line, " --attr-dropout=%s",
                dice_pick(dice, "0.5 0.5 0.1 0.25 0.75 0.9 0.01 1"));
    text_printf(dice->line, ":%s", dice_pick(dice, "0 1 12345678 -7 81985529216486895"));
    text_printf(dice->line, ":%s", dice_pick(dice, "any any abx undef undef"));
    text_printf(dice->line, ":%s", dice_pick(dice, "0 0 4 1238976 8589934593"));
    text_printf(dice->line, ":%s", dice_pick(dice, "false false true"));
}

void random_rounding(struct dice *dice) {
    if (dice_wide_one_in(dice, 32))
        text_printf(dice->line, " --attr-rounding-mode=dst:stochastic:%d", dice_below(dice, 1000));
}

static void add_matrices(struct dice *dice, int batch, int depth, int columns) {
    const int rows = dice_size(dice, 24);
    if (batch)
        text_printf(dice->line, " %dx%dx%d:%dx%dx%d", batch, rows, depth,
                    dice_one_in(dice, 2) ? 1 : batch, depth, columns);
    else
        text_printf(dice->line, " %dx%d:%dx%d", rows, depth, depth, columns);
}

static void add_sparse(struct dice *dice) {
    const bool is_packed = dice_one_in(dice, 10);
    const bool is_src = !is_packed && dice_one_in(dice, 2);
    const int depth = dice_size(dice, 300);
    text_printf(dice->line, " --dt=%s",
                dice_pick(dice, is_packed ? "u8:s8:s32 s8:s8:f32" : "f32 f32 f32 f16"));
    text_printf(dice->line, " --encoding=%s%s", is_src ? "" : ":",
                is_packed ? "packed" : dice_pick(dice, "csr coo"));
    text_printf(dice->line, "+%s:%s", dice_pick(dice, "0 0.5 0.5 0.9 0.9 0.99 1"),
                is_src ? ":" : "");
    add_matrices(dice, 0, depth, dice_size(dice, 150));
}

static void add_reductions(struct dice *dice, int batch) {
    const int group = 16 << dice_below(dice, 4);
    const int depth = 2 * group * (1 + dice_below(dice, 3));
    text_printf(dice->line, " --dt=%s", dice_pick(dice, "s8:u8 u8:s8 s8:s8 u8:u8 s8:u4 u8:s4"));
    text_printf(dice->line, ":%s", dice_pick(dice, "f32 f32 bf16 f16 s32 s8"));
    text_printf(dice->line, " --attr-precomputed-reductions=src:per_tensor:s32:1x%d", group);
    text_printf(dice->line, " --attr-scales=src:per_tensor:%s:1x%d", dice_pick(dice, "f32 f16"),
                group);
    text_add(dice->line, dice_one_in(dice, 2) ? "+wei:per_oc" : "");
    if (dice_one_in(dice, 2))
        text_printf(dice->line, " --attr-zero-points=wei:per_ocic:s8:%dx1",
                    group << dice_below(dice, 2));
    else
        text_printf(dice->line, " --attr-zero-points=wei:%s",
                    dice_pick(dice, "common:3 per_oc:s8"));
    text_add(dice->line, dice_one_in(dice, 4) ? "+src:common:2" : "");
    random_plain_post_ops(dice, batch ? 3 : 2);
    add_matrices(dice, batch, depth, 2 * dice_size(dice, 30));
}

static void add_computed_scales(struct dice *dice, int batch) {
    const bool is_mx = dice_one_in(dice, 2);
    const int group = is_mx ? 32 : 16;
    const int depth = group * (1 + dice_below(dice, 4));
    const char *scale = is_mx ? "e8m0" : "f8_e4m3";
    const bool has_narrow_inputs = !dice_one_in(dice, 3);
    const char *input = dice_pick(dice, has_narrow_inputs ? "f8_e4m3 f8_e5m2 f4_e2m1" : "f32 bf16");
    text_printf(dice->line, " --dt=%s:%s:%s", input, input,
                dice_pick(dice, "f8_e4m3 f8_e5m2 f4_e2m1"));
    text_printf(dice->line, " --attr-scales=dst:%s:%s:1x%d", is_mx ? "mx" : "dynamic_fp", scale,
                group);
    if (has_narrow_inputs)
        text_printf(dice->line, "+src:per_tensor:%s:1x%d+wei:per_tensor:%s:%dx1", scale, group,
                    scale, group);
    text_add(dice->line, dice_one_in(dice, 4) ? " --bia-dt=f32" : "");
    random_plain_post_ops(dice, batch ? 3 : 2);
    random_dropout(dice);
    random_rounding(dice);
    add_matrices(dice, batch, depth, group * (1 + dice_below(dice, 4)));
}

void random_special_matmul(struct dice *dice) {
    const int kind = dice_below(dice, 3);
    const int batch = dice_one_in(dice, 3) ? 1 + dice_below(dice, 3) : 0;
    text_add(dice->line, "--matmul");
    if (kind == 0)
        add_sparse(dice);
    else if (kind == 1)
        add_reductions(dice, batch);
    else
        add_computed_scales(dice, batch);
}

void random_compensated_reorder(struct dice *dice) {
    // The weights of convolutions without and with groups, and of matmuls without and with a batch.
    static const struct {
        int mask, rank, most_rank;
        const char *tags;
    } kinds[] = {
        {1, 3, 5, "xba ABx2b8a4b ABx4a4b ABx4b16a4b ABx4b32a4b ABx4b64a4b AxB16a4b ABx16b16a4b"},
        {3, 4, 6, "xcab aBCx4c16b4c aBCx4b4c aBCx2c8b4c Abcx16a Abcx8a aBxC16b4c aBCx16c16b4c"},
        {2, 2, 2, "BA16a16b4a BA16a32b4a BA16a48b4a BA16a64b4a"},
        {5, 3, 3, "aCB16b16c4b aCB16b32c4b aCB16b48c4b aCB16b64c4b"},
    };
    const int kind = dice_below(dice, COUNT_OF(kinds));
    const int mask = kinds[kind].mask;
    const int rank =
        kinds[kind].rank + dice_below(dice, kinds[kind].most_rank - kinds[kind].rank + 1);
    const int flags = 1 + dice_below(dice, 3);
    text_printf(dice->line, "--reorder --sdt=%s --ddt=s8", dice_pick(dice, "f32 f32 bf16 s8"));
    text_printf(dice->line, " --stag=%s",
                dice_one_in(dice, 3) ? random_order(dice, rank).text : "abx");
    text_printf(dice->line, " --dtag=%s --oflag=", dice_pick(dice, kinds[kind].tags));
    if (flags & 1)
        text_printf(dice->line, "s8s8_comp:%d%s", mask, flags & 2 ? "+" : "");
    if (flags & 2)
        text_printf(dice->line, "zp_comp:%d", mask);
    if (dice_one_in(dice, 4))
        text_printf(dice->line, " --attr-scales=src:%d", mask);
    else if (dice_one_in(dice, 3))
        text_printf(dice->line, " --attr-scales=%s:common:0.37", dice_pick(dice, "src dst"));
    const int first_channel = mask == 3 || mask == 5;
    for (int axis = 0; axis < rank; axis++) {
        const bool is_channel = axis == first_channel || axis == first_channel + 1;
        text_printf(dice->line, "%s%d", axis ? "x" : " ",
                    is_channel ? dice_size(dice, 70) : 1 + dice_below(dice, 3));
    }
}

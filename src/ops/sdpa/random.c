// Random cases of attention.
#include "data/dice.h"
#include "data/random_options.h"
#include "ops/sdpa/sdpa.h"

struct sizes {
    int batch, kv_heads, group, queries, keys, head_size, value_size;
};

static int draw_head_size(struct dice *dice) {
    static const int usual[] = {16, 32, 32, 64, 64, 80, 96, 128};
    return dice_one_in(dice, 2) ? usual[dice_below(dice, COUNT_OF(usual))] : dice_size(dice, 70);
}

// Long rows of keys come with few heads and queries.
static struct sizes draw_sizes(struct dice *dice) {
    const bool is_long = dice_wide_one_in(dice, 16);
    struct sizes sizes = {0};
    sizes.batch = is_long ? 1 : 1 + dice_below(dice, 3);
    sizes.kv_heads = 1 + dice_below(dice, is_long ? 2 : 4);
    sizes.group = dice_one_in(dice, 2) ? 1 : 2 + dice_below(dice, 3);
    sizes.keys = dice_size(dice, is_long ? 2100 : 150);
    sizes.queries = dice_one_in(dice, 4)                       ? 1
                    : sizes.keys <= 80 && dice_one_in(dice, 3) ? sizes.keys
                                                               : dice_size(dice, is_long ? 20 : 70);
    sizes.head_size = draw_head_size(dice);
    sizes.value_size = dice_one_in(dice, 3) ? draw_head_size(dice) : sizes.head_size;
    return sizes;
}

// Adds the entries of a quantised key or value. Its zero points have the shape of its scales.
static void draw_quantization(struct dice *dice, enum sdpa_tensor tensor, int size,
                              const char *type, struct text *scales, struct text *zero_points) {
    const bool is_key = tensor == SDPA_KEY;
    const char *name = is_key ? PORT_KEY : PORT_VALUE;
    const bool has_zero_points = dice_one_in(dice, 2);
    int group = 16 << dice_below(dice, 2);
    group = size % group ? size : group;
    char groups[32] = "";
    const char *mask =
        dice_pick(dice, is_key ? "common 15 15 11 | 8 7 2" : "common 15 15 7 | 8 11 2");
    if (strcmp(mask, "15") == 0)
        text_format(groups, sizeof groups, ":%dx%d", is_key ? group : 1, is_key ? 1 : group);
    text_printf(scales, "%s%s:%s:", scales->length ? "+" : "", name, mask);
    if (has_zero_points)
        text_printf(zero_points, "%s%s:%s:", zero_points->length ? "+" : "", name, mask);
    const bool is_common = strcmp(mask, "common") == 0;
    text_printf(scales, "%s%s",
                is_common              ? random_scale(dice)
                : dice_one_in(dice, 2) ? "f32"
                                       : type,
                groups);
    if (has_zero_points)
        text_printf(zero_points, "%s%s", dice_pick(dice, is_common ? "3 -2 7" : "s8 u8 s32"),
                    groups);
}

static void draw_types(struct dice *dice, const struct sizes *sizes, const char *type,
                       bool is_forward) {
    const int quantized = is_forward && dice_one_in(dice, 5) ? 1 + dice_below(dice, 3) : 0;
    struct text scales = {0};
    struct text zero_points = {0};
    text_printf(dice->line, " --dt=%s", type);
    for (enum sdpa_tensor tensor = SDPA_KEY; tensor <= SDPA_VALUE; tensor++) {
        const bool is_quantized = quantized >> (tensor - SDPA_KEY) & 1;
        const int size = tensor == SDPA_KEY ? sizes->head_size : sizes->value_size;
        // Two 4-bit elements share a byte.
        const char *integers = size % 2 || sizes->keys % 2 ? "s8 u8" : "s8 u8 s4 u4";
        text_printf(dice->line, ":%s", is_quantized ? dice_pick(dice, integers) : type);
        if (is_quantized)
            draw_quantization(dice, tensor, size, type, &scales, &zero_points);
    }
    text_printf(dice->line, ":%s", dice_wide_one_in(dice, 10) ? dice_pick(dice, "f32 bf16") : type);
    if (scales.length)
        text_printf(dice->line, " --attr-scales=%s", scales.data);
    if (zero_points.length)
        text_printf(dice->line, " --attr-zero-points=%s", zero_points.data);
    if (!quantized && strcmp(type, "f32") == 0 && dice_wide_one_in(dice, 10))
        text_printf(dice->line, " --attr-fpmath=%s", dice_pick(dice, "bf16 tf32 f16 any"));
    text_free(&scales);
    text_free(&zero_points);
}

static void draw_mask(struct dice *dice, const char *type) {
    const char *mask = dice_pick(dice, "none none buffer buffer buffer_1d buffer_2d select "
                                       "causal_top_left causal_bottom_right");
    const bool is_buffer = *mask == 'b';
    const bool has_dims = strcmp(mask, "buffer") == 0 || strcmp(mask, "select") == 0;
    text_printf(dice->line, " --mask=%s", mask);
    if (has_dims)
        text_printf(dice->line, " --mask-dims=%s",
                    dice_pick(dice, "BxHxQxK Bx1x1xK Bx1xQxK | 1xHxQxK 1x1xQxK 1xHx1xK BxHx1xK "
                                    "1x1x1xK Bx1xQx1"));
    if (is_buffer && dice_one_in(dice, 2))
        text_printf(dice->line, " --mdt=%s", type);
}

// Frameworks keep the heads of a token together, or the elements of a key.
static void draw_layouts(struct dice *dice) {
    static const char *const usual[SDPA_TENSORS][2] = {{"qtag", "abx acbd"},
                                                       {"ktag", "abx abdc adbc"},
                                                       {"vtag", "abx acbd"},
                                                       {"dtag", "abx acbd"}};
    for (int i = 0; i < SDPA_TENSORS; i++) {
        if (dice_wide_one_in(dice, 24))
            text_printf(dice->line, " --%s=%s", usual[i][0], random_order(dice, SDPA_RANK).text);
        else if (dice_one_in(dice, 2))
            text_printf(dice->line, " --%s=%s", usual[i][0], dice_pick(dice, usual[i][1]));
    }
}

// The keys and values are the start of a longer cache.
static void draw_cache_strides(struct dice *dice, const struct sizes *sizes) {
    const int room = sizes->keys + 2 * dice_size(dice, 16);
    const int keys = room * sizes->head_size;
    const int values = room * sizes->value_size;
    text_printf(dice->line, " --strides=:%dx%dx1x%d:%dx%dx%dx1:", sizes->kv_heads * keys, keys,
                sizes->head_size, sizes->kv_heads * values, values, sizes->value_size);
}

static void draw_case(struct dice *dice, bool is_forward) {
    const struct sizes sizes = draw_sizes(dice);
    char type[8];
    text_copy(type, sizeof type, dice_pick(dice, "f32 f32 bf16 | f32 bf16 f16"));
    text_add(dice->line, !is_forward                  ? "--sdpa --dir=BWD_D"
                         : dice_wide_one_in(dice, 10) ? "--sdpa --dir=FWD_D"
                                                      : "--sdpa");
    draw_types(dice, &sizes, type, is_forward);
    if (dice_wide_one_in(dice, 10))
        draw_cache_strides(dice, &sizes);
    else
        draw_layouts(dice);
    draw_mask(dice, type);
    text_printf(dice->line, " --scale=%s", dice_pick(dice, "library mul div | library none"));
    if (is_forward && dice_one_in(dice, 6))
        text_printf(dice->line, " --scores-dt=%s", type);
    if (dice_one_in(dice, 5))
        text_add(dice->line, " --alg=SOFTMAX");
    if (dice_wide_one_in(dice, 10))
        text_add(dice->line, " --fuse=false");
    text_printf(dice->line, " %dx%dx%dx%d:%dx%dx%dx%d:%dx%dx%dx%d", sizes.batch,
                sizes.kv_heads * sizes.group, sizes.queries, sizes.head_size, sizes.batch,
                sizes.kv_heads, sizes.head_size, sizes.keys, sizes.batch, sizes.kv_heads,
                sizes.keys, sizes.value_size);
}

void sdpa_random_case(struct dice *dice) {
    draw_case(dice, true);
}

void sdpa_random_gradient(struct dice *dice) {
    draw_case(dice, false);
}

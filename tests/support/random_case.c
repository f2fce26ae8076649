#include "random_case.h"

#include <stdbool.h>
#include <string.h>

#include "base/memory.h"
#include "base/random.h"

struct dice {
    uint64_t key;
    uint64_t throws;
    struct text *line;
};

static int below(struct dice *dice, int count) {
    return (int)random_below(dice->key, dice->throws++, count);
}

static bool one_in(struct dice *dice, int count) {
    return below(dice, count) == 0;
}

// One of the space-separated words, in a buffer that lasts for the next few picks.
static const char *pick(struct dice *dice, const char *words) {
    static char buffers[8][96];
    static int next;
    int count = 1;
    for (const char *at = words; *at; at++)
        count += *at == ' ';
    for (int skip = below(dice, count); skip > 0; skip--)
        words = strchr(words, ' ') + 1;
    char *word = buffers[next++ % COUNT_OF(buffers)];
    text_format(word, sizeof buffers[0], "%.*s", (int)strcspn(words, " "), words);
    return word;
}

// Small, or near a multiple of a vector's length.
static int size_up_to(struct dice *dice, int most) {
    if (one_in(dice, 3))
        return 1 + below(dice, most < 8 ? most : 8);
    const int near = 16 * (1 + below(dice, (most + 15) / 16)) + below(dice, 3) - 1;
    return one_in(dice, 2) && near <= most + 1 ? near : 1 + below(dice, most);
}

static const char *scale_value(struct dice *dice) {
    return pick(dice, "0.25 0.5 1 2 4 0.37 0.011 1.7 13 0.0031");
}

static void add_post_op(struct dice *dice, int rank, bool may_sum, const char *sum_forms) {
    const int kind = below(dice, 10);
    if (kind < 2 && may_sum) {
        text_add(dice->line, pick(dice, sum_forms));
    } else if (kind < 6) {
        text_add(dice->line,
                 pick(dice, "relu relu relu:0.1 relu:-0.5 abs clip:-1:1.5 clip:0:6 clip_v2:-20:50 "
                            "elu:1 elu:0.3 exp gelu_erf gelu_tanh hardsigmoid:0.2:0.5 "
                            "hardswish:0.1666667:0.5 hardswish:-2:3 linear:2:1 linear:0.3:-0.7 log "
                            "logistic mish pow:1:2 pow:0.5:3 pow:2:0.5 pow:1:-1 pow:1.5:1.5 round "
                            "soft_relu:1 soft_relu:-1 soft_relu:2.5 sqrt square swish:1 swish:-2 "
                            "swish:1.702 tanh tanh_dst relu_dst:0.2 exp_dst"));
    } else if (kind == 6) {
        text_add(dice->line, pick(dice, "prelu prelu:per_oc prelu:per_oc prelu:per_tensor"));
    } else {
        const char *name = pick(dice, "add add mul mul sub div max min ge gt le lt eq ne");
        text_printf(dice->line, "%s:%s", name, pick(dice, "f32 f32 f32 s8 u8 s32 bf16"));
        if (one_in(dice, 3))
            text_printf(dice->line, ":%d", below(dice, 1 << rank));
        else
            text_add(dice->line, pick(dice, ":common :per_oc :per_oc :per_tensor"));
        if (one_in(dice, 4))
            text_add(dice->line, pick(dice, ":abx :axb"));
    }
}

static void add_post_ops(struct dice *dice, int rank, const char *sum_forms) {
    const int count = one_in(dice, 3) ? 0 : 1 + below(dice, one_in(dice, 4) ? 4 : 2);
    const size_t start = dice->line->length;
    for (int i = 0; i < count; i++) {
        text_add(dice->line, i ? "+" : " --attr-post-ops=");
        add_post_op(dice, rank, !strstr(dice->line->data + start, "sum"), sum_forms);
    }
}

// Adds NAME:common:VALUE or NAME:MASK, if the dice say so. `masks` may be NULL.
static void add_entry(struct dice *dice, const char **lead, const char *name, const char *masks,
                      const char *value) {
    if (one_in(dice, 2))
        return;
    if (masks && one_in(dice, 2))
        text_printf(dice->line, "%s%s:%s", *lead, name, pick(dice, masks));
    else
        text_printf(dice->line, "%s%s:common:%s", *lead, name, value);
    *lead = "+";
}

struct types {
    bool is_int8;
    const char *sum_forms;
};

static struct types add_product_types(struct dice *dice, bool has_bias) {
    const int kind = below(dice, 8);
    if (kind < 4) {
        const bool is_bf16 = kind == 0;
        text_printf(dice->line, " --dt=%s", is_bf16 ? pick(dice, "bf16 bf16:bf16:f32") : "f32");
        if (has_bias)
            text_printf(dice->line, " --bia-dt=%s", is_bf16 ? pick(dice, "f32 bf16") : "f32");
        return (struct types){false, "sum sum sum:0.5 sum:-1.3"};
    }
    const char *dst = pick(dice, "s8 s8 u8 u8 s32 f32 f32 bf16");
    const bool is_byte = dst[1] == '8';
    text_printf(dice->line, " --dt=%s:s8:%s", pick(dice, "u8 s8"), dst);
    if (has_bias)
        text_printf(dice->line, " --bia-dt=%s", pick(dice, "f32 f32 s32 s8 u8"));
    return (struct types){true, is_byte ? "sum sum sum:0.5 sum:0.7:3 sum:1:0:s8 sum:2:-5:u8"
                                        : "sum sum:0.25"};
}

static void add_kernel_choice(struct dice *dice) {
    if (one_in(dice, 2))
        text_printf(dice->line, " --%s",
                    pick(dice, "skip-impl=brg skip-impl=brg skip-impl=brg,1x1 skip-impl=avx512 "
                               "skip-impl=brg,avx512 skip-impl=avx skip-impl=avx,sse impl=ref"));
    if (one_in(dice, 5))
        text_add(dice->line, " --attr-scratchpad=user");
}

static void add_window(struct dice *dice, int axes, int pointwise) {
    for (const char *axis = &"dhw"[3 - axes]; *axis; axis++) {
        const int kernel = pointwise ? 1 : one_in(dice, 2) ? 3 : 1 + below(dice, axes == 3 ? 3 : 7);
        const int dilation = kernel > 1 && one_in(dice, 5) ? 1 + below(dice, 2) : 0;
        const int reach = (kernel - 1) * (dilation + 1) + 1;
        const int stride = one_in(dice, 3) ? 2 + below(dice, 2) : 1;
        const int most_padding = one_in(dice, 12) ? reach + 1 : (reach + 1) / 2;
        const int before = below(dice, most_padding);
        const int after = one_in(dice, 3) ? below(dice, most_padding) : before;
        const int least = reach > before + after ? reach - before - after : 1;
        const int input = least + below(dice, axes == 1 ? 70 : axes == 2 ? 16 : 6);
        const int output = (input + before + after - reach) / stride + 1;
        text_printf(dice->line, "i%c%do%c%dk%c%ds%c%dd%c%dp%c%d", *axis, input, *axis, output,
                    *axis, kernel, *axis, stride, *axis, dilation, *axis, before);
    }
}

static void add_conv(struct dice *dice) {
    const int axes = one_in(dice, 2) ? 2 : 1 + below(dice, 3);
    text_printf(dice->line, "--conv --dir=%s", pick(dice, "FWD_I FWD_D"));
    const struct types types = add_product_types(dice, one_in(dice, 2));
    if (types.is_int8) {
        const char *lead = " --attr-scales=";
        add_entry(dice, &lead, "src", NULL, scale_value(dice));
        add_entry(dice, &lead, "wei", "per_oc", scale_value(dice));
        add_entry(dice, &lead, "dst", NULL, scale_value(dice));
        lead = " --attr-zero-points=";
        if (one_in(dice, 2)) {
            add_entry(dice, &lead, "src", "per_dim_1", pick(dice, "1 3 -2 100 127"));
            add_entry(dice, &lead, "dst", "per_dim_1", pick(dice, "1 -7 100"));
        }
    }
    if (one_in(dice, 2)) {
        const char *tag = pick(dice, "axb axb axb abx aBx8b aBx16b");
        text_printf(dice->line, " --stag=%s --dtag=%s", tag, one_in(dice, 6) ? "any" : tag);
    }
    if (one_in(dice, 12))
        text_add(dice->line, " --wtag=abx");
    add_post_ops(dice, axes + 2, types.sum_forms);
    add_kernel_choice(dice);

    const int form = below(dice, 6);
    const int groups = form == 0 ? size_up_to(dice, 48) : form == 1 ? 1 + below(dice, 4) : 1;
    const int inputs = form == 0 ? 1 : size_up_to(dice, form == 1 ? 20 : 70);
    const int outputs = form == 0 ? 1 : size_up_to(dice, form == 1 ? 20 : 70);
    text_add(dice->line, " ");
    if (form < 2)
        text_printf(dice->line, "g%d", groups);
    text_printf(dice->line, "mb%dic%doc%d", 1 + below(dice, 3), groups * inputs, groups * outputs);
    add_window(dice, axes, form == 2);
}

static void add_image_tags(struct dice *dice) {
    if (one_in(dice, 2)) {
        const char *tag = pick(dice, "axb axb abx aBx8b aBx16b");
        text_printf(dice->line, " --stag=%s --dtag=%s", tag, tag);
    }
}

static void add_channels(struct dice *dice) {
    const int groups = one_in(dice, 4) ? 1 + below(dice, 4) : 1;
    const int inputs = size_up_to(dice, 40);
    const int outputs = size_up_to(dice, 40);
    text_printf(dice->line, " g%dmb%dic%doc%d", groups, 1 + below(dice, 3), groups * inputs,
                groups * outputs);
}

static void add_conv_gradient(struct dice *dice) {
    text_printf(dice->line, "--conv --dir=%s", pick(dice, "BWD_D BWD_W BWD_WB"));
    text_add(dice->line, one_in(dice, 4) ? " --dt=bf16" : "");
    add_image_tags(dice);
    add_kernel_choice(dice);
    add_channels(dice);
    const int axes = 1 + below(dice, 3);
    add_window(dice, axes, one_in(dice, 5));
}

// Chooses the direction, and the types and post-ops that go with it.
static void add_any_direction(struct dice *dice, int rank) {
    if (one_in(dice, 2)) {
        text_printf(dice->line, " --dir=%s", pick(dice, "BWD_D BWD_W BWD_WB"));
    } else {
        text_add(dice->line, " --dir=FWD_I");
        add_post_ops(dice, rank, add_product_types(dice, one_in(dice, 2)).sum_forms);
    }
    add_kernel_choice(dice);
}

static void add_deconv(struct dice *dice) {
    const int axes = 1 + below(dice, 2);
    text_add(dice->line, "--deconv");
    add_any_direction(dice, axes + 2);
    add_channels(dice);
    for (const char *axis = &"dhw"[3 - axes]; *axis; axis++) {
        const int kernel = 1 + below(dice, 4);
        const int input = 1 + below(dice, 12);
        const int stride = 1 + below(dice, 3);
        text_printf(dice->line, "i%c%dk%c%ds%c%dp%c%d", *axis, input, *axis, kernel, *axis, stride,
                    *axis, below(dice, (kernel + 1) / 2));
    }
}

static void add_ip(struct dice *dice) {
    text_add(dice->line, "--ip");
    add_any_direction(dice, 2);
    text_printf(dice->line, " mb%d", size_up_to(dice, 40));
    text_printf(dice->line, "ic%d", size_up_to(dice, 130));
    text_printf(dice->line, "oc%d", size_up_to(dice, 130));
    text_add(dice->line, pick(dice, "n2d n2d iw3 ih2iw3"));
}

static void add_pool(struct dice *dice) {
    const int axes = 1 + below(dice, 3);
    const bool forward = !one_in(dice, 3);
    text_printf(dice->line, "--pool --dir=%s", forward ? pick(dice, "FWD_I FWD_D") : "BWD_D");
    text_printf(dice->line, " --dt=%s",
                pick(dice, forward ? "f32 f32 bf16 s8 u8 s32" : "f32 f32 bf16"));
    text_printf(dice->line, " --alg=%s", pick(dice, "max avg_p avg_np"));
    text_printf(dice->line, " --tag=%s", pick(dice, "abx axb aBx8b aBx16b"));
    if (forward && one_in(dice, 3))
        text_printf(dice->line, " --attr-post-ops=%s",
                    pick(dice, "relu linear:0.5:-1 add:f32:per_oc mul:s8:per_tensor+tanh"));
    text_printf(dice->line, " mb2ic%d", size_up_to(dice, 40));
    add_window(dice, axes, false);
}

// Adds the shape, and after it a broadcast of it if `twice`.
static void add_shapes(struct dice *dice, int rank, bool twice) {
    char second[64] = "";
    for (int axis = 0; axis < rank; axis++) {
        const int size = size_up_to(dice, axis == 1 ? 40 : 9);
        text_printf(dice->line, "%c%d", axis ? 'x' : ' ', size);
        text_append(second, sizeof second, "%c%d", axis ? 'x' : ':', one_in(dice, 2) ? 1 : size);
    }
    text_add(dice->line, twice ? second : "");
}

static void add_eltwise(struct dice *dice) {
    text_printf(dice->line, "--eltwise --dir=%s", pick(dice, "FWD_D BWD_D"));
    text_printf(dice->line, " --dt=%s", pick(dice, "f32 f32 bf16"));
    text_printf(dice->line, " --tag=%s", pick(dice, "abx axb aBx8b aBx16b"));
    text_printf(dice->line, " --alg=%s",
                pick(dice, "abs clip clip_v2 clip_v2_dst elu elu_dst exp exp_dst gelu_erf "
                           "gelu_tanh hardsigmoid hardswish linear log logistic logistic_dst mish "
                           "pow relu relu_dst soft_relu sqrt sqrt_dst square swish tanh tanh_dst"));
    text_printf(dice->line, " --alpha=%s", pick(dice, "0.25 0.37 1"));
    text_printf(dice->line, " --beta=%s", pick(dice, "1.5 2 3"));
    text_add(dice->line, one_in(dice, 3) ? " --inplace=true" : "");
    add_shapes(dice, 2 + below(dice, 3), false);
}

static void add_binary(struct dice *dice) {
    const int rank = 2 + below(dice, 3);
    text_printf(dice->line, "--binary --alg=%s",
                pick(dice, "add sub mul div max min ge gt le lt eq ne"));
    text_printf(dice->line, " --sdt=%s", pick(dice, "f32:f32 f32:f32 bf16:bf16 s8:u8 u8:f32"));
    text_printf(dice->line, " --ddt=%s", pick(dice, "f32 f32 bf16 s8 u8"));
    text_printf(dice->line, " --stag=%s", pick(dice, "abx:abx axb:axb abx:axb aBx16b:aBx16b"));
    const char *lead = " --attr-scales=";
    add_entry(dice, &lead, "src", NULL, scale_value(dice));
    add_entry(dice, &lead, "src1", NULL, scale_value(dice));
    if (one_in(dice, 3))
        text_printf(dice->line, " --attr-post-ops=%s",
                    pick(dice, "sum:0.5 relu add:f32:per_oc tanh"));
    add_shapes(dice, rank, true);
}

static void add_reorder(struct dice *dice) {
    const char *types = "f32 f32 bf16 s32 s8 u8";
    const char *tags = "abx axb aBx8b aBx16b ABx8a8b";
    text_printf(dice->line, "--reorder --sdt=%s", pick(dice, types));
    text_printf(dice->line, " --ddt=%s", pick(dice, types));
    text_printf(dice->line, " --stag=%s", pick(dice, tags));
    text_printf(dice->line, " --dtag=%s", pick(dice, tags));
    const char *lead = " --attr-scales=";
    add_entry(dice, &lead, "src", "per_dim_1", scale_value(dice));
    add_entry(dice, &lead, "dst", "per_dim_1", scale_value(dice));
    lead = " --attr-zero-points=";
    if (one_in(dice, 3))
        add_entry(dice, &lead, pick(dice, "src dst"), NULL, "3");
    text_add(dice->line, one_in(dice, 4) ? " --attr-post-ops=sum:0.5" : "");
    add_shapes(dice, 2 + below(dice, 3), false);
}

static void add_matmul_quantization(struct dice *dice, int rank, bool is_int8) {
    const char *lead = " --attr-scales=";
    if (is_int8 || one_in(dice, 3)) {
        add_entry(dice, &lead, "src", NULL, scale_value(dice));
        add_entry(dice, &lead, "wei", "per_oc", scale_value(dice));
        add_entry(dice, &lead, "dst", one_in(dice, 6) ? "per_oc" : NULL, scale_value(dice));
    }
    lead = " --attr-zero-points=";
    if (is_int8 && one_in(dice, 2)) {
        add_entry(dice, &lead, "src", one_in(dice, 4) ? "per_oc" : NULL, pick(dice, "1 3 -2 100"));
        add_entry(dice, &lead, "wei", one_in(dice, 4) ? "per_oc" : NULL, pick(dice, "1 -1 20"));
        add_entry(dice, &lead, "dst", rank == 2 && one_in(dice, 4) ? "per_oc" : NULL,
                  pick(dice, "1 -7 100"));
    }
}

static void add_matmul(struct dice *dice) {
    static const char *const tags[] = {"any ab ab ba", "any abc abc acb bac", "any abcd abdc acbd"};
    const int rank = one_in(dice, 2) ? 2 : 2 + below(dice, 3);
    const int m = one_in(dice, 6) ? 1 : size_up_to(dice, 70);
    const int n = size_up_to(dice, 130);
    const int k = size_up_to(dice, one_in(dice, 8) ? 2000 : 130);
    const bool has_bias = one_in(dice, 2);
    text_add(dice->line, "--matmul");
    const struct types types = add_product_types(dice, has_bias);
    if (has_bias)
        text_printf(dice->line, " --bia_mask=%d",
                    one_in(dice, 4) ? below(dice, 1 << rank) : 1 << (rank - 1));
    add_matmul_quantization(dice, rank, types.is_int8);
    if (rank == 2 && one_in(dice, 6)) {
        const int gaps[] = {below(dice, 9), below(dice, 9), below(dice, 9)};
        text_printf(dice->line, " --strides=%dx1:%dx1:%dx1", k + gaps[0], n + gaps[1], n + gaps[2]);
    } else if (one_in(dice, 2)) {
        text_printf(dice->line, " --stag=%s", pick(dice, tags[rank - 2]));
        text_printf(dice->line, " --wtag=%s", pick(dice, tags[rank - 2]));
        text_printf(dice->line, " --dtag=%s", one_in(dice, 5) ? pick(dice, tags[rank - 2]) : "abx");
    }
    add_post_ops(dice, rank, types.sum_forms);
    add_kernel_choice(dice);

    char src[32] = "";
    char wei[32] = "";
    for (int axis = 0; axis < rank - 2; axis++) {
        const int size = 1 + below(dice, 4);
        text_append(src, sizeof src, "%dx", one_in(dice, 5) ? 1 : size);
        text_append(wei, sizeof wei, "%dx", one_in(dice, 3) ? 1 : size);
    }
    text_printf(dice->line, " %s%dx%d:%s%dx%d", src, m, k, wei, k, n);
}

// Few values, so that two ends often share one: the library folds those away.
static void add_graph_quantization(struct dice *dice, const char *type) {
    text_printf(dice->line, ":%s", pick(dice, "1 0.5 0.37 0.59 0.021 2.5"));
    text_printf(dice->line, ":%s", pick(dice, *type == 'u' ? "0 0 25 100 201" : "0 0 25 -9 -70"));
}

static void add_graph_steps(struct dice *dice) {
    for (int steps = below(dice, 4); steps > 0; steps--) {
        if (one_in(dice, 2)) {
            text_printf(dice->line, "+%s", pick(dice, "add sub mul div max min"));
            text_printf(dice->line, ":f32:%s", pick(dice, "common per_oc per_tensor 1 4"));
        } else {
            text_printf(dice->line, "+%s",
                        pick(dice, "abs clip:-1:3 elu:0.7 exp gelu_erf gelu_tanh hardswish relu "
                                   "hardsigmoid:0.2:0.5 relu:0.1 log mish round logistic soft_relu "
                                   "sqrt square tanh"));
        }
    }
}

static void add_graph(struct dice *dice) {
    const bool is_int8 = !one_in(dice, 3);
    const char *type = !is_int8 ? "f32" : one_in(dice, 2) ? "u8" : "s8";
    text_printf(dice->line, "--graph --dt=%s --format=%s --chain=", type, pick(dice, "NCX NXC"));
    if (is_int8) {
        text_add(dice->line, "deq");
        add_graph_quantization(dice, type);
        text_add(dice->line, "+");
    }
    text_add(dice->line, pick(dice, "maxpool maxpool avgpool avgpool:exclude_pad"));
    if (one_in(dice, 2))
        text_printf(dice->line, ":%s", pick(dice, "ceil same_upper same_lower valid"));
    if (is_int8 && one_in(dice, 3)) {
        text_printf(dice->line, "+add:%s:%s", type, pick(dice, "per_tensor per_oc"));
        add_graph_quantization(dice, type);
    }
    add_graph_steps(dice);
    if (is_int8) {
        text_printf(dice->line, "+quant:%s", type);
        add_graph_quantization(dice, type);
    }
    text_printf(dice->line, " mb%d", 1 + below(dice, 3));
    text_printf(dice->line, "ic%d", size_up_to(dice, 40));
    for (const char *axis = &"dhw"[below(dice, 3)]; *axis; axis++) {
        const int kernel = 1 + below(dice, 3);
        text_printf(dice->line, "i%c%dk%c%d", *axis, 6 + below(dice, 6), *axis, kernel);
        text_printf(dice->line, "s%c%d", *axis, 1 + below(dice, 2));
        text_printf(dice->line, "p%c%d", *axis, below(dice, 1 + kernel / 2));
    }
}

void random_case(uint64_t seed, const char *op, struct text *line) {
    static const struct {
        const char *op;
        void (*add)(struct dice *dice);
    } makers[] = {
        {"conv", add_conv},       {"matmul", add_matmul}, {"conv-gradient", add_conv_gradient},
        {"deconv", add_deconv},   {"ip", add_ip},         {"pool", add_pool},
        {"eltwise", add_eltwise}, {"binary", add_binary}, {"reorder", add_reorder},
        {"graph", add_graph}};
    struct dice dice = {random_key(seed, 0), 0, line};
    // The first two have by far the most kernels and attributes. Graphs come only on request.
    int chosen = below(&dice, one_in(&dice, 2) ? 2 : COUNT_OF(makers) - 1);
    for (int i = 0; op && i < COUNT_OF(makers); i++)
        chosen = strcmp(makers[i].op, op) == 0 ? i : chosen;
    makers[chosen].add(&dice);
}

// Random RNN cases.
#include "data/dice.h"
#include "ops/rnn/rnn.h"

struct draw {
    const char *cell;
    bool is_lstm, is_gru, has_attention, is_int8, is_backward, has_projection;
};

static void draw_types(struct dice *dice, struct draw *draw) {
    draw->is_int8 =
        (draw->is_lstm || strcmp(draw->cell, "VANILLA_GRU") == 0) && dice_one_in(dice, 4);
    if (draw->is_int8) {
        text_printf(dice->line, " --cfg=%s",
                    draw->is_lstm && dice_wide_one_in(dice, 10)
                        ? dice_pick(dice, "s8s8s8s8 s8s8s8f32 f32s8f32s8 f32s8f32f32")
                        : dice_pick(dice, "u8u8u8u8 u8u8u8f32 f32u8f32u8 f32u8f32f32"));
        text_printf(dice->line, " --scaling=%s", dice_pick(dice, "common per_oc"));
        text_printf(dice->line, " --scaling-proj=%s", dice_pick(dice, "common per_oc"));
        return;
    }
    draw->is_backward = dice_one_in(dice, 3);
    text_printf(dice->line, " --prop=%s",
                draw->is_backward ? "BWD_DW" : dice_pick(dice, "FWD_I FWD_I FWD_D"));
    text_printf(dice->line, " --cfg=%s",
                dice_wide_one_in(dice, 30) ? dice_pick(dice, "f16 f16f32")
                                           : dice_pick(dice, "f32 f32 f32 bf16 bf16f32"));
    text_add(dice->line, draw->is_backward && dice_one_in(dice, 2) ? " --flags=O" : "");
}

static void draw_layouts(struct dice *dice, const struct draw *draw) {
    const bool has_gaps = !draw->is_int8 && dice_one_in(dice, 4);
    const char *sequences = draw->is_int8 ? "any abc" : has_gaps ? "abc abc bac" : "any abc bac";
    text_printf(dice->line, " --tag=%s", dice_pick(dice, sequences));
    text_printf(dice->line, ":%s", draw->is_int8 ? "any" : dice_pick(dice, "any any abcde"));
    text_printf(dice->line, ":%s", dice_pick(dice, sequences));
    text_add(dice->line, has_gaps ? " --trivial-strides=false" : "");
    text_printf(dice->line, " --states=%s", dice_pick(dice, "both both both both src dst none"));
}

static void draw_sizes(struct dice *dice, const struct draw *draw) {
    const bool is_long = dice_wide_one_in(dice, 20);
    const int channels = dice_wide_one_in(dice, 20) && !is_long ? 200 : is_long ? 20 : 48;
    const int layers = draw->has_attention || dice_one_in(dice, 2) ? 1 : 2 + dice_below(dice, 3);
    const int steps = 1 + dice_below(dice, is_long ? 40 : 5);
    const int batch = dice_size(dice, dice_wide_one_in(dice, 20) && !is_long ? 70 : 7);
    const int dhc = dice_size(dice, channels);
    const int dic = draw->has_projection ? dice_size(dice, channels) : dhc;
    const int sic = steps > 1 || draw->is_gru ? dic : dice_size(dice, channels);
    const int slc = layers > 1 || dice_one_in(dice, 3) ? dic : dice_size(dice, channels);
    text_printf(dice->line, " l%dt%dmb%dsic%dslc%ddhc%ddic%d", layers, steps, batch, sic, slc, dhc,
                dic);
}

void rnn_random_case(struct dice *dice) {
    char cell[16];
    text_copy(cell, sizeof cell,
              dice_pick(dice, "VANILLA_RNN VANILLA_RNN VANILLA_LSTM VANILLA_LSTM VANILLA_LSTM "
                              "VANILLA_LSTM VANILLA_GRU VANILLA_GRU LBR_GRU LBR_GRU VANILLA_AUGRU "
                              "LBR_AUGRU"));
    struct draw draw = {cell, strstr(cell, "LSTM") != NULL, strstr(cell, "GRU") != NULL,
                        strstr(cell, "AUGRU") != NULL};
    text_printf(dice->line, "--rnn --alg=%s", cell);
    draw_types(dice, &draw);
    if (!draw.is_lstm && !draw.is_gru) {
        text_printf(dice->line, " --activation=%s", dice_pick(dice, "RELU LOGISTIC TANH"));
        text_printf(dice->line, " --alpha=%s", dice_pick(dice, "0.9 0 0.25"));
    }
    draw.has_projection = draw.is_lstm && dice_one_in(dice, 3);
    text_add(dice->line, draw.has_projection ? " --with-projection=true" : "");
    if (draw.is_lstm && !draw.is_int8 && dice_one_in(dice, 3))
        text_add(dice->line, " --with-peephole=true");
    if (!draw.has_attention)
        text_printf(dice->line, " --direction=%s",
                    dice_pick(dice, "left2right left2right right2left concat sum"));
    draw_layouts(dice, &draw);
    draw_sizes(dice, &draw);
}

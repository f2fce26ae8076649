// A dnnprobe plug-in for recurrent networks. Check and time it with
//     dnnprobe run --plugin=THIS_FILE.c --rnn --alg=VANILLA_LSTM l2t8mb4sic64
#include <dnnprobe/plugin.h>
#include <math.h>
#include <stdbool.h>

// One layer in one direction. wei_layer is SLC x G x DHC, wei_iter is SIC x G x DHC, and bias is
// G x DHC, for G gates: i, f, c and o in an LSTM, or u, r and c in a GRU.
struct layer {
    int64_t SLC, SIC, G, DHC;
    const float *wei_layer, *wei_iter, *bias;
};

static float logistic(float x) {
    return 1 / (1 + expf(-x));
}

// A row of `count` values, times the column of weights that starts at `wei`.
static float dot(const struct layer *layer, const float *x, int64_t count, const float *wei) {
    float sum = 0;
    for (int64_t k = 0; k < count; k++)
        sum += x[k] * wei[k * layer->G * layer->DHC];
    return sum;
}

// One step of one row: from the input x and the state h to the new state y. It updates an LSTM's
// cell state c, which is spare memory for the other cells.
static void cell(const struct dnnprobe_call *call, const struct layer *layer, const float *x,
                 const float *h, float attention, float *c, float *y) {
    const int64_t DHC = layer->DHC;
    const char *activation = dnnprobe_text(call, "activation");
    const bool resets_last = strncmp(dnnprobe_text(call, "alg"), "LBR", 3) == 0;
    const float slope = (float)dnnprobe_number(call, "alpha", 0);
    for (int64_t i = DHC; layer->G == 3 && i < 2 * DHC; i++) // a GRU's reset gate
        c[i - DHC] = (resets_last ? 1 : h[i - DHC]) *
                     logistic(layer->bias[i] + dot(layer, x, layer->SLC, layer->wei_layer + i) +
                              dot(layer, h, layer->SIC, layer->wei_iter + i));
    for (int64_t i = 0; i < DHC; i++) {
        float gates[4] = {0};
        for (int64_t g = 0, at = i; g < layer->G; g++, at += DHC) {
            const bool is_reset = layer->G == 3 && g == 2;
            float recurrent =
                dot(layer, is_reset && !resets_last ? c : h, layer->SIC, layer->wei_iter + at);
            if (is_reset && resets_last) // with a fourth bias
                recurrent = c[i] * (recurrent + layer->bias[at + DHC]);
            gates[g] =
                layer->bias[at] + dot(layer, x, layer->SLC, layer->wei_layer + at) + recurrent;
        }
        if (layer->G == 4) {
            c[i] = logistic(gates[1]) * c[i] + logistic(gates[0]) * tanhf(gates[2]);
            y[i] = logistic(gates[3]) * tanhf(c[i]);
        } else if (layer->G == 3) {
            const float update = (1 - attention) * logistic(gates[0]);
            y[i] = update * h[i] + (1 - update) * tanhf(gates[2]);
        } else {
            y[i] = strcmp(activation, "TANH") == 0       ? tanhf(gates[0])
                   : strcmp(activation, "LOGISTIC") == 0 ? logistic(gates[0])
                                                         : gates[0] * (gates[0] > 0 ? 1 : slope);
        }
    }
}

// src_layer is T x N x SLC, and dst_layer is T x N x DHC. The weights, the bias and the states have
// L layers and D directions before their other sizes. Each direction is a stack of layers of its
// own.
static const char *plain(const struct dnnprobe_call *call) {
    const struct dnnprobe_tensor *src = dnnprobe_find(call, "src_layer"),
                                 *dst = dnnprobe_find(call, "dst_layer");
    const struct dnnprobe_tensor *wei = dnnprobe_find(call, "wei_layer"),
                                 *iter = dnnprobe_find(call, "wei_iter");
    const struct dnnprobe_tensor *bias = dnnprobe_find(call, "bias");
    const int64_t T = src->dims[0], N = src->dims[1], L = wei->dims[0], D = wei->dims[1];
    const int64_t SLC = wei->dims[2], SIC = iter->dims[2], G = wei->dims[3], DHC = wei->dims[4];
    const float *first_h = dnnprobe_data(call, "src_iter"),
                *first_c = dnnprobe_data(call, "src_iter_c");
    float *last_h = dnnprobe_data(call, "dst_iter"), *last_c = dnnprobe_data(call, "dst_iter_c");
    const float *attention = dnnprobe_data(call, "attention"); // T x N, in an AUGRU
    const bool is_reversed = strcmp(dnnprobe_text(call, "direction"), "right2left") == 0;
    const bool adds = strcmp(dnnprobe_text(call, "direction"), "sum") == 0;
    const size_t row_bytes = (size_t)DHC * sizeof(float);
    float *c = call->scratch, *sequences = c + DHC; // each layer reads one and writes the other
    for (int64_t row = 0; row < D * N * L; row++) {
        const int64_t d = row / L / N, n = row / L % N, l = row % L, at = l * D + d,
                      state = at * N + n;
        const struct layer layer = {SLC,
                                    SIC,
                                    G,
                                    DHC,
                                    (const float *)wei->data + at * SLC * G * DHC,
                                    (const float *)iter->data + at * SIC * G * DHC,
                                    (const float *)bias->data + at * bias->dims[2] * DHC};
        const float *h = first_h + state * SIC;
        if (first_c)
            memcpy(c, first_c + state * DHC, row_bytes);
        for (int64_t step = 0; step < T; step++) {
            const int64_t t = is_reversed || d ? T - 1 - step : step;
            const float *x = l ? sequences + ((l - 1) % 2 * T + t) * DHC
                               : (const float *)src->data + (t * N + n) * SLC;
            float *y = sequences + (l % 2 * T + t) * DHC;
            float *out = (float *)dst->data + (t * N + n) * dst->dims[2] + (adds ? 0 : d * DHC);
            cell(call, &layer, x, h, attention ? attention[t * N + n] : 0, c, y);
            for (int64_t i = 0; l == L - 1 && i < DHC; i++)
                out[i] = adds && d ? out[i] + y[i] : y[i];
            h = y;
        }
        if (last_h)
            memcpy(last_h + state * DHC, h, row_bytes);
        if (last_c)
            memcpy(last_c + state * DHC, c, row_bytes);
    }
    return NULL; // or the reason for a failure
}

// This runs before there is any data, and asks for scratch memory.
static const char *setup(struct dnnprobe_call *call) {
    const int64_t T = dnnprobe_find(call, "src_layer")->dims[0];
    const int64_t DHC = dnnprobe_find(call, "wei_layer")->dims[4];
    call->scratch_bytes = (size_t)((2 * T + 1) * DHC) * sizeof(float);
    return NULL;
}

// A case is skipped unless .handles has all that it needs beyond the op's plain case on dense f32
// tensors. The reason has the word to add, such as with-peephole=true.
static const struct dnnprobe_kernel kernels[] = {
    {.name = "plain",
     .op = "rnn",
     .run = plain,
     .setup = setup,
     .handles = "alg activation alpha direction states=both,src"},
};
DNNPROBE_EXPORT(kernels)

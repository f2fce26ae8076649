// A dnnprobe plug-in for recurrent networks. Check and time it with
//     dnnprobe run --plugin=THIS_FILE.c --rnn --alg=VANILLA_LSTM l2t8mb4sic64
#include <dnnprobe/plugin.h>
#include <math.h>
#include <stdbool.h>

// One layer in one direction, for one row of the batch. With G gates, wei_layer is SLC x G x DHC,
// wei_iter is SIC x G x DHC, and bias is G x DHC.
struct layer {
    int64_t SLC, SIC, G, DHC;
    const float *wei_layer, *wei_iter, *bias;
    float *c; // an LSTM's cell state; spare memory for a GRU
};

// The sum for channel i of a gate, from the input x and the state h.
static float gate(const struct layer *layer, int g, int64_t i, const float *x, const float *h) {
    const int64_t column = g * layer->DHC + i, columns = layer->G * layer->DHC;
    float sum = 0;
    for (int64_t k = 0; k < layer->SLC; k++)
        sum += x[k] * layer->wei_layer[k * columns + column];
    for (int64_t k = 0; k < layer->SIC; k++)
        sum += h[k] * layer->wei_iter[k * columns + column];
    return sum + layer->bias[column];
}

static float logistic(float x) {
    return 1 / (1 + expf(-x));
}

// Each cell makes the new state y.
static void vanilla(const struct layer *layer, float slope, const float *x, const float *h,
                    float *y) {
    for (int64_t i = 0; i < layer->DHC; i++) {
        const float sum = gate(layer, 0, i, x, h);
        y[i] = sum > 0 ? sum : slope * sum;
    }
}

static void lstm(const struct layer *layer, const float *x, const float *h, float *y) {
    enum { INPUT, FORGET, CANDIDATE, OUTPUT };
    for (int64_t i = 0; i < layer->DHC; i++) {
        layer->c[i] *= logistic(gate(layer, FORGET, i, x, h));
        layer->c[i] +=
            logistic(gate(layer, INPUT, i, x, h)) * tanhf(gate(layer, CANDIDATE, i, x, h));
        y[i] = logistic(gate(layer, OUTPUT, i, x, h)) * tanhf(layer->c[i]);
    }
}

static void gru(const struct layer *layer, const float *x, const float *h, float *y) {
    enum { UPDATE, RESET, CANDIDATE };
    for (int64_t i = 0; i < layer->DHC; i++)
        layer->c[i] = logistic(gate(layer, RESET, i, x, h)) * h[i];
    for (int64_t i = 0; i < layer->DHC; i++) {
        const float update = logistic(gate(layer, UPDATE, i, x, h));
        y[i] = update * h[i] + (1 - update) * tanhf(gate(layer, CANDIDATE, i, x, layer->c));
    }
}

// src_layer is T x N x SLC, and dst_layer is T x N x DHC. The weights, the bias and the states have
// L layers and D directions before their other sizes. Each direction has its own stack of layers.
static const char *plain(const struct dnnprobe_call *call) {
    const struct dnnprobe_tensor *src = dnnprobe_find(call, "src_layer");
    const struct dnnprobe_tensor *dst = dnnprobe_find(call, "dst_layer");
    const struct dnnprobe_tensor *wei = dnnprobe_find(call, "wei_layer");
    const struct dnnprobe_tensor *iter = dnnprobe_find(call, "wei_iter");
    const int64_t T = src->dims[0], N = src->dims[1], L = wei->dims[0], D = wei->dims[1];
    const int64_t SLC = wei->dims[2], SIC = iter->dims[2], G = wei->dims[3], DHC = wei->dims[4];
    const float *first_h = dnnprobe_data(call, "src_iter");
    const float *first_c = dnnprobe_data(call, "src_iter_c");
    float *last_h = dnnprobe_data(call, "dst_iter"), *last_c = dnnprobe_data(call, "dst_iter_c");
    const bool is_reversed = strcmp(dnnprobe_text(call, "direction"), "right2left") == 0;
    const bool adds = strcmp(dnnprobe_text(call, "direction"), "sum") == 0;
    const float slope = (float)dnnprobe_number(call, "alpha", 0);
    const size_t row_bytes = (size_t)DHC * sizeof(float);
    struct layer layer = {.SLC = SLC, .SIC = SIC, .G = G, .DHC = DHC, .c = call->scratch};
    float *sequences = layer.c + DHC; // each layer reads one of the two, and writes the other
    for (int64_t pass = 0; pass < D * N * L; pass++) {
        const int64_t d = pass / L / N, n = pass / L % N, l = pass % L;
        const int64_t place = l * D + d, state = place * N + n;
        layer.wei_layer = (const float *)wei->data + place * SLC * G * DHC;
        layer.wei_iter = (const float *)iter->data + place * SIC * G * DHC;
        layer.bias = (const float *)dnnprobe_data(call, "bias") + place * G * DHC;
        const float *h = first_h + state * SIC;
        if (first_c)
            memcpy(layer.c, first_c + state * DHC, row_bytes);
        for (int64_t step = 0; step < T; step++) {
            const int64_t t = is_reversed || d ? T - 1 - step : step;
            const float *x = l ? sequences + ((l - 1) % 2 * T + t) * DHC
                               : (const float *)src->data + (t * N + n) * SLC;
            float *y = sequences + (l % 2 * T + t) * DHC;
            if (G == 1)
                vanilla(&layer, slope, x, h, y);
            else
                (G == 4 ? lstm : gru)(&layer, x, h, y);
            float *out = (float *)dst->data + (t * N + n) * dst->dims[2] + (adds ? 0 : d * DHC);
            for (int64_t i = 0; l == L - 1 && i < DHC; i++)
                out[i] = adds && d ? out[i] + y[i] : y[i];
            h = y;
        }
        if (last_h)
            memcpy(last_h + state * DHC, h, row_bytes);
        if (last_c)
            memcpy(last_c + state * DHC, layer.c, row_bytes);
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
// tensors. The reason has the word to add, such as activation=TANH.
static const struct dnnprobe_kernel kernels[] = {
    {.name = "plain",
     .op = "rnn",
     .run = plain,
     .setup = setup,
     .handles = "alg=VANILLA_RNN,VANILLA_LSTM,VANILLA_GRU alpha direction states=both,src"},
};
DNNPROBE_EXPORT(kernels)

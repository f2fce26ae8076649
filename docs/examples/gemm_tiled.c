// A GEMM that keeps a tile of dst in vector registers. It has a bug, which the tutorial finds.
#include <dnnprobe/plugin.h>

enum { LANES = 8, TILE_ROWS = 4, TILE_COLUMNS = 2 * LANES };

// Eight floats at any address.
typedef float vector __attribute__((vector_size(LANES * sizeof(float)), aligned(4), may_alias));

struct gemm {
    const float *a, *b;
    float *c;
    int64_t M, N, K;
};

static inline void add_terms(const struct gemm *g, int64_t m, int64_t n, int64_t k,
                             vector sums[TILE_ROWS][2]) {
    const vector *row = (const vector *)&g->b[k * g->N + n];
    for (int i = 0; i < TILE_ROWS; i++) {
        sums[i][0] += g->a[(m + i) * g->K + k] * row[0];
        sums[i][1] += g->a[(m + i) * g->K + k] * row[1];
    }
}

static void whole_tile(const struct gemm *g, int64_t m, int64_t n) {
    vector sums[TILE_ROWS][2] = {{{0}}};
    for (int64_t k = 0; k + 1 < g->K; k += 2) {
        add_terms(g, m, n, k, sums);
        add_terms(g, m, n, k + 1, sums);
    }
    // The sums are complete.
    for (int i = 0; i < TILE_ROWS; i++) {
        vector *row = (vector *)&g->c[(m + i) * g->N + n];
        row[0] = sums[i][0];
        row[1] = sums[i][1];
    }
}

static void partial_tile(const struct gemm *g, int64_t first_row, int64_t first_column) {
    for (int64_t m = first_row; m < g->M && m < first_row + TILE_ROWS; m++) {
        for (int64_t n = first_column; n < g->N && n < first_column + TILE_COLUMNS; n++) {
            float sum = 0;
            for (int64_t k = 0; k < g->K; k++)
                sum += g->a[m * g->K + k] * g->b[k * g->N + n];
            g->c[m * g->N + n] = sum;
        }
    }
}

static const char *run(const struct dnnprobe_call *call) {
    const struct dnnprobe_tensor *src = dnnprobe_find(call, "src");
    const struct dnnprobe_tensor *wei = dnnprobe_find(call, "wei");
    const struct dnnprobe_tensor *dst = dnnprobe_find(call, "dst");
    const struct gemm g = {src->data,    wei->data,    dst->data,
                           src->dims[0], wei->dims[1], src->dims[1]};
    for (int64_t n = 0; n < g.N; n += TILE_COLUMNS) {
        for (int64_t m = 0; m < g.M; m += TILE_ROWS) {
            if (m + TILE_ROWS <= g.M && n + TILE_COLUMNS <= g.N)
                whole_tile(&g, m, n);
            else
                partial_tile(&g, m, n);
        }
    }
    return NULL;
}

static const struct dnnprobe_kernel kernels[] = {{.name = "tiled", .op = "matmul", .run = run}};
DNNPROBE_EXPORT(kernels)

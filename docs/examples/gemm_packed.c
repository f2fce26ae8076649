// A blocked GEMM on all threads. The weights are packed once, outside the timing, into panels that
// are as wide as a tile and padded with zeros. So every tile runs the same vector loop.
#include <dnnprobe/plugin.h>

// A tile fills most of the vector registers.
#if defined(__AVX512F__)
enum { LANES = 16, VECTORS = 4 };
#elif defined(__AVX__)
enum { LANES = 8, VECTORS = 2 };
#else
enum { LANES = 4, VECTORS = 2 };
#endif
enum { TILE_ROWS = 6, TILE_COLUMNS = VECTORS * LANES, BLOCK_ROWS = 16 * TILE_ROWS };

typedef float vector __attribute__((vector_size(LANES * sizeof(float)), may_alias));

static int64_t least(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static int64_t count_panels(const struct dnnprobe_tensor *wei) {
    return (wei->dims[1] + TILE_COLUMNS - 1) / TILE_COLUMNS;
}

static const char *setup(struct dnnprobe_call *call) {
    const struct dnnprobe_tensor *wei = dnnprobe_find(call, "wei");
    call->prepared_bytes = (size_t)(count_panels(wei) * wei->dims[0]) * VECTORS * sizeof(vector);
    return NULL;
}

// It follows the weights' strides, so they may be transposed.
static const char *prepare(struct dnnprobe_call *call) {
    const struct dnnprobe_tensor *wei = dnnprobe_find(call, "wei");
    const float *b = wei->data;
    float *packed = call->prepared;
    for (int64_t first = 0; first < wei->dims[1]; first += TILE_COLUMNS) {
        for (int64_t k = 0; k < wei->dims[0]; k++) {
            for (int64_t n = first; n < first + TILE_COLUMNS; n++)
                *packed++ = n < wei->dims[1] ? b[k * wei->strides[0] + n * wei->strides[1]] : 0;
        }
    }
    return NULL;
}

// A tile at an edge repeats its last row, and stores only what dst has.
static void tile(const float *a, const vector *panel, float *c, int64_t rows, int64_t columns,
                 int64_t N, int64_t K) {
    const float *a_rows[TILE_ROWS];
    vector sums[TILE_ROWS][VECTORS] = {{{0}}};
    for (int i = 0; i < TILE_ROWS; i++)
        a_rows[i] = a + least(i, rows - 1) * K;
    for (int64_t k = 0; k < K; k++, panel += VECTORS) {
#pragma GCC unroll 6
        for (int i = 0; i < TILE_ROWS; i++) {
#pragma GCC unroll 4
            for (int j = 0; j < VECTORS; j++)
                sums[i][j] += a_rows[i][k] * panel[j];
        }
    }
    for (int i = 0; i < rows; i++)
        memcpy(c + i * N, sums[i], (size_t)columns * sizeof *c);
}

// A block of src stays in the cache while the panels pass over it.
static const char *run(const struct dnnprobe_call *call) {
    const struct dnnprobe_tensor *src = dnnprobe_find(call, "src");
    const struct dnnprobe_tensor *wei = dnnprobe_find(call, "wei");
    const int64_t M = src->dims[0], N = wei->dims[1], K = src->dims[1];
    const int64_t panels = count_panels(wei);
    const float *a = src->data;
    const vector *packed = call->prepared;
    float *c = dnnprobe_data(call, "dst");
#pragma omp parallel for collapse(2) schedule(static, 1)
    for (int64_t block = 0; block < M; block += BLOCK_ROWS) {
        for (int64_t panel = 0; panel < panels; panel++) {
            const int64_t n = panel * TILE_COLUMNS;
            for (int64_t m = block; m < least(block + BLOCK_ROWS, M); m += TILE_ROWS)
                tile(a + m * K, packed + panel * K * VECTORS, c + m * N + n,
                     least(M - m, TILE_ROWS), least(N - n, TILE_COLUMNS), N, K);
        }
    }
    return NULL;
}

static const struct dnnprobe_kernel kernels[] = {{
    .name = "packed",
    .op = "matmul",
    .run = run,
    .handles = "layout=wei:ab,wei:ba",
    .setup = setup,
    .prepare = prepare,
}};
DNNPROBE_EXPORT(kernels)

// --plugin=cblas[:LIBRARY]: matmul and inner product on any CBLAS. Like a user's plug-in, it knows
// only the public header.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>

#include "library.h"
#include "product.h"

static struct blas_library library;

static const char *set_up(struct dnnprobe_call *call) {
    struct product *product = malloc(sizeof *product);
    const char *reason = product ? product_describe(call, product) : "there is no memory";
    if (reason)
        free(product);
    else
        call->state = product;
    return reason;
}

static void release(struct dnnprobe_call *call) {
    free(call->state);
}

// The bias goes into c first, as frameworks have it, and the GEMM then adds to that.
static void start_from_bias(const struct product *product, int64_t batch) {
    const struct matrices *bias = &product->bias;
    const struct matrices *c = &product->c;
    const float *terms = product_matrix(product, bias, batch);
    float *results = product_matrix(product, c, batch);
    const int64_t step = bias->columns > 1 ? bias->column_stride : 0;
    for (int64_t i = 0; i < c->rows; i++) {
        const float *term = terms + i % bias->rows * bias->row_stride;
        float *row = results + i * c->row_stride;
        for (int64_t j = 0; j < c->columns; j++)
            row[j] = product->beta != 0 ? term[j * step] + product->beta * row[j] : term[j * step];
    }
}

static void sum_rows(const struct matrices *a, const struct dnnprobe_tensor *sums) {
    const float *terms = a->tensor->data;
    for (int64_t i = 0; i < a->rows; i++) {
        double sum = 0;
        for (int64_t k = 0; k < a->columns; k++)
            sum += (double)terms[i * a->row_stride + k * a->column_stride];
        ((float *)sums->data)[i] = (float)sum;
    }
}

static void multiply(const struct product *product, int64_t batch, float alpha, float beta) {
    const int a_form = product_is_transposed(&product->a) ? BLAS_TRANSPOSED : BLAS_AS_IS;
    const int b_form = product_is_transposed(&product->b) ? BLAS_TRANSPOSED : BLAS_AS_IS;
    const int64_t m = product->c.rows;
    const int64_t n = product->c.columns;
    const int64_t k = product->a.columns;
    const int64_t lda = product_leading_dimension(&product->a);
    const int64_t ldb = product_leading_dimension(&product->b);
    const int64_t ldc = product_leading_dimension(&product->c);
    const void *a = product_matrix(product, &product->a, batch);
    const void *b = product_matrix(product, &product->b, batch);
    void *c = product_matrix(product, &product->c, batch);
    const uint32_t type = product->a.tensor->type;
    if (type == DNNPROBE_F64)
        library.dgemm(BLAS_ROW_MAJOR, a_form, b_form, m, n, k, (double)alpha, a, lda, b, ldb,
                      (double)beta, c, ldc);
    else if (type == DNNPROBE_U8)
        library.int8_gemm(BLAS_ROW_MAJOR, a_form, b_form, BLAS_FIXED_OFFSET, m, n, k, alpha, a, lda,
                          0, b, ldb, 0, beta, c, ldc, &(int32_t){0});
    else
        (type == DNNPROBE_BF16 ? library.bf16_gemm : library.sgemm)(
            BLAS_ROW_MAJOR, a_form, b_form, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc);
}

static void use_threads(int threads) {
    static int current;
    if (library.set_threads && (threads != current || library.serves_reference))
        library.set_threads(threads);
    current = threads;
}

static const char *run(const struct dnnprobe_call *call) {
    const struct product *product = call->state;
    float alpha = 1;
    for (int i = 0; i < 2; i++)
        alpha *= product->scales[i] ? *(const float *)product->scales[i]->data : 1;
    use_threads(omp_get_max_threads());
    for (int64_t batch = 0; batch < product->batches; batch++) {
        if (product->bias.tensor)
            start_from_bias(product, batch);
        multiply(product, batch, alpha, product->bias.tensor ? 1 : product->beta);
    }
    if (library.serves_reference)
        use_threads(1);
    if (product->diff_bias)
        sum_rows(&product->summed, product->diff_bias);
    return NULL;
}

// The math mode and the accumulation mode only permit less precision, so a GEMM meets any.
#define ALWAYS " rank empty attr-fpmath attr-acc-mode=relaxed,any"
#define MATMUL " broadcast strides bia_mask runtime_dims_masks" ALWAYS
#define INNER_PRODUCT " layout=wei:abx,wei:ba,diff_wei:abx,diff_wei:ba" ALWAYS
#define IN_F32 " bia-dt=f32 attr-scales=src:common,wei:common attr-post-ops=sum*"

const struct dnnprobe_plugin *dnnprobe_plugin_open(const char *argument) {
    enum { ROUTINES = 4 };
    static struct dnnprobe_kernel kernels[2 * ROUTINES];
    static char names[ROUTINES][32];
    static struct dnnprobe_plugin plugin = {sizeof plugin, DNNPROBE_PLUGIN_VERSION,
                                            sizeof kernels[0], .kernels = kernels,
                                            .description = library.description};
    if (!blas_library_open(argument, &library)) {
        plugin.error = library.error;
        return &plugin;
    }
    const struct {
        bool exists;
        const char *name, *matmul, *inner_product, *arithmetic;
    } routines[ROUTINES] = {
        {true, "sgemm", IN_F32 MATMUL, "dir" IN_F32 INNER_PRODUCT},
        {library.dgemm != NULL, "dgemm", "dt=f64" MATMUL, "dt=f64" INNER_PRODUCT},
        {library.bf16_gemm != NULL, "bf16", "dt=bf16:bf16:f32" IN_F32 MATMUL,
         "dt=bf16:bf16:f32" IN_F32 INNER_PRODUCT},
        {library.int8_gemm != NULL, "int8", "dt=u8:s8:s32" MATMUL, "dt=u8:s8:s32" INNER_PRODUCT,
         "saturating-pairs"},
    };
    for (int i = 0; i < ROUTINES; i++) {
        snprintf(names[i], sizeof names[i], "%s:%s", library.vendor, routines[i].name);
        for (int is_ip = 0; routines[i].exists && is_ip < 2; is_ip++)
            kernels[plugin.kernel_count++] = (struct dnnprobe_kernel){
                .name = names[i],
                .op = is_ip ? "ip" : "matmul",
                .run = run,
                .handles = is_ip ? routines[i].inner_product : routines[i].matmul,
                .arithmetic = routines[i].arithmetic,
                .setup = set_up,
                .release = release,
            };
    }
    return &plugin;
}

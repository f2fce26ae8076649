#include "backend/onednn/threadpool.h"

#include <omp.h>

#include "backend/module.h"
#include "backend/threading/modules.h"

#define CREATE_STREAM "dnnl_threadpool_interop_stream_create"
#define SET_CONCURRENCY "dnnl_threadpool_interop_set_max_concurrency"

typedef dnnl_status_t stream_creator(dnnl_stream_t *stream, dnnl_engine_t engine, void *pool);
typedef dnnl_status_t concurrency_setter(int count);

static stream_creator *create_stream;
static concurrency_setter *set_concurrency;
static void *pool;

// A team of one counts too, which omp_in_parallel would deny.
static int is_in_parallel(void) {
    return omp_get_level() > 0;
}

// The team has its full size even for few jobs, since GNU's runtime ends the threads that a smaller
// one leaves out.
static void run_jobs(int count, void (*job)(int index, int count, const void *context),
                     const void *context) {
    if (count == 1) {
        job(0, 1, context);
        return;
    }
#pragma omp parallel for schedule(static)
    for (int i = 0; i < count; i++)
        job(i, count, context);
}

// The library has no stream when it creates a primitive, and plans for this number.
static void set_count(int count) {
    set_concurrency(count);
}

void threadpool_start(const struct api *api, struct threading *threading) {
    static const struct pool_calls calls = {omp_get_max_threads, is_in_parallel, run_jobs};
    __typeof__(dnnprobe_threadpool_open) *open_pool = NULL;
    create_stream = (stream_creator *)api_find(api, CREATE_STREAM);
    set_concurrency = (concurrency_setter *)api_find(api, SET_CONCURRENCY);
    if (!create_stream || !set_concurrency) {
        error_set(&threading->no_pool, "it has no %s",
                  create_stream ? SET_CONCURRENCY : CREATE_STREAM);
    } else if (module_find_function("threadpool", "a C++ compiler", &open_pool,
                                    &threading->no_pool)) {
        pool = open_pool(&calls);
        threading->set_count = set_count;
    }
}

dnnl_status_t threadpool_create_stream(const struct api *api, dnnl_engine_t engine,
                                       dnnl_stream_t *stream) {
    return pool ? create_stream(stream, engine, pool)
                : api->stream_create(stream, engine, dnnl_stream_default_flags);
}

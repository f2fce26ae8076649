// A library that stands in front of a threadpool build of oneDNN, and writes to the file "spied"
// how many threads each primitive was planned for, and how many ran each parallel loop.
#include <dlfcn.h>

#include <fstream>
#include <mutex>
#include <set>
#include <thread>

#include <oneapi/dnnl/dnnl.h>
#include <oneapi/dnnl/dnnl_threadpool.h>
#include <oneapi/dnnl/dnnl_threadpool_iface.hpp>

#define REAL(name) reinterpret_cast<decltype(&(name))>(dlsym(RTLD_NEXT, #name))

namespace {

using dnnl::threadpool_interop::threadpool_iface;

void note(const char *what, size_t count) {
    std::ofstream("spied", std::ios::app) << what << ' ' << count << '\n';
}

struct spy : threadpool_iface {
    threadpool_iface *pool = nullptr;

    int get_num_threads() const override {
        return pool->get_num_threads();
    }
    bool get_in_parallel() const override {
        return pool->get_in_parallel();
    }
    uint64_t get_flags() const override {
        return pool->get_flags();
    }
    void wait() override {
    }
    void parallel_for(int count, const std::function<void(int, int)> &job) override {
        std::mutex mutex;
        std::set<std::thread::id> threads;
        pool->parallel_for(count, [&](int index, int all) {
            job(index, all);
            const std::lock_guard<std::mutex> lock(mutex);
            threads.insert(std::this_thread::get_id());
        });
        note("ran", threads.size());
    }
};

} // namespace

dnnl_status_t dnnl_threadpool_interop_stream_create(dnnl_stream_t *stream, dnnl_engine_t engine,
                                                    void *threadpool) {
    static spy only;
    only.pool = static_cast<threadpool_iface *>(threadpool);
    return REAL(dnnl_threadpool_interop_stream_create)(stream, engine, &only);
}

dnnl_status_t dnnl_stream_create(dnnl_stream_t *stream, dnnl_engine_t engine, unsigned flags) {
    note("without a pool", 1);
    return REAL(dnnl_stream_create)(stream, engine, flags);
}

dnnl_status_t dnnl_primitive_create(dnnl_primitive_t *primitive,
                                    const_dnnl_primitive_desc_t primitive_desc) {
    int count = 0;
    dnnl_threadpool_interop_get_max_concurrency(&count);
    note("planned", static_cast<size_t>(count));
    return REAL(dnnl_primitive_create)(primitive, primitive_desc);
}

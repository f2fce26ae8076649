// Puts a pool that is written in C behind oneDNN's C++ interface.
#include <oneapi/dnnl/dnnl_threadpool_iface.hpp>

#include "backend/threading/modules.h"

namespace {

using job = std::function<void(int, int)>;

void call_job(int index, int count, const void *function) {
    (*static_cast<const job *>(function))(index, count);
}

// Nothing says `override`, since the interface has `wait` only from 3.11 on.
class pool final : public dnnl::threadpool_interop::threadpool_iface {
  public:
    explicit pool(const pool_calls &given) : calls(given) {
    }
    int get_num_threads() const {
        return calls.count_threads();
    }
    bool get_in_parallel() const {
        return calls.is_in_parallel() != 0;
    }
    void parallel_for(int count, const job &function) {
        calls.run_jobs(count, call_job, &function);
    }
    uint64_t get_flags() const {
        return 0;
    }
    // The library calls this only for an asynchronous pool.
    void wait() {
    }

  private:
    pool_calls calls;
};

} // namespace

void *dnnprobe_threadpool_open(const pool_calls *calls) {
    static pool only(*calls);
    return static_cast<dnnl::threadpool_interop::threadpool_iface *>(&only);
}

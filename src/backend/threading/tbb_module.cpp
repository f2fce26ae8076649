// Steers the TBB that the library under test has loaded.
#include <cfenv>
#include <map>
#include <memory>

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>
#include <oneapi/tbb/version.h>

#include "backend/threading/modules.h"

namespace {

int count_cores() {
    return tbb::this_task_arena::max_concurrency();
}

// The least of all living limits holds. The last one lives on, as TBB's threads do.
void limit(int count) {
    static tbb::global_control *control;
    const tbb::global_control *earlier = control;
    control = new tbb::global_control(tbb::global_control::max_allowed_parallelism,
                                      static_cast<size_t>(count));
    delete earlier;
}

// An arena's tasks run in the floating-point mode in which it was made.
std::unique_ptr<tbb::task_arena> make_arena(int count) {
    auto arena = std::make_unique<tbb::task_arena>(count);
    std::fenv_t callers;
    std::fegetenv(&callers);
    std::fesetenv(FE_DFL_ENV);
    arena->initialize();
    std::fesetenv(&callers);
    return arena;
}

// Each calling thread has arenas of its own, so that two of them do not wait for each other.
void run_in_arena(int count, void (*task)(void *context), void *context) {
    thread_local std::map<int, std::unique_ptr<tbb::task_arena>> arenas;
    thread_local int enclosing;
    if (count == enclosing) {
        task(context);
        return;
    }
    auto &arena = arenas[count];
    if (!arena)
        arena = make_arena(count);
    const int outer = enclosing;
    enclosing = count;
    arena->execute([=] { task(context); });
    enclosing = outer;
}

} // namespace

const tbb_calls *dnnprobe_tbb_open() {
    static const tbb_calls calls = {TBB_runtime_version, count_cores, limit, run_in_arena};
    return &calls;
}

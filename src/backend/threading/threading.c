#include "backend/threading/threading.h"

#include <limits.h>
#include <string.h>

#include "backend/threading/tbb.h"
#include "base/openmp.h"

static const char *const names[] = {
    [THREADING_OPENMP] = "OpenMP",
    [THREADING_POOL] = "threadpool",
    [THREADING_TBB] = "TBB",
    [THREADING_SYCL] = "SYCL",
    [THREADING_SEQUENTIAL] = "sequential",
    [THREADING_OTHER] = "other",
};

// Each of these says why not, if the number of threads cannot be set.

static bool start_openmp(const struct threading *threading, struct device_info *info,
                         struct error *why) {
    if (openmp_find_second(info->second_openmp, sizeof info->second_openmp))
        return FAIL(why, "it calls %s, which cannot be preloaded", info->second_openmp);
    text_copy(info->second_openmp, sizeof info->second_openmp, threading->bundled_openmp);
    text_format(info->runtime, sizeof info->runtime, "%s OpenMP", openmp_vendor());
    return true;
}

static bool start_pool(const struct threading *threading, struct thread_runtime *runtime,
                       struct device_info *info, struct error *why) {
    if (!threading->set_count)
        return FAIL(why, "%s", threading->no_pool.message);
    runtime->set_count = threading->set_count;
    text_append(info->runtime, sizeof info->runtime, " on %s OpenMP", openmp_vendor());
    return true;
}

static bool start_runtime(const struct threading *threading, struct thread_runtime *runtime,
                          struct device_info *info, struct error *why) {
    switch (info->threading_kind) {
    case THREADING_OPENMP: return start_openmp(threading, info, why);
    case THREADING_POOL: return start_pool(threading, runtime, info, why);
    case THREADING_TBB: return tbb_start(false, runtime, info, why);
    case THREADING_SYCL:
        text_append(info->runtime, sizeof info->runtime, "%s", tbb_is_loaded() ? " on TBB" : "");
        return tbb_start(true, runtime, info, why);
    case THREADING_SEQUENTIAL:
        *runtime = (struct thread_runtime){.is_apart = true, .is_fixed = true, .count = 1};
        info->most_threads = 1;
        return true;
    default: return FAIL(why, "dnnprobe does not know its threading runtime");
    }
}

static bool check_count(int wanted, const struct device_info *info, struct error *error) {
    if (!wanted || wanted == info->threads)
        return true;
    if (!info->threads)
        return FAIL(error, "--threads cannot be set for %s: %s", info->library_path,
                    info->why_no_threads);
    return FAIL(error, "--threads=%d cannot be set for %s: %s", wanted, info->library_path,
                info->threading_kind == THREADING_SEQUENTIAL ? "it is a sequential build"
                : info->threading_kind == THREADING_SYCL
                    ? "a SYCL build has at most one thread for each core"
                    : "its OpenMP runtime grants another number");
}

bool threading_start(const struct threading *threading, const struct environment *environment,
                     struct device_info *info, struct error *error) {
    struct thread_runtime runtime = {0};
    struct error why = {""};
    // Beside a GPU, the threads are only the reference's.
    const bool is_cpu = environment->engine.kind == ENGINE_CPU;
    info->threading_kind = is_cpu ? threading->kind : THREADING_OPENMP;
    info->most_threads = INT_MAX;
    text_copy(info->threading, sizeof info->threading, names[info->threading_kind]);
    text_copy(info->runtime, sizeof info->runtime, info->threading);
    openmp_path(info->openmp_path, sizeof info->openmp_path);
    if (info->threading_kind != THREADING_OPENMP && info->threading_kind != THREADING_POOL)
        openmp_unbind_thread();
    if (is_cpu && !start_runtime(threading, &runtime, info, &why)) {
        runtime = (struct thread_runtime){.is_apart = true, .is_fixed = true};
        info->most_threads = 0;
        text_copy(info->why_no_threads, sizeof info->why_no_threads, why.message);
    }
    library_threads_adopt(runtime);
    info->threads = library_threads_count();
    return check_count(environment->threads, info, error);
}

struct threads_text threading_describe(const struct device_info *info) {
    struct threads_text phrase = {"an unknown number of threads"};
    if (info->threads)
        text_format(phrase.text, sizeof phrase.text, "%d thread%s", info->threads,
                    info->threads == 1 ? "" : "s");
    if (info->runtime[0] && strcmp(info->runtime, USUAL_RUNTIME) != 0)
        text_append(phrase.text, sizeof phrase.text, ", %s", info->runtime);
    return phrase;
}

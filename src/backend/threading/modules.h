// The C interfaces of two modules in C++, which are optional and loaded when a library needs them.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

// A pool of threads, as oneDNN's threadpool_iface describes it.
struct pool_calls {
    int (*count_threads)(void);
    int (*is_in_parallel)(void);
    // Calls job(i, count, context) for each i below `count`, and waits for all.
    void (*run_jobs)(int count, void (*job)(int index, int count, const void *context),
                     const void *context);
};

// Returns the threadpool_iface of this process, which makes these calls.
void *dnnprobe_threadpool_open(const struct pool_calls *calls);

struct tbb_calls {
    const char *(*version)(void);
    int (*count_cores)(void); // the threads of an arena that nobody has given a size
    void (*limit)(int count); // the threads of the whole process
    // Runs the task on the calling thread, in an arena of `count` threads.
    void (*run_in_arena)(int count, void (*task)(void *context), void *context);
};

const struct tbb_calls *dnnprobe_tbb_open(void);

#ifdef __cplusplus
}
#endif

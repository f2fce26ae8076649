#include "base/library_threads.h"

#include <glob.h>
#include <omp.h>
#include <stddef.h>

static struct thread_runtime runtime;

void library_threads_adopt(struct thread_runtime adopted) {
    runtime = adopted;
    library_threads_set_count(omp_get_max_threads());
}

bool library_threads_are_apart(void) {
    return runtime.is_apart;
}

bool library_threads_are_fixed(void) {
    return runtime.is_fixed;
}

int library_threads_count(void) {
    return runtime.is_fixed ? runtime.count : omp_get_max_threads();
}

void library_threads_set_count(int count) {
    omp_set_num_threads(count);
    if (runtime.set_count)
        runtime.set_count(count);
}

void library_threads_enclose(int count, thread_task *task, void *context) {
    if (runtime.enclose)
        runtime.enclose(count ? count : omp_get_max_threads(), task, context);
    else
        task(context);
}

int library_threads_in_process(void) {
    glob_t threads = {0};
    glob("/proc/self/task/*", GLOB_NOSORT, NULL, &threads);
    const int count = (int)threads.gl_pathc;
    globfree(&threads);
    return count;
}

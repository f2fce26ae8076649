#include "base/openmp.h"

#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/memory.h"
#include "base/words.h"

// What starts a parallel region in LLVM's and Intel's runtimes. GNU's has no such function.
#define FORK_CALL "__kmpc_fork_call"

void openmp_path(char *path, size_t size) {
    file_find_library("omp_get_max_threads", path, size);
}

const char *openmp_vendor(void) {
    char own[PATH_MAX];
    char forking[PATH_MAX];
    openmp_path(own, sizeof own);
    file_find_library(FORK_CALL, forking, sizeof forking);
    return strcmp(own, forking) != 0 ? "GNU" : strstr(basename(own), "iomp") ? "Intel" : "LLVM";
}

static int add_if_runtime(struct dl_phdr_info *object, UNUSED size_t size, void *paths) {
    const char *name = basename(object->dlpi_name);
    if (text_starts_with(name, "libomp") || text_starts_with(name, "libiomp"))
        words_add(paths, object->dlpi_name, 0);
    return 0;
}

// The loader binds a library's calls to a global definition before one of its own dependencies'.
static void *find_fork_call(void) {
    struct words paths = {0};
    void *function = dlsym(RTLD_DEFAULT, FORK_CALL);
    dl_iterate_phdr(add_if_runtime, &paths);
    for (int i = 0; !function && i < paths.count; i++) {
        void *handle = dlopen(paths.items[i].text, RTLD_LAZY | RTLD_NOLOAD);
        function = handle ? dlsym(handle, FORK_CALL) : NULL;
    }
    words_free(&paths);
    return function;
}

bool openmp_find_second(char *path, size_t size) {
    char own[PATH_MAX];
    char other[PATH_MAX];
    Dl_info owner;
    openmp_path(own, sizeof own);
    if (!dladdr(find_fork_call(), &owner) || !realpath(owner.dli_fname, other) ||
        strcmp(own, other) == 0)
        return false;
    text_copy(path, size, other);
    return true;
}

static bool find(void *handle, const char *name, void *function) {
    void *symbol = dlsym(handle, name);
    memcpy(function, &symbol, sizeof symbol);
    return symbol;
}

// GNU's runtime is asked by name, since a preloaded one would get a plain call.
void openmp_unbind_thread(void) {
    int (*count_places)(void) = NULL;
    int (*count_cores)(int place) = NULL;
    void (*list_cores)(int place, int *cores) = NULL;
    void *gnu = dlopen("libgomp.so.1", RTLD_LAZY | RTLD_NOLOAD);
    if (!gnu || dlsym(gnu, FORK_CALL) || !find(gnu, "omp_get_num_places", &count_places) ||
        !find(gnu, "omp_get_place_num_procs", &count_cores) ||
        !find(gnu, "omp_get_place_proc_ids", &list_cores) || !count_places())
        return;
    cpu_set_t all;
    CPU_ZERO(&all);
    for (int place = 0; place < count_places(); place++) {
        const int count = count_cores(place);
        int *cores = memory_new((size_t)count, sizeof *cores);
        list_cores(place, cores);
        for (int i = 0; i < count; i++)
            CPU_SET((size_t)cores[i], &all);
        free(cores);
    }
    sched_setaffinity(0, sizeof all, &all);
}

#include "library.h"

#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

#include "config.h"

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

static const struct {
    const char *vendor, *threads_function;
    const char *files[3];
} vendors[] = {
    {"openblas", "openblas_set_num_threads", {OPENBLAS_LIBRARY, "libopenblas.so.0"}},
    {"mkl", "MKL_Set_Num_Threads", {"libmkl_rt.so", "libmkl_rt.so.3", "libmkl_rt.so.2"}},
    {"blis", "bli_thread_set_num_threads", {"libblis.so", "libblis.so.4"}},
};

// The builds in NumPy's, SciPy's and Julia's packages add to every name.
static bool find(void *handle, const char *name, void *function) {
    static const char *const affixes[][2] = {
        {"", ""}, {"", "64_"}, {"scipy_", ""}, {"scipy_", "64_"}};
    void *symbol = NULL;
    for (int i = 0; !symbol && i < COUNT_OF(affixes); i++) {
        char whole[64];
        snprintf(whole, sizeof whole, "%s%s%s", affixes[i][0], name, affixes[i][1]);
        symbol = dlsym(handle, whole);
    }
    memcpy(function, &symbol, sizeof symbol);
    return symbol;
}

static void *open_file(const char *name, struct blas_library *library) {
    struct stat status;
    char path[4096];
    const bool is_here = stat(name, &status) == 0;
    snprintf(path, sizeof path, "%s%s", is_here && !strchr(name, '/') ? "./" : "", name);
    void *handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (!handle && !*library->error)
        snprintf(library->error, sizeof library->error,
                 "%.300s; name the library's file, as in cblas:/opt/lib/libblis.so", dlerror());
    return handle;
}

static void *open_named(const char *name, struct blas_library *library) {
    for (int i = 0; i < COUNT_OF(vendors); i++) {
        if (strcmp(*name ? name : "openblas", vendors[i].vendor) != 0)
            continue;
        void *handle = NULL;
        for (int j = 0; !handle && j < COUNT_OF(vendors[i].files) && vendors[i].files[j]; j++)
            handle = open_file(vendors[i].files[j], library);
        return handle;
    }
    return open_file(name, library);
}

// Which kernels a library has picked for this CPU can change its speed tenfold, so that is named.
static void describe(void *handle, const char *name, struct blas_library *library) {
    const char *(*version)(void) = NULL;
    const char *(*core)(void) = NULL;
    const char *(*name_of_family)(int family) = NULL;
    int (*family)(void) = NULL;
    void (*write_version)(char *text, int size) = NULL;
    char text[256] = "";
    char *description = library->description;
    const size_t size = sizeof library->description;
    if (find(handle, "openblas_get_config", &version) &&
        find(handle, "openblas_get_corename", &core) && strchr(version(), ' ')) {
        const char *number = strchr(version(), ' ') + 1;
        snprintf(description, size, "OpenBLAS %.*s for %s", (int)strcspn(number, " "), number,
                 core());
    } else if (find(handle, "bli_info_get_version_str", &version) &&
               find(handle, "bli_arch_query_id", &family) &&
               find(handle, "bli_arch_string", &name_of_family)) {
        snprintf(description, size, "BLIS %s for %s", version(), name_of_family(family()));
    } else if (find(handle, "MKL_Get_Version_String", &write_version)) {
        write_version(text, sizeof text - 1);
        const char *number = text + strcspn(text, "0123456789");
        snprintf(description, size, "MKL %.*s", (int)strspn(number, "0123456789."), number);
    } else {
        snprintf(description, size, "%s", strrchr(name, '/') ? strrchr(name, '/') + 1 : name);
    }
}

bool blas_library_open(const char *name, struct blas_library *library) {
    void *handle = open_named(name, library);
    if (!handle)
        return false;
    if (!find(handle, "cblas_sgemm", &library->sgemm)) {
        snprintf(library->error, sizeof library->error, "%.300s is no CBLAS: it has no cblas_sgemm",
                 name);
        return false;
    }
    find(handle, "cblas_dgemm", &library->dgemm);
    find(handle, "cblas_gemm_s8u8s32", &library->int8_gemm);
    if (!find(handle, "cblas_sbgemm", &library->bf16_gemm))
        find(handle, "cblas_gemm_bf16bf16f32", &library->bf16_gemm);
    int vendor = 0;
    while (vendor < COUNT_OF(vendors) &&
           !find(handle, vendors[vendor].threads_function, &library->set_threads))
        vendor++;
    library->vendor = vendor < COUNT_OF(vendors) ? vendors[vendor].vendor : "cblas";
    library->serves_reference = vendor == 0;
    describe(handle, name, library);
    return true;
}

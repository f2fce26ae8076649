#include "backend/onednn/device.h"

#include <stdlib.h>
#include <string.h>

#include "backend/onednn/dispatch.h"
#include "backend/onednn/isa.h"
#include "backend/onednn/loading/sycl_driver.h"
#include "backend/onednn/runtime.h"
#include "backend/onednn/threadpool.h"
#include "base/memory.h"

bool device_has_type(const struct device *device, enum dtype dtype) {
    switch (dtype) {
    case DTYPE_BF16: return device->features.bf16;
    case DTYPE_F16: return device->features.f16;
    case DTYPE_F8_E5M2:
    case DTYPE_F8_E4M3: return device->features.f8;
    default: return true;
    }
}

static void read_tags(struct device *device) {
    enum { MOST_TAGS = 4096 };
    device->tag_names = memory_new(MOST_TAGS, sizeof *device->tag_names);
    for (; device->tag_count < MOST_TAGS; device->tag_count++) {
        const char *name = device->api.fmt_tag2str((dnnl_format_tag_t)device->tag_count);
        if (!name || strstr(name, "tag_last"))
            break;
        device->tag_names[device->tag_count] = name;
    }
}

dnnl_format_tag_t device_find_tag(const struct device *device, const char *tag) {
    for (int i = 0; i < device->tag_count; i++) {
        if (strcmp(device->tag_names[i], tag) == 0)
            return (dnnl_format_tag_t)i;
    }
    return dnnl_format_tag_undef;
}

static void describe_library(const struct device *device, struct device_info *info) {
    const dnnl_version_t *version = device->api.version();
    *info = (struct device_info){.library_name = "oneDNN"};
    api_path(&device->api, info->library_path, sizeof info->library_path);
    text_format(info->library_version, sizeof info->library_version, "%d.%d.%d", version->major,
                version->minor, version->patch);
    text_copy(info->library_commit, sizeof info->library_commit,
              version->hash && strcmp(version->hash, "N/A") != 0 ? version->hash : "");
}

static bool start_engine(struct device *device, const struct environment *environment,
                         const struct device_info *info, struct error *error) {
    const struct api *api = &device->api;
    const struct engine *engine = &environment->engine;
    const bool is_gpu = engine->kind != ENGINE_CPU;
    if (is_gpu && !info->gpu_count)
        return FAIL(error, "oneDNN %s %s", info->library_version,
                    api->version()->gpu_runtime == DNNL_RUNTIME_NONE ? "has no GPU engine"
                                                                     : "finds none");
    if (is_gpu && engine->index >= info->gpu_count)
        return FAIL(error, "there is no GPU %d: oneDNN finds %d, counted from 0", engine->index,
                    info->gpu_count);
    if (!is_gpu && !sycl_driver_check(api, error))
        return false;
    device->kind = is_gpu ? dnnl_gpu : dnnl_cpu;
    device->allocates = is_gpu || environment->uses_library_memory;
    dnnl_status_t status = api->engine_create(&device->engine, device->kind, (size_t)engine->index);
    dnnl_engine_kind_t reported = device->kind;
    if (status == dnnl_success)
        status = api->engine_get_kind(device->engine, &reported);
    device->has_gpu_kernels = reported == dnnl_gpu;
    if (status == dnnl_success)
        status = threadpool_create_stream(api, device->engine, &device->stream);
    return status == dnnl_success || FAIL(error, "oneDNN cannot start its %s engine: %s",
                                          is_gpu ? "GPU" : "CPU", api->status2str(status));
}

static bool start(struct device *device, const struct environment *environment,
                  struct device_info *info, struct error *error) {
    const struct api *api = &device->api;
    if (environment->collects_declines)
        dispatch_start(device);
    if (!api_load(environment->library, &device->api, error))
        return false;
    describe_library(device, info);
    // Counting devices loads SYCL's drivers, which start TBB.
    if (!runtime_start(api, environment, info, error))
        return false;
    info->gpu_count = (int)api->engine_get_count(dnnl_gpu);
    if (!start_engine(device, environment, info, error))
        return false;
    // Without the cache, creation times are real and memory stays flat over a long run.
    if (!getenv("ONEDNN_PRIMITIVE_CACHE_CAPACITY"))
        api->set_primitive_cache_capacity(0);
    device->minor_version = api->version()->minor;
    isa_read(device);
    read_tags(device);
    text_copy(info->isa, sizeof info->isa, device->isa_name);
    info->is_remote = device->allocates;
    if (device->kind == dnnl_gpu)
        text_format(info->gpu, sizeof info->gpu, "GPU %d", environment->engine.index);
    return true;
}

struct device *device_open(const struct environment *environment, struct device_info *info,
                           struct error *error) {
    struct device *device = memory_new(1, sizeof *device);
    if (!start(device, environment, info, error)) {
        device_close(device);
        return NULL;
    }
    return device;
}

void device_close(struct device *device) {
    for (int i = 0; i < COUNT_OF(device->ballast) && device->ballast[i]; i++)
        device->api.memory_destroy(device->ballast[i]);
    if (device->stream)
        device->api.stream_destroy(device->stream);
    if (device->engine)
        device->api.engine_destroy(device->engine);
    if (device->messages)
        fclose(device->messages);
    free(device->tag_names);
    api_release(&device->api);
    free(device);
}

bool device_succeeded(const struct device *device, dnnl_status_t status, const char *action,
                      struct outcome *outcome) {
    if (status == dnnl_success)
        return true;
    if (status == API_MISSING)
        return outcome_skip(outcome, SKIP_LIBRARY_LIMIT, "this build of oneDNN 3.%d has no %s",
                            device->minor_version, api_missing_function());
    return outcome_end(outcome,
                       status == dnnl_unimplemented       ? STATUS_UNIMPLEMENTED
                       : status == dnnl_invalid_arguments ? STATUS_INVALID_ARGUMENTS
                                                          : STATUS_FAILED,
                       "oneDNN returned %s when asked to %s", device->api.status2str(status),
                       action);
}

bool device_lacks(const struct device *device, const char *feature, struct outcome *outcome) {
    return outcome_skip(outcome, SKIP_LIBRARY_LIMIT, "%soneDNN 3.%d has no %s",
                        device->api.library.hides_onednn ? "this build of " : "",
                        device->minor_version, feature);
}

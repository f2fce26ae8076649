#include "backend/onednn/loading/build_identity.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "tensor/buffer.h"

const char *build_identity(struct device *device) {
    if (device->build[0])
        return device->build;
    const dnnl_version_t *version = device->api.version();
    // The file that holds the descriptors' code, which a library that only forwards does not.
    any_function *function = library_find(&device->api.library, "dnnl_memory_desc_clone");
    void *address = NULL;
    memcpy(&address, &function, sizeof address);
    struct buffer file = {0};
    struct stat status;
    Dl_info owner;
    const bool is_read = dladdr(address, &owner) && stat(owner.dli_fname, &status) == 0 &&
                         buffer_map(&file, owner.dli_fname, 0, (size_t)status.st_size);
    // A build that cannot be told from others must match none.
    text_format(device->build, sizeof device->build, "oneDNN %d.%d.%d, %zu bytes, %016llx",
                version->major, version->minor, version->patch, file.bytes,
                (unsigned long long)(is_read ? buffer_checksum(&file) : (uint64_t)clock_now_ns()));
    buffer_free(&file);
    return device->build;
}

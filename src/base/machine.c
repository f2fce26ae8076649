#include "base/machine.h"

#include <string.h>
#include <sys/utsname.h>

#include "base/file.h"

void machine_cpu_name(char *name, size_t size) {
    char line[256];
    struct utsname system;
    if (file_find_line("/proc/cpuinfo", "model name", line, sizeof line))
        text_copy(name, size, line + strspn(line, " \t:"));
    else
        text_copy(name, size, uname(&system) == 0 ? system.machine : "unknown");
}

double machine_cache_bytes(void) {
    enum { MOST_CACHES = 8 };
    double largest_kb = 0;
    for (int i = 0; i < MOST_CACHES; i++) {
        char path[64];
        text_format(path, sizeof path, "/sys/devices/system/cpu/cpu0/cache/index%d/size", i);
        const double kb = file_find_number(path, "", 0);
        largest_kb = kb > largest_kb ? kb : largest_kb;
    }
    return 1024 * largest_kb;
}

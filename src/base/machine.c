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

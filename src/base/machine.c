#include "base/machine.h"

#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "base/memory.h"

// -1 if the field is missing.
static long read_id(const char *cpuinfo, const char *field) {
    char line[64];
    return file_find_line(cpuinfo, field, line, sizeof line)
               ? strtol(line + strspn(line, " \t:"), NULL, 0)
               : -1;
}

// Linux gives an Arm core no name, only the numbers of its designer and its design.
static bool read_arm_core(const char *cpuinfo, char *name, size_t size) {
    static const struct {
        long implementer, part;
        const char *name;
    } cores[] = {
        {0x41, 0xD08, "Arm Cortex-A72"},  {0x41, 0xD0B, "Arm Cortex-A76"},
        {0x41, 0xD0C, "Arm Neoverse N1"}, {0x41, 0xD40, "Arm Neoverse V1"},
        {0x41, 0xD49, "Arm Neoverse N2"}, {0x41, 0xD4F, "Arm Neoverse V2"},
        {0x41, 0xD84, "Arm Neoverse V3"}, {0x41, 0xD8E, "Arm Neoverse N3"},
        {0x46, 0x001, "Fujitsu A64FX"},   {0xC0, 0xAC3, "AmpereOne"},
    };
    const long implementer = read_id(cpuinfo, "CPU implementer");
    const long part = read_id(cpuinfo, "CPU part");
    if (implementer < 0 || part < 0)
        return false;
    text_format(name, size, "AArch64 implementer 0x%02lx, part 0x%03lx", implementer, part);
    for (int i = 0; i < COUNT_OF(cores); i++) {
        if (cores[i].implementer == implementer && cores[i].part == part)
            text_copy(name, size, cores[i].name);
    }
    return true;
}

void machine_read_cpu_name(const char *cpuinfo, char *name, size_t size) {
    char line[256];
    struct utsname system;
    if (read_arm_core(cpuinfo, name, size))
        return;
    if (file_find_line(cpuinfo, "model name", line, sizeof line))
        text_copy(name, size, line + strspn(line, " \t:"));
    else
        text_copy(name, size, uname(&system) == 0 ? system.machine : "unknown");
}

void machine_cpu_name(char *name, size_t size) {
    machine_read_cpu_name("/proc/cpuinfo", name, size);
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

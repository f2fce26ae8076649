#include "backend/onednn/dispatch.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/memory.h"
#include "base/output.h"

void dispatch_start(struct device *device) {
    device->messages = output_open_scratch();
    if (device->messages && dup2(fileno(device->messages), STDOUT_FILENO) >= 0)
        setenv("ONEDNN_VERBOSE", "dispatch,check,profile_create", 1);
}

static void add_decline(struct declines *declines, const char *reason, const char *kernel) {
    struct decline *decline = declines->at;
    while (decline < declines->at + declines->count &&
           strncmp(decline->reason, reason, sizeof decline->reason - 1) != 0)
        decline++;
    if (decline == declines->at + COUNT_OF(declines->at))
        return;
    if (decline == declines->at + declines->count) {
        declines->count++;
        text_copy(decline->reason, sizeof decline->reason, reason);
        decline->is_routine =
            strstr(reason, " isa") || strstr(reason, "datatype") || strstr(reason, "data type");
    }
    char listed[sizeof decline->kernels + 4];
    char wanted[160];
    text_format(listed, sizeof listed, ", %s,", decline->kernels);
    text_format(wanted, sizeof wanted, ", %s,", kernel);
    if (!strstr(listed, wanted) && strlen(listed) + strlen(kernel) < sizeof decline->kernels)
        text_append(decline->kernels, sizeof decline->kernels, "%s%s",
                    *decline->kernels ? ", " : "", kernel);
}

// The rest of a line is PRIMITIVE[,ENGINE,PRIMITIVE,KERNEL and five more
// fields],REASON[,FILE:LINE]. ENGINE is cpu, gpu or gpu:N. Where no kernel is named, its source
// file stands in.
static void read_message(char *rest, struct declines *declines) {
    const char *kernel = "";
    text_next_field(&rest, ',');
    if (rest && (text_starts_with(rest, "cpu,") || text_starts_with(rest, "gpu,") ||
                 text_starts_with(rest, "gpu:"))) {
        for (int i = 0; i < 8; i++) {
            const char *field = text_next_field(&rest, ',');
            kernel = i == 2 && field ? field : kernel;
        }
    }
    if (!rest)
        return;
    char *place = strrchr(rest, ',');
    if (place && (strstr(place, ".cpp:") || strstr(place, ".hpp:"))) {
        *place++ = '\0';
        place = strrchr(place, '/') ? strrchr(place, '/') + 1 : place;
        place[strcspn(place, ".")] = '\0';
        kernel = *kernel ? kernel : place;
    }
    // Why a reference kernel declined says nothing of speed.
    if (!text_starts_with(kernel, "ref") && !text_starts_with(kernel, "ocl:ref"))
        add_decline(declines, rest, *kernel ? kernel : "unnamed");
}

void dispatch_take_declines(struct device *device, struct declines *declines) {
    static const char mark[] = ",create:dispatch,";
    *declines = (struct declines){0};
    if (!device->messages)
        return;
    fflush(stdout);
    const int descriptor = fileno(device->messages);
    const off_t size = lseek(descriptor, 0, SEEK_END);
    char *text = memory_new(size > 0 ? (size_t)size + 1 : 1, 1);
    const bool has_text = size > 0 && pread(descriptor, text, (size_t)size, 0) == size;
    for (char *cursor = has_text ? text : NULL; cursor;) {
        char *message = strstr(text_next_field(&cursor, '\n'), mark);
        if (message)
            read_message(message + strlen(mark), declines);
    }
    free(text);
    dispatch_forget_since(device, 0);
}

off_t dispatch_mark(struct device *device) {
    if (!device->messages)
        return 0;
    fflush(stdout);
    return lseek(fileno(device->messages), 0, SEEK_END);
}

void dispatch_forget_since(struct device *device, off_t mark) {
    if (!device->messages)
        return;
    fflush(stdout);
    if (ftruncate(fileno(device->messages), mark) == 0)
        lseek(fileno(device->messages), mark, SEEK_SET);
}

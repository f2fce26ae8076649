#include "backend/cuda/events.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"
#include "base/number.h"

// With many more behind a closed gate, the driver's queue could fill and block the host.
enum { MOST_QUEUED = 32 };

bool events_record(const struct device *device, int event, struct outcome *outcome) {
    return gpu_succeeded(cudaEventRecord(device->events[event], device->stream), "record an event",
                         outcome);
}

bool events_add_elapsed(const struct device *device, int from, int to, double *ms,
                        struct outcome *outcome) {
    float elapsed = 0;
    const cudaError_t status =
        cudaEventElapsedTime(&elapsed, device->events[from], device->events[to]);
    *ms += (double)elapsed;
    return gpu_succeeded(status, "read its clock", outcome);
}

static bool close_gate(const struct device *device, struct outcome *outcome) {
    device->gate->is_open = false;
    return gpu_launch(device, ENTRY_WAIT, 1, &device->gate_on_device, outcome);
}

bool events_surround(const struct device *device, const struct gpu_work *work, int64_t calls,
                     struct outcome *outcome) {
    const bool waits = !device->gate->has_timed_out;
    const bool is_queued =
        (!waits || close_gate(device, outcome)) && events_record(device, 0, outcome) &&
        work->queue(work->plan, calls, outcome) && events_record(device, EVENTS - 1, outcome);
    device->gate->is_open = true;
    const bool ok = is_queued && gpu_wait(device, outcome);
    if (waits && device->gate->has_timed_out)
        fprintf(stderr,
                "dnnprobe: warning: a launch blocked, so the time of %s includes launch latency\n",
                work->kernel);
    return ok;
}

bool events_time(const struct device *device, const struct gpu_work *work, int64_t calls,
                 double *elapsed_ms, struct outcome *outcome) {
    const int64_t most = MOST_QUEUED / work->launches;
    bool ok = true;
    *elapsed_ms = 0;
    for (int64_t left = calls; ok && left > 0; left -= most)
        ok = events_surround(device, work, number_min(left, most), outcome) &&
             events_add_elapsed(device, 0, EVENTS - 1, elapsed_ms, outcome);
    return ok;
}

// cudaMemcpy waits for the default stream, but not for ours. The pause is for any other. If the
// gate has timed out, the call has waited for our stream, and nothing is shown.
bool events_overtakes_stream(const struct device *device, const struct gpu_work *work,
                             double call_ms, const struct device_memory *output, bool *overtakes,
                             struct outcome *outcome) {
    enum { LEAST_PAUSE_MS = 2, MOST_PAUSE_MS = 400 }; // the gate times out after a second
    unsigned char *seen = memory_new(output->bytes, 1);
    device->gate->has_timed_out = false;
    bool ok = close_gate(device, outcome) && work->queue(work->plan, 1, outcome);
    poll(NULL, 0, (int)number_min(LEAST_PAUSE_MS + (int64_t)(2 * call_ms), MOST_PAUSE_MS));
    ok = ok && gpu_succeeded(cudaMemcpy(seen, output->data, output->bytes, cudaMemcpyDeviceToHost),
                             "copy a tensor", outcome);
    const bool has_changed = ok && memcmp(seen, output->ours, output->bytes) != 0;
    free(seen);
    device->gate->is_open = true;
    ok = gpu_finish(device, ok ? outcome : &(struct outcome){0}) && ok;
    *overtakes = has_changed && !device->gate->has_timed_out;
    device->gate->has_timed_out = false;
    return ok;
}

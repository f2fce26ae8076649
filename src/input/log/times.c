#include "input/log/times.h"

#include <stdlib.h>

#include "base/memory.h"
#include "base/number.h"
#include "base/random.h"
#include "base/vector.h"

static int64_t count_later(const struct times *times) {
    return times->calls - times->untimed_calls - times->first_calls;
}

void times_add(struct times *times, const struct step *call, double own_ms, int64_t process) {
    const int64_t earlier = count_later(times);
    times->calls++;
    times->total_ms += own_ms;
    if (!call->has_time) {
        times->untimed_calls++;
        return;
    }
    if (times->last_process != process) {
        times->last_process = process;
        times->first_calls++;
        times->first_ms += call->ms;
        return;
    }
    const int64_t place =
        earlier < MOST_KEPT_TIMES ? earlier : random_below(0, (uint64_t)earlier, earlier + 1);
    if (earlier < MOST_KEPT_TIMES)
        times->kept = memory_make_room(times->kept, earlier, sizeof *times->kept);
    if (place < MOST_KEPT_TIMES)
        times->kept[place] = (float)call->ms;
}

static int ascending(const void *a, const void *b) {
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

void times_settle(const struct times *times, struct logged_case *logged) {
    const int64_t count = number_min(count_later(times), MOST_KEPT_TIMES);
    const double first_calls = (double)times->first_calls;
    logged->calls = times->calls;
    logged->untimed_calls = times->untimed_calls;
    logged->total_ms = times->total_ms;
    logged->median_ms = times->first_calls ? times->first_ms / first_calls : 0;
    if (!count)
        return;
    qsort(times->kept, (size_t)count, sizeof *times->kept, ascending);
    logged->median_ms = ((double)times->kept[count / 2] + (double)times->kept[(count - 1) / 2]) / 2;
    logged->warm_up_ms = greater(times->first_ms - first_calls * logged->median_ms, 0);
}

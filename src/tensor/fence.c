#include "tensor/fence.h"

#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>

#include "base/bulk.h"
#include "base/error.h"

// A signal handler can reach nothing else.
static struct {
    const struct buffer *const *buffers;
    int count;
    size_t page;
    struct sigaction earlier;
    _Atomic int touched;
    int64_t offset;
} fences;

static void protect(const struct buffer *buffer, int protection) {
    unsigned char *fence = buffer_fence(buffer);
    if (fence)
        mprotect(fence, fences.page, protection); // NOLINT(bugprone-signal-handler): a system call
}

static void open_touched_fence(int number, siginfo_t *info, UNUSED void *context) {
    for (int i = 0; info->si_code == SEGV_ACCERR && i < fences.count; i++) {
        const struct buffer *buffer = fences.buffers[i];
        const unsigned char *fence = buffer_fence(buffer);
        if (!fence || (uintptr_t)info->si_addr - (uintptr_t)fence >= fences.page)
            continue;
        if (atomic_compare_exchange_strong(&fences.touched, &(int){-1}, i))
            fences.offset = (unsigned char *)info->si_addr - buffer->data;
        protect(buffer, PROT_READ | PROT_WRITE);
        return;
    }
    // Any other fault comes again on return. A signal that was sent does not.
    sigaction(number, &fences.earlier, NULL);
    if (info->si_code <= 0)
        raise(number);
}

void fence_raise(const struct buffer *const *buffers, int count) {
    fences.buffers = buffers;
    fences.count = count;
    fences.page = bulk_page_bytes();
    fences.touched = -1;
    sigaction(SIGSEGV,
              &(struct sigaction){.sa_sigaction = open_touched_fence, .sa_flags = SA_SIGINFO},
              &fences.earlier);
    for (int i = 0; i < count; i++)
        protect(buffers[i], PROT_NONE);
}

struct fence_touch fence_lower(void) {
    for (int i = 0; i < fences.count; i++)
        protect(fences.buffers[i], PROT_READ | PROT_WRITE);
    sigaction(SIGSEGV, &fences.earlier, NULL);
    return (struct fence_touch){fences.touched, fences.offset};
}

#include "base/bulk.h"

#include <malloc.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/memory.h"

enum { HUGE_PAGE = 2 << 20, MOST_KEPT = 256 << 20, LEAST_STRANDED = 16 << 20, MOST_BLOCKS = 128 };
#define REGION_BYTES ((size_t)1 << 36)

// Below this, malloc does as well. AddressSanitizer watches only malloc's blocks.
#ifdef __SANITIZE_ADDRESS__
#define LEAST_BYTES REGION_BYTES
#else
#define LEAST_BYTES ((size_t)64 << 10)
#endif

enum { ORDINARY, PROTECTABLE, TIMED, REGIONS };

// An allocator belongs to its process.
static struct region {
    bool is_tried;
    char *start;
    size_t usable; // the rest is only reserved
    struct {
        size_t start, end;
    } blocks[MOST_BLOCKS]; // in ascending order
    int count;
} regions[REGIONS];

static size_t round_up(size_t bytes, size_t multiple) {
    return (bytes + multiple - 1) / multiple * multiple;
}

// Under a limit on address space, a reservation would use it up.
static void reserve(struct region *region) {
    struct rlimit limit;
    region->is_tried = true;
    if (getrlimit(RLIMIT_AS, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY)
        return;
    char *start =
        mmap(NULL, REGION_BYTES + HUGE_PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return;
    region->start = start + (round_up((size_t)start, HUGE_PAGE) - (size_t)start);
    if (region == &regions[TIMED])
        madvise(region->start, REGION_BYTES, MADV_HUGEPAGE);
}

static void *take_first_gap(struct region *region, size_t bytes) {
    int place = 0;
    size_t start = 0;
    for (; place < region->count && region->blocks[place].start - start < bytes; place++)
        start = region->blocks[place].end;
    const size_t usable = round_up(start + bytes, HUGE_PAGE);
    if (!region->start || region->count == MOST_BLOCKS || usable > REGION_BYTES ||
        (usable > region->usable && mprotect(region->start + region->usable,
                                             usable - region->usable, PROT_READ | PROT_WRITE) != 0))
        return NULL;
    region->usable = usable > region->usable ? usable : region->usable;
    memmove(&region->blocks[place + 1], &region->blocks[place],
            (size_t)(region->count++ - place) * sizeof *region->blocks);
    region->blocks[place].start = start;
    region->blocks[place].end = start + bytes;
    return region->start + start;
}

size_t bulk_page_bytes(void) {
    return (size_t)sysconf(_SC_PAGESIZE);
}

static void *take(struct region *region, size_t bytes, size_t least_bytes) {
    void *block = NULL;
    if (bytes >= least_bytes && bytes < REGION_BYTES) {
#pragma omp critical(bulk)
        {
            if (!region->is_tried)
                reserve(region);
            block = take_first_gap(region, round_up(bytes, bulk_page_bytes()));
        }
    }
    return block || posix_memalign(&block, bulk_page_bytes(), bytes ? bytes : 1) == 0 ? block
                                                                                      : NULL;
}

void *bulk_new(size_t bytes) {
    return take(&regions[ORDINARY], bytes, LEAST_BYTES);
}

void *bulk_require(size_t count, size_t size) {
    void *block = count <= SIZE_MAX / size ? bulk_new(count * size) : NULL;
    return block ? block : memory_resize(NULL, count, size);
}

void *bulk_new_protectable(size_t bytes) {
    return take(&regions[PROTECTABLE], bytes, 1);
}

void *bulk_new_timed(size_t bytes) {
    return take(&regions[TIMED], bytes, LEAST_BYTES);
}

// Releases the pages after the last block, but for the first `kept` bytes of the region.
static void trim(struct region *region, size_t kept) {
    const size_t used =
        round_up(region->count ? region->blocks[region->count - 1].end : 0, HUGE_PAGE);
    const size_t end = used > kept ? used : kept;
    if (end < region->usable &&
        madvise(region->start + end, region->usable - end, MADV_DONTNEED) == 0)
        region->usable = end;
}

static struct region *region_of(const void *block) {
    for (struct region *region = regions; region < regions + REGIONS; region++) {
        if (region->start && (size_t)block - (size_t)region->start < REGION_BYTES)
            return region;
    }
    return NULL;
}

void bulk_free(void *block) {
    struct region *region = region_of(block);
    if (!region) {
        free(block);
        return;
    }
    const size_t start = (size_t)block - (size_t)region->start;
#pragma omp critical(bulk)
    {
        int place = 0;
        while (region->blocks[place].start != start)
            place++;
        memmove(&region->blocks[place], &region->blocks[place + 1],
                (size_t)(--region->count - place) * sizeof *region->blocks);
        if (!region->count)
            trim(region, MOST_KEPT);
    }
}

void bulk_keep_freed(void) {
#ifdef M_MMAP_MAX
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, MOST_KEPT);
#endif
}

// glibc looks for a free block that is larger than an aligned request. The one that the same
// request has just left may be too small, and then the heap grows again.
void bulk_release_stranded(void) {
#ifdef M_MMAP_MAX
    static const char *earlier_end;
    if (earlier_end && (const char *)sbrk(0) - earlier_end >= LEAST_STRANDED)
        malloc_trim(MOST_KEPT);
    earlier_end = sbrk(0);
#endif
}

// glibc fills new blocks with the complement of the value's low byte. Bytes of 0xFF are a NaN.
void bulk_fill_new_blocks(enum heap_fill fill) {
    mallopt(M_PERTURB, fill == HEAP_POISONED ? 0x100 : fill == HEAP_ZEROED ? 0xFF : 0);
}

void bulk_release_freed(void) {
#pragma omp critical(bulk)
    for (int i = 0; i < REGIONS; i++)
        trim(&regions[i], 0);
#ifdef M_MMAP_MAX
    malloc_trim(0);
#endif
}

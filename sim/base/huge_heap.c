#define _DEFAULT_SOURCE /* NOLINT: the C library's own switch for madvise */

#include "base/huge_heap.h"

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>

void *huge_heap_prepare(void)
{
#if defined(__GLIBC__) && defined(MADV_HUGEPAGE)
    const size_t huge_page = (size_t)2 << 20;
    /* Once a mapped block is freed, glibc takes smaller ones from the heap, and keeps them there.
     */
    void *volatile mapped = malloc(3 * huge_page + huge_page / 2);
    free(mapped);
    char *heap = malloc(3 * huge_page);
    if (!heap)
        return NULL;
    size_t unaligned = huge_page - (uintptr_t)heap % huge_page;
    madvise(heap + unaligned, 2 * huge_page, MADV_HUGEPAGE);
    /* The part before the first huge page stays taken, and the rest goes back to be used. */
    char *kept = realloc(heap, unaligned);
    return kept ? kept : heap;
#else
    return NULL;
#endif
}

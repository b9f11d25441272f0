"""Portable forms of the machine-level operations that the native modules need."""

from libc.stdint cimport uint8_t, uint64_t


cdef extern from *:
    """
    #include <stdint.h>
    #include <string.h>
    #if defined(_MSC_VER)
    #include <intrin.h>
    static inline int bits_lowest(uint64_t x) {
        unsigned long i; _BitScanForward64(&i, x); return (int)i;
    }
    #if defined(_M_X64)
    #define bits_prefetch(p) _mm_prefetch((const char *)(p), _MM_HINT_T0)
    #else
    #define bits_prefetch(p) __prefetch(p)
    #endif
    #else
    #define bits_lowest __builtin_ctzll
    #define bits_prefetch __builtin_prefetch
    #endif
    static inline CYTHON_UNUSED uint64_t bits_load(const uint8_t *p) {
        uint64_t x; memcpy(&x, p, 8);
    #if defined(__BYTE_ORDER__) && __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__
        x = __builtin_bswap64(x);
    #endif
        return x;
    }
    #if defined(__linux__)
    #include <sys/mman.h>
    #endif
    static inline CYTHON_UNUSED void bits_huge_pages(void *p, size_t size) {
    #if defined(MADV_HUGEPAGE)
        size_t skip = -(uintptr_t)p % 65536;
        if (size >= 1 << 22) madvise((char *)p + skip, size - 65536, MADV_HUGEPAGE);
    #else
        (void)p, (void)size;
    #endif
    }
    """
    # Eight bytes from any address, the first in the lowest place.
    uint64_t load_word "bits_load"(const uint8_t *address) noexcept nogil
    void advise_huge_pages "bits_huge_pages"(void *address, size_t size) noexcept nogil
    int lowest_bit "bits_lowest"(uint64_t nonzero) noexcept nogil
    void prefetch "bits_prefetch"(const void *address) noexcept nogil

/* Finds the kernel sets that both the processor and the operating system support. */
#include "kernels.h"

extern const fwv_kernels fwv_avx512, fwv_avx2, fwv_neon, fwv_blas;

#if defined(FWV_X86) && defined(_MSC_VER)
static int cpuid_bit(int leaf, int word, int bit) {
    int words[4];
    __cpuidex(words, leaf, 0);
    return words[word] >> bit & 1;
}
static int system_saves(unsigned registers) {
    return cpuid_bit(1, 2, 27) && (_xgetbv(0) & registers) == registers;
}
static int has_avx2(void) { return system_saves(0x06) && cpuid_bit(1, 2, 12) && cpuid_bit(7, 1, 5); }
static int has_avx512(void) { return system_saves(0xE6) && cpuid_bit(7, 1, 16); }
#elif defined(FWV_X86)
/* The builtin also checks that the system saves the wide registers. */
static int has_avx2(void) { return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"); }
static int has_avx512(void) { return __builtin_cpu_supports("avx512f"); }
#endif

const fwv_kernels *const *fwv_supported_kernels(void) {
    static const fwv_kernels *sets[4];
    int count = 0;
#if defined(FWV_X86)
    if (has_avx512()) sets[count++] = &fwv_avx512;
    if (has_avx2()) sets[count++] = &fwv_avx2;
#elif defined(FWV_ARM)
    sets[count++] = &fwv_neon;
#endif
    sets[count] = &fwv_blas;
    return sets;
}

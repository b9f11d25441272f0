from libc.stdint cimport uint32_t, uint64_t


cdef inline uint64_t skipped(uint64_t state, uint64_t draws) noexcept nogil:
    """The state that so many calls of `next_random` lead to."""
    return state + draws * 0x9E3779B97F4A7C15ULL


cdef inline uint64_t next_random(uint64_t *state) noexcept nogil:
    """SplitMix64 (Steele, Lea and Flood, 2014). Only the addition is sequential."""
    state[0] = skipped(state[0], 1)
    cdef uint64_t bits = state[0]
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ULL
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBULL
    return bits ^ (bits >> 31)


cdef inline uint32_t below(uint64_t bits, uint32_t limit) noexcept nogil:
    """A number under `limit`, from the high half of `bits`."""
    return <uint32_t>(((bits >> 32) * limit) >> 32)


cdef inline uint32_t draw_alias(
    const uint32_t *table, uint32_t size, uint64_t bits
) noexcept nogil:
    """A draw from an alias table, whose entries are pairs of a threshold and an alias."""
    cdef size_t entry = below(bits, size)
    # A mask, since compilers turn the plain choice into a branch that cannot be predicted.
    cdef uint32_t aliased = -<uint32_t>(<uint32_t>bits >= table[2 * entry])
    return <uint32_t>entry ^ ((<uint32_t>entry ^ table[2 * entry + 1]) & aliased)

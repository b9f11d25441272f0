"""Counts co-occurrences one word at a time, through an index of where each word occurs.

A word's whole row is summed in one dense array that stays in cache (Gustavson, 1978), so no pair
is ever hashed, stored or sorted; only finished cells are. Words are known here by their slots:
``group * group_size + place in the group``.
"""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from libc.float cimport FLT_MIN
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memcpy

from fastwv._native.bits cimport prefetch

import numpy as np


cdef enum:
    BOUNDARY = -1
    PREFETCH_DISTANCE = 12
    TOKENS_BETWEEN_SIGNALS = 1 << 22


# Part of a cell's count. The key is word << 16 | context, by their places in their groups.
cdef packed struct Entry:
    uint32_t key
    double count


ENTRY = np.dtype([("key", np.uint32), ("count", np.float64)])


@cython.final
cdef class Stretch:
    """As much of a corpus as is counted at once: its known words, and where each occurs."""

    cdef const int32_t[::1] slot_of
    cdef Py_ssize_t groups, group_size, window, room
    cdef bint by_distance
    # Slots, with a boundary around each sentence. Those before `fresh` end the previous stretch.
    cdef int32_t[::1] text
    cdef Py_ssize_t size, fresh
    # Slot s occurs at positions[starts[s] : starts[s + 1]].
    cdef uint32_t[::1] starts, positions
    cdef double[::1] weights

    def __init__(
        self, Py_ssize_t words, Py_ssize_t groups, Py_ssize_t window, bint by_distance,
        Py_ssize_t room,
    ):
        self.groups, self.group_size = groups, (words + groups - 1) // groups
        if not (0 < self.group_size <= 1 << 16 and window > 0 and room > 1):
            raise ValueError("the groups, window or room are out of range")
        rows = np.arange(words, dtype=np.int32)
        self.slot_of = rows % groups * self.group_size + rows // groups
        self.window, self.by_distance, self.room = window, by_distance, room
        self.begin(np.empty(0, np.int32))

    cdef begin(self, const int32_t[::1] carried):
        self.positions = None
        self.size = self.fresh = 1 + carried.shape[0]
        self.text = np.empty(self.size + self.room + 1, np.int32)
        self.text[0] = BOUNDARY
        self.text[1 : self.size] = carried

    def advance(self):
        """Make room, keeping the last window of an unfinished sentence."""
        cdef Py_ssize_t first = self.size
        while self.size - first < self.window and self.text[first - 1] != BOUNDARY:
            first -= 1
        carried = np.array(self.text[first : self.size])
        self.text = None
        self.begin(carried)

    def take(self, piece, int64_t token):
        """Append a piece from `token` on, until there is no room; return where that was."""
        cdef const int32_t[::1] ids = piece.ids, rows = piece.rows
        cdef const int64_t[::1] offsets = piece.offsets
        if token < 0 or not offsets.shape[0] or offsets[offsets.shape[0] - 1] != ids.shape[0]:
            raise ValueError("the sentence offsets do not fit the piece")
        cdef Py_ssize_t sentence = np.searchsorted(piece.offsets, token, side="right")
        cdef Py_ssize_t size = self.size, full = self.fresh + self.room - 1
        cdef int32_t *text = &self.text[0]
        cdef int64_t end, pause
        cdef uint32_t token_id, row
        self.positions = None
        while sentence < offsets.shape[0] and size < full:
            pause = token + TOKENS_BETWEEN_SIGNALS
            with nogil:
                while sentence < offsets.shape[0] and size < full and token < pause:
                    end = min(offsets[sentence], ids.shape[0], pause, token + full - size)
                    while token < end:
                        token_id = ids[token]
                        row = rows[token_id] if token_id < rows.shape[0] else -1
                        if row < self.slot_of.shape[0]:
                            text[size] = self.slot_of[row]
                            size += 1
                        token += 1
                    if token >= min(offsets[sentence], ids.shape[0]):
                        text[size] = BOUNDARY
                        size += text[size - 1] != BOUNDARY
                        sentence += 1
            self.size = size
            PyErr_CheckSignals()
        return token

    def index(self):
        """Find where each word occurs, which a `RowCounter` needs."""
        cdef Py_ssize_t i, first, size = self.size
        cdef int32_t *text = &self.text[0]
        text[size] = BOUNDARY
        # Shifted by two, so that filling moves each start into place, and a boundary has a list.
        cdef uint32_t[::1] ends = np.zeros(self.groups * self.group_size + 3, np.uint32)
        with nogil:
            for i in range(size):
                ends[text[i] + 3] += 1
            for i in range(1, ends.shape[0]):
                ends[i] += ends[i - 1]
        cdef uint32_t[::1] positions = np.zeros(size + PREFETCH_DISTANCE, np.uint32)
        for first in range(0, size, <Py_ssize_t>TOKENS_BETWEEN_SIGNALS):
            with nogil:
                for i in range(first, min(first + TOKENS_BETWEEN_SIGNALS, size)):
                    if i + PREFETCH_DISTANCE < size:
                        prefetch(&positions[ends[text[i + PREFETCH_DISTANCE] + 2]])
                    positions[ends[text[i] + 2]] = <uint32_t>i
                    ends[text[i] + 2] += 1
            PyErr_CheckSignals()
        self.starts, self.positions = ends[1:], positions

        # Multiples of 2^-32, whose sums are exact, and so the same however the corpus is cut.
        distances = np.arange(min(self.window, size) + 1).clip(1)
        self.weights = np.rint(2.0**32 / distances ** self.by_distance) / 2.0**32


@cython.final
cdef class RowCounter:
    """One worker's means of counting rows of the matrix. Of a symmetric one, it leaves out the
    tiles below the diagonal.
    """

    cdef Stretch stretch
    cdef bint symmetric
    cdef char stopped
    cdef double[::1] sums
    # The cells found so far, word by word.
    cdef uint32_t[::1] contexts
    cdef double[::1] counts

    def __init__(self, Stretch stretch not None, bint symmetric, Py_ssize_t cells_at_once):
        cdef Py_ssize_t slots = stretch.groups * stretch.group_size
        self.stretch, self.symmetric = stretch, symmetric
        self.sums = np.zeros(slots)
        self.contexts = np.empty(max(cells_at_once, 1) + slots + 1, np.uint32)
        self.counts = np.empty(self.contexts.shape[0])

    def stop(self):
        """Make a `count` under way in another thread, and every later one, return at once."""
        self.stopped = True

    def count(self, Py_ssize_t group, Py_ssize_t first):
        """Count a group's words from its place `first` on, as many as fit.

        Returns the next place, the entries, and where those of each group of contexts begin.
        """
        cdef Stretch stretch = self.stretch
        cdef Py_ssize_t size = stretch.group_size, place = first, found = 0, i
        if stretch.positions is None or not (0 <= group < stretch.groups and 0 <= first < size):
            raise ValueError("the stretch has no index, or no such word")
        cdef Py_ssize_t enough = self.contexts.shape[0] - self.sums.shape[0] - 1
        cdef Py_ssize_t unwanted = group * size if self.symmetric else 0
        cdef int64_t[::1] row_ends = np.empty(size, np.int64)
        bounds_array = np.zeros(stretch.groups + 2, np.int64)
        cdef int64_t[::1] bounds = bounds_array
        with nogil:
            # A sum that does not start from zero is never noticed.
            for i in range(self.sums.shape[0]):
                self.sums[i] = i < unwanted
            while place < size and found < enough:
                found = self.count_row(group * size + place, found)
                row_ends[place] = found
                place += 1
            for i in range(found):
                bounds[self.contexts[i] // <uint32_t>size + 2] += 1
            for i in range(1, bounds.shape[0]):
                bounds[i] += bounds[i - 1]

        entries_array = np.empty(found, ENTRY)
        cdef Entry[::1] entries = entries_array
        cdef Py_ssize_t word, start = 0
        cdef uint32_t other
        with nogil:
            for word in range(first, place):
                for i in range(start, row_ends[word]):
                    other = self.contexts[i] // <uint32_t>size
                    entries[bounds[other + 1]] = Entry(
                        <uint32_t>(word << 16 | (self.contexts[i] - other * size)), self.counts[i]
                    )
                    bounds[other + 1] += 1
                start = row_ends[word]
        return place, entries_array, bounds_array[: stretch.groups + 1]

    cdef Py_ssize_t count_row(self, Py_ssize_t slot, Py_ssize_t first) noexcept nogil:
        """Put a word's cells from `first` on, and return where they end."""
        cdef const int32_t *text = &self.stretch.text[0]
        cdef const uint32_t *positions = &self.stretch.positions[0]
        cdef const double *weights = &self.stretch.weights[0]
        cdef Py_ssize_t reach = self.stretch.weights.shape[0] - 1, fresh = self.stretch.fresh
        cdef Py_ssize_t near = min(reach, 12), i, centre
        cdef double *sums = &self.sums[0]
        cdef uint32_t *contexts = &self.contexts[0]
        cdef uint32_t *end = contexts + first
        cdef const int32_t *later
        for i in range(self.stretch.starts[slot], self.stretch.starts[slot + 1]):
            if (<volatile char *>&self.stopped)[0]:
                break
            later = text + positions[i + PREFETCH_DISTANCE]
            prefetch(later - near)
            prefetch(later)
            prefetch(later + near)
            centre = positions[i]
            # A pair belongs to the stretch in which its later word is fresh.
            end = add_side(text + centre, 1, max(fresh - centre, 1), reach, weights, sums, end)
            if self.symmetric and centre >= fresh:
                end = add_side(text + centre, -1, 1, reach, weights, sums, end)
        for i in range(first, end - contexts):
            self.counts[i] = sums[contexts[i]]
            sums[contexts[i]] = 0
        return end - contexts


cdef inline uint32_t *add_side(
    const int32_t *centre, Py_ssize_t direction, Py_ssize_t nearest, Py_ssize_t farthest,
    const double *weights, double *sums, uint32_t *newcomers,
) noexcept nogil:
    """Add half a window to the sums, and list the contexts met for the first time."""
    cdef Py_ssize_t distance, context
    cdef uint64_t bits
    for distance in range(nearest, farthest + 1):
        context = centre[direction * distance]
        if context == BOUNDARY:
            break
        memcpy(&bits, sums + context, sizeof(bits))  # An integer is quicker to test for zero.
        newcomers[0] = <uint32_t>context
        newcomers += bits == 0
        sums[context] += weights[distance]
    return newcomers


def make_tile(Entry[::1] entries not None, Py_ssize_t group_size):
    """Sum the entries, which are sorted in place, into cells: key << 32 | a float32's bits.

    A count too small for a float32 leaves no cell; one too large becomes infinite.
    """
    cdef Py_ssize_t count = entries.shape[0], i, size = 0
    cdef Entry[::1] spare = np.empty(count, ENTRY)
    cdef int64_t[:, ::1] starts = np.zeros((2, group_size + 1), np.int64)
    cdef bint outside = False
    with nogil:
        for i in range(count):
            outside = max(entries[i].key >> 16, entries[i].key & 0xFFFF) >= group_size
            if outside:
                break
            starts[0, (entries[i].key & 0xFFFF) + 1] += 1
            starts[1, (entries[i].key >> 16) + 1] += 1
        if count and not outside:
            sort_by_half(&entries[0], &spare[0], count, 0, &starts[0, 0], group_size)
            sort_by_half(&spare[0], &entries[0], count, 16, &starts[1, 0], group_size)
    if outside:
        raise ValueError("an entry lies outside its tile")

    cdef uint64_t *cells = <uint64_t *>&spare[0] if count else NULL
    cdef double total = 0
    cdef float rounded
    cdef uint32_t bits
    with nogil:
        for i in range(count):
            total += entries[i].count
            if i + 1 == count or entries[i + 1].key != entries[i].key:
                rounded, total = <float>total, 0
                memcpy(&bits, &rounded, sizeof(bits))
                cells[size] = <uint64_t>entries[i].key << 32 | bits
                size += rounded >= FLT_MIN
    return np.frombuffer(spare.base, np.uint64, size).copy()


cdef inline void sort_by_half(
    const Entry *entries, Entry *result, Py_ssize_t count, int shift, int64_t *starts,
    Py_ssize_t group_size,
) noexcept nogil:
    cdef Py_ssize_t i, place
    for i in range(group_size):
        starts[i + 1] += starts[i]
    for i in range(count):
        place = entries[i].key >> shift & 0xFFFF
        result[starts[place]] = entries[i]
        starts[place] += 1

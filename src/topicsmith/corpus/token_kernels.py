"""Loops over every token of a corpus. Document `d` is `ids[starts[d] : starts[d + 1]]`."""

from typing import Any

from topicsmith.numerics.declare import kernel
from topicsmith.numerics.masks import lowest_bit


@kernel
def renumber(ids: Any, starts: Any, numbers: Any, new_ids: Any, new_starts: Any) -> int:
    """Tokens whose new number is negative are dropped. Returns how many are left."""
    n_kept = new_starts[0] = 0
    for doc in range(len(starts) - 1):
        for i in range(starts[doc], starts[doc + 1]):
            new_ids[n_kept] = number = numbers[ids[i]]
            n_kept += number >= 0
        new_starts[doc + 1] = n_kept
    return n_kept


@kernel
def expand(ids: Any, starts: Any, words: Any, bounds: Any, new_ids: Any, new_starts: Any) -> int:
    """Replace each token `t` by `words[bounds[t] : bounds[t + 1]]`, and return how many result.

    Only `new_starts` are written if `new_ids` is empty. Otherwise it needs one spare place.
    """
    n_found = new_starts[0] = 0
    for doc in range(len(starts) - 1):
        for i in range(starts[doc], starts[doc + 1]):
            first, last = bounds[ids[i]], bounds[ids[i] + 1]
            if len(new_ids):
                # Most give one word or none, and no branch could foretell which.
                new_ids[n_found] = words[min(first, len(words) - 1)]
                k = 1
                while k < last - first:
                    new_ids[n_found + k] = words[first + k]
                    k += 1
            n_found += last - first
        new_starts[doc + 1] = n_found
    return n_found


@kernel
def count(ids: Any, starts: Any, tallies: Any) -> None:
    """Add to each word's row: its tokens, its documents, and the last of those from 1."""
    for doc in range(1, len(starts)):
        for i in range(starts[doc - 1], starts[doc]):
            word = ids[i]
            tallies[word, 0] += 1
            tallies[word, 1] += tallies[word, 2] != doc
            tallies[word, 2] = doc


@kernel
def bag(
    ids: Any, starts: Any, tallies: Any, bits: Any, words: Any, repeats: Any, new_starts: Any
) -> int:
    """Write each document's distinct `words`, in order, and return how many there are in all.

    `bits` has a bit for each word that is tallied, and then one for each 64 of those.
    """
    n_found = new_starts[0] = 0
    upper = len(tallies) // 64 + 1
    for doc in range(len(starts) - 1):
        for i in range(starts[doc], starts[doc + 1]):
            tallies[ids[i]] += 1
            bits[ids[i] >> 6] |= 1 << (ids[i] & 63)
            bits[upper + (ids[i] >> 12)] |= 1 << (ids[i] >> 6 & 63)
        for high in range(upper, len(bits)):
            while bits[high]:
                low = (high - upper) * 64 + lowest_bit(bits[high])
                word = low * 64 + lowest_bit(bits[low])
                words[n_found], repeats[n_found], tallies[word] = word, tallies[word], 0
                n_found += 1
                bits[low] &= bits[low] - 1
                bits[high] &= bits[high] - (bits[low] == 0)
        new_starts[doc + 1] = n_found
    return n_found

"""Searching for the number of topics, with few fits."""

from collections.abc import Callable

PRICE = 0.0025  # what a topic must add, as a share of the largest gain over the baseline
_FIRST = 10
_CLOSE = 1.15  # sizes within this ratio are not worth telling apart


def search(gain_of: Callable[[int], float], least: int, most: int) -> int:
    """The size whose gain over the baseline is best, once its topics are paid for.

    One topic is the baseline. Sizes double while that pays, and then the gaps beside the best
    are halved.
    """
    gains = {least: 0.0 if least == 1 else gain_of(least)}
    while True:
        price = PRICE * max(0, *gains.values())
        best = max(sorted(gains), key=lambda size: gains[size] - price * size)
        size = _next_size(gains, best, price, most)
        if size is None:
            return best
        gains[size] = gain_of(size)


def _next_size(gains: dict[int, float], best: int, price: float, most: int) -> int | None:
    below = max((size for size in gains if size < best), default=best)
    above = min((size for size in gains if size > best), default=None)
    if above is None and best < most:
        return min(max(2 * best, _FIRST), most)
    gaps = [(below, best)]
    # On a plateau no size in between can pay for itself.
    if above is not None and abs(gains[above] - gains[best]) >= 2 * price:
        gaps.append((best, above))
    wide = [(low, high) for low, high in gaps if high > max(low + 1, _CLOSE * low)]
    if not wide:
        return None
    low, high = max(wide, key=lambda gap: gap[1] / gap[0])
    return max(round((low * high) ** 0.5), low + 1)

"""Run a shop for twelve days. Each morning you order loaves, and then a random number sell.

A delivery has a fixed cost, unsold loaves cost money overnight, and each customer turned away
costs goodwill. Trade is slow, usual or brisk, and tends to stay as it was.

    chancezero train alphazero game=shop:Shop stop.minutes=2 --run runs/shop
    python exact_score.py shop:Shop runs/shop
"""

from math import comb

import chancezero

DAYS, SHELF, CUSTOMERS = 12, 12, 8
PRICE, COST, DELIVERY, STORAGE, GOODWILL = 5, 2, 6, 0.5, 2
CHANCE_TO_BUY = (0.15, 0.4, 0.7)  # of each customer, by the state of trade
TRENDS = ((0.7, 0.3, 0), (0.2, 0.6, 0.2), (0, 0.3, 0.7))


class Shop(chancezero.Game):
    """A state is (days left, stock, trade, yesterday's takings). Rewards come with moves, so the
    next morning's move banks the takings, and a last move closes the shop."""

    action_names = tuple(range(SHELF + 1))

    def start(self, seed):
        return DAYS, 0, 1, 0

    def actions(self, state):
        days, stock, _, _ = state
        return range(SHELF - stock + 1) if days > 0 else range(days + 1)

    def apply(self, state, action):
        days, stock, trade, takings = state
        bill = COST * action + DELIVERY * (action > 0)
        return (days, stock + action, trade), takings - bill

    def outcomes(self, afterstate):
        days, stock, trade = afterstate
        if not days:
            return [((-1, 0, 0, 0), 1)]
        found, buys = [], CHANCE_TO_BUY[trade]
        for demand in range(CUSTOMERS + 1):
            chance = comb(CUSTOMERS, demand) * buys**demand * (1 - buys) ** (CUSTOMERS - demand)
            sold = min(demand, stock)
            takings = PRICE * sold - STORAGE * (stock - sold) - GOODWILL * (demand - sold)
            for after, share in enumerate(TRENDS[trade]):
                if share:
                    found.append(((days - 1, stock - sold, after, takings), chance * share))
        return found

    def encode(self, afterstate):
        days, stock, trade = afterstate
        return [days / DAYS, days == 0, stock / SHELF, *(trade == each for each in range(3))]

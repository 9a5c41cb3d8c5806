// Exact values by trying everything, for positions a few moves from the end.
#pragma once

#include <algorithm>
#include <array>

#include "games/game.hpp"
#include "search/values.hpp"

namespace chancezero {

// NOLINTBEGIN(misc-no-recursion)
template <Game G>
double exact_q(const G& game, const Move<typename G::Afterstate>& move) {
  const auto outcomes = game.outcomes(move.afterstate);
  double total = move.reward;
  for (int index = 0; index < outcomes.size(); ++index) {
    const auto state = outcomes.state(index);
    const Mask<G> legal = game.legal(state);
    double best = legal != 0 ? kIllegal : 0;
    for_each_action(legal, [&](Action action) {
      best = std::max(best, exact_q(game, game.apply(state, action)));
    });
    total += outcomes.probability(index) * best;
  }
  return total;
}
// NOLINTEND(misc-no-recursion)

// kIllegal for an illegal action.
template <Game G>
std::array<float, G::kActions> solve(const G& game, const typename G::State& state) {
  std::array<float, G::kActions> q;
  q.fill(kIllegal);
  for_each_move(game, state, [&](Action action, const auto& move) {
    q[action] = static_cast<float>(exact_q(game, move));
  });
  return q;
}

}  // namespace chancezero

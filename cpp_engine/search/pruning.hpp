// Which moves a depth search leaves out on the word of the model's policy.
#pragma once

#include <algorithm>
#include <cstddef>
#include <span>

#include "games/game.hpp"
#include "search/values.hpp"

namespace chancezero {

struct Pruning {
  // The risk of dying at which `share` holds as it is. Nearly all that a search gains, it gains in
  // danger, so it looks at more moves there and at fewer on a safe board.
  static constexpr float kUsualRisk = 0.1F;

  float share = 0;        // a move needs this share of the likeliest move's prior
  bool survival = false;  // the values are chances of surviving

  // The moves of the best value are always among them.
  template <std::size_t Actions>
  [[nodiscard]] MaskOf<Actions> kept(std::span<const float, Actions> q,
                                     std::span<const float, Actions> prior,
                                     MaskOf<Actions> legal) const {
    if (share == 0 || legal == 0) return legal;
    const auto values = masked(q, legal);
    const float stake = survival ? (1 - best_of(values)) / kUsualRisk : 1;
    const float least = share * std::ranges::max(prior);
    MaskOf<Actions> found = 0;
    for (std::size_t action = 0; action < Actions; ++action) {
      add_bit(found, action, stake * prior[action] >= least);
    }
    return (found & legal) | leaders(values, legal);
  }
};

}  // namespace chancezero

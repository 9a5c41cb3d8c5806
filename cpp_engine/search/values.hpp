// Arrays with a value for each action. These run once or more a simulation on unpredictable data,
// so they are written without branches.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <limits>
#include <span>

#include "games/game.hpp"

namespace chancezero {

constexpr float kIllegal = -std::numeric_limits<float>::infinity();

inline float sigmoid(float logit) { return 1 / (1 + std::exp(-logit)); }

// The finite `values`, with kIllegal for each illegal action.
template <std::size_t Actions>
std::array<float, Actions> masked(std::span<const float, Actions> values, MaskOf<Actions> legal) {
  static constexpr std::array<float, 2> kPenalty{kIllegal, 0};
  std::array<float, Actions> result;
  for (std::size_t action = 0; action < Actions; ++action) {
    result[action] = values[action] + kPenalty[has_bit(legal, action) ? 1 : 0];
  }
  return result;
}

template <std::size_t Actions>
float best_of(const std::array<float, Actions>& values) {
  float best = values[0];
  for (const float value : values) best = std::max(best, value);
  return best;
}

// The legal actions that share the best of the masked `values`. Never none, even after an overflow.
template <std::size_t Actions>
MaskOf<Actions> leaders(const std::array<float, Actions>& values, MaskOf<Actions> legal) {
  const float best = best_of(values);
  MaskOf<Actions> found = 0;
  for (std::size_t action = 0; action < Actions; ++action) {
    add_bit(found, action, values[action] == best);
  }
  found &= legal;
  return found != 0 ? found : legal;
}

}  // namespace chancezero

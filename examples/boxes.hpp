// Roll a die three times, and write each roll in a free box. Box n pays n + 1 times its roll.
#include "games/game.hpp"

using namespace chancezero;

struct Game {
  struct State {
    std::uint8_t free, roll;  // `free` has a bit a box
    bool operator==(const State&) const = default;
  };
  struct Afterstate : State {};

  static constexpr int kActions = 3;
  State start(Rng& rng) const { return {0b111, std::uint8_t(1 + rng.below(6))}; }
  std::uint32_t legal(State state) const { return state.free; }

  Move<Afterstate> apply(State state, Action box) const {
    return {{{std::uint8_t(state.free ^ (1 << box)), 0}}, float((box + 1) * state.roll)};
  }

  std::vector<std::pair<State, double>> outcomes(Afterstate after) const {
    std::vector<std::pair<State, double>> rolls;
    for (std::uint8_t roll = 1; roll <= 6; ++roll) rolls.push_back({{after.free, roll}, 1.0 / 6});
    return rolls;
  }

  static constexpr int kActiveFeatures = 1, kFeatures = 8;
  void encode(Afterstate after, std::span<Feature, kActiveFeatures> features) const {
    features[0] = after.free;
  }
};

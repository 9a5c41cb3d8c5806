// A small example of a built-in game. Roll a die four times, and write each roll in a free box
// before the next. Box n pays n times its roll.
#pragma once

#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "games/game.hpp"
#include "games/text.hpp"

namespace chancezero::dice {

class Game {
  static constexpr int kBoxes = 4;
  static constexpr int kFaces = 6;
  static constexpr std::uint8_t kAllBoxes = (1 << kBoxes) - 1;

 public:
  // Only what matters to the rest of the game: the points made are not part of a position.
  struct State {
    std::uint8_t free;  // a bit a box
    std::uint8_t roll;  // 0 once no box is free
    bool operator==(const State&) const = default;
  };
  struct Afterstate {
    std::uint8_t free;
    bool operator==(const Afterstate&) const = default;
  };

  struct Outcomes {
    std::uint8_t free;
    [[nodiscard]] int size() const { return free != 0 ? kFaces : 1; }
    [[nodiscard]] double probability(int /*index*/) const { return 1.0 / size(); }
    [[nodiscard]] State state(int index) const {
      return {free, static_cast<std::uint8_t>(free != 0 ? index + 1 : 0)};
    }
  };

  // Rules
  static constexpr int kActions = kBoxes;
  State start(Rng& rng) const { return draw({kAllBoxes}, rng); }
  [[nodiscard]] ActionMask legal(State state) const { return state.free; }
  [[nodiscard]] int moves_left(State state) const { return count_bits(state.free); }
  [[nodiscard]] Move<Afterstate> apply(State state, Action box) const {
    return {{static_cast<std::uint8_t>(state.free & ~(1U << box))},
            static_cast<float>((box + 1) * state.roll)};
  }
  [[nodiscard]] Outcomes outcomes(Afterstate afterstate) const { return {afterstate.free}; }
  State draw(Afterstate afterstate, Rng& rng) const {
    return outcomes(afterstate).state(rng.below(outcomes(afterstate).size()));
  }
  [[nodiscard]] bool valid(Afterstate afterstate) const { return afterstate.free <= kAllBoxes; }
  [[nodiscard]] bool valid(State state) const {
    return state.free <= kAllBoxes && state.roll <= kFaces &&
           (state.free == 0) == (state.roll == 0);
  }

  // Text: "x . . x | 5" has boxes 1 and 4 taken, and a 5 to write.
  static std::string name() { return "dice"; }
  static std::string description() { return "An example: write four rolls in four boxes."; }
  static std::vector<std::string> action_names() { return {"1", "2", "3", "4"}; }
  [[nodiscard]] std::string format(Afterstate afterstate) const {
    std::string text;
    for (int box = 0; box < kBoxes; ++box) text += has_bit(afterstate.free, box) ? " ." : " x";
    return text.substr(1);
  }
  [[nodiscard]] std::string format(State state) const {
    const std::string boxes = format(Afterstate{state.free});
    return state.roll != 0 ? boxes + " | " + std::to_string(state.roll) : boxes;
  }
  [[nodiscard]] State parse(std::string_view text) const {
    const auto words = [](std::string_view of) { return split(of, " |\t\r\n"); };
    for (std::uint8_t free = 0; free <= kAllBoxes; ++free) {
      const Outcomes rolls{free};
      for (int index = 0; index < rolls.size(); ++index) {
        if (words(format(rolls.state(index))) == words(text)) return rolls.state(index);
      }
    }
    throw std::invalid_argument("write four boxes, each . or x, then the roll: 'x . . x | 5'.");
  }

  // What a net sees: whether each box is free.
  static constexpr int kActiveFeatures = kBoxes;
  static constexpr int kFeatures = 2 * kBoxes;
  static constexpr float kValueScale = 20;
  void encode(Afterstate afterstate, std::span<Feature, kActiveFeatures> features) const {
    for (int box = 0; box < kBoxes; ++box) {
      features[box] = (2 * box) + (has_bit(afterstate.free, box) ? 1 : 0);
    }
  }

  // This game has no milestones.
  static std::string milestone_kind() { return "milestone"; }
  static std::vector<std::string> milestone_names() { return {}; }
  [[nodiscard]] std::uint32_t milestones(State /*state*/) const { return 0; }
};

}  // namespace chancezero::dice

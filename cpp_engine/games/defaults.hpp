// A user's header as a whole Game: defaults for what it leaves out, and checks on the answers that
// could crash the engine. docs/extending.md lists the members.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "games/game.hpp"

namespace chancezero {

struct BrokenRule : std::logic_error {
  using std::logic_error::logic_error;
};

// States with their probabilities, given in any order and perhaps more than once.
template <Packed State>
class ListedOutcomes {
 public:
  explicit ListedOutcomes(std::vector<std::pair<State, double>> given) {
    std::ranges::sort(given, [](const auto& one, const auto& other) {
      return std::memcmp(&one.first, &other.first, sizeof(State)) < 0;
    });
    for (const auto& [state, probability] : given) {
      if (!items_.empty() && items_.back().first == state) {
        items_.back().second += probability;
      } else if (probability != 0) {
        items_.emplace_back(state, probability);
      }
    }
    std::ranges::stable_sort(
        items_, [](const auto& one, const auto& other) { return one.second > other.second; });
  }

  [[nodiscard]] int size() const { return static_cast<int>(items_.size()); }
  [[nodiscard]] double probability(int index) const { return items_[index].second; }
  [[nodiscard]] State state(int index) const { return items_[index].first; }

 private:
  std::vector<std::pair<State, double>> items_;
};

// `Tag` keeps apart the types of two headers, which Python would know by the same name.
template <class Rules, class Tag = void>
class WithDefaults : public Rules {
 public:
  using State = Rules::State;
  using Afterstate = Rules::Afterstate;

 private:
  template <class Position>
  static constexpr bool kFormats = requires(const Rules rules, Position at) { rules.format(at); };
  static constexpr bool kParses = requires(const Rules rules) { rules.parse(std::string_view()); };
  static constexpr bool kLists = requires(const Rules rules, Afterstate at) { rules.outcomes(at); };
  static constexpr bool kDraws =
      requires(const Rules rules, Afterstate at, Rng rng) { rules.draw(at, rng); };

  static_assert(Packed<State> && Packed<Afterstate>,
                "State and Afterstate must be plain structs of whole numbers, without padding, "
                "and with `bool operator==(const State&) const = default;`");
  static_assert(!std::same_as<State, Afterstate>,
                "State and Afterstate must differ, as in `struct Afterstate : State {};`");
  static_assert(Rules::kActions >= 1 && Rules::kActions <= kMaxActions, "kActions is 1 to 256");
  static_assert(Rules::kActiveFeatures >= 1 && Rules::kFeatures <= 32767,
                "kActiveFeatures is at least 1, and kFeatures at most 32767");
  static_assert(kLists || kDraws,
                "a game needs `outcomes(Afterstate) const` or `draw(Afterstate, Rng&) const`");
  static_assert(kParses == kFormats<State>, "give both `format(State)` and `parse`, or neither");

 public:
  static constexpr float kValueScale = [] {
    if constexpr (requires { Rules::kValueScale; }) return float{Rules::kValueScale};
    return 0.0F;
  }();

  State start(Rng& rng) const {
    const State state = Rules::start(rng);
    require(legal(state) != 0, "`start` gave a state with no legal action");
    return state;
  }

  [[nodiscard]] Mask<Rules> legal(const State& state) const {
    const Mask<Rules> mask = Rules::legal(state);
    if constexpr (Rules::kActions < 32) {
      require(mask >> Rules::kActions == 0, "`legal` gave an action that is not below kActions");
    }
    return mask;
  }

  [[nodiscard]] Move<Afterstate> apply(const State& state, Action action) const {
    const Move<Afterstate> move = Rules::apply(state, action);
    require(std::isfinite(move.reward), "`apply` gave a reward that is not finite");
    return move;
  }

  [[nodiscard]] auto outcomes(const Afterstate& afterstate) const {
    if constexpr (kLists) {
      auto found = in_order(Rules::outcomes(afterstate));
      require(found.size() > 0, "`outcomes` gave none, but even the last move needs one");
      return found;
    } else {
      return outcomes(afterstate, 0);
    }
  }

  [[nodiscard]] ListedOutcomes<State> outcomes(const Afterstate& afterstate,
                                               std::uint64_t seed) const
    requires(!kLists)
  {
    Rng rng(seed);
    std::vector<std::pair<State, double>> samples(kSamples);
    for (auto& sample : samples) sample = {draw(afterstate, rng), 1.0 / kSamples};
    return ListedOutcomes<State>(std::move(samples));
  }

  State draw(const Afterstate& afterstate, Rng& rng) const {
    if constexpr (kDraws) {
      return Rules::draw(afterstate, rng);
    } else {
      const auto all = outcomes(afterstate);
      int index = 0;
      for (double rest = rng.uniform(); index + 1 < all.size(); ++index) {
        rest -= all.probability(index);
        if (rest < 0) break;
      }
      return all.state(index);
    }
  }

  void encode(const Afterstate& afterstate,
              std::span<Feature, Rules::kActiveFeatures> features) const {
    std::ranges::fill(features, -1);
    Rules::encode(afterstate, features);
    std::uint16_t largest = 0;
    for (const Feature feature : features) largest = std::max<std::uint16_t>(largest, feature);
    require(largest < Rules::kFeatures, "`encode` must set every feature, from 0 to kFeatures - 1");
  }

  [[nodiscard]] bool valid(const auto& position) const {
    if constexpr (requires { Rules::valid(position); }) return Rules::valid(position);
    return true;
  }

  static std::string name() { return "this game"; }

  static std::string description() { return "A game from a C++ header."; }

  static std::vector<std::string> action_names() {
    std::vector<std::string> names(Rules::kActions);
    for (Action action = 0; action < Rules::kActions; ++action) {
      names[action] = std::to_string(action);
    }
    if constexpr (requires { Rules::action_names(); }) names = Rules::action_names();
    require(names.size() == Rules::kActions, "`action_names` must give kActions names");
    return names;
  }

  // By default a position is written as its bytes, in hexadecimal.
  template <class Position>
  [[nodiscard]] std::string format(const Position& position) const {
    if constexpr (kFormats<Position>) return Rules::format(position);
    std::string text;
    for (const int byte : std::bit_cast<std::array<std::uint8_t, sizeof(Position)>>(position)) {
      text += {kDigits[byte / 16], kDigits[byte % 16]};
    }
    return text;
  }

  [[nodiscard]] State parse(std::string_view text) const {
    if constexpr (kParses) return Rules::parse(text);
    std::array<std::uint8_t, sizeof(State)> bytes{};
    if (text.size() != 2 * bytes.size() || text.find_first_not_of(kDigits) < text.size()) {
      throw std::invalid_argument("write its " + std::to_string(bytes.size()) + " bytes in hex.");
    }
    for (std::size_t index = 0; index < bytes.size(); ++index) {
      std::from_chars(&text[2 * index], &text[2 * index] + 2, bytes[index], 16);
    }
    return std::bit_cast<State>(bytes);
  }

  static std::string milestone_kind() { return "milestone"; }

  static std::vector<std::string> milestone_names() {
    if constexpr (requires { Rules::milestone_names(); }) return Rules::milestone_names();
    return {};
  }

  [[nodiscard]] std::uint32_t milestones([[maybe_unused]] const State& state) const {
    if constexpr (requires { Rules::milestone_names(); }) return Rules::milestones(state);
    return 0;
  }

 private:
  static constexpr std::string_view kDigits = "0123456789abcdef";

  static void require(bool kept, const char* otherwise) {
    if (!kept) [[unlikely]] {
      throw BrokenRule(otherwise);
    }
  }

  static auto in_order(OutcomesOf<State> auto outcomes) { return outcomes; }
  static ListedOutcomes<State> in_order(std::vector<std::pair<State, double>> outcomes) {
    return ListedOutcomes<State>(std::move(outcomes));
  }
};

}  // namespace chancezero

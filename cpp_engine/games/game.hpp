// What every game provides:  state --action--> afterstate, reward --chance--> next state
#pragma once

#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "games/rng.hpp"

namespace chancezero {

using Action = int;
using ActionMask = std::uint32_t;  // bit a is set when action a is legal
using Feature = std::int16_t;      // a row of a net's embedding table
constexpr ActionMask kAllActions = ~ActionMask{0};

// Rule options by name. A game that has some is constructible from these.
using RuleValues = std::map<std::string, std::vector<double>>;

template <class Afterstate>
struct Move {
  Afterstate afterstate;
  float reward;  // points
};

// Stored and sent as its bytes, so equal values must have equal bytes.
template <class T>
concept Packed = std::is_trivially_copyable_v<T> && std::has_unique_object_representations_v<T> &&
                 std::equality_comparable<T>;

// The draws that can follow an afterstate: at least one, distinct, and the likeliest first.
template <class T, class State>
concept OutcomesOf = requires(const T outcomes, int index) {
  { outcomes.size() } -> std::same_as<int>;
  { outcomes.probability(index) } -> std::same_as<double>;
  { outcomes.state(index) } -> std::same_as<State>;
};

template <class G>
concept Game =
    Packed<typename G::State> && Packed<typename G::Afterstate> &&
    !std::same_as<typename G::State, typename G::Afterstate> && G::kActions <= 32 &&
    requires(const G game, G::State state, G::Afterstate afterstate, Action action, Rng rng,
             std::string_view text, std::span<Feature, G::kActiveFeatures> features) {
      // Rules. No action is legal once the game is over, and `apply` takes only legal ones.
      { game.start(rng) } -> std::same_as<typename G::State>;
      { game.legal(state) } -> std::same_as<ActionMask>;
      { game.apply(state, action) } -> std::same_as<Move<typename G::Afterstate>>;
      { game.outcomes(afterstate) } -> OutcomesOf<typename G::State>;
      { game.draw(afterstate, rng) } -> std::same_as<typename G::State>;

      // Whether bytes from outside the engine are safe to pass to every other function.
      { game.valid(state) } -> std::same_as<bool>;
      { game.valid(afterstate) } -> std::same_as<bool>;

      // Text. `parse` throws std::invalid_argument with a message for the user.
      { G::name() } -> std::same_as<std::string>;
      { G::description() } -> std::same_as<std::string>;
      { G::action_names() } -> std::same_as<std::vector<std::string>>;
      { game.parse(text) } -> std::same_as<typename G::State>;
      { game.format(state) } -> std::same_as<std::string>;
      { game.format(afterstate) } -> std::same_as<std::string>;

      // A net's input: kActiveFeatures numbers, each below kFeatures.
      { G::kFeatures } -> std::convertible_to<int>;
      game.encode(afterstate, features);
      // The order of magnitude of a value, in points: the unit of a net's output.
      { G::kValueScale } -> std::convertible_to<float>;

      // What a finished game achieved, a bit a milestone. Results report the rate of each.
      { G::milestone_kind() } -> std::same_as<std::string>;
      { G::milestone_names() } -> std::same_as<std::vector<std::string>>;
      { game.milestones(state) } -> std::same_as<std::uint32_t>;
    };

// What a game may offer besides. games/tokens.hpp has one more.

// No game has more than moves_left(state) moves to go. A search can then solve its end.
template <class G>
concept CountsMoves = requires(const G game, G::State state) {
  { game.moves_left(state) } -> std::same_as<int>;
};

// One draw changes the value by far more than good moves differ, so a search that had seen only
// some of a draw's outcomes would choose by luck.
template <class G>
concept WholeDraws = G::kWholeDraws;

// The last kBlankFeatures features only say that others are absent. A dense net leaves them out.
template <class G>
concept HasBlankFeatures = requires { G::kBlankFeatures; };

// A set of features for an MLP, made of the game's own `encode`.
template <Game G>
struct PlainFeatures {
  static constexpr int kCount = G::kFeatures;
  static constexpr int kActive = G::kActiveFeatures;

  static void encode(const G& game, const G::Afterstate& afterstate,
                     std::span<Feature, kActive> features) {
    game.encode(afterstate, features);
  }
};

// A tuple of further such sets. The net of each one's kName reads it.
template <class G>
concept HasFeatureSets = requires { typename G::FeatureSets; };

// A state is a square of kSide x kSide cells, which a convolutional net can read. `cells` gives
// them row by row, each as a number below kCellKinds.
template <class G>
concept HasGrid = requires(const G game, G::State state) {
  { G::kCellKinds } -> std::convertible_to<int>;
  { game.cells(state) } -> std::same_as<std::array<std::uint8_t, std::size_t{G::kSide} * G::kSide>>;
};

// A portable x86 build has no instruction for this, and std::popcount becomes a library call.
constexpr int count_bits(std::uint32_t mask) {
  mask -= (mask >> 1) & 0x55555555;
  mask = (mask & 0x33333333) + ((mask >> 2) & 0x33333333);
  return static_cast<int>((((mask + (mask >> 4)) & 0x0f0f0f0f) * 0x01010101) >> 24);
}

constexpr int lowest_bit(std::uint32_t mask) { return std::countr_zero(mask); }

constexpr int nth_bit(std::uint32_t mask, int n) {
  for (; n > 0; --n) mask &= mask - 1;
  return lowest_bit(mask);
}

constexpr bool has_bit(std::uint32_t mask, int bit) { return ((mask >> bit) & 1U) != 0; }

inline Action any_action(ActionMask actions, Rng& rng) {
  return nth_bit(actions, rng.below(count_bits(actions)));
}

// Calls visit(action) for each action of the mask, in order.
template <class Visit>
constexpr void for_each_action(ActionMask mask, Visit visit) {
  for (; mask != 0; mask &= mask - 1) visit(lowest_bit(mask));
}

// Calls visit(action, move) for each legal action that is wanted. A game that makes all its moves
// at once more cheaply than one by one may offer `moves(state)`, with members `legal` and
// `operator[]`.
template <Game G, class Visit>
void for_each_move(const G& game, const typename G::State& state, ActionMask wanted, Visit visit) {
  if constexpr (requires { game.moves(state); }) {
    const auto moves = game.moves(state);
    for_each_action(moves.legal & wanted, [&](Action action) { visit(action, moves[action]); });
  } else {
    for_each_action(game.legal(state) & wanted,
                    [&](Action action) { visit(action, game.apply(state, action)); });
  }
}

template <Game G, class Visit>
void for_each_move(const G& game, const typename G::State& state, Visit visit) {
  for_each_move(game, state, kAllActions, visit);
}

}  // namespace chancezero

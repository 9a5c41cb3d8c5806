// What every game provides:  state --action--> afterstate, reward --chance--> next state
#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "games/actions.hpp"
#include "games/rng.hpp"

namespace chancezero {

using Feature = std::int16_t;  // a row of a net's embedding table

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
    !std::same_as<typename G::State, typename G::Afterstate> && G::kActions <= kMaxActions &&
    requires(const G game, G::State state, G::Afterstate afterstate, Action action, Rng rng,
             std::string_view text) {
      // Rules. No action is legal once the game is over, and `apply` takes only legal ones.
      { game.start(rng) } -> std::same_as<typename G::State>;
      { game.legal(state) } -> std::same_as<Mask<G>>;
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

      // The order of magnitude of a value, in points: the unit of a net's output. 0 if unsaid.
      { G::kValueScale } -> std::convertible_to<float>;

      // What a finished game achieved, a bit a milestone. Results report the rate of each.
      { G::milestone_kind() } -> std::same_as<std::string>;
      { G::milestone_names() } -> std::same_as<std::vector<std::string>>;
      { game.milestones(state) } -> std::same_as<std::uint32_t>;
    };

// What a game may offer besides. games/tokens.hpp has one more.

// A net's input: kActiveFeatures numbers, each below kFeatures. Every game in C++ has these.
template <class G>
concept HasFeatures = requires(const G game, G::Afterstate afterstate,
                               std::span<Feature, G::kActiveFeatures> features) {
  { G::kFeatures } -> std::convertible_to<int>;
  game.encode(afterstate, features);
};

// Its draws may be too many to list. Its outcomes are then kSamples of them, drawn from the seed,
// and each search takes new ones.
template <class G>
concept MaySample = requires(const G game, G::Afterstate afterstate, std::uint64_t seed) {
  game.outcomes(afterstate, seed);
};
constexpr int kSamples = 16;

template <Game G>
auto outcomes_of(const G& game, const typename G::Afterstate& afterstate,
                 [[maybe_unused]] std::uint64_t seed) {
  if constexpr (MaySample<G>) {
    return game.outcomes(afterstate, seed);
  } else {
    return game.outcomes(afterstate);
  }
}

// The seed for that. A game that lists its outcomes takes no random number.
template <Game G>
std::uint64_t sample_seed(Rng& rng) {
  return MaySample<G> ? rng() : 0;
}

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

// Calls visit(action, move) for each legal action that is wanted. A game that makes all its moves
// at once more cheaply than one by one may offer `moves(state)`, with members `legal` and
// `operator[]`.
template <Game G, class Visit>
void for_each_move(const G& game, const typename G::State& state, Mask<G> wanted, Visit visit) {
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
  for_each_move(game, state, all_actions<G>(), visit);
}

}  // namespace chancezero

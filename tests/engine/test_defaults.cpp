// Users' headers, as WithDefaults completes them.
#include <doctest/doctest.h>

#include <bitset>
#include <cstdint>
#include <stdexcept>
#include <vector>

#include "../../examples/boxes.hpp"
#include "games/defaults.hpp"
#include "search/analyses.hpp"
#include "search/depth_search.hpp"
#include "search/endgame.hpp"

namespace chancezero::tests {
namespace {

using Boxes = WithDefaults<::Game>;

// Pick one of 200 numbers, which costs its distance from 150. Then collect a roll of a die.
struct Wide {
  struct State {
    std::uint8_t moves, roll;
    bool operator==(const State&) const = default;
  };
  struct Afterstate : State {};
  static constexpr int kActions = 200;
  static constexpr int kActiveFeatures = 1;
  static constexpr int kFeatures = 2;

  static State start(Rng& /*rng*/) { return {2, 0}; }
  static std::bitset<kActions> legal(State state) {
    return state.moves == 2 ? ~std::bitset<kActions>() : state.moves;
  }
  static Move<Afterstate> apply(State state, Action action) {
    const int reward = state.moves == 2 ? -std::abs(action - 150) : state.roll;
    return {{{static_cast<std::uint8_t>(state.moves - 1), 0}}, static_cast<float>(reward)};
  }
  static State draw(Afterstate after, Rng& rng) {
    return {after.moves, static_cast<std::uint8_t>(1 + rng.below(6))};
  }
  static void encode(Afterstate after, std::span<Feature, 1> features) {
    features[0] = static_cast<Feature>(2 * after.moves);
  }
};

TEST_CASE("defaults: listed outcomes are merged, and the likeliest come first") {
  const ListedOutcomes<int> outcomes({{7, 0.25}, {3, 0.375}, {9, 0}, {7, 0.375}});
  REQUIRE(outcomes.size() == 2);
  CHECK(outcomes.state(0) == 7);
  CHECK(outcomes.probability(0) == 0.625);
  CHECK(outcomes.state(1) == 3);
}

TEST_CASE("defaults: the shortest header gets its draws, its text and its values") {
  const Boxes game;
  Rng rng(1);
  std::vector<int> rolls(7);
  for (int draw = 0; draw < 6000; ++draw) ++rolls.at(game.draw({{1, 0}}, rng).roll);
  for (int face = 1; face <= 6; ++face) CHECK(std::abs(rolls[face] - 1000) < 150);
  CHECK(game.format(Boxes::State{5, 6}) == "0506");
  CHECK(game.parse("0506") == Boxes::State{5, 6});
  CHECK_THROWS_AS((void)game.parse("05g6"), std::invalid_argument);
  CHECK(solve(game, {0b101, 6})[2] == doctest::Approx(18 + 3.5));
}

TEST_CASE("defaults: searches over sampled draws are unbiased, with more than 64 actions") {
  using G = WithDefaults<Wide>;
  const G game;
  const ScoreModel<G> model(game);
  const std::vector<G::State> states{{2, 0}};
  DepthSearch<G> expectimax(game, model, {});
  TreeAnalyser<G> mcts(game, model, {.simulations = 8, .tree{}});
  Pulse pulse;
  constexpr int kSeeds = 200;
  double by_depth = 0;
  double by_tree = 0;
  for (int seed = 0; seed < kSeeds; ++seed) {
    const auto found = analyse_each<G>(game, model, expectimax, states, seed, pulse).front();
    REQUIRE(found.best() == Mask<G>{1} << 150);
    by_depth += found.values[150][0] / kSeeds;
    by_tree += mcts.analyse(states, seed, pulse).front().values[150][0] / kSeeds;
  }
  CHECK(std::abs(by_depth - 3.5) < 0.12);
  CHECK(std::abs(by_tree - 3.5) < 0.12);
}

TEST_CASE("defaults: a feature that is out of range never reaches a net") {
  std::array<Feature, 1> features{};
  CHECK_THROWS_AS(WithDefaults<Wide>().encode({{1, 0}}, features), BrokenRule);
}

}  // namespace
}  // namespace chancezero::tests

#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "games/2048/game.hpp"
#include "search/classic_tree.hpp"
#include "search/runner.hpp"
#include "support.hpp"

namespace chancezero::tests {
namespace {

using twenty48::kDown;
using twenty48::kLeft;
using twenty48::kRight;
using Full = twenty48::Game<4>;
using Tiny = twenty48::Game<2>;
using PerAction = std::array<float, 4>;

// Gives every state the same value and priors, and notes the states that it is shown.
template <Game G>
struct Constant final : Model<G> {
  float value;
  PerAction priors;
  mutable std::vector<typename G::State> shown;
  Constant(float points, const PerAction& given) : value(points), priors(given) {}

  void evaluate(std::span<const typename G::State> states, std::span<float> q,
                std::span<float> prior) const override {
    shown.push_back(states.front());
    std::ranges::fill(q, value);
    std::ranges::copy(priors, prior.begin());
  }
};

template <Game G>
ClassicTree<G> search(const std::string& board, const Model<G>& model, int simulations,
                      std::uint64_t seed = 0, int leaves = 1) {
  return grown<ClassicTree<G>>(G().parse(board), model, simulations, {}, seed, leaves);
}

int tile_sum(const Full::State& state) {
  int total = 0;
  for (const int exponent : state.board) total += (1 << exponent) & ~1;
  return total;
}

constexpr auto kOpen = "0 0 0 0/0 512 512 0/0 0 0 0/0 0 0 0";
constexpr PerAction kOnlyLeft{0, 0, 0, 1};

TEST_CASE("classic tree: a move is worth the log of its leaves, and no reward is backed up") {
  const auto root = search(kOpen, Constant<Full>(1000, {0.25F, 0.25F, 0.25F, 0.25F}), 200).root();
  CHECK(sum(root.visits) == 199);
  for (const float mean : root.mean) CHECK(mean == doctest::Approx(std::log(1001.0) / 12));
  CHECK(root.q[kDown] == doctest::Approx(1000).epsilon(1e-3));
  CHECK(root.q[kLeft] == doctest::Approx(2024).epsilon(1e-3));
}

TEST_CASE("classic tree: a dead position is 0, and never shown to the model") {
  // Both moves leave the new tile no neighbour that it could merge with.
  const Constant<Tiny> model(1000, {0.5F, 0, 0.5F, 0});
  const auto root = search("16 32/64 0", model, 50).root();
  CHECK(model.shown.size() == 1);
  CHECK(sum(root.visits) == 49);
  CHECK(root.q[kDown] == 0);
  CHECK(root.q[kRight] == 0);
}

TEST_CASE("classic tree: it turns from the prior's move if that is fatal") {
  // Sliding down ends the game at once, and sliding right brings the two 64s together.
  const std::string board = "2 4 8 16/8 16 32 128/32 64 256 512/64 128 8 0";
  const Constant<Full> model(1000, {0.6F, 0, 0.4F, 0});
  CHECK(search(board, model, 1).best_moves() == 1U << kDown);
  CHECK(search(board, model, 20).best_moves() == 1U << kRight);
}

TEST_CASE("classic tree: the most visited move is best, whatever the values say") {
  const auto tree = search(kOpen, Constant<Full>(1000, {0.7F, 0, 0, 0.3F}), 100);
  CHECK(tree.root().q[kLeft] > tree.root().q[kDown]);
  CHECK(tree.root().visits[kDown] == doctest::Approx(70).epsilon(0.03));
  CHECK(tree.best_moves() == 1U << kDown);
}

TEST_CASE("classic tree: draws widen with the root of the visits, until all have come") {
  for (const int visits : {1, 9, 100, 5000}) {
    const Constant<Full> model(1000, kOnlyLeft);
    search(kOpen, model, visits + 1);
    const Full game;
    const auto outcomes = game.outcomes(game.apply(game.parse(kOpen), kLeft).afterstate);
    int children = 0;
    for (int index = 0; index < outcomes.size(); ++index) {
      children += std::ranges::count(model.shown, outcomes.state(index)) > 0 ? 1 : 0;
    }
    CHECK(children == std::min(static_cast<int>(std::ceil(std::sqrt(visits))), 30));
  }
}

TEST_CASE("classic tree: a draw that comes again leads to the same node") {
  // Each move has two draws, and both end the game.
  CHECK(search("16 32/64 0", Constant<Tiny>(1000, {0.5F, 0, 0.5F, 0}), 500).size() == 5);
}

TEST_CASE("classic tree: draws are sampled by their probability") {
  constexpr int kTrials = 2000;
  int fours = 0;
  for (int seed = 0; seed < kTrials; ++seed) {
    const Constant<Full> model(1000, kOnlyLeft);
    search(kOpen, model, 2, seed);
    fours += static_cast<int>(tile_sum(model.shown.back()) == 1028);
  }
  CHECK(plausible(fours, kTrials, 0.1));
}

TEST_CASE("classic tree: virtual visits do not thin a move's mean") {
  struct Constant final : Model<Full> {
    mutable std::size_t leaves = 0;
    void evaluate(std::span<const Full::State>, std::span<float> q,
                  std::span<float> prior) const override {
      std::ranges::fill(q, 1000.0F);
      std::ranges::fill(prior, 0.25F);
      ++leaves;
    }
  } model;
  const auto tree = search<Full>(kOpen, model, 60, 0, 8);
  CHECK(model.leaves == tree.size());
  CHECK(sum(tree.root().visits) == 59);
  CHECK(tree.root().valued == tree.root().visits);
  for_each_action(tree.root().legal, [&](Action action) {
    CHECK(tree.root().mean[action] == doctest::Approx(std::log1p(1000) / kLogScale));
  });
}

TEST_CASE("runner: with the classic tree it plays the most visited move, and records whole games") {
  const Tiny game;
  SearchOptions options{.simulations = 12, .noise_share = 0.25F, .tree = {.classic = true}};
  Runner<Tiny, ClassicTree<Tiny>> runner(game, options, {.slots = 8, .whole_games = true});
  runner.run(ScoreModel<Tiny>(game), 500);
  const auto moves = runner.take_trajectories();
  const auto results = runner.take_played().results;
  REQUIRE(results.size() > 8);
  std::size_t next = 0;
  for (const GameResult& result : results) {
    double score = 0;
    for (std::uint32_t move = 1; move <= result.moves; ++move) {
      const Position<Tiny>& position = moves.at(next++);
      score += position.reward;
      CHECK(position.last == (move == result.moves));
      CHECK(position.visits[position.action] == best_of(position.visits));
    }
    CHECK(score == result.score);
  }
  CHECK(next == moves.size());

  CHECK_THROWS_AS(runner.set_options({}), std::invalid_argument);
  options.temperature = 1;
  CHECK_THROWS_AS(runner.set_options(options), std::invalid_argument);
}

}  // namespace
}  // namespace chancezero::tests

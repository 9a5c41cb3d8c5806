// What the engine's tests share: positions to test on, and plain ways to drive a search.
#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "games/game.hpp"
#include "search/model.hpp"
#include "search/runner.hpp"

namespace chancezero::tests {

constexpr std::uint64_t kToTheEnd = std::numeric_limits<std::uint64_t>::max();

template <Packed T>
std::string bytes_of(const T& item) {
  return {reinterpret_cast<const char*>(&item), sizeof item};
}

// Whether `count` out of `trials` is within five standard deviations of `probability`.
inline bool plausible(double count, double trials, double probability) {
  const double deviation = std::sqrt(trials * probability * std::max(1 - probability, 0.0));
  return std::abs(count - (trials * probability)) <= (5 * deviation) + 1;
}

// Every state of one game of random moves, the last included.
template <Game G>
std::vector<typename G::State> random_game(const G& game, std::uint64_t seed) {
  constexpr std::size_t kLongestGame = 100'000;
  Rng rng(seed);
  std::vector states{game.start(rng)};
  while (const ActionMask legal = game.legal(states.back())) {
    if (states.size() == kLongestGame) FAIL("the game does not end");
    const auto move = game.apply(states.back(), any_action(legal, rng));
    states.push_back(game.draw(move.afterstate, rng));
  }
  return states;
}

// The states of whole random games, `count` or a few more.
template <Game G>
std::vector<typename G::State> random_states(const G& game, std::size_t count) {
  std::vector<typename G::State> states;
  for (std::uint64_t seed = 0; states.size() < count; ++seed) {
    for (const auto& state : random_game(game, seed)) states.push_back(state);
  }
  return states;
}

// Searches `root`, and gives the model up to `leaves` at a time.
template <class SearchTree, Game G>
SearchTree grown(const typename G::State& root, const Model<G>& model, int simulations,
                 const TreePolicy& policy, std::uint64_t seed, int leaves) {
  const G game;
  Rng rng(seed);
  SearchTree tree;
  tree.reset(root, game.legal(root));
  while (tree.waiting() > 0) {
    std::vector<typename G::State> states;
    tree.list_leaves(states);
    REQUIRE(std::ssize(states) == tree.waiting());
    REQUIRE(tree.waiting() <= leaves);
    for (const auto& state : states) {
      std::array<float, G::kActions> q{};
      std::array<float, G::kActions> prior{};
      model.evaluate({&state, 1}, q, prior);
      tree.expand(q, prior, policy);
    }
    find_leaves(tree, game, policy, simulations, leaves, rng);
  }
  REQUIRE(tree.simulations() == simulations);
  return tree;
}

// Each game's result, in the order of their indices.
template <Game G>
std::vector<GameResult> play(const G& game, const Model<G>& model, const SearchOptions& options,
                             const Workload& workload) {
  Runner<G> runner(game, options, workload);
  runner.run(model, kToTheEnd);
  std::vector<GameResult> ordered(workload.games);
  const std::vector<GameResult> results = runner.take_played().results;
  REQUIRE(results.size() == workload.games);
  for (const GameResult& result : results) ordered.at(result.index - workload.first_game) = result;
  return ordered;
}

inline bool same(const GameResult& first, const GameResult& second) {
  return first.index == second.index && first.score == second.score &&
         first.moves == second.moves && first.milestones == second.milestones;
}

// The first `count` positions that a runner with one slot plays.
template <Game G>
std::vector<Position<G>> positions(const G& game, const Model<G>& model,
                                   const SearchOptions& options, int count) {
  Runner<G> runner(game, options, {.seed = 1, .chunk = count - 1});
  while (runner.counters().positions < static_cast<std::uint64_t>(count)) runner.run(model, 1);
  return runner.take_trajectories();
}

template <std::size_t Size>
double sum(const std::array<float, Size>& values) {
  double total = 0;
  for (const float value : values) total += value;
  return total;
}

}  // namespace chancezero::tests

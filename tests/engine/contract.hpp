// What every game must do. The build compiles this once for each game in games/registry.cmake,
// as TESTED_GAME. Nothing here may assume more than the Game concept says.
#pragma once

#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "games/game.hpp"
#include "search/model.hpp"
#include "search/runner.hpp"
#include "support.hpp"

#define CONTRACT(promise) TEST_CASE(TESTED_GAME_NAME ": " promise)

namespace chancezero::tests {
namespace {

using G = TESTED_GAME;
using State = G::State;
using Afterstate = G::Afterstate;
static_assert(Game<G>);

const G game{};

const std::vector<State>& states() {
  static const std::vector<State> kStates = random_states(game, 2000);
  return kStates;
}

// One for each state that has a move.
const std::vector<Afterstate>& afterstates() {
  static const std::vector<Afterstate> kAfterstates = [] {
    Rng rng(1);
    std::vector<Afterstate> found;
    for (const State& state : states()) {
      if (const ActionMask legal = game.legal(state)) {
        found.push_back(game.apply(state, any_action(legal, rng)).afterstate);
      }
    }
    return found;
  }();
  return kAfterstates;
}

bool distinct_and_not_empty(const std::vector<std::string>& names) {
  const std::set<std::string> unique(names.begin(), names.end());
  return unique.size() == names.size() && !unique.contains("");
}

// The outcome's index, or the number of outcomes if the state is none of them.
int outcome_index(const Afterstate& afterstate, const State& state) {
  const auto outcomes = game.outcomes(afterstate);
  int index = 0;
  while (index < outcomes.size() && outcomes.state(index) != state) ++index;
  return index;
}

void check_outcomes(const Afterstate& afterstate) {
  const auto outcomes = game.outcomes(afterstate);
  double total = 0;
  for (int index = 0; index < outcomes.size(); ++index) {
    REQUIRE(outcomes.probability(index) > 0);
    if (index > 0) REQUIRE(outcomes.probability(index) <= outcomes.probability(index - 1));
    total += outcomes.probability(index);
  }
  REQUIRE(std::abs(total - 1) < 1e-12);
}

std::array<Feature, G::kActiveFeatures> checked_features(const Afterstate& afterstate) {
  std::array<Feature, G::kActiveFeatures> features;
  features.fill(-1);
  game.encode(afterstate, features);
  REQUIRE(std::ranges::min(features) >= 0);
  REQUIRE(std::ranges::max(features) < G::kFeatures);
  return features;
}

// Small numbers are the likeliest to pass for part of a position.
template <Packed T>
T with_damage(const T& item, Rng& rng) {
  auto bytes = std::bit_cast<std::array<std::uint8_t, sizeof(T)>>(item);
  for (int hits = 1 + rng.below(3); hits > 0; --hits) {
    const int value = rng.below(rng.below(2) == 0 ? 32 : 256);
    bytes[rng.below(sizeof(T))] = static_cast<std::uint8_t>(value);
  }
  return std::bit_cast<T>(bytes);
}

CONTRACT("the game, its actions and its milestones have names") {
  CHECK(distinct_and_not_empty({G::name(), G::description()}));
  CHECK(std::ssize(G::action_names()) == G::kActions);
  CHECK(distinct_and_not_empty(G::action_names()));
  CHECK(G::milestone_names().size() <= 32);
  CHECK(distinct_and_not_empty(G::milestone_names()));
}

CONTRACT("a game has a move, ends, and then has only named milestones") {
  for (std::uint64_t seed = 0; seed < 100; ++seed) {
    CAPTURE(seed);
    const std::vector<State> played = random_game(game, seed);
    REQUIRE(played.size() > 1);
    REQUIRE(game.milestones(played.back()) < (std::uint64_t{1} << G::milestone_names().size()));
  }
}

CONTRACT("a game that counts its moves ends within them") {
  []<class Any>(const Any& any) {
    if constexpr (CountsMoves<Any>) {
      const auto played = random_game(any, 1);
      for (std::size_t move = 0; move < played.size(); ++move) {
        REQUIRE(any.moves_left(played[move]) >= static_cast<int>(played.size() - 1 - move));
      }
    }
  }(game);
}

CONTRACT("the seed decides the game") {
  CHECK(random_game(game, 7) == random_game(game, 7));
  CHECK(random_game(game, 7) != random_game(game, 8));
}

CONTRACT("for_each_move agrees with legal and apply") {
  for (const State& state : states()) {
    CAPTURE(game.format(state));
    ActionMask visited = 0;
    for_each_move(game, state, [&](Action action, const Move<Afterstate>& move) {
      REQUIRE(action < G::kActions);
      REQUIRE(has_bit(game.legal(state), action));
      const Move<Afterstate> applied = game.apply(state, action);
      REQUIRE(move.afterstate == applied.afterstate);
      REQUIRE(move.reward == applied.reward);
      REQUIRE(std::isfinite(move.reward));
      visited |= 1U << action;
    });
    REQUIRE(visited == game.legal(state));
  }
}

CONTRACT("outcomes are distinct, the likeliest first, and their probabilities sum to 1") {
  for (const Afterstate& afterstate : afterstates()) {
    CAPTURE(game.format(afterstate));
    check_outcomes(afterstate);
    const auto outcomes = game.outcomes(afterstate);
    for (int index = 0; index < outcomes.size(); ++index) {
      REQUIRE(outcome_index(afterstate, outcomes.state(index)) == index);
    }
  }
}

CONTRACT("draw gives each outcome as often as its probability says") {
  constexpr int kDraws = 10'000;
  Rng rng(2);
  for (int sample = 0; sample < 8; ++sample) {
    const Afterstate& afterstate = afterstates()[rng.below(static_cast<int>(afterstates().size()))];
    CAPTURE(game.format(afterstate));
    const auto outcomes = game.outcomes(afterstate);
    std::vector<int> counts(outcomes.size() + 1);
    for (int draw = 0; draw < kDraws; ++draw) {
      ++counts[outcome_index(afterstate, game.draw(afterstate, rng))];
    }
    REQUIRE(counts.back() == 0);
    for (int index = 0; index < outcomes.size(); ++index) {
      REQUIRE(plausible(counts[index], kDraws, outcomes.probability(index)));
    }
  }
}

CONTRACT("a state survives the trip through one line of text") {
  for (const State& state : states()) {
    const std::string text = game.format(state);
    CAPTURE(text);
    REQUIRE(text.find('\n') == std::string::npos);
    REQUIRE(game.parse(text) == state);
  }
}

CONTRACT("damaged text is refused with a message, or is a valid state") {
  Rng rng(3);
  int refused = 0;
  for (std::size_t index = 0; index < states().size(); index += 4) {
    std::string text = game.format(states()[index]);
    const int place = rng.below(static_cast<int>(text.size()));
    text.replace(place, rng.below(4), rng.below(3), static_cast<char>(rng.below(256)));
    CAPTURE(text);
    try {
      REQUIRE(game.valid(game.parse(text)));
    } catch (const std::invalid_argument& error) {
      REQUIRE(!std::string(error.what()).empty());
      ++refused;
    }
  }
  CHECK(refused > 0);
}

CONTRACT("whatever play reaches is valid") {
  for (const State& state : states()) REQUIRE(game.valid(state));
  for (const Afterstate& afterstate : afterstates()) {
    REQUIRE(game.valid(afterstate));
    const auto outcomes = game.outcomes(afterstate);
    for (int index = 0; index < outcomes.size(); ++index) {
      REQUIRE(game.valid(outcomes.state(index)));
    }
  }
}

// The sanitizers and the engine's asserts do much of the checking here.
CONTRACT("damaged bytes that pass for valid are safe to use") {
  Rng rng(4);
  const auto use = [&](const Afterstate& afterstate) {
    CAPTURE(game.format(afterstate));
    check_outcomes(afterstate);
    checked_features(afterstate);
    REQUIRE(outcome_index(afterstate, game.draw(afterstate, rng)) <
            game.outcomes(afterstate).size());
  };
  for (const State& sound : states()) {
    const State state = with_damage(sound, rng);
    if (!game.valid(state)) continue;
    REQUIRE(!game.format(state).empty());
    REQUIRE(game.legal(state) < (std::uint64_t{1} << G::kActions));
    for_each_move(game, state, [&](Action, const auto& move) { use(move.afterstate); });
  }
  for (const Afterstate& sound : afterstates()) {
    if (const Afterstate afterstate = with_damage(sound, rng); game.valid(afterstate)) {
      use(afterstate);
    }
  }
}

CONTRACT("features are in range, distinct within an afterstate, and vary between them") {
  const auto first = checked_features(afterstates().front());
  bool vary = false;
  for (const Afterstate& afterstate : afterstates()) {
    CAPTURE(game.format(afterstate));
    auto features = checked_features(afterstate);
    vary |= features != first;
    std::ranges::sort(features);
    REQUIRE(std::ranges::adjacent_find(features) == features.end());
  }
  CHECK(vary);
}

CONTRACT("the score model gives each legal move its reward and an equal prior") {
  std::vector<float> q(states().size() * G::kActions, -1);
  std::vector<float> prior(q);
  ScoreModel<G>(game).evaluate(states(), q, prior);
  for (std::size_t place = 0; place < q.size(); ++place) {
    const State& state = states()[place / G::kActions];
    const auto action = static_cast<Action>(place % G::kActions);
    const ActionMask legal = game.legal(state);
    const bool allowed = has_bit(legal, action);
    REQUIRE(q[place] == (allowed ? game.apply(state, action).reward : 0));
    REQUIRE(prior[place] == doctest::Approx(allowed ? 1.0 / std::popcount(legal) : 0));
  }
}

CONTRACT("a game's result depends on neither the slots nor its neighbours") {
  const ScoreModel<G> model(game);
  // Everything that takes random numbers is on.
  const SearchOptions options{
      .simulations = 12, .full_share = 0.5F, .cheap_simulations = 3, .noise_share = 0.25F, .tree{}};
  const auto alone = play(game, model, options, {.seed = 5, .games = 12, .slots = 1});
  for (const int slots : {5, 12, 100}) {
    CAPTURE(slots);
    const auto together = play(game, model, options, {.seed = 5, .games = 12, .slots = slots});
    CHECK(std::ranges::equal(together, alone, same));
  }
  const auto part =
      play(game, model, options, {.seed = 5, .first_game = 7, .games = 3, .slots = 2});
  CHECK(std::ranges::equal(part, std::span(alone).subspan(7, 3), same));
  SearchOptions batched = options;
  batched.leaves = 5;
  CHECK(std::ranges::equal(
      play(game, model, batched, {.seed = 5, .games = 6, .slots = 1}),
      play(game, model, batched, {.seed = 5, .games = 6, .slots = 4, .stagger = 30}), same));
  const auto reseeded = play(game, model, options, {.seed = 6, .games = 12, .slots = 1});
  CHECK(!std::ranges::equal(reseeded, alone, same));
}

CONTRACT("the runner's positions follow the rules and add up to its results") {
  constexpr int kPositions = 1500;
  Runner<G> runner(game, {.simulations = 4, .tree{}}, {.seed = 6, .chunk = kPositions});
  while (runner.counters().positions <= kPositions) runner.run(ScoreModel<G>(game), 1);
  const auto played = runner.take_trajectories();
  const auto results = runner.take_played().results;
  REQUIRE(played.size() == kPositions + 1);

  GameResult total{};
  for (int index = 0; index < kPositions; ++index) {
    const Position<G>& position = played[index];
    CAPTURE(game.format(position.state));
    REQUIRE(has_bit(game.legal(position.state), position.action));
    REQUIRE(position.q[position.action] == std::ranges::max(position.q));
    const auto move = game.apply(position.state, position.action);
    REQUIRE(position.reward == move.reward);
    total.score += move.reward;
    total.moves += 1;

    const auto outcomes = game.outcomes(move.afterstate);
    if (!position.last) {
      REQUIRE(outcome_index(move.afterstate, played[index + 1].state) < outcomes.size());
      continue;
    }
    // The final state is not recorded, but some outcome must be it.
    bool explained = false;
    for (int outcome = 0; outcome < outcomes.size(); ++outcome) {
      total.milestones = game.milestones(outcomes.state(outcome));
      explained |= game.legal(outcomes.state(outcome)) == 0 && same(total, results.at(total.index));
    }
    REQUIRE(explained);
    total = {.index = total.index + 1, .score = 0, .moves = 0, .milestones = 0};
  }
  CHECK(total.index > 0);
}

}  // namespace
}  // namespace chancezero::tests

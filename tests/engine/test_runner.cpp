#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <span>
#include <stdexcept>
#include <vector>

#include "expectimax.hpp"
#include "games/2048/game.hpp"
#include "search/restarts.hpp"
#include "search/runner.hpp"
#include "support.hpp"

namespace chancezero::tests {
namespace {

using Tiny = twenty48::Game<2>;
using Classic = twenty48::Game<4>;

const Classic game;
const ScoreModel<Classic> score(game);

SearchOptions with_simulations(int simulations) { return {.simulations = simulations, .tree{}}; }

bool forced(const Position<Classic>& position) {
  return std::has_single_bit(game.legal(position.state));
}

// The values favour the last legal action, and the priors the first.
struct TornModel final : Model<Classic> {
  void evaluate(std::span<const Classic::State>, std::span<float> q,
                std::span<float> prior) const override {
    std::ranges::copy(std::array{1.0F, 2.0F, 3.0F, 4.0F}, q.begin());
    std::ranges::copy(std::array{0.4F, 0.3F, 0.2F, 0.1F}, prior.begin());
  }
};

TEST_CASE("runner: perfect play of 2x2 scores its known mean") {
  constexpr int kGames = 5000;
  const auto results = play<Tiny>({}, Expectimax<Tiny>(), {}, {.games = kGames, .slots = 64});
  double total = 0;
  double squares = 0;
  for (const GameResult& result : results) {
    total += result.score;
    squares += result.score * result.score;
  }
  const double mean = total / kGames;
  const double standard_error = std::sqrt(((squares / kGames) - (mean * mean)) / kGames);
  CHECK(std::abs(mean - 66.964149457) < 4 * standard_error);
}

TEST_CASE("runner: search plays better than none") {
  const auto total_score = [](int simulations) {
    const SearchOptions options{.simulations = simulations, .tree = {.exploration = 1}};
    double total = 0;
    for (const auto& result : play(game, score, options, {.games = 20, .slots = 20})) {
      total += result.score;
    }
    return total;
  };
  CHECK(total_score(32) > 1.5 * total_score(1));
}

TEST_CASE("runner: with a temperature, moves follow the softmax of their values") {
  std::array<int, 4> counts{};
  int total = 0;
  for (const auto& position :
       positions<Classic>(game, TornModel(), {.temperature = 2, .tree{}}, 8000)) {
    if (game.legal(position.state) != 0b1111) continue;
    ++counts[position.action];
    ++total;
  }
  const std::array odds{std::exp(0.5F), std::exp(1.0F), std::exp(1.5F), std::exp(2.0F)};
  for (Action action = 0; action < 4; ++action) {
    CHECK(plausible(counts[action], total, odds[action] / sum(odds)));
  }
}

TEST_CASE("runner: the choice is by value, by prior, or at random") {
  const auto played = [](Choice choice) {
    return positions<Classic>(game, TornModel(), {.choice = choice, .tree{}}, 2000);
  };
  for (const auto& position : played(Choice::kBestValue)) {
    REQUIRE((game.legal(position.state) >> position.action) == 1);
  }
  for (const auto& position : played(Choice::kBestPrior)) {
    REQUIRE(position.action == lowest_bit(game.legal(position.state)));
  }
  std::array<float, 4> counts{};
  for (const auto& position : played(Choice::kRandom)) {
    if (game.legal(position.state) == 0b1111) counts[position.action] += 1;
  }
  for (const float count : counts) CHECK(plausible(count, sum(counts), 0.25));
}

TEST_CASE("runner: ties are broken at random") {
  std::array<float, 4> counts{};
  for (const auto& position : positions(game, score, {}, 10'000)) {
    if (position.q == std::array<float, 4>{}) counts[position.action] += 1;
  }
  REQUIRE(sum(counts) > 200);
  for (const float count : counts) CHECK(plausible(count, sum(counts), 0.25));
}

TEST_CASE("runner: the playout cap gives a share of the moves the full search") {
  const SearchOptions options{
      .simulations = 20, .full_share = 0.25F, .cheap_simulations = 3, .tree{}};
  int choices = 0;
  int full = 0;
  for (const auto& position : positions(game, score, options, 4000)) {
    if (forced(position)) {
      REQUIRE(!position.full);
      REQUIRE(sum(position.visits) == 0);
      continue;
    }
    REQUIRE(sum(position.visits) == (position.full ? 19 : 2));
    choices += 1;
    full += position.full ? 1 : 0;
  }
  CHECK(choices < 4000);
  CHECK(plausible(full, choices, 0.25));
}

TEST_CASE("runner: only full searches get noise") {
  const auto noise_matters = [](float full_share) {
    SearchOptions options{.simulations = 8,
                          .full_share = full_share,
                          .cheap_simulations = 8,
                          .tree{.exploration = 1}};
    // Both take the same random numbers, but the first mixes in too little to show.
    options.noise_share = 1e-30F;
    const auto quiet = positions(game, score, options, 50);
    options.noise_share = 1;
    const auto noisy = positions(game, score, options, 50);
    return !std::ranges::equal(quiet, noisy, {}, &Position<Classic>::visits,
                               &Position<Classic>::visits);
  };
  CHECK(noise_matters(1));
  CHECK(!noise_matters(0));
}

TEST_CASE("runner: new options apply from the next move") {
  Runner<Classic> runner(game, with_simulations(10), {.chunk = 1});
  runner.run(score, 4);
  runner.set_options(with_simulations(3));
  runner.run(score, 6 + 3);
  const auto played = runner.take_trajectories();
  REQUIRE(played.size() == 2);
  CHECK(sum(played[0].visits) == 9);
  CHECK(sum(played[1].visits) == 2);
  CHECK(runner.counters().positions == 2);
  CHECK(runner.counters().simulations == 13);
  CHECK(runner.counters().leaves == 13);
}

TEST_CASE("runner: options out of range are refused, and the old ones stay") {
  constexpr float kNan = std::numeric_limits<float>::quiet_NaN();
  Runner<Classic> runner(game, with_simulations(5), {});
  for (const SearchOptions& options : {
           with_simulations(0),
           with_simulations(SearchOptions::kMaxSimulations + 1),
           SearchOptions{.full_share = 1.5F, .tree{}},
           SearchOptions{.cheap_simulations = -1, .tree{}},
           SearchOptions{.noise_alpha = 0, .tree{}},
           SearchOptions{.noise_share = kNan, .tree{}},
           SearchOptions{.leaves = 0, .tree{}},
           SearchOptions{.tree{.exploration = -1}},
       }) {
    CHECK_THROWS_AS(runner.set_options(options), std::invalid_argument);
  }
  runner.run(score, 15);
  CHECK(runner.counters().positions == 3);
}

TEST_CASE("runner: an answer of the wrong size is refused") {
  Runner<Classic> runner(game, {}, {.slots = 2});
  const std::vector<float> one_row(4);
  const std::vector<float> two_rows(8);
  CHECK_THROWS_AS(runner.tell(one_row, one_row), std::invalid_argument);
  CHECK_THROWS_AS(runner.tell(two_rows, one_row), std::invalid_argument);
  CHECK(runner.counters().leaves == 0);
}

TEST_CASE("runner: with many leaves a game, moves get their exact simulations in fewer rounds") {
  constexpr int kSlots = 3;
  Runner<Classic> runner(game, {.simulations = 20, .leaves = 8, .tree{}},
                         {.games = kSlots, .slots = kSlots, .whole_games = true});
  CHECK(runner.ask().size() == kSlots);
  std::uint64_t rounds = 0;
  std::uint64_t asked = 0;
  while (runner.playing() > 0) {
    REQUIRE(runner.ask().size() >= runner.playing());
    REQUIRE(runner.ask().size() <= 8 * runner.playing());
    rounds += runner.playing();
    asked += runner.ask().size();
    runner.run(score, 1);
  }
  std::uint64_t simulations = 0;
  for (const auto& position : runner.take_trajectories()) {
    REQUIRE(sum(position.visits) == (forced(position) ? 0 : 19));
    simulations += forced(position) ? 1 : 20;
  }
  std::uint64_t evaluations = 0;
  for (const GameResult& result : runner.take_played().results) evaluations += result.evaluations;
  CHECK(runner.counters().simulations == simulations);
  CHECK(runner.counters().leaves == asked);
  CHECK(evaluations == asked);
  CHECK(asked > 3 * rounds);
}

TEST_CASE("runner: staggered slots begin one after the other, and continued ones at once") {
  Runner<Classic> runner(game, {}, {.slots = 4, .stagger = 20});
  CHECK(runner.ask().size() == 1);
  runner.run(score, 12);
  auto games = runner.unfinished_games();
  CHECK(
      std::ranges::equal(games, std::array{12U, 7U, 2U, 0U}, {}, &UnfinishedGame<Classic>::moves));
  CHECK(runner.counters().positions == 21);
  CHECK(runner.playing() == 4);

  Runner<Classic> next(game, {}, {.slots = 4, .stagger = 20});
  next.continue_games(std::span(games).first(3));
  CHECK(next.ask().size() == 3);
}

TEST_CASE("runner: a staggered slot begins early rather than leave nothing to ask") {
  CHECK(play<Tiny>({}, ScoreModel<Tiny>({}), {}, {.games = 3, .slots = 3, .stagger = 1 << 30})
            .size() == 3);
}

TEST_CASE("restarts: a restarted game that is continued still does not count") {
  Runner<Tiny> first({}, {}, {.slots = 64, .restarts{.share = 0.5F}});
  first.run(ScoreModel<Tiny>({}), 100);
  const auto games = first.unfinished_games();
  const auto whole = std::ranges::count(games, false, &UnfinishedGame<Tiny>::restarted);
  REQUIRE(whole > 16);
  REQUIRE(whole < 56);
  Runner<Tiny> second({}, {}, {.games = 64, .slots = 64});
  second.continue_games(games);
  second.run(ScoreModel<Tiny>({}), kToTheEnd);
  CHECK(std::ssize(second.take_played().results) == whole);
}

TEST_CASE("restarts: the positions after a checkpoint get no more than their share") {
  constexpr int kGames = 8000;
  Rng rng(1);
  std::array<int, 2> counts{};
  for (int played = 0; played < kGames; ++played) {
    Bookmark<Tiny> bookmark(6, false);
    for (const std::uint32_t moves : {6, 7})
      bookmark.offer({.share = 1}, {.state{}, .score = 0, .moves = moves}, rng);
    const auto place = bookmark.take({.share = 0.8F}, rng);
    REQUIRE(bookmark.restarted() == place.has_value());
    if (place) ++counts.at(place->moves - 6);
  }
  for (const int count : counts) CHECK(plausible(count, kGames, 0.1));
}

TEST_CASE("restarts: a game has its lives from 10 to 200 moves back, and then a new one begins") {
  Rng rng(1);
  const Restarts restarts{.lives = 3};
  Bookmark<Tiny> bookmark;
  std::uint32_t nearest = 1000;
  std::uint32_t furthest = 0;
  for (int game = 0; game < 200; ++game) {
    std::uint32_t moves = 0;
    for (int life = 0; life <= restarts.lives; ++life) {
      for (const std::uint32_t end = moves + 200 + rng.below(300); moves < end; ++moves) {
        bookmark.offer(restarts, {.state{}, .score = 0, .moves = moves}, rng);
      }
      const auto place = bookmark.take(restarts, rng);
      REQUIRE(place.has_value() == (life < restarts.lives));
      REQUIRE(bookmark.restarted() == place.has_value());
      if (!place) break;
      nearest = std::min(nearest, moves - place->moves);
      furthest = std::max(furthest, moves - place->moves);
      moves = place->moves;
    }
  }
  CHECK((nearest >= 10 && nearest < 20));
  CHECK((furthest > 190 && furthest <= 200));
}

TEST_CASE("restarts: a bookmark gives each position alike, for its share of the games, once") {
  constexpr int kGames = 8000;
  Bookmark<Tiny> bookmark;
  Rng rng(1);
  std::array<int, 4> counts{};
  for (int played = 0; played < kGames; ++played) {
    for (std::uint32_t moves = 0; moves < counts.size(); ++moves) {
      bookmark.offer({.share = 1}, {.state{}, .score = 0, .moves = moves}, rng);
    }
    if (const auto place = bookmark.take({.share = 0.8F}, rng)) ++counts.at(place->moves);
    REQUIRE(!bookmark.take({.share = 1}, rng));
  }
  for (const int count : counts) CHECK(plausible(count, kGames, 0.2));
}

TEST_CASE("runner: values that overflow still give legal moves") {
  constexpr float kHuge = std::numeric_limits<float>::max();
  constexpr std::array kValues{kHuge, -kHuge, 0.0F, 1e-45F};
  Runner<Classic> runner(game, with_simulations(30), {.slots = 4, .chunk = 1});
  Rng rng(1);
  std::array<float, 16> q{};
  std::array<float, 16> prior{};
  for (int round = 0; round < 3000; ++round) {
    for (float& value : q) value = kValues[rng.below(4)];
    for (float& value : prior) value = kValues[rng.below(4)];
    runner.tell(q, prior);
  }
  const auto played = runner.take_trajectories();
  REQUIRE(played.size() > 400);
  for (const auto& position : played) REQUIRE(has_bit(game.legal(position.state), position.action));
}

}  // namespace
}  // namespace chancezero::tests

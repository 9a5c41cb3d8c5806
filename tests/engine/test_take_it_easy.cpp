#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <vector>

#include "expectimax.hpp"
#include "games/take_it_easy/game.hpp"
#include "nets/lines_model.hpp"
#include "search/endgame.hpp"
#include "search/runner.hpp"
#include "support.hpp"

namespace chancezero::tests {
namespace {

using G = take_it_easy::Game;
using Tokens = std::array<Token<G::kTokenFeatures>, G::kTokens>;
const G game;

Tokens tokens_of(const G::Afterstate& afterstate) {
  Tokens tokens;
  game.encode_tokens(afterstate, tokens);
  return tokens;
}

TEST_CASE("take-it-easy: a seed deals the same pieces wherever they are put") {
  Episode<G> first(game, 3, 5);
  Episode<G> last(game, 3, 5);
  while (first.legal() != 0) {
    REQUIRE(first.state().hand == last.state().hand);
    first.play(game, lowest_bit(first.legal()));
    last.play(game, nth_bit(last.legal(), count_bits(last.legal()) - 1));
  }
  CHECK(first.result().moves == 19);
}

TEST_CASE("take-it-easy: a line that pays was a live claim all along, and links are mutual") {
  int paid = 0;
  for (std::uint64_t seed = 0; seed < 200; ++seed) {
    const auto states = random_game(game, seed);
    for (const auto& state : states) {
      const Tokens tokens = tokens_of({state.board});
      for (int line = 0; line < G::kTokens; ++line) {
        const auto& token = tokens[line];
        REQUIRE(std::ranges::min(token.features) >= 0);
        REQUIRE(std::ranges::max(token.features) < G::kTokenRows);
        for_each_action(token.links,
                        [&](int other) { REQUIRE(has_bit(tokens[other].links, line)); });
        const int points = take_it_easy::line_points(states.back().board, line);
        if (take_it_easy::line_points(state.board, line) > 0) {
          REQUIRE(!token.live());
        } else if (points > 0) {
          REQUIRE(std::ranges::count(token.points, points) == 1);
          ++paid;
        }
      }
    }
  }
  CHECK(paid > 100);
}

TEST_CASE("take-it-easy: the endgame is played exactly, and only the endgame") {
  const Expectimax<G> exact;
  const auto played = positions(game, ScoreModel(game), {.endgame = 3, .tree{}}, 19 * 20);
  int inexact = 0;
  for (const auto& position : played) {
    const int left = game.moves_left(position.state);
    if (left > 4) continue;
    for_each_action(game.legal(position.state), [&](Action action) {
      if (left == 4 && inexact > 0) return;
      const bool same = position.q[action] == doctest::Approx(exact.q(position.state, action));
      REQUIRE((same || left == 4));
      inexact += static_cast<int>(!same);
    });
  }
  CHECK(inexact > 0);
}

TEST_CASE("take-it-easy: every variant of the kernels gives the lines net the same values") {
  constexpr int kWidth = 48;
  Rng rng(1);
  std::vector<std::vector<float>> storage;
  std::vector<nets::Input> weights;
  for (const auto& [rows, columns] : {std::array{G::kTokenRows, kWidth},
                                      {(2 * kWidth) + 1, kWidth},
                                      {kWidth + 1, kWidth},
                                      {kWidth + 1, 16}}) {
    for (float& value : storage.emplace_back(rows * columns)) value = 0.2 * (rng.uniform() - 0.5);
    weights.push_back({storage.back().data(), rows, columns});
  }
  const auto states = random_game(game, 1);
  std::vector<float> expected;
  for (const nets::Kernels& kernels : nets::available_kernels()) {
    std::vector<float> q(states.size() * G::kActions);
    std::vector<float> prior(q);
    nets::LinesModel<G>(game, weights, {.sharpness = 1}, kernels).evaluate(states, q, prior);
    if (expected.empty()) expected = q;
    REQUIRE(q.front() > 50);
    CHECK(
        std::ranges::equal(q, expected, [](float a, float b) { return a == doctest::Approx(b); }));
  }
  weights.pop_back();
  CHECK_THROWS_AS(nets::LinesModel<G>(game, weights, {}), std::invalid_argument);
}

}  // namespace
}  // namespace chancezero::tests

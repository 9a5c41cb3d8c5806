// N-tuple tables: where weights lie, the TD updates against values worked by hand, and training.
#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <numeric>
#include <set>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "games/2048/game.hpp"
#include "ntuple/learner.hpp"
#include "ntuple/model.hpp"
#include "ntuple/trainer.hpp"
#include "support.hpp"

namespace chancezero::ntuple {
namespace {

using Full = twenty48::Game<4>;
using Patterns = std::vector<std::vector<int>>;

Board board_of(const char* text) { return Full().parse(text).board; }

// A table that is told its moves.
struct Table {
  Table(const Patterns& patterns, float lambda, std::vector<std::uint32_t> stages = {},
        float initial_value = 0, bool sum_bias = false)
      : shape(4, patterns, std::move(stages), initial_value, 0, false, sum_bias),
        weights(shape.weights()),
        learner(shape, lambda) {}

  [[nodiscard]] std::vector<Indices> locate(const Board& board) const {
    std::vector<Indices> indices(shape.lookups());
    shape.locate(board, shape.phase_of(board), weights.data(), indices.data());
    return indices;
  }

  [[nodiscard]] float value(const Board& board) const {
    const auto stage = shape.stage(weights.data(), shape.phase_of(board).stage);
    return shape.value(sum(stage, locate(board)));
  }

  void move_with_whole_draw(const Board& afterstate, float mean) {
    learner.add_move(learning(), 0, mean, 0, locate(afterstate), errors, true);
  }

  void move(float reward, const Board& afterstate) {
    learner.add_move(learning(), reward, value(afterstate), shape.phase_of(afterstate).stage,
                     locate(afterstate), errors);
  }

  void end() { learner.end_game(learning(), errors); }
  Learning learning() { return {shape, weights, coherence, rate}; }

  Shape shape;
  std::vector<float> weights;
  std::vector<Coherence> coherence;
  Learner learner;
  Errors errors;
  float rate = 0.5;
};

// Under this pattern each board below has eight different weights, which no other one has.
const Patterns kCorner{{0, 1}};
const Board kA = board_of("2 4 8 2/16 0 0 32/64 0 0 128/2 256 512 2");
const Board kB = board_of("4 4 8 4/16 0 0 32/64 0 0 128/4 256 512 4");
const Board kC = board_of("8 4 8 8/16 0 0 32/64 0 0 128/8 256 512 8");
const Board kD = board_of("16 4 8 16/16 0 0 32/64 0 0 128/16 256 512 16");

TEST_CASE("TD(0) moves an afterstate towards the next reward and value") {
  Table table(kCorner, 0);
  table.move(100, kA);
  CHECK(table.value(kA) == 0);  // its own reward is behind it
  table.move(16, kB);
  CHECK(table.value(kA) == 8);  // 0 + (16 + 0 - 0) / 2
  CHECK(std::ranges::count(table.weights, 1.0F) == 8);
  table.move(4, kA);
  CHECK(table.value(kB) == 6);  // 0 + (4 + 8 - 0) / 2
  table.end();
  CHECK(table.value(kA) == 4);  // 8 + (0 - 8) / 2
  CHECK(table.errors.total == 16 + 12 + 8);
  CHECK(table.errors.count == 3);

  table.move(1000, kC);  // a new game teaches the last one nothing
  CHECK(table.value(kA) == 4);
}

TEST_CASE("a weight that a board has several times takes each of its steps") {
  Table table(kCorner, 0);
  const Board empty{};
  table.move(0, empty);
  table.move(16, kA);
  CHECK(table.value(empty) == 64);  // eight steps of 1, read eight times
}

TEST_CASE("TD(lambda) mixes the returns, from an optimistic start") {
  Table table(kCorner, 0.25, {}, 64);
  REQUIRE(table.learner.horizon() == 2);
  table.move(0, kA);
  table.move(8, kB);
  CHECK(table.value(kA) == 64);
  table.move(32, kC);
  CHECK(table.value(kA) == 72);  // the target is 8 + 3/4 * 64 + 1/4 * (32 + 64) = 80
  table.move(16, kD);
  CHECK(table.value(kB) == 82);  // 32 + 3/4 * 64 + 1/4 * (16 + 64) = 100
  table.end();
  CHECK(table.value(kC) == 64);  // 16 + 3/4 * 64 + 1/4 * 0
  CHECK(table.value(kD) == 32);  // 0
}

TEST_CASE("a draw that was valued whole gives its mean, whatever came") {
  Table table(kCorner, 0.25);
  table.move(0, kA);
  table.move_with_whole_draw(kB, 40);
  table.move(1000, kC);
  CHECK(table.value(kA) == 20);
  table.move_with_whole_draw(kD, 0);
  CHECK(table.value(kB) == 20);

  Table lost(kCorner, 0);
  lost.move_with_whole_draw(kA, 40);
  lost.end();
  CHECK(lost.value(kA) == 20);
}

TEST_CASE("the bias carries over to boards with the same sum of tiles, and to no others") {
  Table table(kCorner, 0, {}, 0, true);
  table.move(0, kA);
  table.move(32, kB);
  CHECK(table.value(kA) == 16);
  CHECK(table.value(board_of("0 0 0 0/0 1024 0 0/0 256 0 0/0 0 0 0")) == 0);
  CHECK(table.value(board_of("0 0 0 0/0 1024 2 0/0 0 0 0/0 0 0 0")) == 8);
}

TEST_CASE("the horizon grows with lambda, up to a limit") {
  CHECK(Table(kCorner, 0).learner.horizon() == 1);
  CHECK(Table(kCorner, 0.5).learner.horizon() == 4);
  Table whole(kCorner, 1);
  REQUIRE(whole.learner.horizon() == Learner::kMaxHorizon);
  whole.move(0, kA);
  for (int move = 0; move < Learner::kMaxHorizon; ++move) whole.move(2, kB);
  CHECK(whole.value(kA) == Learner::kMaxHorizon);
}

TEST_CASE("temporal coherence slows a weight whose errors cancel") {
  Table table(kCorner, 0);
  table.coherence.resize(table.weights.size());
  const auto teach = [&](float target) {
    table.move(0, kA);
    table.move(target, kB);
    table.end();
    return table.value(kA);
  };
  CHECK(teach(48) == 24);                  // error 48, at the full rate
  CHECK(teach(8) == 16);                   // error -16, at 48 / 48 of it
  CHECK(teach(48) == 24);                  // error 32, at 32 / 64
  CHECK(teach(0) == doctest::Approx(16));  // error -24, at 64 / 96
}

TEST_CASE("a later stage starts from the one before, and then learns apart") {
  Table table(kCorner, 0, {4096, 8192});
  Board second = kA;
  second[5] = 12;
  Board third = kA;
  third[5] = 13;
  REQUIRE(table.shape.phase_of(kA).stage == 0);
  REQUIRE(table.shape.phase_of(second).stage == 1);
  REQUIRE(table.shape.phase_of(third).stage == 2);
  CHECK(table.shape.phase_of(board_of("2048 2048 0 0/0 0 0 0/0 0 0 0/0 0 0 0")).stage == 1);
  CHECK(table.shape.phase_of(board_of("2048 1024 512 256/128 64 32 16/8 4 2 0/0 0 0 0")).stage ==
        0);

  table.move(0, kA);
  table.move(16, kB);
  table.end();
  CHECK(table.value(third) == 8);
  table.move(0, second);
  table.move(40, kB);
  CHECK(table.value(second) == 24);  // 8 + (40 - 8) / 2
  CHECK(table.value(third) == 24);
  CHECK(table.value(kA) == 8);
}

// Every locator gives each pattern, filled in each way, a place of its own inside the table.
template <int Side>
void check_places(const Patterns& patterns) {
  const Shape shape(Side, patterns, {}, 0);
  const std::vector<float> weights(shape.weights());
  std::map<std::pair<std::size_t, std::vector<int>>, std::uint32_t> places;
  Rng rng(Side);
  int wrong = 0;
  for (int trial = 0; trial < 200; ++trial) {
    Board board{};
    for (int cell = 0; cell < Side * Side; ++cell) {
      board[twenty48::cell_at(cell / Side, cell % Side)] = rng.below(trial % 2 == 0 ? 3 : 18);
    }
    for (const Locator& locator : available_locators()) {
      std::vector<Indices> indices(patterns.size());
      locator.locate(shape.patterns(), board, weights.data(), indices.data());
      for (int symmetry = 0; symmetry < kSymmetries; ++symmetry) {
        const Board turned = twenty48::transformed<Side>(board, symmetry);
        for (std::size_t number = 0; number < patterns.size(); ++number) {
          std::vector<int> tiles;
          for (const int cell : patterns[number]) {
            tiles.push_back(std::min<int>(turned[twenty48::cell_at(cell / Side, cell % Side)], 15));
          }
          const std::uint32_t index = indices[number].of[symmetry];
          wrong += places.try_emplace({number, tiles}, index).first->second != index;
        }
      }
    }
  }
  CHECK(wrong == 0);
  std::set<std::uint32_t> distinct;
  for (const auto& [tiles, index] : places) distinct.insert(index);
  CHECK(distinct.size() == places.size());
  CHECK(*distinct.rbegin() < shape.weights());
}

TEST_CASE("a weight's place depends on its pattern and tiles, and on nothing else") {
  check_places<4>({{6}, {0, 1, 2, 3, 4}, {15, 3}, {9, 1, 4}, {0, 1, 4, 5}});
  check_places<3>({{0, 1, 2}, {8, 4, 3, 1}});
  check_places<2>({{0, 1, 2, 3}, {3, 0}});
}

TEST_CASE("downgrading halves the tiles above the largest gap") {
  const Board board = board_of("32768 16384 4096 2048/1024 0 0 0/0 0 0 0/0 0 4 2");
  CHECK(downgraded(board, 65536) == board);
  CHECK(downgraded(board, 32768) == board_of("16384 8192 4096 2048/1024 0 0 0/0 0 0 0/0 0 4 2"));
  CHECK(downgraded(board, 16384) == board_of("8192 4096 2048 1024/512 0 0 0/0 0 0 0/0 0 4 2"));
  CHECK(downgraded(board_of("131072 131072 8 0/0 0 0 0/0 0 0 0/0 0 0 0"), 32768) ==
        board_of("16384 16384 8 0/0 0 0 0/0 0 0 0/0 0 0 0"));
  const Board gapless = board_of("64 32 16 8/0 0 0 0/0 0 0 0/0 0 0 0");
  CHECK(downgraded(gapless, 16) == gapless);
}

TEST_CASE("large tiles are seen relative to the largest") {
  const Shape shape(4, kCorner, {}, 0, 128);
  const auto row = [](const std::string& tiles) {
    return Full().parse(tiles + "/2 4 0 0/0 0 0 0/0 0 0 0").board;
  };
  CHECK(shape.view(row("8192 4096 128 64")) == row("32768 16384 512 64"));
  CHECK(shape.view(row("16384 8192 256 64")) == row("32768 16384 512 64"));
  CHECK(shape.view(row("2048 1024 128 64")) == row("32768 16384 2048 64"));
  CHECK(shape.view(row("512 256 128 64")) == row("8192 4096 2048 64"));
  for (const char* tiles : {"32768 1024 128 64", "131072 1024 128 64", "64 32 16 8"}) {
    CHECK(shape.view(row(tiles)) == row(tiles));
  }
  CHECK(Shape(4, kCorner, {}, 0).view(row("8192 4096 128 64")) == row("8192 4096 128 64"));
}

TEST_CASE("the model gives reward plus value, whatever the batch") {
  Table table({{0, 1, 2}, {5, 6}}, 0, {64}, 7);
  Rng rng;
  for (float& weight : table.weights) weight = rng.below(5);
  const Full game;
  const TableModel<4> model(game, table.shape, table.weights);
  const auto states = tests::random_game(game, 1);
  std::vector<float> q(4 * states.size(), -1);
  std::vector<float> prior(q);
  model.evaluate(states, q, prior);
  for (std::size_t row = 0; row < states.size(); ++row) {
    std::vector<float> expected(4);
    for_each_move(game, states[row], [&](Action action, const auto& move) {
      expected[action] = move.reward + table.value(move.afterstate.board);
    });
    CHECK(std::ranges::equal(std::span(q).subspan(4 * row, 4), expected));
    const float total = std::accumulate(&prior[4 * row], &prior[4 * row] + 4, 0.0F);
    CHECK(total == doctest::Approx(row + 1 < states.size() ? 1 : 0));
  }

  std::ranges::fill(table.weights, std::numeric_limits<float>::quiet_NaN());
  model.evaluate(states, q, prior);
  CHECK(std::ranges::all_of(q, [](float value) { return std::isfinite(value); }));
}

TEST_CASE("threads end exactly the games asked for, and stretches lose no move") {
  const Shape shape(2, {{0, 1, 2, 3}}, {}, 0);
  std::vector<float> weights(shape.weights());
  Trainer<2> trainer({}, shape, weights, 0.5, 3, 1);
  std::uint64_t played = 0;
  std::uint64_t updates = 0;
  std::uint64_t ended = 0;
  for (const int games : {0, 1, 500, 7}) {
    const Report report = trainer.train({.rate = 0.1, .coherence = {}, .games = games});
    CHECK(std::ssize(report.results) == games);
    played += report.positions;
    updates += report.errors.count;
    for (const GameResult& result : report.results) ended += result.moves;
  }
  CHECK(ended <= updates);
  CHECK(updates <= played);
  CHECK(played - ended <= 6 * 60);  // six games in flight, and none on 2x2 is longer
  CHECK(trainer.train({.rate = 0.1, .coherence = {}, .seconds = 0}).positions == 0);
}

TEST_CASE("a shape or a trainer that does not fit is refused") {
  for (const Patterns& patterns : {Patterns{}, Patterns{{}}, Patterns{{9}}, Patterns{{-1}},
                                   Patterns{{0, 1, 2, 3, 4, 5, 6, 7, 8}}, Patterns(65, {0}),
                                   Patterns(2, {0, 1, 2, 3, 4, 5, 6, 7})}) {
    CHECK_THROWS_AS(Shape(3, patterns, {}, 0), std::invalid_argument);
  }
  CHECK_THROWS_AS(Shape(5, kCorner, {}, 0), std::invalid_argument);
  CHECK_THROWS_AS(Shape(4, kCorner, {}, 0, 1), std::invalid_argument);
  CHECK_THROWS_AS(Shape(4, kCorner, {}, 0, 100), std::invalid_argument);
  const Shape shape(2, kCorner, {}, 0);
  std::vector<float> weights(shape.weights());
  CHECK_THROWS_AS(TableModel<4>({}, shape, weights), std::invalid_argument);
  CHECK_THROWS_AS(Trainer<2>({}, shape, std::span(weights).first(9), 0, 1, 0),
                  std::invalid_argument);
  CHECK_THROWS_AS(Trainer<2>({}, shape, weights, 2, 1, 0), std::invalid_argument);
  CHECK_THROWS_AS(Trainer<2>({}, shape, weights, 0, 0, 0), std::invalid_argument);
}

}  // namespace
}  // namespace chancezero::ntuple

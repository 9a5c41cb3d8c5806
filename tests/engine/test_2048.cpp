#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <set>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "games/2048/game.hpp"
#include "games/2048/symmetry.hpp"
#include "support.hpp"

namespace chancezero::tests {
namespace {

using twenty48::Board;
using twenty48::cell_at;
using twenty48::kDown;
using twenty48::kLeft;
using twenty48::kRight;
using twenty48::kUp;
using Classic = twenty48::Game<4>;

struct Slid {
  Board board{};
  double points = 0;
};

// The rules as one would explain them: line by line, tile by tile from the wall.
Slid slide_slowly(const Board& board, int size, Action direction) {
  Slid result;
  for (int line = 0; line < size; ++line) {
    const auto cell = [&](int from_wall) {
      const int along =
          direction == kDown || direction == kRight ? size - 1 - from_wall : from_wall;
      return direction == kDown || direction == kUp ? cell_at(along, line) : cell_at(line, along);
    };
    int placed = 0;
    bool may_merge = false;
    for (int step = 0; step < size; ++step) {
      const std::uint8_t tile = board[cell(step)];
      if (tile == 0) continue;
      if (may_merge && result.board[cell(placed - 1)] == tile) {
        result.points += 1 << ++result.board[cell(placed - 1)];
        may_merge = false;
      } else {
        result.board[cell(placed++)] = tile;
        may_merge = true;
      }
    }
  }
  return result;
}

// Boards from nearly empty to full. A narrow range of tiles makes merges and symmetries common.
std::vector<Board> random_boards(int size, int count) {
  Rng rng(size);
  std::vector<Board> boards(count);
  for (Board& board : boards) {
    const double filled = 1.2 * rng.uniform();
    const int lowest = 1 + rng.below(twenty48::kLargestExponent);
    const int range = 1 + rng.below(twenty48::kLargestExponent + 1 - lowest);
    for (int index = 0; index < size * size; ++index) {
      if (rng.uniform() >= filled) continue;
      board[cell_at(index / size, index % size)] =
          static_cast<std::uint8_t>(lowest + rng.below(range));
    }
  }
  return boards;
}

// Four quarter turns, each also mirrored.
std::set<Board> images(Board board, int size) {
  std::set<Board> found;
  for (int turn = 0; turn < 4; ++turn) {
    Board turned{};
    Board mirrored{};
    for (int row = 0; row < size; ++row) {
      for (int column = 0; column < size; ++column) {
        turned[cell_at(column, size - 1 - row)] = board[cell_at(row, column)];
        mirrored[cell_at(row, size - 1 - column)] = board[cell_at(row, column)];
      }
    }
    found.insert({turned, mirrored});
    board = turned;
  }
  return found;
}

template <int Size>
void check_moves() {
  const twenty48::Game<Size> game;
  for (const Board& board : random_boards(Size, 20'000)) {
    CAPTURE(twenty48::format_board(board, Size));
    for (const Action direction : {kDown, kUp, kRight, kLeft}) {
      const Slid expected = slide_slowly(board, Size, direction);
      REQUIRE(has_bit(game.legal({board}), direction) == (expected.board != board));
      if (expected.board == board) continue;
      const auto move = game.apply({board}, direction);
      REQUIRE(move.afterstate.board == expected.board);
      REQUIRE(move.reward == expected.points);
    }
  }
}

template <int Size>
void check_outcomes() {
  for (const Board& board : random_boards(Size, 1000)) {
    CAPTURE(twenty48::format_board(board, Size));
    std::map<Board, double> weights;
    for (int index = 0; index < Size * Size; ++index) {
      const int cell = cell_at(index / Size, index % Size);
      if (board[cell] != 0) continue;
      Board next = board;
      next[cell] = 1;
      weights[next] = 0.9;
      next[cell] = 2;
      weights[next] = 0.1;
    }
    if (weights.empty()) continue;
    const auto outcomes = twenty48::Game<Size>().outcomes({board});
    REQUIRE(outcomes.size() == std::ssize(weights));
    for (int index = 0; index < outcomes.size(); ++index) {
      const double expected = weights[outcomes.state(index).board] / (outcomes.size() / 2.0);
      REQUIRE(outcomes.probability(index) == doctest::Approx(expected));
    }
  }
}

template <int Size>
void check_symmetries() {
  using Sized = twenty48::Game<Size>;
  const auto features = [](const Board& board) {
    std::array<Feature, Sized::kActiveFeatures> result{};
    Sized().encode({board}, result);
    using Features = std::tuple_element_t<1, typename Sized::FeatureSets>;
    std::array<Feature, Features::kActive> relations{};
    Features::encode(Sized(), typename Sized::Afterstate{board}, relations);
    REQUIRE(std::ranges::is_sorted(relations));
    REQUIRE(relations.back() < Features::kCount);
    return std::pair(result, relations);
  };
  for (const Board& board : random_boards(Size, 3000)) {
    CAPTURE(twenty48::format_board(board, Size));
    const std::set<Board> expected = images(board, Size);
    const Board canonical = twenty48::canonical<Size>(board);
    REQUIRE(expected.contains(canonical));
    const bool afterstate = Sized().valid(typename Sized::Afterstate{board});
    for (const Board& image : expected) {
      REQUIRE(twenty48::canonical<Size>(image) == canonical);
      if (afterstate) REQUIRE(features(image) == features(board));
    }
  }
}

TEST_CASE("2048: moves agree with a plain implementation") {
  check_moves<2>();
  check_moves<3>();
  check_moves<4>();
}

TEST_CASE("2048: a 2 or a 4 appears in any empty cell") {
  check_outcomes<2>();
  check_outcomes<3>();
  check_outcomes<4>();
}

TEST_CASE("2048: the eight symmetric boards share one canonical board and its features") {
  check_symmetries<2>();
  check_symmetries<3>();
  check_symmetries<4>();
}

TEST_CASE("2048: tiles merge once a move, the pair nearest the wall first") {
  const Classic game;
  const auto state = game.parse(R"(
      2 2 2 2
      4 4 8 .
      2 . 2 2
      . 8 4 8)");
  const auto left = game.apply(state, kLeft);
  CHECK(left.reward == 20);
  CHECK(left.afterstate.board == game.parse(R"(
      4 4 . .
      8 8 . .
      4 2 . .
      8 4 8 .)")
                                     .board);
  CHECK(game.apply(state, kRight).afterstate.board == game.parse(R"(
      . . 4 4
      . . 8 8
      . . 2 4
      . 8 4 8)")
                                                          .board);
}

TEST_CASE("2048: the largest tile is exact") {
  const Classic game;
  const auto move = game.apply(game.parse(R"(
      65536 . . 2
      65536 . . 2
          . . . .
          . . . .)"),
                               kUp);
  CHECK(game.format(move.afterstate) == "131072 0 0 4/0 0 0 0/0 0 0 0/0 0 0 0");
  CHECK(move.reward == 131076);
}

TEST_CASE("2048: a game starts with two tiles, a tenth of them 4s") {
  constexpr int kGames = 5000;
  Rng rng(1);
  double fours = 0;
  for (int index = 0; index < kGames; ++index) {
    const Board board = Classic().start(rng).board;
    REQUIRE(std::ranges::count(board, 0) == 14);
    REQUIRE(std::ranges::max(board) <= 2);
    fours += static_cast<double>(std::ranges::count(board, 2));
  }
  CHECK(plausible(fours, 2 * kGames, 0.1));
}

TEST_CASE("2048: the milestones are the largest tile and all below it") {
  const Classic game;
  const auto state = game.parse(R"(
      2  . . .
      . 16 . .
      .  . . .
      .  . . 2)");
  CHECK(game.milestones(state) == 0b1111);
  CHECK(Classic::milestone_names()[3] == "16");
  CHECK(Classic::milestone_names().back() == "131072");
}

TEST_CASE("2048: valid refuses huge tiles, tiles off the board, and a full afterstate") {
  using Small = twenty48::Game<2>;
  const Small game;
  const Board full = game.parse("2 4/8 16").board;
  CHECK(game.valid(Small::State{full}));
  CHECK(!game.valid(Small::Afterstate{full}));
  CHECK(!game.valid(Small::State{{200}}));
  CHECK(!game.valid(Small::State{{0, 0, 1}}));
}

}  // namespace
}  // namespace chancezero::tests

// The rules of 2048 on a Size x Size board.
#pragma once

#include <algorithm>
#include <array>
#include <cassert>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "games/2048/board.hpp"
#include "games/2048/features.hpp"
#include "games/2048/relations.hpp"
#include "games/2048/rules.hpp"
#include "games/2048/text.hpp"
#include "games/game.hpp"

namespace chancezero::twenty48 {

template <int Size>
class Game {
 public:
  struct State {
    Board board;
    bool operator==(const State&) const = default;
  };
  struct Afterstate {
    Board board;
    bool operator==(const Afterstate&) const = default;
  };

  static constexpr int kActions = kDirections;
  static constexpr int kFeatures = Features<Size>::kCount;
  static constexpr int kActiveFeatures = Features<Size>::kActive;
  using FeatureSets = std::tuple<Relations<Size>, Relative<Size>>;
  static constexpr float kValueScale = std::array{20.0F, 1000.0F, 10000.0F}[Size - 2];
  static constexpr int kSide = Size;
  static constexpr int kCellKinds = 16;  // empty, and the tiles up to 32768 or more

  struct Moves : Slides {
    Move<Afterstate> operator[](Action action) const { return {{boards[action]}, points[action]}; }
  };

  // The likelier tile in each empty cell, then the other in each.
  class Outcomes {
   public:
    Outcomes(const Board& board, double four_probability)
        : board_(board),
          empty_(empty_cells<Size>(board)),
          rarer_probability_(std::min(four_probability, 1 - four_probability)),
          fours_first_(four_probability > 0.5) {}

    [[nodiscard]] int size() const { return (rarer_probability_ > 0 ? 2 : 1) * empty_.count; }
    [[nodiscard]] double probability(int index) const {
      return (index < empty_.count ? 1 - rarer_probability_ : rarer_probability_) / empty_.count;
    }
    [[nodiscard]] State state(int index) const {
      const bool rarer = index >= empty_.count;
      const int cell = nth_bit(empty_.mask, rarer ? index - empty_.count : index);
      return {with_tile(board_, cell, rarer != fours_first_ ? 2 : 1)};
    }

   private:
    Board board_;
    EmptyCells empty_;
    double rarer_probability_;
    bool fours_first_;
  };

  Game() = default;
  explicit Game(const RuleValues& values) : rules_(values, Size * Size) {}

  [[nodiscard]] const Rules& rules() const { return rules_; }

  State start(Rng& rng) const {
    if (rules_.start_count == 0) return draw({draw({}, rng).board}, rng);
    Board board{};
    for (int tile = 0; tile < rules_.start_count; ++tile) {
      board = with_tile_in_nth_empty<Size>(board, pick_empty_cell(board, rng),
                                           rules_.start_exponents[tile]);
    }
    return {board};
  }

  [[nodiscard]] ActionMask legal(const State& state) const {
    return under_rules(state.board, legal_directions<Size>(state.board));
  }

  [[nodiscard, gnu::always_inline]] Moves moves(const State& state) const {
    Moves all{slide<Size>(state.board)};
    all.legal = under_rules(state.board, all.legal);
    return all;
  }

  [[nodiscard]] Move<Afterstate> apply(const State& state, Action action) const {
    assert(has_bit(legal(state), action));
    return moves(state)[action];
  }

  [[nodiscard]] Outcomes outcomes(const Afterstate& afterstate) const {
    return Outcomes(afterstate.board, rules_.four_probability);
  }

  State draw(const Afterstate& afterstate, Rng& rng) const {
    const int earlier = pick_empty_cell(afterstate.board, rng);
    const int exponent = 1 + static_cast<int>(rng.uniform() < rules_.four_probability);
    return {with_tile_in_nth_empty<Size>(afterstate.board, earlier, exponent)};
  }

  [[nodiscard]] bool valid(const State& state) const {
    bool fits = true;
    for (int cell = 0; cell < kStride * kStride; ++cell) {
      fits &= state.board[cell] <= (has_bit(kCells<Size>, cell) ? kLargestValidExponent : 0);
    }
    return fits;
  }

  [[nodiscard]] bool valid(const Afterstate& afterstate) const {
    return valid(State{afterstate.board}) && empty_cells<Size>(afterstate.board).count > 0;
  }

  static std::string name() { return Size == kStride ? "2048" : "2048-" + shape(); }
  static std::string description() { return "2048 on a " + shape() + " board."; }
  static std::vector<std::string> action_names() { return {"down", "up", "right", "left"}; }

  [[nodiscard]] State parse(std::string_view text) const { return {parse_board(text, Size)}; }
  [[nodiscard]] std::string format(const State& state) const {
    return format_board(state.board, Size);
  }
  [[nodiscard]] std::string format(const Afterstate& afterstate) const {
    return format_board(afterstate.board, Size);
  }

  void encode(const Afterstate& afterstate, std::span<Feature, kActiveFeatures> features) const {
    Features<Size>::encode(afterstate.board, features);
  }

  [[nodiscard]] auto cells(const State& state) const {
    std::array<std::uint8_t, std::size_t{Size} * Size> kinds;
    for (int index = 0; index < Size * Size; ++index) {
      const std::uint8_t exponent = state.board[cell_at(index / Size, index % Size)];
      kinds[index] = std::min<std::uint8_t>(exponent, kCellKinds - 1);
    }
    return kinds;
  }

  // Milestone i is a tile of 2^(i + 1) or more.
  static std::string milestone_kind() { return "tile"; }
  static std::vector<std::string> milestone_names() {
    std::vector<std::string> names;
    for (int exponent = 1; exponent <= (Size * Size) + 1; ++exponent) {
      names.push_back(std::to_string(1 << exponent));
    }
    return names;
  }
  [[nodiscard]] std::uint32_t milestones(const State& state) const {
    return (1U << std::ranges::max(state.board)) - 1;
  }

 private:
  // A typed board can merge past any tile that a game reaches: sixteen 131072s make 2^21.
  static constexpr int kLargestValidExponent = 24;

  static std::string shape() { return std::to_string(Size) + "x" + std::to_string(Size); }

  static int pick_empty_cell(const Board& board, Rng& rng) {
    return rng.below(empty_cells<Size>(board).count);
  }

  // The legal directions, given those that change the board.
  [[nodiscard]] ActionMask under_rules(const Board& board, ActionMask changing) const {
    if (rules_.win_exponent != 0 &&
        std::cmp_greater_equal(std::ranges::max(board), rules_.win_exponent))
      return 0;
    if (rules_.idle_moves && empty_cells<Size>(board).count > 0) return (1U << kDirections) - 1;
    return changing;
  }

  Rules rules_;
};

}  // namespace chancezero::twenty48

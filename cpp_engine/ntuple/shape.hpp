// Which weights an n-tuple table has, and where each lies. The weights themselves are the caller's.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "ntuple/kernels.hpp"

namespace chancezero::ntuple {

constexpr int kMaxPatterns = 64;
constexpr int kMaxStages = 64;
constexpr std::uint64_t kMaxStageWeights = std::uint64_t{1} << 32;

// A board's value is `initial_value` plus a weight for each pattern on each of its symmetries.
// A new table is all zeros, however optimistic it is.
class Shape {
 public:
  // A pattern lists cells, numbered row by row on a `side` x `side` board. Each of `stages` is the
  // sum of tiles from which one more set of weights takes over. `relative_from` is a tile, or 0
  // for never: see view(). Throws std::invalid_argument.
  Shape(int side, const std::vector<std::vector<int>>& patterns, std::vector<std::uint32_t> stages,
        float initial_value, std::uint32_t relative_from = 0);

  [[nodiscard]] std::span<const Pattern> patterns() const { return patterns_; }
  [[nodiscard]] float initial_value() const { return initial_value_; }
  [[nodiscard]] std::size_t weights() const { return stage_size_ * (stages_.size() + 1); }

  // No move changes the sum of the tiles, so a state and all its afterstates share a stage.
  [[nodiscard]] std::size_t stage_of(const Board& board) const {
    return stages_.empty() ? 0 : count_stages_reached(board);
  }

  // The board as the patterns see it. Tiles of `relative_from` or more are doubled until the
  // largest is 32768, but at most kMostDoublings times. So a pattern can tell whether its tile is
  // the board's largest, and what one largest tile has taught it holds for the next.
  [[nodiscard]] Board view(Board board) const {
    if (first_relative_ == 0) return board;
    std::uint8_t largest = kTop - kMostDoublings;
    for (const std::uint8_t exponent : board) largest = std::max(largest, exponent);
    const std::uint8_t doublings = kTop - std::min(largest, kTop);
    for (std::uint8_t& exponent : board) exponent += exponent >= first_relative_ ? doublings : 0;
    return board;
  }

  template <class Weight>
  [[nodiscard]] Stage<Weight> stage(Weight* weights, std::size_t number) const {
    return {weights + (number * stage_size_), number, stage_size_};
  }

  // Throws std::invalid_argument unless the table is for this board, with this many weights.
  void check(int side, std::size_t weights) const;

 private:
  // Model files depend on both, so they cannot change.
  static constexpr std::uint8_t kTop = (1 << kBitsPerCell) - 1;
  static constexpr std::uint8_t kMostDoublings = 4;

  [[nodiscard]] std::size_t count_stages_reached(const Board& board) const;

  int side_;
  std::vector<Pattern> patterns_;
  std::vector<std::uint32_t> stages_;
  float initial_value_;
  std::uint8_t first_relative_;  // an exponent
  std::size_t stage_size_ = 0;
};

}  // namespace chancezero::ntuple

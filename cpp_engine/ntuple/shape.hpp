// Which weights an n-tuple table has, and where each lies. The weights themselves are the caller's.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "ntuple/kernels.hpp"
#include "search/values.hpp"

namespace chancezero::ntuple {

constexpr int kMaxPatterns = 64;
constexpr int kMaxStages = 64;
constexpr std::uint64_t kMaxStageWeights = std::uint64_t{1} << 32;

// A board's value is `initial_value` plus a weight for each pattern on each of its symmetries.
// In a table of survival, that is the logit of the chance. A new table is all zeros, however
// optimistic it is.
class Shape {
 public:
  // A pattern lists cells, numbered row by row on a `side` x `side` board. Each of `stages` is the
  // sum of tiles from which one more set of weights takes over. `relative_from` is a tile, or 0
  // for never: see relative_view(). Throws std::invalid_argument.
  Shape(int side, const std::vector<std::vector<int>>& patterns, std::vector<std::uint32_t> stages,
        float initial_value, std::uint32_t relative_from = 0, bool survival = false);

  [[nodiscard]] std::span<const Pattern> patterns() const { return patterns_; }
  [[nodiscard]] bool survival() const { return survival_; }
  [[nodiscard]] std::size_t weights() const { return stage_size_ * (stages_.size() + 1); }

  // Of a board whose weights have this sum.
  [[nodiscard]] float value(float sum) const {
    return survival_ ? sigmoid(initial_value_ + sum) : initial_value_ + sum;
  }

  // No move changes the sum of the tiles, so a state and all its afterstates share a stage.
  [[nodiscard]] std::size_t stage_of(const Board& board) const {
    return stages_.empty() ? 0 : count_stages_reached(board);
  }

  // The board as the patterns see it.
  [[nodiscard]] Board view(const Board& board) const {
    return first_relative_ == 0 ? board : twenty48::relative_view(board, first_relative_);
  }

  template <class Weight>
  [[nodiscard]] Stage<Weight> stage(Weight* weights, std::size_t number) const {
    return {weights + (number * stage_size_), number, stage_size_};
  }

  // Throws std::invalid_argument unless the table is for this board, with this many weights.
  void check(int side, std::size_t weights) const;

 private:
  [[nodiscard]] std::size_t count_stages_reached(const Board& board) const;

  int side_;
  std::vector<Pattern> patterns_;
  std::vector<std::uint32_t> stages_;
  float initial_value_;
  std::uint8_t first_relative_;  // an exponent
  bool survival_;
  std::size_t stage_size_ = 0;
};

}  // namespace chancezero::ntuple

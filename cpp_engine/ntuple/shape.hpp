// Which weights an n-tuple table has, and where each lies. The weights themselves are the caller's.
#pragma once

#include <algorithm>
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
  // for never: see relative_view(). With `sum_bias`, the sum of the tiles has weights too. Throws
  // std::invalid_argument.
  Shape(int side, const std::vector<std::vector<int>>& patterns, std::vector<std::uint32_t> stages,
        float initial_value, std::uint32_t relative_from = 0, bool survival = false,
        bool sum_bias = false);

  [[nodiscard]] std::span<const Pattern> patterns() const { return patterns_; }
  // The `Indices` of one board.
  [[nodiscard]] std::size_t lookups() const {
    return patterns_.size() + (first_bias_ != 0 ? 1 : 0);
  }
  [[nodiscard]] bool survival() const { return survival_; }
  [[nodiscard]] std::size_t weights() const { return stage_size_ * (stages_.size() + 1); }

  // Of a board whose weights have this sum.
  [[nodiscard]] float value(float sum) const {
    return survival_ ? sigmoid(initial_value_ + sum) : initial_value_ + sum;
  }

  // No move changes the sum of the tiles, so a state and all its afterstates share this.
  struct Phase {
    std::size_t stage;
    std::uint32_t tile_sum;
  };

  [[nodiscard]] Phase phase_of(const Board& board) const {
    return stages_.empty() && first_bias_ == 0 ? Phase{} : measure_phase(board);
  }

  // The board as the patterns see it.
  [[nodiscard]] Board view(const Board& board) const {
    return first_relative_ == 0 ? board : twenty48::relative_view(board, first_relative_);
  }

  // Fills `lookups()` indices, and starts to fetch those of the stage's `weights` from memory.
  void locate(const Board& board, const Phase& phase, const float* weights,
              Indices* indices) const {
    locate_(patterns_, view(board), weights, indices);
    if (first_bias_ == 0) return;
    // As many weights as a pattern has symmetries, so that it takes a pattern's share of a step.
    const std::uint32_t bin = std::min(phase.tile_sum / kBiasBinWidth, kBiasBins - 1);
    for (int lane = 0; lane < kSymmetries; ++lane) {
      indices[patterns_.size()].of[lane] = first_bias_ + (bin * kSymmetries) + lane;
    }
  }

  template <class Weight>
  [[nodiscard]] Stage<Weight> stage(Weight* weights, std::size_t number) const {
    return {weights + (number * stage_size_), number, stage_size_};
  }

  // Throws std::invalid_argument unless the table is for this board, with this many weights.
  void check(int side, std::size_t weights) const;

 private:
  // The bias has a block after the patterns' last. Model files depend on these.
  static constexpr std::uint32_t kBiasBinWidth = 8;
  static constexpr std::uint32_t kBiasBins = (1U << kBlockBits) / kSymmetries;

  [[nodiscard]] Phase measure_phase(const Board& board) const;

  int side_;
  std::vector<Pattern> patterns_;
  std::vector<std::uint32_t> stages_;
  float initial_value_;
  std::uint8_t first_relative_;  // an exponent
  bool survival_;
  std::size_t stage_size_ = 0;
  std::uint32_t first_bias_ = 0;  // in a stage; 0 if there is none
  Locate locate_ = available_locators().front().locate;
};

}  // namespace chancezero::ntuple

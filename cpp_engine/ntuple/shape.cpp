#include "ntuple/shape.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>
#include <stdexcept>
#include <string>
#include <utility>

namespace chancezero::ntuple {
namespace {

void require(bool condition, const std::string& message) {
  if (!condition) throw std::invalid_argument(message);
}

// For each symmetry, the cell that each cell of the turned board comes from.
template <int Side>
std::array<Board, kSymmetries> cell_sources() {
  Board cells;
  std::iota(cells.begin(), cells.end(), 0);
  std::array<Board, kSymmetries> sources;
  for (int symmetry = 0; symmetry < kSymmetries; ++symmetry) {
    sources[symmetry] = twenty48::transformed<Side>(cells, symmetry);
  }
  return sources;
}

Pattern make_pattern(int side, const std::vector<int>& cells, std::uint32_t first) {
  const int length = static_cast<int>(cells.size());
  const int trading = length / 2;  // digits at each end
  Pattern pattern{.low_digits = {},
                  .high_digits = {},
                  .traded_bits = 0xccccU & ((1U << (kBitsPerCell * trading)) - 1),
                  .trade_distance = (kBitsPerCell * (length - trading)) - 2U,
                  .first = first};
  pattern.low_digits.fill(Pattern::kNoCell);
  pattern.high_digits.fill(Pattern::kNoCell);
  const auto sources = std::array{cell_sources<2>, cell_sources<3>, cell_sources<4>}[side - 2]();
  for (int digit = 0; digit < length; ++digit) {
    const int cell = cells[digit];
    require(cell >= 0 && cell < side * side, "a pattern has a cell off the board");
    Pattern::Sources& bytes = digit % 2 == 0 ? pattern.low_digits : pattern.high_digits;
    for (int symmetry = 0; symmetry < kSymmetries; ++symmetry) {
      bytes[(symmetry * sizeof(std::uint32_t)) + (digit / 2)] =
          sources[symmetry][twenty48::cell_at(cell / side, cell % side)];
    }
  }
  return pattern;
}

}  // namespace

Shape::Shape(int side, const std::vector<std::vector<int>>& patterns,
             std::vector<std::uint32_t> stages, float initial_value, std::uint32_t relative_from,
             bool survival, bool sum_bias)
    : side_(side),
      stages_(std::move(stages)),
      initial_value_(initial_value),
      first_relative_(std::bit_width(relative_from / 2)),
      survival_(survival) {
  require(side >= 2 && side <= twenty48::kStride, "a board has a side of 2, 3 or 4");
  require(!patterns.empty() && patterns.size() <= kMaxPatterns,
          "a table has 1 to " + std::to_string(kMaxPatterns) + " patterns");
  require(std::ranges::is_sorted(stages_), "the stages must rise");
  require(std::isfinite(initial_value), "the initial value must be finite");
  require(relative_from != 1 && std::popcount(relative_from) <= 1, "relative_from must be a tile");
  for (const std::vector<int>& cells : patterns) {
    require(!cells.empty() && cells.size() <= kMaxCells,
            "a pattern has 1 to " + std::to_string(kMaxCells) + " cells");
    patterns_.push_back(make_pattern(side, cells, stage_size_));
    stage_size_ += std::size_t{1} << (kBitsPerCell * cells.size());
  }
  constexpr std::size_t kBlock = std::size_t{1} << kBlockBits;
  stage_size_ = (stage_size_ + kBlock - 1) / kBlock * kBlock;
  if (sum_bias) first_bias_ = std::exchange(stage_size_, stage_size_ + kBlock);
  require(stage_size_ <= kMaxStageWeights, "a stage has at most 2^32 weights");
  require(stages_.size() < kMaxStages,
          "a table has at most " + std::to_string(kMaxStages) + " stages");
}

void Shape::check(int side, std::size_t weights) const {
  require(side == side_, "the table is for a board of another size");
  require(weights == this->weights(), "the table needs " + std::to_string(this->weights()) +
                                          " weights, not " + std::to_string(weights));
}

Shape::Phase Shape::measure_phase(const Board& board) const {
  std::uint32_t tiles = 0;
  for (const std::uint8_t exponent : board) tiles += (1U << exponent) & ~1U;
  const std::size_t stage = std::ranges::upper_bound(stages_, tiles) - stages_.begin();
  return {stage, tiles};
}

}  // namespace chancezero::ntuple

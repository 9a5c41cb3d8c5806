// An n-tuple table as a model.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "games/2048/game.hpp"
#include "ntuple/kernels.hpp"
#include "ntuple/shape.hpp"
#include "search/model.hpp"

namespace chancezero::ntuple {

// Tile downgrading (Guei, Chen and Wu, arXiv:2111.11090): halves every tile above the largest one
// that is missing. The same tiles are equal as before, so the same moves do the same things, on a
// board that training has seen far more often. Repeats while a tile reaches `from`, and one is
// missing below it.
inline Board downgraded(Board board, std::uint32_t from) {
  while (true) {
    std::uint32_t tiles = 0;  // each tile's value is its own bit
    for (const std::uint8_t exponent : board) tiles |= 1U << exponent;
    const std::uint32_t largest = std::bit_floor(tiles);
    // A 2 or a 4 may come with the next draw, and would merge with a tile that it should not.
    const std::uint32_t missing = ~tiles & (largest - 1) & ~7U;
    if (largest < from || missing == 0) return board;
    const auto gap = static_cast<std::uint8_t>(std::bit_width(missing) - 1);
    for (std::uint8_t& exponent : board) exponent -= static_cast<int>(exponent > gap);
  }
}

// The weights are borrowed, so that processes can share one copy.
template <int Side>
class TableModel : public Model<twenty48::Game<Side>> {
 public:
  using G = twenty48::Game<Side>;
  using State = G::State;

  // A state with a tile of `downgrade_from` or more is searched as its downgraded one; 0 is never.
  TableModel(const G& game, Shape shape, std::span<const float> weights,
             std::uint32_t downgrade_from = 0)
      : game_(game), shape_(std::move(shape)), weights_(weights), downgrade_from_(downgrade_from) {
    shape_.check(Side, weights.size());
  }

  // Each state's weights are on their way from memory while those of the one before are summed.
  void evaluate(std::span<const State> states, std::span<float> q,
                std::span<float> prior) const override {
    std::array<Located, 2> ahead;
    for (std::size_t row = 0; row <= states.size(); ++row) {
      if (row < states.size()) locate(states[row], ahead[row % 2]);
      if (row == 0) continue;
      const std::size_t first = (row - 1) * G::kActions;
      value(ahead[(row - 1) % 2], q.subspan(first), prior.subspan(first));
    }
  }

  [[nodiscard]] ModelTraits traits() const override {
    return {.ranks = shape_.survival(), .has_stand_ins = downgrade_from_ != 0};
  }

  [[nodiscard]] State stand_in(const State& state) const override {
    return downgrade_from_ != 0 ? State{downgraded(state.board, downgrade_from_)} : state;
  }

 private:
  static constexpr float kLargestValue = 1e30F;

  struct Located {
    ActionMask legal;
    std::size_t stage;
    std::array<float, G::kActions> rewards;
    std::array<Indices, G::kActions*(kMaxPatterns + 1)> indices;  // [actions, lookups]
  };

  void locate(const State& state, Located& located) const {
    located.legal = 0;
    const Shape::Phase phase = shape_.phase_of(state.board);
    located.stage = phase.stage;
    const float* weights = shape_.stage(weights_.data(), located.stage).weights;
    const std::size_t lookups = shape_.lookups();
    for_each_move(game_, state, [&](Action action, const auto& move) {
      located.legal |= 1U << action;
      located.rewards[action] = shape_.survival() ? 0 : move.reward;
      shape_.locate(move.afterstate.board, phase, weights, &located.indices[action * lookups]);
    });
  }

  void value(const Located& located, std::span<float> q, std::span<float> prior) const {
    std::fill_n(q.begin(), G::kActions, 0.0F);
    std::fill_n(prior.begin(), G::kActions, 0.0F);
    const auto stage = shape_.stage(weights_.data(), located.stage);
    const std::size_t lookups = shape_.lookups();
    const float share = 1.0F / std::max(count_bits(located.legal), 1);
    for_each_action(located.legal, [&](Action action) {
      const float value = shape_.value(sum(stage, {&located.indices[action * lookups], lookups}));
      // Searches rely on finite values, and checking every weight would read the whole table.
      q[action] = located.rewards[action] + (std::abs(value) < kLargestValue ? value : 0);
      prior[action] = share;
    });
  }

  G game_;
  Shape shape_;
  std::span<const float> weights_;
  std::uint32_t downgrade_from_;
};

}  // namespace chancezero::ntuple

// The `lines` net as a native model. src/chancezero/nets/lines.py describes it.
#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <vector>

#include "games/tokens.hpp"
#include "nets/kernels.hpp"
#include "nets/mlp.hpp"
#include "nets/net_model.hpp"

namespace chancezero::nets {

template <TokenGame G>
class LinesModel final : public NetModel<G> {
  using Base = NetModel<G>;
  static constexpr int kMostRows = Base::kBlockMoves * G::kTokens;

 public:
  // The embedding table; for each block its token weight [2 * width + 1, width] and its board
  // weight [width + 1, width]; then the heads, whose outputs are each claim's logit and the
  // policy's. The weights are copied.
  LinesModel(const G& game, std::span<const Input> weights, Readout readout,
             const Kernels& kernels = available_kernels().front())
      : Base(game, readout),
        storage_(weights.begin(), weights.end()),
        weights_(views_of<Input>(storage_)),
        kernels_(&kernels) {
    if (!fit(weights)) throw std::invalid_argument("the weights are not those of a lines net");
  }

  LinesModel(const LinesModel&) = delete;
  LinesModel& operator=(const LinesModel&) = delete;

  void evaluate_some(Base::States states, std::span<const Mask<G>> wanted, std::span<float> q,
                     std::span<float> prior) const override {
    // Kept, since clearing them would cost a small batch more than its arithmetic.
    thread_local Scratch scratch;
    scratch.fit(weights_.front().columns);
    const auto encode = [&](const auto& afterstate, int board) {
      pack(afterstate, board, scratch);
    };
    const auto forward = [&](int boards, Base::Heads& heads) { run(boards, scratch, heads); };
    this->run_blocks(states, wanted, q, prior, encode, forward);
  }

 private:
  // The live tokens of a block's boards, one after the other.
  struct Scratch {
    std::array<std::array<Feature, G::kTokenFeatures>, kMostRows> features;
    std::array<std::array<std::int16_t, kClaims>, kMostRows> points;
    std::array<std::uint16_t, kMostRows> links;  // bit i is the board's i-th live token
    std::array<int, Base::kBlockMoves + 1> first_rows{};
    Buffer hidden{0, 0}, mixed{0, 0}, update{0, 0}, pooled{0, 0}, context{0, 0};
    Buffer outputs{kMostRows, kWidthMultiple};

    void fit(int width) {
      if (hidden.view().columns == width) return;
      hidden = update = Buffer(kMostRows, width);
      mixed = Buffer(kMostRows, 2 * width);
      pooled = context = Buffer(Base::kBlockMoves, width);
    }
  };

  static bool fit(std::span<const Input> weights) {
    if (weights.size() < 2 || weights.size() % 2 != 0) return false;
    const int width = weights.front().columns;
    bool fits = width > 0 && width <= kMaxWidth && width % kWidthMultiple == 0 &&
                weights.front().rows == G::kTokenRows && weights.back().rows == width + 1 &&
                weights.back().columns == kWidthMultiple;
    for (std::size_t index = 1; index + 1 < weights.size(); ++index) {
      const int inputs = index % 2 == 1 ? 2 * width : width;
      fits &= weights[index].rows == inputs + 1 && weights[index].columns == width;
    }
    return fits;
  }

  void pack(const G::Afterstate& afterstate, int board, Scratch& scratch) const {
    std::array<Token<G::kTokenFeatures>, G::kTokens> tokens;
    this->game().encode_tokens(afterstate, tokens);
    std::array<std::uint16_t, G::kTokens> packed_bit;
    std::uint32_t live = 0;
    for (int token = 0, count = 0; token < G::kTokens; ++token) {
      packed_bit[token] = 1U << count;
      live |= static_cast<std::uint32_t>(tokens[token].live()) << token;
      count += static_cast<int>(tokens[token].live());
    }
    int row = scratch.first_rows[board];
    for (std::uint32_t rest = live; rest != 0; rest &= rest - 1, ++row) {
      const auto& token = tokens[lowest_bit(rest)];
      scratch.features[row] = token.features;
      scratch.points[row] = token.points;
      std::uint16_t links = 0;
      for (int other = 0; other < G::kTokens; ++other) {
        links |= has_bit(token.links & live, other) ? packed_bit[other] : 0;
      }
      scratch.links[row] = links;
    }
    scratch.first_rows[board + 1] = row;
  }

  void run(int boards, Scratch& scratch, Base::Heads& heads) const {
    const std::span<const int> first_rows(scratch.first_rows.data(), boards + 1);
    const int rows = first_rows.back();
    const Output hidden = scratch.hidden.view().slice(0, rows);
    const Output mixed = scratch.mixed.view().slice(0, rows);
    const Output pooled = scratch.pooled.view().slice(0, boards);
    const Output outputs = scratch.outputs.view();

    kernels_->embed({scratch.features.front().data(), rows, G::kTokenFeatures}, weights_[0],
                    kIllegal, hidden);
    for (std::size_t index = 1; index + 1 < weights_.size(); index += 2) {
      kernels_->gather(hidden, first_rows, scratch.links.data(), mixed, pooled);
      kernels_->dense(mixed, weights_[index], scratch.update.view());
      kernels_->dense(pooled, weights_[index + 1], scratch.context.view());
      kernels_->add_update(scratch.update.view(), scratch.context.view(), first_rows, hidden);
    }
    kernels_->dense(hidden, weights_.back(), outputs);

    for (int board = 0; board < boards; ++board) {
      float value = 0;
      float logit = 0;
      for (int row = first_rows[board]; row < first_rows[board + 1]; ++row) {
        for (int claim = 0; claim < kClaims; ++claim) {
          const int points = scratch.points[row][claim];
          if (points != 0) value += points / (1 + std::exp(-outputs.row(row)[claim]));
        }
        logit += outputs.row(row)[kClaims];
      }
      heads.values[board] = value;
      heads.logits[board] = logit;
    }
  }

  std::vector<Buffer> storage_;
  std::vector<Input> weights_;
  const Kernels* kernels_;
};

}  // namespace chancezero::nets

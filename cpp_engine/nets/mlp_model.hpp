// The `mlp` and `relations` nets as a native model.
#pragma once

#include <array>
#include <cmath>
#include <memory>
#include <span>
#include <stdexcept>
#include <vector>

#include "games/game.hpp"
#include "nets/mlp.hpp"
#include "nets/net_model.hpp"

namespace chancezero::nets {

template <Game G, class Features = PlainFeatures<G>>
class MlpModel final : public NetModel<G> {
  using Base = NetModel<G>;

 public:
  // The last weight is the heads. Its output 0 is y, and the afterstate's value is
  // value_scale * y * |y|, or for survival the sigmoid of y. Its output 1 is the policy's logit.
  // The weights are copied.
  MlpModel(const G& game, std::span<const Input> weights, Readout readout = {})
      : Base(game, readout),
        storage_(weights.begin(), weights.end()),
        mlp_(views_of<Input>(storage_)) {
    if (weights.size() < 2 || weights.front().rows != Features::kCount) {
      throw std::invalid_argument("the weights do not fit this game's features");
    }
    if (readout.rounded) rounded_ = std::make_unique<RoundedTable>(weights[0], Features::kActive);
  }

  MlpModel(const MlpModel&) = delete;
  MlpModel& operator=(const MlpModel&) = delete;

  void evaluate_some(Base::States states, std::span<const Mask<G>> wanted, std::span<float> q,
                     std::span<float> prior) const override {
    std::vector<Buffer> buffers;
    const int rows = std::min<std::size_t>(states.size() * G::kActions, Base::kBlockMoves);
    for (const Input weight : mlp_.weights()) buffers.emplace_back(rows, weight.columns);
    const std::vector<Output> activations = views_of<Output>(buffers);
    std::array<std::array<Feature, Features::kActive>, Base::kBlockMoves> features;

    const float scale = this->value_scale();
    const bool survival = this->traits().ranks;
    const auto encode = [&](const auto& afterstate, int row) {
      Features::encode(this->game(), afterstate, features[row]);
    };
    const auto forward = [&](int moves, Base::Heads& heads) {
      mlp_.forward({features.front().data(), moves, Features::kActive}, activations, kIllegal,
                   rounded_.get());
      for (int move = 0; move < moves; ++move) {
        const float* outputs = activations.back().row(move);
        const float y = outputs[0];
        heads.values[move] = survival ? sigmoid(y) : scale * y * std::abs(y);
        heads.logits[move] = outputs[1];
      }
    };
    this->run_blocks(states, wanted, q, prior, encode, forward);
  }

 private:
  std::vector<Buffer> storage_;
  Mlp mlp_;
  std::unique_ptr<RoundedTable> rounded_;
};

}  // namespace chancezero::nets

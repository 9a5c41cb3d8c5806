// A net as a native model, for inference on a CPU without PyTorch. It values afterstates.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <optional>
#include <span>

#include "games/game.hpp"
#include "search/model.hpp"
#include "search/values.hpp"

namespace chancezero::nets {

// How a net's outputs become q and the prior.
struct Readout {
  float sharpness = 0;    // the prior is the softmax of logit + sharpness * q
  bool survival = false;  // a value is the chance of surviving, and q is that alone
  std::optional<float> value_scale = std::nullopt;  // in place of the game's own
  bool rounded = false;                             // an MLP sums its embeddings in 16-bit integers
};

template <Game G>
class NetModel : public Model<G> {
 public:
  using States = std::span<const typename G::State>;

  void evaluate(States states, std::span<float> q, std::span<float> prior) const final {
    evaluate_some(states, {}, q, prior);
  }

  // As if only the `wanted` moves of each state were legal. No masks at all means every move.
  virtual void evaluate_some(States states, std::span<const Mask<G>> wanted, std::span<float> q,
                             std::span<float> prior) const = 0;

  [[nodiscard]] ModelTraits traits() const final { return {.ranks = readout_.survival}; }

 protected:
  // Few enough that a block's activations stay in cache from one layer to the next.
  static constexpr int kBlockMoves = std::max(64, 2 * G::kActions);

  struct Heads {
    std::array<float, kBlockMoves> values;
    std::array<float, kBlockMoves> logits;
  };

  NetModel(const G& game, Readout readout) : game_(game), readout_(readout) {}

  [[nodiscard]] const G& game() const { return game_; }
  [[nodiscard]] float value_scale() const { return readout_.value_scale.value_or(G::kValueScale); }

  // For each block: encode(afterstate, row) for its moves, then forward(rows, heads).
  void run_blocks(States states, std::span<const Mask<G>> wanted, std::span<float> q,
                  std::span<float> prior, auto encode, auto forward) const {
    std::ranges::fill(q, 0.0F);
    std::ranges::fill(prior, 0.0F);
    std::array<std::size_t, kBlockMoves> places;  // where in q and prior each move belongs
    std::array<int, kBlockMoves + 1> ends;        // of each state's moves
    Heads heads;
    for (std::size_t row = 0; row < states.size();) {
      int moves = 0;
      int filled = 0;
      for (; row < states.size() && moves + G::kActions <= kBlockMoves; ++row) {
        const int before = moves;
        const Mask<G> mask = wanted.empty() ? all_actions<G>() : wanted[row];
        for_each_move(game_, states[row], mask, [&](Action action, const auto& move) {
          encode(move.afterstate, moves);
          places[moves] = (row * G::kActions) + action;
          q[places[moves++]] = readout_.survival ? 0 : move.reward;
        });
        ends[filled] = moves;
        filled += static_cast<int>(moves > before);
      }
      forward(moves, heads);
      for (int move = 0; move < moves; ++move) {
        q[places[move]] += heads.values[move];
        heads.logits[move] += readout_.sharpness * q[places[move]];
      }
      for (int state = 0, begin = 0; state < filled; begin = ends[state++]) {
        softmax(std::span(heads.logits).subspan(begin, ends[state] - begin));
      }
      for (int move = 0; move < moves; ++move) prior[places[move]] = heads.logits[move];
    }
  }

 private:
  static void softmax(std::span<float> logits) {
    constexpr float kLowest = -60;  // below this, exp takes its slow path and then underflows
    const float largest = std::ranges::max(logits);
    float total = 0;
    for (float& logit : logits) total += logit = std::exp(std::max(logit - largest, kLowest));
    for (float& logit : logits) logit /= total;
  }

  G game_;
  Readout readout_;
};

}  // namespace chancezero::nets

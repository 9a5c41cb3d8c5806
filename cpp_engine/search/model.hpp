// A model values the moves of a batch of states.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "games/game.hpp"
#include "search/values.hpp"

namespace chancezero {

// A value in parts, each of which only breaks the ties of those before. Most use the first alone.
using Parts = std::array<double, 3>;

// What a search needs to know of a model besides its values.
struct ModelTraits {
  // `q` only orders positions: it is positive, and no search adds rewards to it.
  bool ranks = false;
  int parts = 1;  // how many `split` gives
  // The states that a call should carry. More make a time limit less exact.
  std::size_t batch = 256;
  // A move whose `q` is below this share of the best is hardly ever the best after a search.
  float hopeless = 0;
  bool has_stand_ins = false;  // `stand_in` can differ from its state
};

template <Game G>
class Model {
 public:
  virtual ~Model() = default;

  // `q` (points still to come) and `prior` (sums to 1 over a state's legal actions) are
  // [states, actions]. Both are 0 for an illegal action. Several threads may call at once.
  virtual void evaluate(std::span<const typename G::State> states, std::span<float> q,
                        std::span<float> prior) const = 0;

  [[nodiscard]] virtual ModelTraits traits() const { return {}; }

  // The state to search in place of this one: one with the same legal moves, which the model knows
  // better. Only a search's root is replaced, so that all of its leaves are on one scale.
  [[nodiscard]] virtual G::State stand_in(const G::State& state) const { return state; }

  // The value of a state in which the game is over.
  [[nodiscard]] virtual float final_value(const G::State& /*state*/) const { return 0; }

  // The parts that a `q` or a final value packs.
  [[nodiscard]] virtual Parts split(float value) const { return {value, 0, 0}; }

  // Each state's best `q`, or its final value. A depth search spends most of its time here, so a
  // model that takes nanoseconds does well to override this.
  virtual void best_values(const G& game, std::span<const typename G::State> states,
                           std::span<float> values) const {
    std::vector<float> both(2 * states.size() * G::kActions);
    const std::span q = std::span(both).first(both.size() / 2);
    evaluate(states, q, std::span(both).last(q.size()));
    for (std::size_t row = 0; row < states.size(); ++row) {
      const Mask<G> legal = game.legal(states[row]);
      const std::span<const float, G::kActions> moves(&q[row * G::kActions], G::kActions);
      values[row] = legal != 0 ? best_of(masked(moves, legal)) : final_value(states[row]);
    }
  }
};

// Fills `q` with value(move) for each legal move, and makes them all equally likely.
template <Game G, class Value>
void evaluate_moves(const G& game, std::span<const typename G::State> states, std::span<float> q,
                    std::span<float> prior, Value value) {
  std::ranges::fill(q, 0.0F);
  for (std::size_t row = 0; row < states.size(); ++row) {
    Mask<G> legal = 0;
    float moves = 0;
    for_each_move(game, states[row], [&](Action action, const auto& move) {
      q[(row * G::kActions) + action] = value(move);
      add_bit(legal, action);
      moves += 1;
    });
    const float share = 1 / std::max(moves, 1.0F);
    for (Action action = 0; action < G::kActions; ++action) {
      prior[(row * G::kActions) + action] = share * static_cast<float>(has_bit(legal, action));
    }
  }
}

// The points of the move itself, with every legal move equally likely.
template <Game G>
class ScoreModel final : public Model<G> {
 public:
  explicit ScoreModel(const G& game) : game_(game) {}

  void evaluate(std::span<const typename G::State> states, std::span<float> q,
                std::span<float> prior) const override {
    evaluate_moves(game_, states, q, prior, [](const auto& move) { return move.reward; });
  }

 private:
  G game_;
};

}  // namespace chancezero

// TD(lambda) on the afterstates of one game.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "ntuple/kernels.hpp"
#include "ntuple/own_lines.hpp"
#include "ntuple/shape.hpp"

namespace chancezero::ntuple {

// What temporal coherence knows of a weight: the sum of its errors, and that of their magnitudes.
struct Coherence {
  float error;
  float magnitude;
};

// A table, and how it learns for now.
struct Learning {
  const Shape& shape;
  std::span<float> weights;
  std::span<Coherence> coherence;  // one for each weight, or none for plain TD
  float rate;                      // the share of an error that one update removes
  float hazard = 0;                // one over the horizon, for a table of survival
};

// The sum of the updates' absolute errors, and their count.
struct Errors {
  double total = 0;
  std::uint64_t count = 0;
};

// Holds a game's latest afterstates. Each is updated once, `horizon` moves later, towards its
// lambda-return cut off there. That costs what TD(0) does, where eligibility traces would update
// them all at every move (delayed TD(lambda); Jaskowski, arXiv:1604.05085).
class Learner {
 public:
  static constexpr int kMaxHorizon = 32;

  Learner(const Shape& shape, float lambda);

  // The fewest moves that leave less than a tenth of the lambda-return's weight beyond them.
  [[nodiscard]] int horizon() const { return horizon_; }

  // The move just chosen: its reward, and its afterstate's value, stage and indices. If
  // `whole_draw`, that value is the mean over its draw, and stands in place of the one that comes.
  void add_move(const Learning& learning, float reward, float value, std::size_t stage,
                std::span<const Indices> indices, Errors& errors, bool whole_draw = false);

  // Nothing follows the last afterstate, so all that still wait learn now.
  void end_game(const Learning& learning, Errors& errors);

 private:
  struct Step {
    float reward;
    float value;
    std::size_t stage;
  };

  [[nodiscard]] std::size_t place(int age) const { return (oldest_ + age) & (steps_.size() - 1); }
  [[nodiscard]] float lambda_return(int last, float discount) const;
  void update_oldest(const Learning& learning, float target, Errors& errors);

  float lambda_;
  int horizon_ = 1;
  UnsharedVector<Step> steps_;       // a ring, whose size is a power of two
  UnsharedVector<Indices> indices_;  // [steps, lookups]
  std::size_t oldest_ = 0;
  int waiting_ = 0;
  std::optional<float> expected_;  // of the last move, if its draw was valued whole
};

}  // namespace chancezero::ntuple

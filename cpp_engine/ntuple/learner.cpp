#include "ntuple/learner.hpp"

#include <bit>
#include <cmath>
#include <cstring>
#include <stdexcept>
#include <utility>

namespace chancezero::ntuple {
namespace {

// The error of a chance is the gradient of its cross-entropy. Most chances are near 1, where the
// sigmoid is flat. Half this gain learns more slowly, and twice as much is unstable.
constexpr float kLogitGain = 16;

// Threads call these two on one table without locks, as in Jaskowski's paper. An aligned float is
// read and written whole, so a race costs one small step at most.
void add(const Stage<float> stage, std::span<const Indices> indices, float step) {
  for_each_weight(stage, indices, [&](int /*symmetry*/, std::uint32_t index, float weight) {
    stage.weights[index] = weight + step;
  });
}

// Each weight takes the share |error| / magnitude of `step`: all of it while its errors have had
// one sign, and little once they cancel.
void add_coherently(const Stage<float> stage, std::span<const Indices> indices, float step,
                    float error, Coherence* coherence) {
  // The same trifle on both sides makes the share 1 for a new weight, without a branch.
  constexpr float kTrifle = 1e-20F;
  // One load and one store, so that no thread sees a new error with an old magnitude.
  using Sums = float __attribute__((vector_size(sizeof(Coherence))));
  const Sums change{error, std::abs(error)};
  for_each_weight(stage, indices, [&](int /*symmetry*/, std::uint32_t index, float weight) {
    Sums sums;
    std::memcpy(&sums, &coherence[index], sizeof sums);
    stage.weights[index] = weight + (step * ((std::abs(sums[0]) + kTrifle) / (sums[1] + kTrifle)));
    sums += change;
    std::memcpy(&coherence[index], &sums, sizeof sums);
  });
}

}  // namespace

Learner::Learner(const Shape& shape, float lambda) : lambda_(lambda) {
  if (std::isnan(lambda) || lambda < 0 || lambda > 1) {
    throw std::invalid_argument("lambda must be from 0 to 1");
  }
  while (horizon_ < kMaxHorizon && std::pow(lambda, horizon_) >= 0.1) ++horizon_;
  steps_.resize(std::bit_ceil(static_cast<std::size_t>(horizon_) + 1));
  indices_.resize(steps_.size() * shape.lookups());
}

void Learner::add_move(const Learning& learning, float reward, float value, std::size_t stage,
                       std::span<const Indices> indices, Errors& errors, bool whole_draw) {
  // This reward takes the luck of the draw out of every return that passes through it.
  if (expected_) reward = *expected_ - ((1 - learning.hazard) * value);
  expected_ = whole_draw ? std::optional(value) : std::nullopt;
  const std::size_t newest = place(waiting_++);
  steps_[newest] = {reward, value, stage};
  const std::size_t first = newest * indices.size();
  for (std::size_t number = 0; number < indices.size(); ++number) {
    indices_[first + number] = indices[number];
  }
  if (waiting_ > horizon_)
    update_oldest(learning, lambda_return(horizon_, 1 - learning.hazard), errors);
  if (!learning.coherence.empty()) {
    const Coherence* sums = learning.shape.stage(learning.coherence.data(), stage).weights;
    for (const Indices& pattern : indices) prefetch(sums, pattern);
  }
}

void Learner::end_game(const Learning& learning, Errors& errors) {
  const float reward = std::exchange(expected_, std::nullopt).value_or(0);
  steps_[place(waiting_)] = {.reward = reward, .value = 0, .stage = 0};
  while (waiting_ > 0)
    update_oldest(learning, lambda_return(waiting_, 1 - learning.hazard), errors);
}

float Learner::lambda_return(int last, float discount) const {
  float target = steps_[place(last)].reward + (discount * steps_[place(last)].value);
  for (int age = last - 1; age > 0; --age) {
    const Step& step = steps_[place(age)];
    target = step.reward + (discount * (1 - lambda_) * step.value) + (discount * lambda_ * target);
  }
  return target;
}

void Learner::update_oldest(const Learning& learning, float target, Errors& errors) {
  const Shape& shape = learning.shape;
  const std::size_t lookups = shape.lookups();
  const std::span<const Indices> indices(&indices_[oldest_ * lookups], lookups);
  const std::size_t number = steps_[oldest_].stage;
  const Stage<float> stage = shape.stage(learning.weights.data(), number);
  // Summed again, since the afterstates before it share many of its weights and have moved them.
  // With the value it had when chosen, one error is corrected several times, and high rates fail.
  const float error = target - shape.value(sum(stage, indices));
  const float rate = shape.survival() ? kLogitGain * learning.rate : learning.rate;
  const float step = error * (rate / static_cast<int>(kSymmetries * lookups));
  if (learning.coherence.empty()) {
    add(stage, indices, step);
  } else {
    add_coherently(stage, indices, step, error,
                   shape.stage(learning.coherence.data(), number).weights);
  }
  errors.total += std::abs(error);
  ++errors.count;
  oldest_ = place(1);
  --waiting_;
}

}  // namespace chancezero::ntuple

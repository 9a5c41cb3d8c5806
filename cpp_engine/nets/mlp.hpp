// The trunk of the `mlp` net on the CPU: an embedding sum, then ReLU layers. It owns no weights.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "nets/kernels.hpp"

namespace chancezero::nets {

// An embedding table in 16-bit integers. Summing rows is bound by the cache, so half the bytes take
// about half the time. Each column has the finest unit in which no sum can overflow.
class RoundedTable {
 public:
  RoundedTable(Input table, int active_features);

  [[nodiscard]] Matrix<const std::int16_t> view() const {
    return {blocks_.front().values.data(), rows_, static_cast<int>(units_.size())};
  }
  [[nodiscard]] const float* units() const { return units_.data(); }

 private:
  struct alignas(64) Block {
    std::array<std::int16_t, kShortWidthMultiple> values;
  };
  int rows_;
  std::vector<float> units_;  // of each column, with padding up to a whole block
  std::vector<Block> blocks_;
};

class Mlp {
 public:
  // The embedding table [features, width], then each layer's [inputs + 1, outputs].
  // Throws std::invalid_argument if they do not fit together.
  explicit Mlp(std::vector<Input> weights, const Kernels& kernels = available_kernels().front());

  [[nodiscard]] std::span<const Input> weights() const { return weights_; }

  // Fills one [samples, width] activation for each weight. The last is clamped at `last_floor`.
  // A `rounded` table stands in for the first weight.
  void forward(Matrix<const Feature> features, std::span<const Output> activations,
               float last_floor = 0, const RoundedTable* rounded = nullptr) const;

  // Adds to one gradient for each weight, given the gradient of the last activation.
  void backward(Matrix<const Feature> features, std::span<const Input> activations, Input gradient,
                std::span<const Output> weight_gradients) const;

 private:
  std::vector<Input> weights_;
  const Kernels* kernels_;
};

// A matrix that owns its memory, aligned so that no vector straddles two cache lines.
class Buffer {
 public:
  Buffer(int rows, int columns);
  explicit Buffer(Input source);

  [[nodiscard]] Output view() { return {blocks_.front().values, rows_, columns_}; }

 private:
  struct alignas(64) Block {
    float values[kWidthMultiple];  // NOLINT(*-avoid-c-arrays)
  };
  std::vector<Block> blocks_;
  int rows_;
  int columns_;
};

template <class View>
std::vector<View> views_of(std::vector<Buffer>& buffers) {
  std::vector<View> views;
  views.reserve(buffers.size());
  for (Buffer& buffer : buffers) views.push_back(buffer.view());
  return views;
}

}  // namespace chancezero::nets

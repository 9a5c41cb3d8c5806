// The inner loops of the nets, in one variant for each set of vector instructions. A sample's
// result never depends on the rest of its batch.
//
// A net's input is a few active features, and most of a ReLU layer's output is zero. So the MLP's
// kernels work a sample at a time on only the weight rows that count, which is several times less
// work than a matrix product.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

#include "games/game.hpp"

namespace chancezero::nets {

constexpr int kWidthMultiple = 16;       // the widest vector, in floats
constexpr int kShortWidthMultiple = 32;  // and in 16-bit integers
constexpr int kMaxWidth = 4096;
constexpr float kLeak = 0.2F;

// A row-major view.
template <class T>
struct Matrix {
  T* data = nullptr;
  int rows = 0;
  int columns = 0;

  [[nodiscard]] T* row(int index) const { return data + (std::ptrdiff_t{index} * columns); }
  [[nodiscard]] Matrix slice(int first, int count) const { return {row(first), count, columns}; }
  operator Matrix<const T>() const { return {data, rows, columns}; }  // NOLINT(*-explicit-*)
};

using Input = Matrix<const float>;
using Output = Matrix<float>;

// A layer's weight is [inputs + 1, outputs], with the bias as its last row. A `gradient` is the
// loss's with respect to a layer's output before the ReLU. Weight gradients are added to.
struct Kernels {
  std::string_view name;
  // output = max(floor, the sum of the table's rows named by the features)
  void (*embed)(Matrix<const Feature> features, Input table, float floor, Output output);
  // output = max(0, each column's unit * that sum), for a table whose sums fit its integers
  void (*embed_rounded)(Matrix<const Feature> features, Matrix<const std::int16_t> table,
                        const float* units, Output output);
  void (*embed_backward)(Matrix<const Feature> features, Input gradient, Output table_gradient);
  // output = max(floor, input * weight + bias), for an input that a ReLU made
  void (*layer)(Input input, Input weight, float floor, Output output);
  void (*layer_backward)(Input input, Input weight, Input gradient, Output weight_gradient,
                         Output input_gradient);

  // The rest serve the `lines` net. Board b's tokens are the rows from first_rows[b] up to
  // first_rows[b + 1], and bit i of a token's `links` is the i-th of them.
  // output = input * weight + bias
  void (*dense)(Input input, Input weight, Output output);
  // mixed = [a token, the sum of those it is linked to]; pooled = the sum of a board's tokens
  void (*gather)(Input tokens, std::span<const int> first_rows, const std::uint16_t* links,
                 Output mixed, Output pooled);
  // tokens += leaky_relu(update + the board's context), with the slope kLeak
  void (*add_update)(Input update, Input context, std::span<const int> first_rows, Output tokens);
};

// The variants that this processor can run, the fastest first.
std::span<const Kernels> available_kernels();

// Whether the processor multiplies bfloat16 natively.
bool has_bfloat16();

}  // namespace chancezero::nets

#include "nets/mlp.hpp"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstring>
#include <limits>
#include <stdexcept>
#include <utility>

namespace chancezero::nets {

RoundedTable::RoundedTable(Input table, int active_features)
    : rows_(table.rows),
      units_((table.columns + kShortWidthMultiple - 1) & -kShortWidthMultiple,
             std::numeric_limits<float>::min()),
      blocks_(rows_ * units_.size() / kShortWidthMultiple) {
  const int steps = std::numeric_limits<std::int16_t>::max() / active_features;
  for (int row = 0; row < rows_; ++row) {
    for (int column = 0; column < table.columns; ++column) {
      units_[column] = std::max(units_[column], std::abs(table.row(row)[column]) / steps);
    }
  }
  for (int row = 0; row < rows_; ++row) {
    std::int16_t* rounded = blocks_.front().values.data() + (row * units_.size());
    for (int column = 0; column < table.columns; ++column) {
      const float exact = table.row(row)[column] / units_[column];
      rounded[column] = static_cast<std::int16_t>(exact + std::copysign(0.5F, exact));
    }
  }
}

Mlp::Mlp(std::vector<Input> weights, const Kernels& kernels)
    : weights_(std::move(weights)), kernels_(&kernels) {
  if (weights_.empty()) throw std::invalid_argument("an MLP needs an embedding table");
  for (std::size_t index = 0; index < weights_.size(); ++index) {
    const int width = weights_[index].columns;
    if (width < kWidthMultiple || width > kMaxWidth || width % kWidthMultiple != 0) {
      throw std::invalid_argument("an MLP's widths must be multiples of 16, up to 4096");
    }
    if (index > 0 && weights_[index].rows != weights_[index - 1].columns + 1) {
      throw std::invalid_argument("a layer needs a row for each input, and one for its bias");
    }
  }
}

void Mlp::forward(Matrix<const Feature> features, std::span<const Output> activations,
                  float last_floor, const RoundedTable* rounded) const {
  if (rounded != nullptr) {
    kernels_->embed_rounded(features, rounded->view(), rounded->units(), activations[0]);
  } else {
    kernels_->embed(features, weights_[0], 0, activations[0]);
  }
  for (std::size_t index = 1; index < weights_.size(); ++index) {
    const float floor = index + 1 == weights_.size() ? last_floor : 0;
    kernels_->layer(activations[index - 1].slice(0, features.rows), weights_[index], floor,
                    activations[index]);
  }
}

void Mlp::backward(Matrix<const Feature> features, std::span<const Input> activations,
                   Input gradient, std::span<const Output> weight_gradients) const {
  Buffer current(gradient);
  const Output gated = current.view();
  for (int sample = 0; sample < gated.rows; ++sample) {
    const float* active = activations.back().row(sample);
    float* row = gated.row(sample);
    for (int unit = 0; unit < gated.columns; ++unit) row[unit] = active[unit] > 0 ? row[unit] : 0;
  }
  for (std::size_t index = weights_.size() - 1; index > 0; --index) {
    const Input input = activations[index - 1];
    Buffer earlier(input.rows, input.columns);
    kernels_->layer_backward(input, weights_[index], current.view(), weight_gradients[index],
                             earlier.view());
    current = std::move(earlier);
  }
  kernels_->embed_backward(features, current.view(), weight_gradients[0]);
}

Buffer::Buffer(int rows, int columns)
    : blocks_((static_cast<std::size_t>(rows) * columns / kWidthMultiple) + 1),
      rows_(rows),
      columns_(columns) {}

Buffer::Buffer(Input source) : Buffer(source.rows, source.columns) {
  std::copy(source.data, source.row(source.rows), view().data);
}

}  // namespace chancezero::nets

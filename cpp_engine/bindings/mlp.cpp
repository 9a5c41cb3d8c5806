// The nets' forward and backward passes in Python, for training on a CPU.
#include "nets/mlp.hpp"

#include <algorithm>
#include <cstddef>
#include <limits>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "bindings/arrays.hpp"
#include "bindings/registry.hpp"

namespace chancezero::bindings {
namespace {

using Arrays = std::vector<Array<float>>;

// A copy of the features, each checked to be a row of the table.
class CheckedFeatures {
 public:
  CheckedFeatures(const Array<Feature>& array, const nets::Mlp& mlp)
      : view_(matrix(array, "features")), values_(array.data(), array.data() + array.size()) {
    view_.data = values_.data();
    if (view_.columns == 0) throw std::invalid_argument("a sample needs at least one feature");
    if (values_.empty()) return;
    if (std::ranges::min(values_) < 0 || std::ranges::max(values_) >= mlp.weights().front().rows) {
      throw std::invalid_argument("a feature is not a row of the embedding table");
    }
  }

  [[nodiscard]] nets::Matrix<const Feature> view() const { return view_; }

 private:
  nets::Matrix<const Feature> view_;
  std::vector<Feature> values_;
};

// A new NumPy array over aligned, zeroed memory.
nets::Output append_zeros(Arrays& arrays, int rows, int columns) {
  auto buffer = std::make_unique<nets::Buffer>(rows, columns);
  const nets::Output view = buffer->view();
  const py::capsule owner(buffer.release(),
                          [](void* owned) { delete static_cast<nets::Buffer*>(owned); });
  arrays.emplace_back(std::vector<py::ssize_t>{rows, columns}, view.data, owner);
  return view;
}

Arrays forward(const Arrays& weights, const Array<Feature>& feature_array) {
  const nets::Mlp mlp(matrices(weights));
  const CheckedFeatures features(feature_array, mlp);
  Arrays activations;
  std::vector<nets::Output> views;
  for (const nets::Input weight : mlp.weights()) {
    views.push_back(append_zeros(activations, features.view().rows, weight.columns));
  }
  {
    const py::gil_scoped_release unlocked;
    mlp.forward(features.view(), views);
  }
  return activations;
}

Arrays backward(const Arrays& weights, const Array<Feature>& feature_array,
                const Arrays& activation_arrays, const Array<float>& gradient_array) {
  const nets::Mlp mlp(matrices(weights));
  const CheckedFeatures features(feature_array, mlp);
  const int samples = features.view().rows;
  if (activation_arrays.size() != weights.size()) {
    throw std::invalid_argument("there must be one activation for each weight");
  }
  std::vector<nets::Input> activations;
  Arrays gradients;
  std::vector<nets::Output> views;
  for (std::size_t index = 0; index < weights.size(); ++index) {
    const nets::Input weight = mlp.weights()[index];
    activations.push_back(
        matrix(activation_arrays[index], "an activation", samples, weight.columns));
    views.push_back(append_zeros(gradients, weight.rows, weight.columns));
  }
  const auto gradient = matrix(gradient_array, "gradient", samples, mlp.weights().back().columns);
  {
    const py::gil_scoped_release unlocked;
    mlp.backward(features.view(), activations, gradient, views);
  }
  return gradients;
}

Array<float> embed(const Array<float>& table, const Array<Feature>& feature_array) {
  const nets::Mlp checked({matrix(table, "table")});
  const CheckedFeatures features(feature_array, checked);
  Arrays sums;
  const nets::Output view = append_zeros(sums, features.view().rows, table.shape(1));
  const py::gil_scoped_release unlocked;
  nets::available_kernels().front().embed(features.view(), checked.weights().front(),
                                          -std::numeric_limits<float>::infinity(), view);
  return std::move(sums.front());
}

Array<float> embed_backward(const Array<float>& table, const Array<Feature>& feature_array,
                            const Array<float>& gradient_array) {
  const nets::Mlp checked({matrix(table, "table")});
  const CheckedFeatures features(feature_array, checked);
  const auto gradient = matrix(gradient_array, "gradient", features.view().rows, table.shape(1));
  Arrays sums;
  const nets::Output view = append_zeros(sums, table.shape(0), table.shape(1));
  const py::gil_scoped_release unlocked;
  nets::available_kernels().front().embed_backward(features.view(), gradient, view);
  return std::move(sums.front());
}

Array<float> dense(const Array<float>& input_array, const Array<float>& weight_array) {
  const auto input = matrix(input_array, "input");
  const auto weight = matrix(weight_array, "weight", input.columns + 1);
  if (weight.columns == 0 || weight.columns > nets::kMaxWidth ||
      weight.columns % nets::kWidthMultiple != 0) {
    throw std::invalid_argument("the weight's width is not one that the kernels take");
  }
  Arrays outputs;
  const nets::Output view = append_zeros(outputs, input.rows, weight.columns);
  const py::gil_scoped_release unlocked;
  nets::available_kernels().front().dense(input, weight, view);
  return std::move(outputs.front());
}

}  // namespace

void bind_mlp(py::module_& module) {
  module.def("dense", dense);
  module.def("embed", embed);
  module.def("embed_backward", embed_backward);
  module.def("mlp_forward", forward);
  module.def("mlp_backward", backward);
  module.def("vector_instructions",
             [] { return std::string(nets::available_kernels().front().name); });
  module.def("has_bfloat16", nets::has_bfloat16);
  module.attr("WIDTH_MULTIPLE") = nets::kWidthMultiple;
  module.attr("LEAK") = nets::kLeak;
  module.attr("MAX_WIDTH") = nets::kMaxWidth;
}

}  // namespace chancezero::bindings

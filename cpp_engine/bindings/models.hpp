// One game's models in Python, and Python's models in the engine.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "bindings/arrays.hpp"
#include "bindings/moves.hpp"
#include "nets/lines_model.hpp"
#include "nets/mlp_model.hpp"
#include "search/model.hpp"

namespace chancezero::bindings {

// A model, with the game that checks the states passed to it.
template <Game G>
struct NativeModel {
  G game;
  std::unique_ptr<const Model<G>> model;
};

// Calls a Python function of packed states. Its exceptions reach whoever called the engine.
template <Game G>
class PythonModel final : public Model<G> {
 public:
  PythonModel(const G& game, py::function evaluator, bool ranks)
      : game_(game), evaluator_(std::move(evaluator)), ranks_(ranks) {}

  void evaluate(std::span<const typename G::State> states, std::span<float> q,
                std::span<float> prior) const override {
    const py::gil_scoped_acquire locked;
    const auto answer = evaluator_(pack_states(game_, states))
                            .template cast<std::pair<Array<float>, Array<float>>>();
    std::ranges::copy(action_values(game_, answer.first, "q", states.size()), q.begin());
    std::ranges::copy(action_values(game_, answer.second, "prior", states.size()), prior.begin());
  }

  [[nodiscard]] ModelTraits traits() const override { return {.ranks = ranks_, .batch = 2048}; }

 private:
  G game_;
  py::function evaluator_;
  bool ranks_;
};

template <Game G>
py::tuple evaluate(const NativeModel<G>& native, const Array<std::uint8_t>& packed,
                   const Wanted& wanted) {
  const auto states = unpack<typename G::State>(native.game, packed);
  const auto* net = dynamic_cast<const nets::NetModel<G>*>(native.model.get());
  if (wanted && net == nullptr) throw std::invalid_argument("only a net can leave out moves");
  const auto masks = wanted ? masks_of(native.game, wanted, states.size()) : std::vector<Mask<G>>();
  auto q = new_matrix<float>(states.size(), G::kActions);
  auto prior = new_matrix<float>(states.size(), G::kActions);
  const auto q_values = values_of(q);
  const auto prior_values = values_of(prior);
  {
    [[maybe_unused]] const Unlocked<G> unlocked;
    if (net != nullptr) {
      net->evaluate_some(states, masks, q_values, prior_values);
    } else {
      native.model->evaluate(states, q_values, prior_values);
    }
  }
  if constexpr (InPython<G>) {
    return py::make_tuple(action_matrix(native.game, q_values),
                          action_matrix(native.game, prior_values));
  }
  return py::make_tuple(q, prior);
}

template <class Net, Game G>
void bind_net(py::class_<G>& type, const std::string& name) {
  const auto make = [](const py::object& self, const std::vector<Array<float>>& weights,
                       float sharpness, bool survival, bool rounded) {
    const auto& game = self.cast<const G&>();
    const nets::Readout readout{.sharpness = sharpness,
                                .survival = survival,
                                .value_scale = self.attr("value_scale").cast<float>(),
                                .rounded = rounded};
    return NativeModel<G>{game, std::make_unique<Net>(game, matrices(weights), readout)};
  };
  type.def((name + "_model").c_str(), make, py::arg("weights"), py::arg("sharpness") = 0,
           py::arg("survival") = false, py::arg("rounded") = false);
}

template <class Features, Game G>
void bind_feature_set(py::class_<G>& type) {
  const std::string name = Features::kName;
  type.attr("feature_sets")[name.c_str()] = py::make_tuple(Features::kCount, Features::kActive);
  type.def(("encode_" + name).c_str(), encode_moves<G, Features>, py::arg("states"),
           py::arg("wanted") = py::none());
  bind_net<nets::MlpModel<G, Features>>(type, name);
}

template <Game G>
void bind_models(py::module_& scope, py::class_<G>& type) {
  py::class_<NativeModel<G>>(scope, "Model")
      .def("__call__", evaluate<G>, py::arg("states"), py::arg("wanted") = py::none());
  type.def("score_model", [](const G& game) {
    return NativeModel<G>{game, std::make_unique<ScoreModel<G>>(game)};
  });
  const auto python_model = [](const G& game, py::function evaluator, bool ranks) {
    return NativeModel<G>{game,
                          std::make_unique<PythonModel<G>>(game, std::move(evaluator), ranks)};
  };
  type.def("python_model", python_model, py::arg("evaluator"), py::arg("ranks") = false);
  if constexpr (HasFeatures<G>) bind_net<nets::MlpModel<G>>(type, "mlp");
  type.attr("feature_sets") = py::dict();
  if constexpr (HasFeatureSets<G>) {
    std::apply([&](auto... sets) { (bind_feature_set<decltype(sets)>(type), ...); },
               typename G::FeatureSets());
  }
  if constexpr (TokenGame<G>) bind_net<nets::LinesModel<G>>(type, "lines");
}

}  // namespace chancezero::bindings

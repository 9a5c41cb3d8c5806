// N-tuple tables in Python. NumPy owns the weights, which are never copied.
#include <cmath>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

#include "bindings/arrays.hpp"
#include "bindings/borrowed.hpp"
#include "bindings/models.hpp"
#include "bindings/registry.hpp"
#include "bindings/runner.hpp"
#include "ntuple/model.hpp"
#include "ntuple/shape.hpp"
#include "ntuple/trainer.hpp"

namespace chancezero::bindings {
namespace {

using ntuple::Shape;

template <int Side>
class PinnedModel final : public ntuple::TableModel<Side> {
 public:
  PinnedModel(const twenty48::Game<Side>& game, const Shape& shape, Borrowed weights,
              std::uint32_t downgrade_from)
      : ntuple::TableModel<Side>(game, shape, weights.as<const float>(), downgrade_from),
        weights_(std::move(weights)) {}

 private:
  Borrowed weights_;
};

class TableTrainer {
 public:
  template <int Side>
  TableTrainer(const twenty48::Game<Side>& game, const Shape& shape, const py::buffer& weights,
               float lambda, int threads, std::uint64_t seed)
      : weights_(weights, true),
        train_(std::bind_front(
            &ntuple::Trainer<Side>::train,
            ntuple::Trainer<Side>(game, shape, weights_.as<float>(), lambda, threads, seed))) {}

  py::tuple train(double seconds, std::int64_t games, float rate,
                  const std::optional<py::buffer>& sums, float restart_share, int lives,
                  float hazard, int all_draws) {
    if (!std::isfinite(seconds) || !std::isfinite(rate)) {
      throw std::invalid_argument("the seconds and the rate must be finite");
    }
    const std::unique_lock alone(busy_, std::try_to_lock);
    if (!alone) throw std::runtime_error("another thread has this trainer");
    std::optional<Borrowed> coherence;
    ntuple::Stretch stretch{.rate = rate,
                            .coherence = {},
                            .seconds = seconds,
                            .games = games,
                            .restarts = {restart_share, lives},
                            .hazard = hazard,
                            .all_draws = all_draws};
    if (sums) stretch.coherence = coherence.emplace(*sums, true).as<ntuple::Coherence>();
    ntuple::Report report = [&] {
      const py::gil_scoped_release unlocked;
      return train_(stretch);
    }();
    const py::tuple played = played_arrays({.results = std::move(report.results), .actions = {}});
    return py::make_tuple(report.positions, played[0], report.errors.total, report.errors.count);
  }

 private:
  Borrowed weights_;
  std::function<ntuple::Report(const ntuple::Stretch&)> train_;
  std::mutex busy_;
};

template <int Side>
void bind_side(py::class_<Shape>& type, py::dict& sides) {
  using G = twenty48::Game<Side>;
  sides[py::str(G::name())] = Side;
  type.def(
      "model",
      [](const Shape& shape, const G& game, const py::buffer& weights, std::uint32_t from) {
        return NativeModel<G>{
            game, std::make_unique<PinnedModel<Side>>(game, shape, Borrowed(weights, false), from)};
      },
      py::arg("game"), py::arg("weights"), py::arg("downgrade_from") = 0);
  type.def(
      "trainer",
      [](const Shape& shape, const G& game, const py::buffer& weights, float lambda, int threads,
         std::uint64_t seed) {
        return std::make_unique<TableTrainer>(game, shape, weights, lambda, threads, seed);
      },
      py::arg("game"), py::arg("weights"), py::kw_only(), py::arg("td_lambda"), py::arg("threads"),
      py::arg("seed"));
}

}  // namespace

void bind_ntuple(const py::module_& module) {
  py::class_<TableTrainer>(module, "TableTrainer")
      .def("train", &TableTrainer::train, py::arg("seconds"), py::arg("games"), py::arg("rate"),
           py::arg("coherence") = py::none(), py::arg("restart_share") = 0, py::arg("lives") = 0,
           py::arg("hazard") = 0, py::arg("all_draws") = 0);

  py::class_<Shape> type(module, "TableShape");
  type.def(py::init<int, const std::vector<std::vector<int>>&, std::vector<std::uint32_t>, float,
                    std::uint32_t, bool, bool>(),
           py::arg("side"), py::arg("patterns"), py::arg("stages"), py::arg("initial_value"),
           py::arg("relative_from") = 0, py::arg("survival") = false, py::arg("sum_bias") = false);
  type.def_property_readonly("weights", &Shape::weights);
  py::dict sides;
  bind_side<4>(type, sides);
  bind_side<3>(type, sides);
  bind_side<2>(type, sides);
  type.attr("sides") = sides;
  type.attr("max_patterns") = ntuple::kMaxPatterns;
  type.attr("max_stages") = ntuple::kMaxStages;
  type.attr("max_stage_weights") = ntuple::kMaxStageWeights;
}

}  // namespace chancezero::bindings

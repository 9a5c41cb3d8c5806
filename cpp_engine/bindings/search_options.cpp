// The classical searches' options in Python, where None stands for no limit. Each search checks
// their ranges.
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <optional>

#include "bindings/registry.hpp"
#include "search/alphabeta.hpp"
#include "search/depth_search.hpp"
#include "search/rollouts.hpp"
#include "search/uct.hpp"

namespace chancezero::bindings {
namespace {

namespace py = pybind11;

DepthOptions depth_options(int depth, std::optional<double> leaves, std::optional<double> seconds,
                           double cutoff, std::optional<int> width, std::optional<int> max_empty,
                           bool worst_draw, float prune, bool survival) {
  return {.depth = depth,
          .leaves = leaves,
          .seconds = seconds,
          .max_empty = max_empty,
          .layers = {.worst_draw = worst_draw,
                     .cutoff = cutoff,
                     .width = width,
                     .pruning = {prune, survival}}};
}

}  // namespace

void bind_search_options(const py::module_& module) {
  using namespace py::literals;
  const py::none none;
  py::class_<DepthOptions>(module, "DepthOptions")
      .def(py::init(&depth_options), py::kw_only(), "depth"_a, "leaves"_a = none,
           "seconds"_a = none, "cutoff"_a = 0, "width"_a = none, "max_empty"_a = none,
           "worst_draw"_a = false, "prune"_a = 0, "survival"_a = false);
  py::class_<AlphaBetaOptions>(module, "AlphaBetaOptions")
      .def(py::init<int>(), py::kw_only(), "depth"_a);
  py::class_<MonteCarloOptions>(module, "MonteCarloOptions")
      .def(py::init<int, std::optional<int>, bool>(), py::kw_only(), "rollouts"_a, "horizon"_a,
           "tile_sum"_a);
  py::class_<UctOptions>(module, "UctOptions")
      .def(py::init<int, float, std::optional<int>, int, bool, int>(), py::kw_only(),
           "simulations"_a, "exploration"_a, "horizon"_a, "threads"_a, "rollouts"_a, "group"_a = 1);
  module.attr("MAX_DEPTH") = kMaxDepth;
  module.attr("MAX_ROLLOUTS") = MonteCarloOptions::kMaxRollouts;
  module.attr("MAX_THREADS") = UctOptions::kMaxThreads;
}

}  // namespace chancezero::bindings

// chancezero._engine, with its searches' options. src/chancezero/_engine.pyi documents it.
#include <pybind11/native_enum.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <cmath>
#include <optional>
#include <vector>

#include "bindings/registry.hpp"
#include "search/alphabeta.hpp"
#include "search/classic_tree.hpp"
#include "search/depth_search.hpp"
#include "search/rollouts.hpp"
#include "search/runner.hpp"
#include "search/uct.hpp"

namespace chancezero::bindings {
namespace {

namespace py = pybind11;

SearchOptions make_options(Choice choice, int simulations, float full_share, int cheap_simulations,
                           float noise_alpha, float noise_share, float temperature, int endgame,
                           float exploration, float model_weight, bool classic, int leaves,
                           int all_draws, float hazard) {
  return {.choice = choice,
          .simulations = simulations,
          .full_share = full_share,
          .cheap_simulations = cheap_simulations,
          .noise_alpha = noise_alpha,
          .noise_share = noise_share,
          .temperature = temperature,
          .endgame = endgame,
          .leaves = leaves,
          .all_draws = all_draws,
          .tree = {.exploration = exploration,
                   .model_weight = model_weight,
                   .ranks = hazard > 0,
                   .hazard = hazard,
                   .classic = classic}};
}

void bind_search_types(const py::module_& module) {
  py::native_enum<Choice>(module, "Choice", "enum.Enum")
      .value("BEST_VALUE", Choice::kBestValue)
      .value("BEST_PRIOR", Choice::kBestPrior)
      .value("RANDOM", Choice::kRandom)
      .finalize();

  const SearchOptions defaults;
  py::class_<SearchOptions>(module, "SearchOptions")
      .def(py::init(&make_options), py::kw_only(), py::arg("choice") = defaults.choice,
           py::arg("simulations") = defaults.simulations,
           py::arg("full_share") = defaults.full_share,
           py::arg("cheap_simulations") = defaults.cheap_simulations,
           py::arg("noise_alpha") = defaults.noise_alpha,
           py::arg("noise_share") = defaults.noise_share,
           py::arg("temperature") = defaults.temperature, py::arg("endgame") = defaults.endgame,
           py::arg("exploration") = defaults.tree.exploration,
           py::arg("model_weight") = defaults.tree.model_weight,
           py::arg("classic") = defaults.tree.classic, py::arg("leaves") = defaults.leaves,
           py::arg("all_draws") = 0, py::arg("hazard") = 0);
  module.attr("MAX_SIMULATIONS") = SearchOptions::kMaxSimulations;
  module.attr("MAX_ENDGAME") = SearchOptions::kMaxEndgame;
  module.attr("LOG_SCALE") = kLogScale;
  // Rounded, since it is shown as a default, and the float 0.1 prints as 0.10000000149011612.
  module.attr("EXPLORATION") = std::round(defaults.tree.exploration * 1e6) / 1e6;

  py::class_<Counters>(module, "Counters")
      .def_readonly("positions", &Counters::positions)
      .def_readonly("simulations", &Counters::simulations)
      .def_readonly("leaves", &Counters::leaves);
}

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

// None stands for no limit. Each search checks the ranges.
void bind_classical_options(const py::module_& module) {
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

}  // namespace

std::vector<GameBinder>& game_binders() {
  static std::vector<GameBinder> binders;
  return binders;
}

}  // namespace chancezero::bindings

PYBIND11_MODULE(_engine, module) {
  using namespace chancezero::bindings;
  bind_search_types(module);
  bind_classical_options(module);
  bind_mlp(module);
  pybind11::dict games;
  for (const GameBinder bind : game_binders()) bind(module, games);
  bind_python_games(module);
  bind_ntuple(module);
  bind_exact(module);
  module.attr("games") = games;
  module.attr("BUILD_COMMIT") = CHANCEZERO_COMMIT;
}

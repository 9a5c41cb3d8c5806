// One game's classical searches and built-in models in Python.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "bindings/arrays.hpp"
#include "bindings/models.hpp"
#include "bindings/runner.hpp"
#include "games/hooks.hpp"
#include "search/alphabeta.hpp"
#include "search/analyses.hpp"
#include "search/classic_tree.hpp"
#include "search/depth_search.hpp"
#include "search/episode.hpp"
#include "search/rollouts.hpp"
#include "search/search.hpp"
#include "search/uct.hpp"

namespace chancezero::bindings {

using ClassicalOptions =
    std::variant<DepthOptions, AlphaBetaOptions, MonteCarloOptions, UctOptions>;

template <Game G>
std::unique_ptr<Search<G>> make_search(const G& game, const Model<G>& model,
                                       const ClassicalOptions& options) {
  if (const auto* depth = std::get_if<DepthOptions>(&options)) {
    return std::make_unique<DepthSearch<G>>(game, model, *depth);
  }
  if (const auto* pruned = std::get_if<AlphaBetaOptions>(&options)) {
    return std::make_unique<AlphaBeta<G>>(game, model, *pruned);
  }
  if (const auto* uct = std::get_if<UctOptions>(&options)) {
    return std::make_unique<Uct<G>>(game, model, *uct);
  }
  return std::make_unique<MonteCarlo<G>>(game, std::get<MonteCarloOptions>(options));
}

// Runs Python's signal handlers, and passes on what they raise.
inline Pulse python_pulse() {
  return Pulse([] {
    const py::gil_scoped_acquire locked;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
  });
}

template <Game G>
py::tuple play(const G& game, const ClassicalOptions& options, const NativeModel<G>& native,
               std::uint64_t seed, std::uint64_t first_game, std::uint64_t games) {
  Played played;
  {
    const py::gil_scoped_release unlocked;
    const auto search = make_search(game, *native.model, options);
    Pulse pulse = python_pulse();
    played = play_games(game, *native.model, *search, seed, first_game, games, pulse);
  }
  return played_arrays(played);
}

// An analysis without its samples, as NumPy sees it.
template <Game G>
struct AnalysisRecord {
  std::array<Parts, G::kActions> values;
  std::uint64_t nodes;
  std::uint64_t leaves;
  double lot;
  std::array<bool, G::kActions> best;
  std::int32_t depth;
  std::int32_t rollouts;
  bool cut_short;
};

template <Game G>
py::tuple analyse(const G& game, const std::variant<SearchOptions, ClassicalOptions>& options,
                  const NativeModel<G>& native, const Array<std::uint8_t>& packed,
                  std::uint64_t seed, std::optional<double> seconds) {
  using Record = AnalysisRecord<G>;
  const auto states = unpack<typename G::State>(game, packed);
  check_option("seconds", seconds.value_or(0), 0, 1e6);
  std::vector<Record> records;
  std::vector<float> samples;
  {
    const py::gil_scoped_release unlocked;
    const Model<G>& model = *native.model;
    Pulse pulse = python_pulse();
    if (seconds) pulse.set_deadline(Pulse::after(Pulse::Clock::now(), *seconds));
    const auto analyses = [&] {
      if (const auto* classical = std::get_if<ClassicalOptions>(&options)) {
        return analyse_each<G>(game, model, *make_search(game, model, *classical), states, seed,
                               pulse);
      }
      const auto& mcts = std::get<SearchOptions>(options);
      return mcts.tree.classic
                 ? TreeAnalyser<G, ClassicTree<G>>(game, model, mcts).analyse(states, seed, pulse)
                 : TreeAnalyser<G>(game, model, mcts).analyse(states, seed, pulse);
    }();
    records.reserve(states.size());
    for (std::size_t row = 0; row < states.size(); ++row) {
      const Analysis<G>& found = analyses[row];
      records.push_back({.values = found.values,
                         .nodes = found.nodes,
                         .leaves = found.leaves,
                         .lot = rng_of(states[row], seed).fork(0).uniform(),
                         .best = {},
                         .depth = found.depth,
                         .rollouts = static_cast<std::int32_t>(found.samples.size() / G::kActions),
                         .cut_short = found.cut_short});
      for_each_action(found.best(), [&](Action action) { records.back().best[action] = true; });
      samples.insert(samples.end(), found.samples.begin(), found.samples.end());
    }
  }
  const std::string values_format =
      "(" + std::to_string(action_count(game)) + "," + std::to_string(Parts().size()) + ")f8";
  const auto array = RecordType()
                         .field("values", offsetof(Record, values), values_format)
                         .field("nodes", offsetof(Record, nodes), "u8")
                         .field("leaves", offsetof(Record, leaves), "u8")
                         .field("lot", offsetof(Record, lot), "f8")
                         .field("best", offsetof(Record, best), several_of(action_count(game), "?"))
                         .field("depth", offsetof(Record, depth), "i4")
                         .field("rollouts", offsetof(Record, rollouts), "i4")
                         .field("cut_short", offsetof(Record, cut_short), "?")
                         .array_of(records);
  return py::make_tuple(array, action_matrix(game, samples).attr("ravel")());
}

template <class Builtin, Game G>
NativeModel<G> builtin_model(const G& game) {
  return {game, std::make_unique<Builtin>(game)};
}

template <Game G>
void bind_searches(py::class_<G>& type) {
  type.def("play", play<G>);
  type.def("analyse", analyse<G>);
  type.attr("counts_empty_cells") = CountsEmptyCells<G>;
  type.attr("sums_tiles") = SumsTiles<G>;
  if constexpr (HasHeuristic<G>) {
    type.def("heuristic_model", builtin_model<typename Hooks<G>::Heuristic, G>);
  }
  if constexpr (HasEumr<G>) type.def("eumr_model", builtin_model<typename Hooks<G>::Eumr, G>);
}

}  // namespace chancezero::bindings

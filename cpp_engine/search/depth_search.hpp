// Expectimax and minimax: how deep to search each state.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <stdexcept>

#include "games/game.hpp"
#include "games/hooks.hpp"
#include "search/layers.hpp"
#include "search/model.hpp"
#include "search/search.hpp"

namespace chancezero {

struct DepthOptions {
  int depth = 2;  // the player's moves; with `leaves` or `seconds`, the most
  // With either of these, the search goes one move deeper at a time while that should still fit.
  std::optional<double> leaves = std::nullopt;  // for a state of typical difficulty
  std::optional<double> seconds = std::nullopt;
  std::optional<int> max_empty = std::nullopt;  // with more empty cells, the depth is 1
  LayerOptions layers{};
};

template <Game G>
class DepthSearch final : public Search<G> {
 public:
  using State = G::State;

  DepthSearch(const G& game, const Model<G>& model, const DepthOptions& options)
      : game_(game), model_(model), options_(options), layers_(game, model) {
    check_option("depth", options.depth, 1, kMaxDepth);
    check_option("leaves", options.leaves.value_or(1), 1, 1e15);
    check_option("seconds", options.seconds.value_or(0), 0, 1e6);
    check_option("cutoff", options.layers.cutoff, 0, 1);
    check_option("prune", options.layers.pruning.share, 0, 1);
    check_option("width", options.layers.width.value_or(1), 1, 1e6);
    check_option("max_empty", options.max_empty.value_or(0), 0, 1e6);
    if (options.max_empty && !CountsEmptyCells<G>) {
      throw std::invalid_argument(G::name() + " has no cells to count");
    }
  }

  Analysis<G> analyse(const State& state, Purpose purpose, Rng& rng, Pulse& pulse) override {
    if (options_.depth == 1 || too_empty(state)) return greedy_analysis(game_, model_, state);
    if (purpose != Purpose::kPlay || options_.layers.pruning.share == 0) {
      return search(state, game_.legal(state), purpose, rng, pulse);
    }
    const Mask<G> actions = unpruned(state);
    if (!several(actions) && actions != game_.legal(state)) return settled(actions);
    Analysis<G> analysis = search(state, actions, purpose, rng, pulse);
    ++analysis.leaves;  // the root, for its prior
    return analysis;
  }

 private:
  using Seconds = std::chrono::duration<double>;

  // A depth that proves this many times dearer than the budget is given up.
  static constexpr double kOverdraft = 4;

  // A line must be worth this many of the budget's leaves, by its chance, to be searched further.
  static constexpr double kLeavesPerLine = 10;

  Analysis<G> search(const State& state, Mask<G> actions, Purpose purpose, Rng& rng, Pulse& pulse) {
    if (options_.leaves || options_.seconds) return deepen(state, actions, purpose, rng, pulse);
    if (!pulse.timed()) {
      return to_depth(state, actions, options_.depth, rng, pulse).value_or(Analysis<G>{});
    }
    return deepest_in_time(greedy_analysis(game_, model_, state), options_.depth, [&](int depth) {
      Rng same = rng;  // so that the last depth samples as it does without a deadline
      return to_depth(state, actions, depth, same, pulse);
    });
  }

  [[nodiscard]] Mask<G> unpruned(const State& state) const {
    std::array<float, G::kActions> q;
    std::array<float, G::kActions> prior;
    model_.evaluate({&state, 1}, q, prior);
    return options_.layers.pruning.kept<G::kActions>(q, prior, game_.legal(state));
  }

  // Pruning has left one move, which needs no value.
  static Analysis<G> settled(Mask<G> action) {
    Analysis<G> analysis;
    analysis.legal = action;
    analysis.nodes = analysis.leaves = analysis.depth = 1;
    return analysis;
  }

  // Nothing if the time runs out.
  std::optional<Analysis<G>> to_depth(const State& state, Mask<G> actions, int depth, Rng& rng,
                                      Pulse& pulse) {
    Analysis<G> analysis;
    analysis.legal = actions;
    analysis.nodes = 1;
    if (layers_.search(state, analysis.legal, depth, options_.layers, rng, pulse, analysis)) {
      return analysis;
    }
    return std::nullopt;
  }

  Analysis<G> deepen(const State& state, Mask<G> legal, Purpose purpose, Rng& rng, Pulse& pulse) {
    const Pulse::Clock::time_point start = pulse.beat();
    const double budget = budget_of(state);
    LayerOptions options = options_.layers;
    options.hopeless = model_.traits().hopeless;
    options.skip_rare = true;
    options.most_leaves = kOverdraft * budget;
    if (options_.seconds) options.deadline = Pulse::after(start, *options_.seconds);

    Analysis<G> analysis = greedy_analysis(game_, model_, state);
    analysis.legal = legal;
    double last_cost = count_bits(legal);
    Pulse::Clock::time_point begun = start;
    for (int depth = 2; depth <= options_.depth; ++depth) {
      const Mask<G> actions =
          purpose == Purpose::kPlay && depth > 3 ? contenders(analysis, legal) : legal;
      if (purpose == Purpose::kPlay && !several(actions)) break;
      const std::uint64_t leaves_before = analysis.leaves;
      if (!layers_.search(state, actions, depth, options, rng, pulse, analysis)) {
        analysis.cut_short = pulse.late();
        break;
      }
      analysis.legal = actions;
      if (analysis.depth < depth) break;  // every line ended sooner

      // The next depth should multiply the cost as this one did.
      const Pulse::Clock::time_point now = pulse.beat();
      const double cost = std::max<double>(analysis.leaves - leaves_before, 1);
      const double in_time = cost * (Seconds(options.deadline - now) / Seconds(now - begun));
      if (cost * cost / last_cost > std::min(budget - analysis.leaves, in_time)) break;
      options.cutoff = std::max(options_.layers.cutoff, kLeavesPerLine / std::min(budget, in_time));
      last_cost = cost;
      begun = now;
    }
    return analysis;
  }

  // The moves that are close enough to the best to be searched again. One that was left out comes
  // back if the best one's value falls. A mistake costs most at the root, so its margin is doubled.
  [[nodiscard]] Mask<G> contenders(const Analysis<G>& analysis, Mask<G> legal) const {
    const double share = model_.traits().hopeless;
    if (share == 0) return legal;
    const double least = share * share * analysis.values[lowest_bit(analysis.best())][0];
    Mask<G> found = 0;
    for_each_action(
        legal, [&](Action action) { add_bit(found, action, analysis.values[action][0] >= least); });
    return found;
  }

  [[nodiscard]] double budget_of(const State& state) const {
    const double budget = options_.leaves.value_or(std::numeric_limits<double>::infinity());
    if constexpr (RatesDifficulty<G>) return budget * Hooks<G>::difficulty(state);
    return budget;
  }

  [[nodiscard]] bool too_empty(const State& state) const {
    if constexpr (CountsEmptyCells<G>) {
      return options_.max_empty && Hooks<G>::empty_cells(state) > *options_.max_empty;
    }
    return false;
  }

  G game_;
  const Model<G>& model_;
  DepthOptions options_;
  Layers<G> layers_;
};

}  // namespace chancezero

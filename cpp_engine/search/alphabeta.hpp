// Minimax with alpha-beta pruning, chance being the opponent. Depth first, so a model's batches are
// only the draws of one afterstate.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "games/game.hpp"
#include "search/model.hpp"
#include "search/position_index.hpp"
#include "search/search.hpp"

namespace chancezero {

struct AlphaBetaOptions {
  int depth = 2;
};

template <Game G>
class AlphaBeta final : public Search<G> {
 public:
  using State = G::State;
  using Afterstate = G::Afterstate;

  AlphaBeta(const G& game, const Model<G>& model, const AlphaBetaOptions& options)
      : game_(game), model_(model), traits_(model.traits()), most_depth_(options.depth) {
    check_option("depth", most_depth_, 1, kMaxDepth);
    tables_.resize(most_depth_);
    options_.resize(most_depth_);
  }

  Analysis<G> analyse(const State& state, Purpose purpose, Rng& /*rng*/, Pulse& pulse) override {
    pulse_ = &pulse;
    if (most_depth_ > 1 && !pulse.timed()) return to_depth(state, most_depth_, purpose);
    return deepest_in_time(greedy_analysis(game_, model_, state), most_depth_,
                           [&](int depth) -> std::optional<Analysis<G>> {
                             try {
                               return to_depth(state, depth, purpose);
                             } catch (const OutOfTime&) {
                               return std::nullopt;
                             }
                           });
  }

 private:
  struct OutOfTime : std::exception {};

  void keep_time() {
    if (pulse_->late()) throw OutOfTime();
  }

  Analysis<G> to_depth(const State& state, int depth, Purpose purpose) {
    if (pulse_->timed()) keep_time();
    depth_ = depth;
    analysis_ = {};
    analysis_.legal = game_.legal(state);
    analysis_.nodes = 1;
    for (Table& table : tables_) table.clear();
    remembered_ = 0;

    double best = -kInfinity;
    for (const Option& option : options_of(state, 0)) {
      // Just below the best so far, so that a move that ties with it gets its exact value.
      const double alpha =
          purpose == Purpose::kPlay ? just_below(best - option.reward) : -kInfinity;
      const double value = option.reward + worst_draw(option.afterstate, 1, alpha, kInfinity);
      best = std::max(best, value);
      analysis_.values[option.action] =
          traits_.parts > 1 ? model_.split(static_cast<float>(value)) : Parts{value};
    }
    return analysis_;
  }

  static constexpr double kInfinity = std::numeric_limits<double>::infinity();
  static constexpr std::size_t kMostRemembered = 1U << 21;  // about 150 MB

  struct Bounds {
    double lower = -kInfinity;
    double upper = kInfinity;
  };

  // What is known of the afterstates at one distance from the root.
  struct Table {
    PositionIndex<Afterstate> index;
    std::vector<Bounds> bounds;
    void clear() {
      index.clear(0);
      bounds.clear();
    }
  };

  struct Option {
    Afterstate afterstate;
    double reward;
    Action action;
    float points;  // of the move, even if the model ignores them
  };

  static double just_below(double value) { return value - (1e-9 * std::abs(value)) - 1e-300; }

  // The legal moves, those that score most first: they are the likeliest to prune the rest.
  std::span<const Option> options_of(const State& state, int played) {
    std::vector<Option>& options = options_[played];
    options.resize(G::kActions);
    std::size_t size = 0;
    for_each_move(game_, state, [&](Action action, const auto& move) {
      std::size_t place = size++;
      for (; place > 0 && options[place - 1].points < move.reward; --place) {
        options[place] = options[place - 1];
      }
      options[place] = {move.afterstate, traits_.ranks ? 0 : move.reward, action, move.reward};
    });
    return {options.data(), size};
  }

  // These three give the exact value if it lies between alpha and beta, and otherwise a bound that
  // does not. `played` counts the player's moves from the root.
  // NOLINTBEGIN(misc-no-recursion)
  double best_move(const State& state, int played, double alpha, double beta) {
    if (++analysis_.nodes % 64 == 0) keep_time();
    const std::span options = options_of(state, played);
    if (options.empty()) return model_.final_value(state);
    double best = -kInfinity;
    for (const Option& option : options) {
      const double reward = option.reward;
      best = std::max(best, reward + worst_draw(option.afterstate, played + 1,
                                                std::max(alpha, best) - reward, beta - reward));
      if (best >= beta) break;
    }
    return best;
  }

  double worst_draw(const Afterstate& afterstate, int played, double alpha, double beta) {
    analysis_.depth = std::max(analysis_.depth, played + 1);
    if (remembered_ >= kMostRemembered) {
      for (Table& table : tables_) table.clear();
      remembered_ = 0;
    }
    const Bounds known = bounds_of(afterstate, played);
    if (known.upper <= alpha || known.lower == known.upper) return known.upper;
    if (known.lower >= beta) return known.lower;

    const auto outcomes = game_.outcomes(afterstate);
    double worst = kInfinity;
    if (played + 1 == depth_) {
      worst = worst_leaf(outcomes, alpha);
    } else {
      for (int index = 0; index < outcomes.size() && worst > alpha; ++index) {
        worst =
            std::min(worst, best_move(outcomes.state(index), played, alpha, std::min(beta, worst)));
      }
    }
    // Looked up again, since the tables may have been cleared meanwhile.
    Bounds& bounds = bounds_of(afterstate, played);
    if (worst > alpha) bounds.lower = worst;
    if (worst < beta || played + 1 == depth_) bounds.upper = worst;
    return worst;
  }
  // NOLINTEND(misc-no-recursion)

  // The first draw often settles the matter, so it goes to the model alone, and then more and more.
  double worst_leaf(const auto& outcomes, double alpha) {
    const int growth = traits_.batch > ModelTraits{}.batch ? outcomes.size() : 2;
    double worst = kInfinity;
    for (int done = 0; done < outcomes.size() && worst > alpha;) {
      const int end = std::min(outcomes.size(), 1 + (growth * done));
      leaves_.clear();
      for (; done < end; ++done) leaves_.push_back(outcomes.state(done));
      leaf_values_.resize(leaves_.size());
      model_.best_values(game_, leaves_, leaf_values_);
      worst = std::min<double>(worst, std::ranges::min(leaf_values_));
      analysis_.nodes += leaves_.size();
      analysis_.leaves += leaves_.size();
    }
    if (++batches_ % 16 == 0) keep_time();
    return worst;
  }

  Bounds& bounds_of(const Afterstate& afterstate, int played) {
    Table& table = tables_[played];
    const std::uint32_t number = table.index.insert(afterstate);
    if (number == table.bounds.size()) {
      table.bounds.emplace_back();
      ++remembered_;
    }
    return table.bounds[number];
  }

  G game_;
  const Model<G>& model_;
  ModelTraits traits_;
  int most_depth_;
  int depth_ = 0;  // of the search under way
  std::vector<Table> tables_;
  std::vector<std::vector<Option>> options_;  // by depth: a large game's would overflow the stack
  std::size_t remembered_ = 0;
  std::vector<State> leaves_;
  std::vector<float> leaf_values_;
  std::uint64_t batches_ = 0;
  Analysis<G> analysis_;
  Pulse* pulse_ = nullptr;
};

}  // namespace chancezero

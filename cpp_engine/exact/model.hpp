// A solved game as a model.
#pragma once

#include <cstddef>
#include <list>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "exact/solver.hpp"
#include "exact/table.hpp"
#include "games/2048/game.hpp"
#include "search/model.hpp"

namespace chancezero::exact {

// The table has what a game can reach. A person can type any board, and what follows from such a
// one is solved when it is asked for. That is little, since its lines soon join the table.
template <int Side>
class ExactModel : public Model<twenty48::Game<Side>> {
 public:
  using G = twenty48::Game<Side>;
  using State = G::State;

  // About a second's work.
  static constexpr std::size_t kMostBeyondTable = 2'000'000;

  ExactModel(const G& game, Table table) : game_(game), table_(std::move(table)) {}

  // Throws TooLarge for a state that is too far from any that a game reaches.
  void evaluate(std::span<const State> states, std::span<float> q,
                std::span<float> prior) const override {
    for (std::size_t row = 0; row < states.size(); ++row) {
      const std::size_t first = row * G::kActions;
      const std::size_t layer = layer_of(states[row].board);
      evaluate_moves(game_, states.subspan(row, 1), q.subspan(first, G::kActions),
                     prior.subspan(first, G::kActions), [&](const auto& move) {
                       const Key key = Keys<Side>::of(move.afterstate.board);
                       const std::optional<float> value = table_.find(layer, key);
                       return move.reward +
                              (value ? *value : beyond_table(states[row], layer, key));
                     });
    }
  }

 private:
  static constexpr std::size_t kMostPatches = 8;

  struct Patch {
    Solution solution;
    Table table;  // of that solution
  };

  // Each patch rests on the table alone, so a value does not depend on what was asked before.
  float beyond_table(const State& state, std::size_t layer, Key key) const {
    const std::scoped_lock alone(mutex_);
    for (const Patch& patch : patches_) {
      if (const std::optional<float> value = patch.table.find(layer, key)) return *value;
    }
    Solution solution = solved_from(state);
    if (patches_.size() == kMostPatches) patches_.pop_back();
    Patch& patch = patches_.emplace_front(Patch{std::move(solution), {}});
    patch.table = patch.solution.table();
    return patch.table.find(layer, key).value_or(0);
  }

  Solution solved_from(const State& state) const {
    const Root root{state.board, 1};
    try {
      return Solver<Side>(game_, {&root, 1},
                          {.most_afterstates = kMostBeyondTable, .known = &table_})
          .solve();
    } catch (const TooLarge&) {
      throw TooLarge(
          "no game of " + G::name() + " comes near " + game_.format(state) +
          ", so the model exact cannot value it. Check the tiles, or use another model.");
    }
  }

  G game_;
  Table table_;
  mutable std::mutex mutex_;
  mutable std::list<Patch> patches_;
};

}  // namespace chancezero::exact

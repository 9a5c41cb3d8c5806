// Random playouts, and the search that is nothing more.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <stdexcept>

#include "games/game.hpp"
#include "games/hooks.hpp"
#include "search/search.hpp"

namespace chancezero {

template <Game G>
struct Rollout {
  G::State state;  // the last
  float points = 0;
  int moves = 0;
};

constexpr int kLongestHorizon = 1'000'000'000;

constexpr int most_moves(std::optional<int> horizon) { return horizon.value_or(kLongestHorizon); }

// Plays up to `moves` random moves.
template <Game G>
Rollout<G> roll_out(const G& game, const typename G::State& start, int moves, Rng& rng) {
  Rollout<G> rollout{start};
  const auto play = [&](const auto& move) {
    rollout.points += move.reward;
    rollout.state = game.draw(move.afterstate, rng);
  };
  for (; rollout.moves < moves; ++rollout.moves) {
    if constexpr (requires { game.moves(start); }) {
      const auto all = game.moves(rollout.state);
      if (all.legal == 0) break;
      play(all[any_action(all.legal, rng)]);
    } else {
      const Mask<G> legal = game.legal(rollout.state);
      if (legal == 0) break;
      play(game.apply(rollout.state, any_action(legal, rng)));
    }
  }
  return rollout;
}

struct MonteCarloOptions {
  static constexpr int kMaxRollouts = 1'000'000;

  int rollouts = 1;                           // for each legal move
  std::optional<int> horizon = std::nullopt;  // random moves in each
  bool tile_sum = false;                      // measure the last board, and not the points scored
};

template <Game G>
class MonteCarlo final : public Search<G> {
 public:
  MonteCarlo(const G& game, const MonteCarloOptions& options) : game_(game), options_(options) {
    check_option("rollouts", options.rollouts, 1, MonteCarloOptions::kMaxRollouts);
    check_option("horizon", most_moves(options.horizon), 1, kLongestHorizon);
    if (options.tile_sum && !SumsTiles<G>) {
      throw std::invalid_argument(G::name() + " has no tiles to sum");
    }
  }

  Analysis<G> analyse(const G::State& state, Purpose purpose, Rng& rng, Pulse& pulse) override {
    Analysis<G> analysis;
    analysis.legal = game_.legal(state);
    analysis.nodes = 1;
    // Under a deadline the moves must take turns, so that all have as many samples when it comes.
    const bool sampling = purpose == Purpose::kEveryValue;
    const int turn = sampling ? kRolloutsPerTurn : options_.rollouts;
    int done = 0;
    do {
      const int end = std::min(done + turn, options_.rollouts);
      if (sampling) analysis.samples.resize(static_cast<std::size_t>(end) * G::kActions);
      for_each_move(game_, state, [&](Action action, const auto& move) {
        for (int index = done; index < end; ++index) {
          if (index % 256 == 0) pulse.beat();
          const float sample = play_out(move, rng, analysis);
          if (sampling) analysis.samples[(index * G::kActions) + action] = sample;
          analysis.values[action][0] += sample;
        }
      });
      done = end;
    } while (done < options_.rollouts && !pulse.late());
    for_each_action(analysis.legal, [&](Action action) { analysis.values[action][0] /= done; });
    analysis.cut_short = done < options_.rollouts;
    return analysis;
  }

 private:
  static constexpr int kRolloutsPerTurn = 16;

  float play_out(const Move<typename G::Afterstate>& move, Rng& rng, Analysis<G>& analysis) const {
    const Rollout<G> rollout =
        roll_out(game_, game_.draw(move.afterstate, rng), most_moves(options_.horizon), rng);
    analysis.leaves += 1;
    analysis.nodes += 1 + rollout.moves;
    analysis.depth = std::max(analysis.depth, 1 + rollout.moves);
    return measure(move.reward, rollout);
  }

  [[nodiscard]] float measure(float reward, const Rollout<G>& rollout) const {
    if constexpr (SumsTiles<G>) {
      if (options_.tile_sum) return Hooks<G>::tile_sum(rollout.state);
    }
    return reward + rollout.points;
  }

  G game_;
  MonteCarloOptions options_;
};

}  // namespace chancezero

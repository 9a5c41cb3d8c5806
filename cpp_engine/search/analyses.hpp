// Every move's value for a batch of states. A state's answer depends on it and the seed alone,
// unless the time runs out. One in which the game is over gets an empty analysis.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "games/game.hpp"
#include "search/endgame.hpp"
#include "search/leaves.hpp"
#include "search/model.hpp"
#include "search/runner.hpp"
#include "search/search.hpp"
#include "search/tree.hpp"

namespace chancezero {

template <Packed State>
Rng rng_of(const State& state, std::uint64_t seed) {
  Rng rng(seed);
  for (const std::byte byte : std::as_bytes(std::span(&state, 1))) {
    rng = rng.fork(std::to_integer<std::uint64_t>(byte));
  }
  return rng;
}

// Calls analyse(first, count) for one group of states after another, each with its share of the
// time that is left.
void in_groups(std::size_t states, std::size_t group, Pulse& pulse, auto analyse) {
  const Pulse::Clock::time_point end = pulse.deadline();
  for (std::size_t first = 0; first < states; first += group) {
    const Pulse::Clock::time_point now = pulse.beat();
    const auto groups_left = static_cast<std::int64_t>((states - first + group - 1) / group);
    if (pulse.timed()) pulse.set_deadline(now + ((end - now) / groups_left));
    analyse(first, std::min(group, states - first));
  }
  pulse.set_deadline(end);
}

template <Game G>
std::vector<Analysis<G>> analyse_each(const G& game, const Model<G>& model, Search<G>& search,
                                      std::span<const typename G::State> states, std::uint64_t seed,
                                      Pulse& pulse) {
  std::vector<Analysis<G>> analyses(states.size());
  in_groups(states.size(), search.group(), pulse, [&](std::size_t first, std::size_t count) {
    std::vector<Rng> rngs(count);
    std::vector<Query<G>> queries;
    std::vector<std::size_t> rows;
    for (std::size_t row = first; row < first + count; ++row) {
      if (game.legal(states[row]) == 0) continue;
      rngs[row - first] = rng_of(states[row], seed);
      queries.push_back({model.stand_in(states[row]), &rngs[row - first]});
      rows.push_back(row);
    }
    auto found = search.analyse_group(queries, Purpose::kEveryValue, pulse);
    for (std::size_t index = 0; index < rows.size(); ++index) {
      analyses[rows[index]] = std::move(found[index]);
    }
  });
  return analyses;
}

// The runner's search without its noise. Many trees grow together, so that the model gets batches.
template <Game G, class SearchTree = Tree<G>>
class TreeAnalyser {
 public:
  using State = G::State;

  TreeAnalyser(const G& game, const Model<G>& model, const SearchOptions& options)
      : game_(game), model_(model), options_(options) {
    options.check();
    options_.tree.ranks = model.traits().ranks;
  }

  std::vector<Analysis<G>> analyse(std::span<const State> states, std::uint64_t seed,
                                   Pulse& pulse) {
    std::vector<Analysis<G>> analyses(states.size());
    const std::size_t group =
        std::clamp<std::size_t>(kMostNodes / options_.simulations, 1, model_.traits().batch);
    slots_.resize(std::min(group, states.size()));
    in_groups(states.size(), group, pulse, [&](std::size_t first, std::size_t count) {
      for (std::size_t row = first; row < first + count; ++row) {
        plant(slots_[row - first], states[row], seed, analyses[row], pulse);
      }
      while (!growing_.empty()) grow(pulse);
    });
    return analyses;
  }

 private:
  static constexpr std::size_t kMostNodes = 1U << 18;  // of the trees that grow together

  struct Slot {
    SearchTree tree;
    Rng rng;
    Analysis<G>* analysis = nullptr;
  };

  void plant(Slot& slot, const State& state, std::uint64_t seed, Analysis<G>& analysis,
             [[maybe_unused]] Pulse& pulse) {
    analysis.legal = game_.legal(state);
    if (analysis.legal == 0) return;
    if constexpr (CountsMoves<G>) {
      if (game_.moves_left(state) <= options_.endgame && !pulse.late()) {
        enter(solve(game_, state), analysis);
        analysis.depth = game_.moves_left(state);
        return;
      }
    }
    slot.tree.reset(model_.stand_in(state), analysis.legal);
    slot.rng = rng_of(state, seed);
    slot.analysis = &analysis;
    growing_.push_back(&slot);
  }

  // Values the leaves that wait, and finds each tree's next ones.
  void grow(Pulse& pulse) {
    leaves_.clear();
    for (const Slot* slot : growing_) slot->tree.list_leaves(leaves_);
    q_.resize(leaves_.size() * G::kActions);
    prior_.resize(q_.size());
    model_.evaluate(leaves_, q_, prior_);

    const bool late = pulse.late();
    std::size_t kept = 0;
    std::span<const float> q = q_;
    std::span<const float> prior = prior_;
    for (std::size_t row = 0; row < growing_.size(); ++row) {
      Slot& slot = *growing_[row];
      slot.analysis->leaves += slot.tree.waiting();
      expand_leaves(slot.tree, q, prior, options_.tree);
      if (!late) {
        find_leaves(slot.tree, game_, options_.tree, options_.simulations, options_.leaves,
                    slot.rng);
      }
      if (slot.tree.waiting() > 0) {
        growing_[kept++] = &slot;
      } else {
        harvest(slot);
      }
    }
    growing_.resize(kept);
  }

  void harvest(const Slot& slot) const {
    Analysis<G>& analysis = *slot.analysis;
    enter(slot.tree.root().q, analysis);
    if constexpr (SearchTree::kClassic) analysis.chosen = slot.tree.best_moves();
    analysis.depth = slot.tree.depth();
    analysis.nodes = slot.tree.size();
    analysis.cut_short = slot.tree.simulations() < options_.simulations;
    if constexpr (CountsMoves<G>) {
      analysis.cut_short |= game_.moves_left(slot.tree.root().state) <= options_.endgame;
    }
  }

  void enter(const std::array<float, G::kActions>& q, Analysis<G>& analysis) const {
    for_each_action(analysis.legal,
                    [&](Action action) { analysis.values[action] = model_.split(q[action]); });
  }

  G game_;
  const Model<G>& model_;
  SearchOptions options_;
  std::vector<Slot> slots_;
  std::vector<Slot*> growing_;
  std::vector<State> leaves_;
  std::vector<float> q_;
  std::vector<float> prior_;
};

}  // namespace chancezero

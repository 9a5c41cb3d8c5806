// The search of the classic recipe, as published by Sorrow321/RL_2048: AlphaZero's PUCT, with
// chance nodes that sample. It is driven like `Tree`, and the published constants are fixed.
//
// A leaf is worth log1p(its points to come) / 12, or its chance of surviving, and 0 once the game
// is over. A move is worth the mean of the leaves below it. The rewards on the way do not count.
#pragma once

#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "games/game.hpp"
#include "search/leaves.hpp"
#include "search/tree.hpp"
#include "search/values.hpp"

namespace chancezero {

constexpr float kLogScale = 12;  // brings the log of a good 2048 score near 1

template <Game G>
class ClassicTree {
 public:
  using State = G::State;
  using Values = std::span<const float, G::kActions>;
  using Index = std::int32_t;
  static constexpr bool kClassic = true;
  static constexpr float kExploration = 1.5F;

  struct Decision {
    Decision(const State& position, Mask<G> moves) : state(position), legal(moves) {}

    // In points, and for reports and ties only: the model's, until a move of the root has a visit.
    std::array<float, G::kActions> q{};
    std::array<float, G::kActions> prior{};
    std::array<float, G::kActions> visits{};
    std::array<float, G::kActions> valued{};  // the visits that are not virtual
    std::array<float, G::kActions> mean{};    // 0 until the first of those, as in AlphaZero
    std::array<Index, G::kActions> first_child{};
    State state;
    Mask<G> legal;
    float simulations = 0;  // those that reached this node, the first and the virtual included
    Index parent = 0;
    Action action = 0;  // of the parent, that leads here
    float reward = 0;   // of that action
    Index sibling = 0;  // another draw after the same action
  };

  void reset(const State& root, Mask<G> legal) {
    assert(legal != 0);
    nodes_.clear();
    nodes_[nodes_.add(root, legal)].simulations = 1;
  }

  [[nodiscard]] const Decision& root() const { return nodes_[kRoot]; }
  [[nodiscard]] int waiting() const { return nodes_.waiting(); }
  void list_leaves(std::vector<State>& states) const { nodes_.list_leaves(states); }
  [[nodiscard]] int simulations() const { return static_cast<int>(root().simulations); }
  [[nodiscard]] std::size_t size() const { return nodes_.size(); }

  [[nodiscard]] int depth() const {
    std::vector<int> depths(nodes_.size(), 1);
    for (Index index = 1; index < nodes_.size(); ++index) {
      depths[index] = depths[nodes_[index].parent] + 1;
    }
    return std::ranges::max(depths);
  }

  // The most visited. Ties go to the value and then to the prior, which is all that a net of states
  // has to choose by before any visit.
  [[nodiscard]] Mask<G> best_moves() const {
    Mask<G> best = root().legal;
    for (const Values measure : {Values(root().visits), Values(root().q), Values(root().prior)}) {
      std::array<float, G::kActions> among;
      among.fill(kIllegal);
      for_each_action(best, [&](Action action) { among[action] = measure[action]; });
      best = leaders(among, best);
    }
    return best;
  }

  void expand(Values q, Values prior, const TreePolicy& policy) {
    const Index leaf = nodes_.take_leaf();
    Decision& node = nodes_[leaf];
    std::ranges::copy(prior, node.prior.begin());
    node.q = masked(q, node.legal);
    const float best = std::max(best_of(node.q), 0.0F);
    back_up(leaf, policy.ranks ? best : std::log1p(best) / kLogScale, policy);
  }

  Descent descend(const G& game, const TreePolicy& policy, Rng& rng) {
    const Index new_node = nodes_.size();
    Index index = kRoot;
    do {
      if (nodes_.waits(index)) return Descent::kCollision;
      index = sample_outcome(game, index, select_action(nodes_[index]), rng);
    } while (index != new_node && nodes_[index].legal != 0);
    count_visits(index);
    if (nodes_[index].legal != 0) return Descent::kLeaf;
    back_up(index, 0, policy);
    return Descent::kGameOver;
  }

  void revalue_root(const std::array<float, G::kActions>& q) { nodes_[kRoot].q = q; }

  void add_noise(float alpha, float share, Rng& rng) {
    mix_in_noise(nodes_[kRoot].prior, root().legal, alpha, share, rng);
  }

 private:
  static constexpr Index kRoot = 0;
  static constexpr Index kNone = 0;  // the root is no node's child

  static Action select_action(const Decision& node) {
    const float scale = kExploration * std::sqrt(node.simulations);
    std::array<float, G::kActions> scores;
    for (Action action = 0; action < G::kActions; ++action) {
      scores[action] = node.mean[action] + (scale * node.prior[action] / (1 + node.visits[action]));
    }
    return lowest_bit(leaders(masked(Values(scores), node.legal), node.legal));
  }

  // A draw that came before leads to its node again. A new one gets a node only while the square
  // of their number is at most the move's visits (progressive widening). Otherwise one of the
  // earlier draws is taken, each as likely as the others.
  Index sample_outcome(const G& game, Index parent, Action action, Rng& rng) {
    const auto move = game.apply(nodes_[parent].state, action);
    const State state = game.draw(move.afterstate, rng);
    const Index first = nodes_[parent].first_child[action];
    int known = 0;
    for (Index child = first; child != kNone; child = nodes_[child].sibling, ++known) {
      if (nodes_[child].state == state) return child;
    }
    if (static_cast<float>(known * known) > nodes_[parent].visits[action]) {
      Index child = first;
      for (int skipped = rng.below(known); skipped > 0; --skipped) child = nodes_[child].sibling;
      return child;
    }
    const Index index = nodes_.add(state, game.legal(state));
    Decision& node = nodes_[index];
    node.parent = parent;
    node.action = action;
    node.reward = move.reward;
    node.sibling = first;
    nodes_[parent].first_child[action] = index;
    return index;
  }

  void count_visits(Index index) {
    for (; index != kRoot; index = nodes_[index].parent) {
      Decision& node = nodes_[index];
      node.simulations += 1;
      nodes_[node.parent].visits[node.action] += 1;
    }
    nodes_[kRoot].simulations += 1;
  }

  void back_up(Index index, float value, const TreePolicy& policy) {
    for (; index != kRoot; index = nodes_[index].parent) {
      const Decision& node = nodes_[index];
      Decision& parent = nodes_[node.parent];
      parent.valued[node.action] += 1;
      float& mean = parent.mean[node.action];
      mean += (value - mean) / parent.valued[node.action];
      if (node.parent != kRoot) continue;
      parent.q[node.action] = policy.ranks ? mean : node.reward + std::expm1(kLogScale * mean);
    }
  }

  Nodes<Decision> nodes_;
};

}  // namespace chancezero

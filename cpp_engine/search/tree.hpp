// One PUCT search over decision and chance nodes. It stops whenever leaves need values.
//
// Values are points still to come, or chances of surviving. A decision node is worth its best move.
// A chance node is worth the probability-weighted mean of its outcomes.
//
// A draw with few outcomes is seen whole: the search turns elsewhere only after the last of them,
// and until then the model's value stands. Few outcomes mean a crowded board, where the unlikely
// one is often the fatal one, and a mean without it would hide the very risk that the model had
// counted. In other draws the outcomes seen count at once, with an estimate for the rest.
#pragma once

#include <algorithm>
#include <array>
#include <cassert>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <random>
#include <span>
#include <vector>

#include "games/game.hpp"
#include "search/leaves.hpp"
#include "search/values.hpp"

namespace chancezero {

struct TreePolicy {
  // PUCT's constant as a share of the node's value, since values span orders of magnitude.
  float exploration = 0.1F;
  // An unseen outcome is valued between the model's value of the afterstate and the mean of the
  // outcomes seen. This is the probability that the first counts for, against the mass seen.
  float model_weight = 1;
  int few_outcomes = 8;  // in a game with WholeDraws, any number is few
  // The values are chances of surviving, to which no reward is added. A state that has a move has
  // survived for the `hazard`, which is the share of its value that the discount gives each move.
  bool ranks = false;
  float hazard = 0;
  bool classic = false;  // `ClassicTree` searches instead, and has no use for the above
};

// Makes Dirichlet(alpha) noise that share of the prior.
template <std::size_t Actions>
void mix_in_noise(std::array<float, Actions>& prior, MaskOf<Actions> legal, float alpha,
                  float share, Rng& rng) {
  std::gamma_distribution<double> gamma(alpha);
  std::array<double, Actions> noise{};
  double total = 0;
  for_each_action(legal, [&](Action action) {
    // A small alpha can round every sample to zero.
    noise[action] = std::max(gamma(rng), std::numeric_limits<double>::min());
    total += noise[action];
  });
  for_each_action(legal, [&](Action action) {
    prior[action] += share * (static_cast<float>(noise[action] / total) - prior[action]);
  });
}

template <Game G>
class Tree {
 public:
  using State = G::State;
  using Values = std::span<const float, G::kActions>;
  using Index = std::int32_t;
  static constexpr Index kNone = -1;
  static constexpr bool kClassic = false;

  struct Decision {
    Decision(const State& position, Mask<G> moves) : state(position), legal(moves) {}

    std::array<float, G::kActions> q{};  // kIllegal for an illegal action
    std::array<float, G::kActions> prior{};
    std::array<float, G::kActions> visits{};
    std::array<Index, G::kActions> chance{};  // set once an action has a visit
    State state;
    Mask<G> legal;
    float value = 0;
    float simulations = 0;  // those that reached this node, the first and the virtual included
    float probability = 0;  // of the draw that leads here
    Index parent = kNone;
    Index sibling = kNone;
  };

  // Forgets the last search and keeps its memory. The root becomes the leaf.
  void reset(const State& root, Mask<G> legal) {
    assert(legal != 0);
    decisions_.clear();
    chances_.clear();
    unfinished_ = kNone;
    decisions_[decisions_.add(root, legal)].simulations = 1;
  }

  [[nodiscard]] const Decision& root() const { return decisions_[kRoot]; }
  [[nodiscard]] int waiting() const { return decisions_.waiting(); }
  void list_leaves(std::vector<State>& states) const { decisions_.list_leaves(states); }
  [[nodiscard]] int simulations() const { return static_cast<int>(root().simulations); }
  [[nodiscard]] std::size_t size() const { return decisions_.size(); }
  [[nodiscard]] Mask<G> best_moves() const { return leaders(root().q, root().legal); }

  // Of the longest line, in the player's moves: 1 for a root alone.
  [[nodiscard]] int depth() const {
    std::vector<int> depths(decisions_.size(), 1);
    for (Index index = 1; index < decisions_.size(); ++index) {
      depths[index] = depths[chances_[decisions_[index].parent].parent] + 1;
    }
    return std::ranges::max(depths);
  }

  // Ends a simulation with the model's answer for the leaf that has waited longest.
  void expand(Values q, Values prior, const TreePolicy& policy) {
    const Index leaf = decisions_.take_leaf();
    Decision& node = decisions_[leaf];
    std::ranges::copy(prior, node.prior.begin());
    node.q = masked(q, node.legal);
    back_up(leaf, value_of(node, policy), policy);
  }

  // Starts a simulation, once the root is expanded.
  Descent descend(const G& game, const TreePolicy& policy, Rng& rng) {
    const Index new_node = decisions_.size();
    if (MaySample<G> && chances_.empty()) seed_ = rng();
    Index index = kRoot;
    do {
      if (decisions_.waits(index)) return Descent::kCollision;
      const Index chance = unfinished_ != kNone ? unfinished_ : select_chance(game, index, policy);
      index = select_outcome(game, chance, rng);
      unfinished_ = is_unfinished(chances_[chance]) ? chance : kNone;
    } while (index != new_node && decisions_[index].legal != 0);
    count_visits(index);
    if (decisions_[index].legal != 0) return Descent::kLeaf;
    if (index == new_node) back_up(index, 0, policy);
    return Descent::kGameOver;
  }

  // Replaces the model's values of the expanded root's moves.
  void revalue_root(const std::array<float, G::kActions>& q) {
    decisions_[kRoot].q = q;
    decisions_[kRoot].value = best_of(q);
  }

  void add_noise(float alpha, float share, Rng& rng) {
    mix_in_noise(decisions_[kRoot].prior, root().legal, alpha, share, rng);
  }

 private:
  static constexpr Index kRoot = 0;
  // Good moves differ by a larger share of their risk than of their points.
  static constexpr float kRiskGain = 4;

  struct Chance {
    G::Afterstate afterstate;
    float reward;
    float model_value;
    float seen_value;  // the sum of probability * value over the outcomes valued
    float seen_mass;
    int valued;  // of the outcomes seen: the others wait for the model
    Index parent;
    Action action;
    Index first_child;
    int needed;  // outcomes to see before any counts
    // Equally likely outcomes are taken in turn from a random start, so that none is favoured.
    // The current run of them is [run_begin, run_end).
    int seen;
    int run_begin;
    int run_end;
    int next;
    float next_probability;  // 0 once all are seen
  };

  static bool is_unfinished(const Chance& chance) { return chance.seen < chance.needed; }

  Index select_chance(const G& game, Index index, const TreePolicy& policy) {
    const Action action = select_action(decisions_[index], policy);
    if (decisions_[index].visits[action] == 0) add_chance(game, index, action, policy);
    return decisions_[index].chance[action];
  }

  static Action select_action(const Decision& node, const TreePolicy& policy) {
    const float unit = policy.ranks ? kRiskGain * node.value * (1 - node.value)
                                    : std::max(std::abs(node.value), 1.0F);
    const float scale = policy.exploration * unit * std::sqrt(node.simulations);
    std::array<float, G::kActions> scores;
    for (Action action = 0; action < G::kActions; ++action) {
      scores[action] = node.q[action] + (scale * node.prior[action] / (1 + node.visits[action]));
    }
    return lowest_bit(leaders(scores, node.legal));
  }

  // The outcome with the largest probability / (2 * visits + 1). This is Sainte-Lague
  // apportionment: visits follow the probabilities as closely as whole numbers can.
  Index select_outcome(const G& game, Index chance_index, Rng& rng) {
    const Chance& chance = chances_[chance_index];
    // No visited outcome can beat an unseen one that is among the likeliest.
    if (chance.run_begin == 0 || is_unfinished(chance)) return add_outcome(game, chance_index, rng);

    Index best = kNone;
    float best_claim = chance.next_probability;
    for (Index child = chance.first_child; child != kNone; child = decisions_[child].sibling) {
      const float claim = decisions_[child].probability / ((2 * decisions_[child].simulations) + 1);
      best = claim > best_claim ? child : best;
      best_claim = std::max(claim, best_claim);
    }
    return best != kNone ? best : add_outcome(game, chance_index, rng);
  }

  void add_chance(const G& game, Index parent, Action action, const TreePolicy& policy) {
    Decision& node = decisions_[parent];
    const auto move = game.apply(node.state, action);
    node.chance[action] = static_cast<Index>(chances_.size());
    Chance& chance = chances_.emplace_back();
    chance.afterstate = move.afterstate;
    chance.reward = policy.ranks ? 0 : move.reward;
    chance.model_value = node.q[action] - chance.reward;
    chance.parent = parent;
    chance.action = action;
    chance.first_child = kNone;
    const int outcomes = outcomes_of(game, move.afterstate, seed_ + node.chance[action]).size();
    chance.needed = WholeDraws<G> || outcomes <= policy.few_outcomes ? outcomes : 0;
  }

  Index add_outcome(const G& game, Index chance_index, Rng& rng) {
    Chance& chance = chances_[chance_index];
    const auto outcomes = outcomes_of(game, chance.afterstate, seed_ + chance_index);
    if (chance.seen == 0) start_run(chance, outcomes, rng);

    const State state = outcomes.state(chance.next);
    const Index index = decisions_.add(state, game.legal(state));
    Decision& node = decisions_[index];
    node.probability = chance.next_probability;
    node.parent = chance_index;
    node.sibling = chance.first_child;
    chance.first_child = index;

    chance.next = chance.next + 1 < chance.run_end ? chance.next + 1 : chance.run_begin;
    if (++chance.seen == chance.run_end) start_run(chance, outcomes, rng);
    return index;
  }

  static void start_run(Chance& chance, const auto& outcomes, Rng& rng) {
    chance.run_begin = chance.seen;
    if (chance.seen == outcomes.size()) {
      chance.next_probability = 0;
      return;
    }
    const double probability = outcomes.probability(chance.run_begin);
    int end = chance.run_begin + 1;
    while (end < outcomes.size() && outcomes.probability(end) == probability) ++end;
    chance.run_end = end;
    chance.next = chance.run_begin + rng.below(end - chance.run_begin);
    chance.next_probability = static_cast<float>(probability);
  }

  static float value_of(const Decision& node, const TreePolicy& policy) {
    const float best = best_of(node.q);
    return best + (policy.hazard * (1 - best));
  }

  static float value_of(const Chance& chance, const TreePolicy& policy) {
    if (chance.valued < chance.needed) return chance.model_value;
    const float unseen_value = ((policy.model_weight * chance.model_value) + chance.seen_value) /
                               (policy.model_weight + chance.seen_mass);
    return chance.seen_value + ((1 - chance.seen_mass) * unseen_value);
  }

  void count_visits(Index index) {
    Decision* node = &decisions_[index];
    node->simulations += 1;
    while (node->parent != kNone) {
      const Chance& chance = chances_[node->parent];
      node = &decisions_[chance.parent];
      node->visits[chance.action] += 1;
      node->simulations += 1;
    }
  }

  // Gives a node its first value.
  void back_up(Index index, float value, const TreePolicy& policy) {
    Decision* node = &decisions_[index];
    if (node->parent != kNone) {
      chances_[node->parent].seen_mass += node->probability;
      chances_[node->parent].valued += 1;
    }
    while (node->parent != kNone) {
      Chance& chance = chances_[node->parent];
      chance.seen_value += node->probability * (value - node->value);
      node->value = value;

      node = &decisions_[chance.parent];
      node->q[chance.action] = chance.reward + value_of(chance, policy);
      value = value_of(*node, policy);
    }
    node->value = value;
  }

  // The arenas. Nodes refer to each other by index, and a reset frees them all at once.
  Nodes<Decision> decisions_;
  std::vector<Chance> chances_;
  Index unfinished_ = kNone;  // the chance node whose outcomes are being seen to the end
  std::uint64_t seed_ = 0;    // of this search's sampled outcomes
};

}  // namespace chancezero

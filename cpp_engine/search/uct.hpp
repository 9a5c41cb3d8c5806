// UCT (Kocsis and Szepesvari, 2006): a tree grown by UCB1, with sampled draws and mean returns.
// Each thread grows a tree of its own, and their roots are pooled (Chaslot et al., 2008).
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <future>
#include <optional>
#include <span>
#include <stdexcept>
#include <vector>

#include "games/game.hpp"
#include "search/model.hpp"
#include "search/rollouts.hpp"
#include "search/search.hpp"
#include "search/values.hpp"

namespace chancezero {

struct UctOptions {
  static constexpr int kMaxSimulations = 1'000'000;  // visits are floats
  static constexpr int kMaxThreads = 1024;

  int simulations = 1;    // of all threads together
  float exploration = 1;  // in standard deviations of the returns, so it has no unit
  // Moves after the root's, in the tree and the rollout together.
  std::optional<int> horizon = std::nullopt;
  int threads = 1;
  bool rollouts = true;  // or else the model values the leaves
};

// Aligned so that two threads' trees share no cache line.
template <Game G>
class alignas(128) UctTree {
 public:
  using State = G::State;

  struct Node {
    State state;
    ActionMask legal;
    std::int32_t sibling;  // another draw after the same move
    float total_visits = 0;
    ActionMask untried = 0;
    std::array<float, G::kActions> visits{};
    std::array<float, G::kActions> mean{};
    std::array<std::int32_t, G::kActions> child{};
  };

  // Without a model, rollouts value the leaves.
  UctTree(const G& game, const Model<G>* model, const UctOptions& options)
      : game_(game),
        model_(model),
        options_(options),
        counts_points_(model == nullptr || !model->traits().ranks) {}

  void reset(const State& root, Rng rng) {
    rng_ = rng;
    nodes_.clear();
    returns_ = {};
    depth_ = 0;
    add_node(root, kNone);
  }

  void simulate() {
    path_.clear();
    float value = descend();
    for (std::size_t index = path_.size(); index-- > 0;) {
      const Step& step = path_[index];
      if (counts_points_) value += step.reward;
      Node& node = nodes_[step.node];
      node.total_visits += 1;
      node.visits[step.action] += 1;
      if (index == 0 && node.visits[step.action] > 1) returns_.add(value - node.mean[step.action]);
      node.mean[step.action] += (value - node.mean[step.action]) / node.visits[step.action];
    }
    depth_ = std::max(depth_, static_cast<int>(path_.size()));
  }

  [[nodiscard]] const Node& root() const { return nodes_.front(); }
  [[nodiscard]] std::size_t size() const { return nodes_.size(); }
  [[nodiscard]] int depth() const { return depth_; }

 private:
  static constexpr std::int32_t kNone = 0;  // the root is no node's child

  struct Step {
    std::int32_t node;
    Action action;
    float reward;
  };

  // How far returns lie from the mean of their move.
  struct Spread {
    double squares = 0;
    double count = 0;
    void add(double error) {
      squares += error * error;
      count += 1;
    }
    [[nodiscard]] double deviation() const { return std::sqrt(squares / std::max(count, 1.0)); }
  };

  // Follows UCB1 and the draws to a new node or the end of a line, and gives its value.
  float descend() {
    const auto scale = static_cast<float>(options_.exploration * returns_.deviation());
    std::int32_t current = 0;
    while (true) {
      Node& node = nodes_[current];
      const Action action = select(node, scale);
      const auto move = game_.apply(node.state, action);
      path_.push_back({current, action, move.reward});
      const State next = game_.draw(move.afterstate, rng_);
      const int moves_left = most_moves(options_.horizon) + 1 - static_cast<int>(path_.size());

      const std::int32_t first = node.child[action];
      current = first;
      while (current != kNone && nodes_[current].state != next) current = nodes_[current].sibling;
      if (current == kNone) {
        node.child[action] = static_cast<std::int32_t>(nodes_.size());
        return leaf_value(add_node(next, first), moves_left);
      }
      if (nodes_[current].legal == 0 || moves_left <= 1) {
        return leaf_value(nodes_[current], moves_left);
      }
    }
  }

  Action select(Node& node, float scale) {
    if (node.untried != 0) {
      const Action action = any_action(node.untried, rng_);
      node.untried &= ~(1U << action);
      return action;
    }
    const float weight = scale * std::sqrt(std::log(node.total_visits));
    std::array<float, G::kActions> bounds;
    for (Action action = 0; action < G::kActions; ++action) {
      bounds[action] = node.mean[action] + (weight / std::sqrt(node.visits[action] + 1e-6F));
    }
    const auto legal_bounds = masked(std::span<const float, G::kActions>(bounds), node.legal);
    const ActionMask best = leaders(legal_bounds, node.legal);
    // Equal returns so far give no spread to explore by, so ties must take turns.
    return several(best) ? any_action(best, rng_) : lowest_bit(best);
  }

  // A model's `q` counts as each move's first visit.
  const Node& add_node(const State& state, std::int32_t sibling) {
    Node& node = nodes_.emplace_back(Node{state, game_.legal(state), sibling});
    if (model_ == nullptr) {
      node.untried = node.legal;
    } else if (node.legal != 0) {
      std::array<float, G::kActions> prior;
      model_->evaluate({&node.state, 1}, node.mean, prior);
      for (Action action = 0; action < G::kActions; ++action) {
        node.visits[action] = static_cast<float>(has_bit(node.legal, action));
        node.total_visits += node.visits[action];
      }
    }
    return node;
  }

  float leaf_value(const Node& node, int moves_left) {
    if (model_ == nullptr) return roll_out(game_, node.state, moves_left, rng_).points;
    if (node.legal == 0) return model_->final_value(node.state);
    return best_of(masked(std::span(node.mean), node.legal));
  }

  G game_;
  const Model<G>* model_;
  UctOptions options_;
  bool counts_points_;
  Rng rng_;
  std::vector<Node> nodes_;
  std::vector<Step> path_;
  Spread returns_;
  int depth_ = 0;
};

template <Game G>
class Uct final : public Search<G> {
 public:
  Uct(const G& game, const Model<G>& model, const UctOptions& options) : options_(options) {
    check_option("sims", options.simulations, 1, UctOptions::kMaxSimulations);
    check_option("exploration", options.exploration, 0, 1e6);
    check_option("horizon", most_moves(options.horizon), 1, kLongestHorizon);
    check_option("threads", options.threads, 1,
                 std::min(options.simulations, UctOptions::kMaxThreads));
    if (!options.rollouts && model.traits().parts > 1) {
      throw std::invalid_argument("uct cannot average a value that has several parts");
    }
    trees_.assign(options.threads, UctTree<G>(game, options.rollouts ? nullptr : &model, options));
  }

  Analysis<G> analyse(const G::State& state, Purpose /*purpose*/, Rng& rng, Pulse& pulse) override {
    for (UctTree<G>& tree : trees_) tree.reset(state, Rng(rng()));
    const Pulse::Clock::time_point deadline = pulse.deadline();
    std::atomic<bool> stopped = false;
    const auto go_on = [&] { return !stopped.load() && Pulse::Clock::now() <= deadline; };
    std::vector<std::future<bool>> helpers;  // each waits for its thread when it is destroyed
    bool finished = true;
    try {
      for (int index = 1; index < options_.threads; ++index) {
        helpers.push_back(
            std::async(std::launch::async, [&, index] { return grow(index, go_on); }));
      }
      finished = grow(0, [&] { return !pulse.late(); });
      for (auto& helper : helpers) finished &= helper.get();
    } catch (...) {
      stopped = true;
      throw;
    }
    Analysis<G> analysis = pooled();
    analysis.cut_short = !finished;
    return analysis;
  }

 private:
  // Whether it did its share. It first tries each of the root's moves, however small that is.
  template <class GoOn>
  bool grow(int index, GoOn go_on) {
    UctTree<G>& tree = trees_[index];
    const int share = (options_.simulations + options_.threads - 1 - index) / options_.threads;
    int done = 0;
    for (; tree.root().untried != 0; ++done) tree.simulate();
    for (int step = 0; done < share; ++done, ++step) {
      if (step % 64 == 0 && !go_on()) return false;
      tree.simulate();
    }
    return true;
  }

  [[nodiscard]] Analysis<G> pooled() const {
    Analysis<G> analysis;
    analysis.legal = trees_.front().root().legal;
    std::array<double, G::kActions> visits{};
    for (const UctTree<G>& tree : trees_) {
      for_each_action(analysis.legal, [&](Action action) {
        visits[action] += tree.root().visits[action];
        analysis.values[action][0] += double{tree.root().visits[action]} * tree.root().mean[action];
      });
      analysis.nodes += tree.size();
      analysis.depth = std::max(analysis.depth, tree.depth());
    }
    analysis.leaves = analysis.nodes - trees_.size();
    for_each_action(analysis.legal,
                    [&](Action action) { analysis.values[action][0] /= visits[action]; });
    return analysis;
  }

  UctOptions options_;
  std::vector<UctTree<G>> trees_;
};

}  // namespace chancezero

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
  int group = 1;  // states to search side by side, on one thread, for a model whose calls are dear
};

// Aligned so that two threads' trees share no cache line.
template <Game G>
class alignas(128) UctTree {
 public:
  using State = G::State;

  struct Node {
    State state;
    Mask<G> legal;
    std::int32_t sibling;  // another draw after the same move
    float total_visits = 0;
    Mask<G> untried = 0;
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
    path_.clear();
    add_node(root, kNone);
  }

  // The state whose values the tree needs before it can go on, if there is one.
  [[nodiscard]] const State* leaf() const { return waits_ ? &nodes_.back().state : nullptr; }

  // A model's `q` counts as each move's first visit.
  void expand(std::span<const float, G::kActions> q) {
    Node& node = nodes_.back();
    std::ranges::copy(q, node.mean.begin());
    for (Action action = 0; action < G::kActions; ++action) {
      node.visits[action] = static_cast<float>(has_bit(node.legal, action));
      node.total_visits += node.visits[action];
    }
    waits_ = false;
    back_up(leaf_value(node));
  }

  void ask_model() {
    if (!waits_) return;
    std::array<float, G::kActions> q;
    std::array<float, G::kActions> prior;
    model_->evaluate({leaf(), 1}, q, prior);
    expand(q);
  }

  // It is complete unless it leaves a `leaf`.
  void simulate() {
    path_.clear();
    const Node& node = descend();
    if (!waits_) back_up(leaf_value(node));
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

  void back_up(float value) {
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

  // Follows UCB1 and the draws to a new node or the end of a line.
  const Node& descend() {
    const auto scale = static_cast<float>(options_.exploration * returns_.deviation());
    std::int32_t current = 0;
    while (true) {
      Node& node = nodes_[current];
      const Action action = select(node, scale);
      const auto move = game_.apply(node.state, action);
      path_.push_back({current, action, move.reward});
      const State next = game_.draw(move.afterstate, rng_);

      const std::int32_t first = node.child[action];
      current = first;
      while (current != kNone && nodes_[current].state != next) current = nodes_[current].sibling;
      if (current == kNone) {
        node.child[action] = static_cast<std::int32_t>(nodes_.size());
        return add_node(next, first);
      }
      if (nodes_[current].legal == 0 || moves_left() <= 1) return nodes_[current];
    }
  }

  Action select(Node& node, float scale) {
    if (node.untried != 0) {
      const Action action = any_action(node.untried, rng_);
      node.untried ^= Mask<G>{1} << action;
      return action;
    }
    const float weight = scale * std::sqrt(std::log(node.total_visits));
    std::array<float, G::kActions> bounds;
    for (Action action = 0; action < G::kActions; ++action) {
      bounds[action] = node.mean[action] + (weight / std::sqrt(node.visits[action] + 1e-6F));
    }
    const auto legal_bounds = masked(std::span<const float, G::kActions>(bounds), node.legal);
    const Mask<G> best = leaders(legal_bounds, node.legal);
    // Equal returns so far give no spread to explore by, so ties must take turns.
    return several(best) ? any_action(best, rng_) : lowest_bit(best);
  }

  [[nodiscard]] int moves_left() const {
    return most_moves(options_.horizon) + 1 - static_cast<int>(path_.size());
  }

  const Node& add_node(const State& state, std::int32_t sibling) {
    Node& node = nodes_.emplace_back(Node{state, game_.legal(state), sibling});
    if (model_ == nullptr) node.untried = node.legal;
    waits_ = model_ != nullptr && node.legal != 0;
    return node;
  }

  float leaf_value(const Node& node) {
    if (model_ == nullptr) return roll_out(game_, node.state, moves_left(), rng_).points;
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
  bool waits_ = false;
};

template <Game G>
class Uct final : public Search<G> {
 public:
  Uct(const G& game, const Model<G>& model, const UctOptions& options)
      : model_(model), options_(options) {
    check_option("sims", options.simulations, 1, UctOptions::kMaxSimulations);
    check_option("exploration", options.exploration, 0, 1e6);
    check_option("horizon", most_moves(options.horizon), 1, kLongestHorizon);
    check_option("threads", options.threads, 1,
                 std::min(options.simulations, UctOptions::kMaxThreads));
    check_option("group", options.group, 1, options.rollouts || options.threads > 1 ? 1 : 1 << 16);
    if (!options.rollouts && model.traits().parts > 1) {
      throw std::invalid_argument("uct cannot average a value that has several parts");
    }
    trees_.assign(std::max<std::size_t>(options.threads, Uct::group()),
                  UctTree<G>(game, options.rollouts ? nullptr : &model, options));
  }

  Analysis<G> analyse(const G::State& state, Purpose /*purpose*/, Rng& rng, Pulse& pulse) override {
    const std::span trees = std::span(trees_).first(options_.threads);
    for (UctTree<G>& tree : trees) {
      tree.reset(state, Rng(rng()));
      tree.ask_model();
    }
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
    Analysis<G> analysis = pooled(trees);
    analysis.cut_short = !finished;
    return analysis;
  }

  [[nodiscard]] std::size_t group() const override {
    return std::clamp(kMostNodes / options_.simulations, 1, options_.group);
  }

  std::vector<Analysis<G>> analyse_group(std::span<const Query<G>> queries, Purpose purpose,
                                         Pulse& pulse) override {
    if (group() == 1) return Search<G>::analyse_group(queries, purpose, pulse);
    const std::span trees = std::span(trees_).first(queries.size());
    for (std::size_t row = 0; row < trees.size(); ++row) {
      trees[row].reset(queries[row].state, Rng((*queries[row].rng)()));
    }
    ask_model(trees);
    int done = 0;
    for (; done < options_.simulations && !pulse.late(); ++done) {
      for (UctTree<G>& tree : trees) tree.simulate();
      ask_model(trees);
    }
    std::vector<Analysis<G>> analyses;
    for (const UctTree<G>& tree : trees) {
      analyses.push_back(pooled({&tree, 1}));
      analyses.back().cut_short = done < options_.simulations;
    }
    return analyses;
  }

 private:
  static constexpr int kMostNodes = 1 << 20;  // of a group's trees

  // One call for the leaves of all.
  void ask_model(std::span<UctTree<G>> trees) const {
    std::vector<typename G::State> leaves;
    for (const UctTree<G>& tree : trees) {
      if (tree.leaf() != nullptr) leaves.push_back(*tree.leaf());
    }
    if (leaves.empty()) return;
    std::vector<float> q(leaves.size() * G::kActions);
    std::vector<float> prior(q.size());
    model_.evaluate(leaves, q, prior);
    std::span<const float> rest = q;
    for (UctTree<G>& tree : trees) {
      if (tree.leaf() == nullptr) continue;
      tree.expand(rest.first<G::kActions>());
      rest = rest.subspan(G::kActions);
    }
  }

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
      tree.ask_model();
    }
    return true;
  }

  static Analysis<G> pooled(std::span<const UctTree<G>> trees) {
    Analysis<G> analysis;
    analysis.legal = trees.front().root().legal;
    std::array<double, G::kActions> visits{};
    for (const UctTree<G>& tree : trees) {
      for_each_action(analysis.legal, [&](Action action) {
        visits[action] += tree.root().visits[action];
        analysis.values[action][0] += double{tree.root().visits[action]} * tree.root().mean[action];
      });
      analysis.nodes += tree.size();
      analysis.depth = std::max(analysis.depth, tree.depth());
    }
    analysis.leaves = analysis.nodes - trees.size();
    for_each_action(analysis.legal,
                    [&](Action action) { analysis.values[action][0] /= visits[action]; });
    return analysis;
  }

  const Model<G>& model_;
  UctOptions options_;
  std::vector<UctTree<G>> trees_;  // one for each thread, or for each state of a group
};

}  // namespace chancezero

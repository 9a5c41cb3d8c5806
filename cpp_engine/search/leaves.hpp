// How a tree hands out several leaves before the model has valued any of them.
//
// A simulation's visits count as soon as it has found its leaf, and its value once the model has
// answered. Such virtual visits turn the next simulation elsewhere without changing any value.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace chancezero {

// Where a simulation's way down the tree ended.
enum class Descent : std::uint8_t {
  kLeaf,       // at a new node, which waits for the model
  kGameOver,   // so the simulation is complete
  kCollision,  // at a leaf that waits already. It does not count as a simulation.
};

// A tree's nodes, which refer to each other by index. The leaves that wait for the model are the
// newest nodes, less those in which the game is over.
template <class Node>
class Nodes {
 public:
  using Index = std::int32_t;

  // Keeps the memory.
  void clear() {
    nodes_.clear();
    oldest_leaf_ = waiting_ = 0;
  }

  Index add(const auto& state, auto legal) {
    const Index index = size();
    nodes_.emplace_back(state, legal);
    if (legal != 0 && waiting_++ == 0) oldest_leaf_ = index;
    return index;
  }

  Node& operator[](Index index) { return nodes_[index]; }
  const Node& operator[](Index index) const { return nodes_[index]; }
  [[nodiscard]] Index size() const { return static_cast<Index>(nodes_.size()); }
  [[nodiscard]] int waiting() const { return waiting_; }

  [[nodiscard]] bool waits(Index index) const {
    return waiting_ > 0 && index >= oldest_leaf_ && nodes_[index].legal != 0;
  }

  // Oldest first, which is the order of `take_leaf`.
  template <class State>
  void list_leaves(std::vector<State>& states) const {
    for (Index index = oldest_leaf_, left = waiting_; left > 0; ++index) {
      if (nodes_[index].legal == 0) continue;
      states.push_back(nodes_[index].state);
      --left;
    }
  }

  Index take_leaf() {
    const Index leaf = oldest_leaf_++;
    --waiting_;
    while (waiting_ > 0 && nodes_[oldest_leaf_].legal == 0) ++oldest_leaf_;
    return leaf;
  }

 private:
  std::vector<Node> nodes_;
  Index oldest_leaf_ = 0;
  int waiting_ = 0;
};

// Starts simulations until the tree has had `simulations`, `leaves` of them wait, or two collide.
// If no leaf waits afterwards, the search is over.
inline void find_leaves(auto& tree, const auto& game, const auto& policy, int simulations,
                        int leaves, auto& rng) {
  while (tree.simulations() < simulations && tree.waiting() < leaves) {
    if (tree.descend(game, policy, rng) == Descent::kCollision) return;
  }
}

// Ends the simulations that wait with the first rows of `q` and `prior`, and drops those rows.
template <class SearchTree>
inline void expand_leaves(SearchTree& tree, std::span<const float>& q,
                          std::span<const float>& prior, const auto& policy) {
  constexpr std::size_t kActions = SearchTree::Values::extent;
  while (tree.waiting() > 0) {
    tree.expand(q.first<kActions>(), prior.first<kActions>(), policy);
    q = q.subspan(kActions);
    prior = prior.subspan(kActions);
  }
}

}  // namespace chancezero

// Expectimax or minimax to one depth, a layer of afterstates at a time.
//
// A layer holds each afterstate once, so it is the transposition table, and a position's chance of
// being reached is known before it is expanded. Its leaves go to the model in full batches. A layer
// that would grow too large is solved in pieces, which bounds the memory.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <span>
#include <vector>

#include "games/game.hpp"
#include "search/model.hpp"
#include "search/position_index.hpp"
#include "search/pruning.hpp"
#include "search/search.hpp"

namespace chancezero {

struct LayerOptions {
  bool worst_draw = false;                  // minimax
  double cutoff = 0;                        // a state that is less likely than this is a leaf
  bool skip_rare = false;                   // and it is left out if other draws are far likelier
  std::optional<int> width = std::nullopt;  // draws sampled from each afterstate
  float hopeless = 0;  // moves whose `q` is below this share of the best are left out
  Pruning pruning{};
  std::size_t capacity = 1U << 19;  // of all layers together, in afterstates
  // The search gives up past either of these, or the pulse's deadline.
  Pulse::Clock::time_point deadline = Pulse::Clock::time_point::max();
  double most_leaves = std::numeric_limits<double>::infinity();
};

template <Game G>
class Layers {
 public:
  using State = G::State;
  using Afterstate = G::Afterstate;

  Layers(const G& game, const Model<G>& model)
      : game_(game), model_(model), traits_(model.traits()) {}

  // Enters the values of `actions` in `analysis`, and adds to its counts. `depth` is 2 or more.
  // If it gives up it enters no values, and returns false.
  bool search(const State& state, Mask<G> actions, int depth, const LayerOptions& options, Rng& rng,
              Pulse& pulse, Analysis<G>& analysis) {
    if (std::ssize(layers_) < depth) layers_.resize(depth);
    job_ = {.depth = depth, .rng = &rng, .pulse = &pulse};
    options_ = options;
    leaves_.clear();
    inner_.clear();

    Layer& first = layers_[1];
    first.clear(G::kActions);
    std::array<Edge, G::kActions> edges{};
    for_each_move(game_, state, actions,
                  [&](Action action, const auto& move) { edges[action] = link(first, move, 1); });
    const bool finished = solve(1, options_.capacity);
    analysis.nodes += job_.nodes;
    analysis.leaves += job_.leaves;
    if (!finished) return false;
    analysis.depth = job_.reached;
    for_each_action(actions,
                    [&](Action action) { analysis.values[action] = value(first, edges[action]); });
    return true;
  }

 private:
  static constexpr std::size_t kLeastCapacity = 256;

  // A move, into the next layer.
  struct Edge {
    std::uint32_t afterstate;
    float reward;
  };

  // A draw from one of a layer's afterstates.
  struct Draw {
    std::uint32_t afterstate;
    std::uint32_t edges_end;  // once expanded: its moves follow those of the draw before
    double probability;
  };

  struct Batch {
    std::vector<State> states;
    std::vector<Draw> draws;
    void add(const State& state, std::uint32_t afterstate, double probability) {
      states.push_back(state);
      draws.push_back({afterstate, 0, probability});
    }
    void clear() {
      states.clear();
      draws.clear();
    }
  };

  struct Layer {
    PositionIndex<Afterstate> afterstates;
    std::vector<float> reach;  // the chances of all the lines that lead to each, summed
    std::vector<Parts> values;
    std::vector<Draw> expanded;
    std::vector<Edge> edges;
    void clear(std::size_t expected) {
      afterstates.clear(expected);
      reach.clear();
    }
  };

  struct Job {
    int depth = 0;
    Rng* rng = nullptr;
    Pulse* pulse = nullptr;
    bool given_up = false;
    int reached = 0;
    std::uint64_t nodes = 0;
    std::uint64_t leaves = 0;
  };

  // Values every afterstate of the layer that lies `played` moves from the root.
  bool solve(int played, std::size_t capacity) {  // NOLINT(misc-no-recursion)
    Layer& layer = layers_[played];
    const std::size_t size = layer.afterstates.size();
    layer.values.assign(size, {options_.worst_draw ? std::numeric_limits<double>::max() : 0});
    job_.reached = std::max(job_.reached, played + 1);
    const bool last = played + 1 == job_.depth;

    for (std::uint32_t number = 0; number < size;) {
      if (last) {
        for (; number < size && !job_.given_up; ++number) gather(layer, nullptr, number);
        value_leaves(layer);
        break;
      }
      Layer& next = layers_[played + 1];
      const std::size_t room = std::max(capacity / 2, kLeastCapacity);
      next.clear(std::min(room, 4 * (size - number)));
      layer.expanded.clear();
      layer.edges.clear();
      // Layers merge many moves into few afterstates, so the moves need a bound of their own.
      for (; number < size && !job_.given_up && next.afterstates.size() < room &&
             layer.edges.size() < 8 * room;
           ++number) {
        gather(layer, &next, number);
      }
      expand(layer, next);
      value_leaves(layer);
      if (job_.given_up) break;
      const std::size_t used = std::min(capacity, next.afterstates.size());
      if (next.afterstates.size() > 0 && !solve(played + 1, capacity - used)) break;
      back_up(layer, next);
    }
    return !job_.given_up;
  }

  // Queues each draw from one afterstate: to be expanded, or as a leaf.
  void gather(Layer& layer, Layer* next, std::uint32_t number) {
    const double reach = layer.reach[number];
    for_each_draw(layer.afterstates[number], reach, [&](const State& state, double probability) {
      const bool leaf = next == nullptr || reach * probability < options_.cutoff;
      (leaf ? leaves_ : inner_).add(state, number, probability);
    });
    if (leaves_.states.size() >= traits_.batch) value_leaves(layer);
    if (next != nullptr && inner_.states.size() >= traits_.batch) expand(layer, *next);
  }

  template <class Visit>
  void for_each_draw(const Afterstate& afterstate, double reach, Visit visit) {
    const auto outcomes = outcomes_of(game_, afterstate, sample_seed<G>(*job_.rng));
    const int width = options_.width.value_or(outcomes.size());
    if (outcomes.size() <= width) {
      int count = outcomes.size();
      double kept = 1;
      if (options_.skip_rare) {
        const double least = std::min(options_.cutoff / reach, outcomes.probability(0) / 4);
        while (outcomes.probability(count - 1) < least) kept -= outcomes.probability(--count);
      }
      const double scale = 1 / kept;
      for (int index = 0; index < count; ++index) {
        visit(outcomes.state(index), scale * outcomes.probability(index));
      }
      return;
    }
    // Evenly spaced from a random start: unbiased, and no draw comes twice by luck alone.
    double mass = job_.rng->uniform();
    int taken = 0;
    for (int index = 0; index < outcomes.size() && taken < width; ++index) {
      mass += outcomes.probability(index) * width;
      const int due =
          index + 1 == outcomes.size() ? width : std::min(static_cast<int>(mass), width);
      if (due > taken) visit(outcomes.state(index), (due - taken) / (1.0 * width));
      taken = due;
    }
  }

  void expand(Layer& layer, Layer& next) {
    if (inner_.states.empty()) return;
    const bool selective = options_.hopeless > 0 || options_.pruning.share > 0;
    if (selective) {
      scratch_.resize(2 * inner_.states.size() * G::kActions);
      const std::span q = std::span(scratch_).first(scratch_.size() / 2);
      model_.evaluate(inner_.states, q, std::span(scratch_).last(q.size()));
      job_.leaves += inner_.states.size();
    }
    for (std::size_t row = 0; row < inner_.states.size(); ++row) {
      Draw draw = inner_.draws[row];
      const Mask<G> hopeful = selective ? hopeful_moves(row) : all_actions<G>();
      const auto reach = static_cast<float>(layer.reach[draw.afterstate] * draw.probability);
      const std::size_t before = layer.edges.size();
      for_each_move(game_, inner_.states[row], hopeful, [&](Action /*action*/, const auto& move) {
        layer.edges.push_back(link(next, move, reach));
      });
      if (layer.edges.size() == before) {
        add(layer, draw, model_.split(model_.final_value(inner_.states[row])));
      } else {
        draw.edges_end = static_cast<std::uint32_t>(layer.edges.size());
        layer.expanded.push_back(draw);
      }
    }
    finish(inner_);
  }

  [[nodiscard]] Mask<G> hopeful_moves(std::size_t row) const {
    using Row = std::span<const float, G::kActions>;
    const Row q(&scratch_[row * G::kActions], G::kActions);
    const Row prior(q.data() + (scratch_.size() / 2), G::kActions);
    Mask<G> hopeful = all_actions<G>();
    if (options_.pruning.share > 0) {
      hopeful = options_.pruning.kept(q, prior, game_.legal(inner_.states[row]));
    }
    if (options_.hopeless == 0) return hopeful;
    const float least = options_.hopeless * std::ranges::max(q);
    Mask<G> close = 0;
    for (Action action = 0; action < G::kActions; ++action) {
      add_bit(close, action, q[action] >= least);
    }
    return hopeful & close;
  }

  Edge link(Layer& layer, const Move<Afterstate>& move, float reach) {
    const std::uint32_t number = layer.afterstates.insert(move.afterstate);
    if (number == layer.reach.size()) layer.reach.push_back(0);
    layer.reach[number] = std::min(layer.reach[number] + reach, 1.0F);
    return {number, traits_.ranks ? 0 : move.reward};
  }

  void value_leaves(Layer& layer) {
    if (leaves_.states.empty()) return;
    scratch_.resize(leaves_.states.size());
    model_.best_values(game_, leaves_.states, scratch_);
    if (traits_.parts == 1 && !options_.worst_draw) {  // the usual case, and the hottest loop
      for (std::size_t row = 0; row < scratch_.size(); ++row) {
        const Draw& draw = leaves_.draws[row];
        layer.values[draw.afterstate][0] += draw.probability * scratch_[row];
      }
    } else {
      for (std::size_t row = 0; row < scratch_.size(); ++row) {
        add(layer, leaves_.draws[row], model_.split(scratch_[row]));
      }
    }
    job_.leaves += leaves_.states.size();
    finish(leaves_);
  }

  void finish(Batch& batch) {
    job_.nodes += batch.states.size();
    job_.given_up = job_.pulse->beat() > std::min(options_.deadline, job_.pulse->deadline()) ||
                    job_.leaves > options_.most_leaves;
    batch.clear();
  }

  void back_up(Layer& layer, const Layer& next) {
    std::uint32_t edge = 0;
    for (const Draw& draw : layer.expanded) {
      Parts best = value(next, layer.edges[edge++]);
      for (; edge < draw.edges_end; ++edge) {
        const Parts other = value(next, layer.edges[edge]);
        if (traits_.parts == 1) {
          best[0] = std::max(best[0], other[0]);
        } else if (beats(other, best)) {
          best = other;
        }
      }
      add(layer, draw, best);
    }
  }

  static Parts value(const Layer& layer, const Edge& edge) {
    Parts parts = layer.values[edge.afterstate];
    parts[0] += edge.reward;
    return parts;
  }

  void add(Layer& layer, const Draw& draw, const Parts& parts) {
    Parts& total = layer.values[draw.afterstate];
    if (options_.worst_draw) {
      total = std::min(total, parts);
      return;
    }
    for (std::size_t part = 0; part < parts.size(); ++part) {
      total[part] += draw.probability * parts[part];
    }
  }

  G game_;
  const Model<G>& model_;
  ModelTraits traits_;
  LayerOptions options_;
  Job job_;
  std::vector<Layer> layers_;  // by the moves played from the root
  Batch leaves_;
  Batch inner_;
  std::vector<float> scratch_;  // the model's answer
};

}  // namespace chancezero

// Perfect play by retrograde analysis: list the afterstates that can be reached, from the lowest
// tile sum up, and then value them from the highest down.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <future>
#include <iterator>
#include <map>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "exact/table.hpp"
#include "games/2048/game.hpp"
#include "search/position_index.hpp"

namespace chancezero::exact {

// There are more afterstates than allowed, or their tiles are too large for a key.
struct TooLarge : std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Root {
  Board board;  // a state
  double probability;
};

// Every state that a game can start in. One may come several times.
template <int Side>
std::vector<Root> openings(const twenty48::Game<Side>& game) {
  const twenty48::Rules& rules = game.rules();
  std::vector<Root> roots{{{}, 1}};
  for (int tile = 0; tile < (rules.start_count > 0 ? rules.start_count : 2); ++tile) {
    std::vector<Root> next;
    for (const auto& [board, probability] : roots) {
      if (rules.start_count > 0) {
        const twenty48::EmptyCells empty = twenty48::empty_cells<Side>(board);
        for (int index = 0; index < empty.count; ++index) {
          const int cell = nth_bit(empty.mask, index);
          next.push_back({twenty48::with_tile(board, cell, rules.start_exponents[tile]),
                          probability / empty.count});
        }
      } else {
        const auto outcomes = game.outcomes({board});
        for (int index = 0; index < outcomes.size(); ++index) {
          next.push_back({outcomes.state(index).board, probability * outcomes.probability(index)});
        }
      }
    }
    roots = std::move(next);
  }
  return roots;
}

struct Solution {
  std::vector<std::uint32_t> starts;
  std::vector<Entry> entries;
  double value = 0;  // the mean of the roots' values, before any rounding to a float

  [[nodiscard]] Table table() const { return {starts, entries}; }
};

struct SolverOptions {
  int threads = 1;  // the solution does not depend on them
  std::size_t most_afterstates = 1U << 27;
  const Table* known = nullptr;  // afterstates whose values are taken as they are
  // Gets about the share that is done, after each layer. It may stop the work by throwing.
  std::function<void(double)> progress = [](double /*share*/) {};
};

template <int Side>
class Solver {
 public:
  using G = twenty48::Game<Side>;

  Solver(const G& game, std::span<const Root> roots, SolverOptions options)
      : game_(game), options_(std::move(options)) {
    if (options_.threads < 1) throw std::invalid_argument("a solver needs a thread");
    for (const Root& root : roots) roots_[layer_of(root.board)].push_back(root);
  }

  Solution solve() && {
    Solution solution;
    solution.starts = list_afterstates();
    value_afterstates(solution);
    return solution;
  }

 private:
  static constexpr std::size_t kLeastPerThread = 1024;
  // No game that starts with small tiles gets this far.
  static constexpr double kUsualLayers = 2 << (Side * Side);

  struct Valued {
    PositionIndex<Key> index;
    std::vector<double> values;
  };

  // Calls work(part, parts) for each part at once, and gives the number of parts.
  std::size_t in_threads(std::size_t size, auto work) const {  // NOLINT(*-nodiscard)
    const std::size_t parts = std::clamp<std::size_t>(size / kLeastPerThread, 1, options_.threads);
    std::vector<std::future<void>> helpers;  // each waits for its thread when it is destroyed
    for (std::size_t part = 1; part < parts; ++part) {
      helpers.push_back(std::async(std::launch::async, work, part, parts));
    }
    work(0, parts);
    for (auto& helper : helpers) helper.get();
    return parts;
  }

  // A new tile's exponent is also how many layers it climbs: 1 for a 2, and 2 for a 4.
  [[nodiscard]] double chance_of(int exponent) const {
    return exponent == 2 ? game_.rules().four_probability : 1 - game_.rules().four_probability;
  }

  // Calls visit(state, probability) for each cell that such a tile can appear in.
  void for_each_draw(const Board& afterstate, int exponent, auto visit) const {
    if (chance_of(exponent) == 0) return;
    const twenty48::EmptyCells empty = twenty48::empty_cells<Side>(afterstate);
    const double probability = chance_of(exponent) / empty.count;
    for (std::uint32_t rest = empty.mask; rest != 0; rest &= rest - 1) {
      visit(twenty48::with_tile(afterstate, lowest_bit(rest), exponent), probability);
    }
  }

  [[nodiscard]] std::optional<float> known(std::size_t layer, Key key) const {
    return options_.known != nullptr ? options_.known->find(layer, key) : std::nullopt;
  }

  // Fills `layers_`, and gives the start of each among the entries.
  std::vector<std::uint32_t> list_afterstates() {
    std::vector<std::uint32_t> starts{0};
    const std::size_t last_root = roots_.empty() ? 0 : roots_.rbegin()->first;
    for (std::size_t layer = 0; layer <= last_root || sources_of(layer) > 0; ++layer) {
      if (layer == kLayers) throw TooLarge("its tiles can add up to 65536");
      layers_.push_back(afterstates_of(layer));
      const std::size_t total = starts.back() + layers_.back().size();
      if (total > options_.most_afterstates) {
        throw TooLarge("it has more than " + std::to_string(options_.most_afterstates) +
                       " afterstates");
      }
      starts.push_back(total);
      if (!layers_.back().empty()) {
        options_.progress(std::min((layer - roots_.begin()->first) / kUsualLayers, 1.0) / 2);
      }
    }
    return starts;
  }

  // How many afterstates a draw can lead from to this layer.
  [[nodiscard]] std::size_t sources_of(std::size_t layer) const {
    return (layer >= 1 ? layers_[layer - 1].size() : 0) +
           (layer >= 2 ? layers_[layer - 2].size() : 0);
  }

  [[nodiscard]] std::vector<Key> afterstates_of(std::size_t layer) const {
    std::vector<std::vector<Key>> found(options_.threads);
    const std::size_t used =
        in_threads(sources_of(layer), [&](std::size_t part, std::size_t parts) {
          found[part] = share_of_afterstates(layer, part, parts);
        });
    for (std::size_t part = 1; part < used; ++part) {
      std::vector<Key> both;
      std::ranges::set_union(found[0], found[part], std::back_inserter(both));
      found[0] = std::move(both);
    }
    found[0].shrink_to_fit();
    return std::move(found[0]);
  }

  // Sorted. Another part may find some of the same.
  [[nodiscard]] std::vector<Key> share_of_afterstates(std::size_t layer, std::size_t part,
                                                      std::size_t parts) const {
    PositionIndex<Key> index;
    index.clear(sources_of(layer) / 2 / parts);
    const auto add_moves = [&](const Board& state, double /*probability*/) {
      for_each_move(game_, {state}, [&](Action /*action*/, const auto& move) {
        index.insert(Keys<Side>::of(move.afterstate.board));
      });
    };
    if (const auto roots = roots_.find(layer); part == 0 && roots != roots_.end()) {
      for (const Root& root : roots->second) add_moves(root.board, root.probability);
    }
    for (std::size_t exponent = 1; exponent <= std::min<std::size_t>(2, layer); ++exponent) {
      const std::vector<Key>& keys = layers_[layer - exponent];
      for (std::size_t row = keys.size() * part / parts; row < keys.size() * (part + 1) / parts;
           ++row) {
        for_each_draw(Keys<Side>::board(keys[row], layer - exponent), exponent, add_moves);
      }
    }
    std::vector<Key> keys;
    for (std::size_t number = 0; number < index.size(); ++number) {
      if (!known(layer, index[number])) keys.push_back(index[number]);
    }
    std::ranges::sort(keys);
    return keys;
  }

  void value_afterstates(Solution& solution) {
    solution.entries.resize(solution.starts.back());
    for (std::size_t layer = layers_.size(); layer-- > 0;) {
      const std::vector<Key> keys = std::move(layers_[layer]);
      Valued& valued = window_[layer % window_.size()];
      valued.values.resize(keys.size());
      in_threads(keys.size(), [&](std::size_t part, std::size_t parts) {
        for (std::size_t row = keys.size() * part / parts; row < keys.size() * (part + 1) / parts;
             ++row) {
          valued.values[row] = afterstate_value(Keys<Side>::board(keys[row], layer), layer);
        }
      });
      valued.index.clear(keys.size());
      for (std::size_t row = 0; row < keys.size(); ++row) {
        valued.index.insert(keys[row]);
        solution.entries[solution.starts[layer] + row] = {keys[row],
                                                          static_cast<float>(valued.values[row])};
      }
      if (const auto roots = roots_.find(layer); roots != roots_.end()) {
        for (const Root& root : roots->second) {
          solution.value += root.probability * state_value(root.board, layer);
        }
      }
      if (!keys.empty())
        options_.progress(1 - (0.5 * solution.starts[layer] / solution.starts.back()));
    }
  }

  [[nodiscard]] double afterstate_value(const Board& afterstate, std::size_t layer) const {
    double total = 0;
    for (const int exponent : {1, 2}) {
      for_each_draw(afterstate, exponent, [&](const Board& state, double probability) {
        total += probability * state_value(state, layer + exponent);
      });
    }
    return total;
  }

  [[nodiscard]] double state_value(const Board& state, std::size_t layer) const {
    const Valued& valued = window_[layer % window_.size()];
    double best = 0;
    for_each_move(game_, {state}, [&](Action /*action*/, const auto& move) {
      const Key key = Keys<Side>::of(move.afterstate.board);
      const std::optional<std::uint32_t> row = valued.index.find(key);
      best =
          std::max(best, move.reward + (row ? valued.values[*row] : known(layer, key).value_or(0)));
    });
    return best;
  }

  G game_;
  SolverOptions options_;
  std::map<std::size_t, std::vector<Root>> roots_;  // by layer
  std::vector<std::vector<Key>> layers_;
  std::array<Valued, 3> window_;  // the layer being valued and the two above it, in doubles
};

}  // namespace chancezero::exact

// What the searches that work on one state at a time have in common.
#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "games/game.hpp"
#include "search/episode.hpp"
#include "search/model.hpp"

namespace chancezero {

constexpr int kMaxDepth = 1000;

inline void check_option(const std::string& name, double value, double least, double most) {
  if (value >= least && value <= most) return;
  throw std::invalid_argument("the search option " + name + " is out of range");
}

// Whether `first` is the better. Two sums that differ only by their rounding are a tie.
inline bool beats(const Parts& first, const Parts& second) {
  for (std::size_t part = 0; part < first.size(); ++part) {
    const double gap = first[part] - second[part];
    if (std::abs(gap) > 1e-12 * std::abs(first[part])) return gap > 0;
  }
  return false;
}

// What a search found out about one state.
template <Game G>
struct Analysis {
  Mask<G> legal = 0;  // less those that the search ruled out, if its purpose was to play
  std::array<Parts, G::kActions> values{};
  Mask<G> chosen = 0;          // set by a search that does not choose by `values`
  int depth = 0;               // that it reached, in the player's moves
  std::uint64_t nodes = 0;     // states visited, the root and the leaves included
  std::uint64_t leaves = 0;    // states that the model or a rollout valued
  std::vector<float> samples;  // [rollouts, actions], from monte-carlo
  bool cut_short = false;      // by the pulse's deadline

  // The legal actions that none beats.
  [[nodiscard]] Mask<G> best() const {
    if (chosen != 0) return chosen;
    Mask<G> found = 0;
    for_each_action(legal, [&](Action action) {
      if (found != 0 && beats(values[action], values[lowest_bit(found)])) found = 0;
      add_bit(found, action, found == 0 || !beats(values[lowest_bit(found)], values[action]));
    });
    return found;
  }
};

// The model's own values: a search of depth 1.
template <Game G>
Analysis<G> greedy_analysis(const G& game, const Model<G>& model, const typename G::State& state) {
  std::array<float, G::kActions> q;
  std::array<float, G::kActions> prior;
  model.evaluate({&state, 1}, q, prior);
  Analysis<G> analysis;
  analysis.legal = game.legal(state);
  analysis.nodes = analysis.leaves = analysis.depth = 1;
  for_each_action(analysis.legal,
                  [&](Action action) { analysis.values[action] = model.split(q[action]); });
  return analysis;
}

// A search beats this every so often. It gives the caller a chance to stop the work, by throwing
// from `poll`, and it keeps the time. Past its deadline a search answers as soon as it has a value
// for every move.
class Pulse {
 public:
  using Clock = std::chrono::steady_clock;

  explicit Pulse(std::function<void()> poll = [] {}) : poll_(std::move(poll)) {}

  Clock::time_point beat() {
    const Clock::time_point now = Clock::now();
    if (now >= next_poll_) {
      next_poll_ = now + std::chrono::milliseconds(50);
      poll_();
    }
    return now;
  }

  bool late() { return beat() > deadline_; }
  [[nodiscard]] bool timed() const { return deadline_ != Clock::time_point::max(); }
  [[nodiscard]] Clock::time_point deadline() const { return deadline_; }
  void set_deadline(Clock::time_point deadline) { deadline_ = deadline; }

  static Clock::time_point after(Clock::time_point start, double seconds) {
    return start +
           std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(seconds));
  }

 private:
  std::function<void()> poll_;
  Clock::time_point deadline_ = Clock::time_point::max();
  Clock::time_point next_poll_;
};

// To choose a move, a search may settle for a bound on the value of each worse one.
enum class Purpose : std::uint8_t { kPlay, kEveryValue };

// A state with a legal move, and the random numbers for its search.
template <Game G>
struct Query {
  G::State state;
  Rng* rng;
};

// A search keeps memory from one state to the next, but no knowledge: its answer depends on the
// state and `rng` alone, unless it has a time limit.
template <Game G>
class Search {
 public:
  virtual ~Search() = default;

  // The state has a legal move.
  virtual Analysis<G> analyse(const G::State& state, Purpose purpose, Rng& rng, Pulse& pulse) = 0;

  // The most states that it searches side by side, so that the model gets batches.
  [[nodiscard]] virtual std::size_t group() const { return 1; }

  // What `analyse` gives for each, of up to `group()`.
  virtual std::vector<Analysis<G>> analyse_group(std::span<const Query<G>> queries, Purpose purpose,
                                                 Pulse& pulse) {
    std::vector<Analysis<G>> analyses;
    analyses.reserve(queries.size());
    for (const auto& [state, rng] : queries)
      analyses.push_back(analyse(state, purpose, *rng, pulse));
    return analyses;
  }
};

// A search of fixed depth under a deadline: one move deeper at a time, so that there is always an
// answer. search(depth) gives nothing if the time runs out.
template <Game G>
Analysis<G> deepest_in_time(Analysis<G> greedy, int most, auto search) {
  Analysis<G> deepest = std::move(greedy);
  for (int depth = 2; depth <= most && deepest.depth == depth - 1 && !deepest.cut_short; ++depth) {
    if (std::optional<Analysis<G>> deeper = search(depth)) {
      deepest = *std::move(deeper);
    } else {
      deepest.cut_short = true;
    }
  }
  return deepest;
}

// Plays a group of games at a time. Ties are broken at random, and a forced move is not searched.
template <Game G>
Played play_games(const G& game, const Model<G>& model, Search<G>& search, std::uint64_t seed,
                  std::uint64_t first_game, std::uint64_t games, Pulse& pulse) {
  Played played;
  std::vector<Episode<G>> episodes;
  std::vector<Query<G>> queries;
  for (std::uint64_t begun = 0, turn = 0; begun < games || !episodes.empty(); ++turn) {
    if (turn % 64 == 0) pulse.beat();
    while (begun < games && episodes.size() < search.group()) {
      episodes.emplace_back(game, seed, first_game + begun++);
    }
    queries.clear();
    for (Episode<G>& episode : episodes) {
      if (!several(episode.legal())) continue;
      queries.push_back({model.stand_in(episode.state()), &episode.search_rng()});
    }
    const std::vector<Analysis<G>> analyses = search.analyse_group(queries, Purpose::kPlay, pulse);
    auto analysis = analyses.begin();
    for (Episode<G>& episode : episodes) {
      Mask<G> actions = episode.legal();
      if (several(actions)) {
        actions = analysis->best();
        episode.count_evaluations(analysis->leaves);
        ++analysis;
      }
      if (actions != 0) episode.play(game, any_action(actions, episode.search_rng()));
      if (episode.legal() == 0) played.add(episode);
    }
    std::erase_if(episodes, [](const Episode<G>& episode) { return episode.legal() == 0; });
  }
  return played;
}

}  // namespace chancezero

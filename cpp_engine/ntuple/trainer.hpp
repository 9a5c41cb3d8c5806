// Threads that play greedily with one table, and train it as they go.
#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <future>
#include <limits>
#include <memory>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "games/2048/game.hpp"
#include "ntuple/kernels.hpp"
#include "ntuple/learner.hpp"
#include "ntuple/model.hpp"
#include "ntuple/own_lines.hpp"
#include "ntuple/shape.hpp"
#include "search/episode.hpp"
#include "search/restarts.hpp"

namespace chancezero::ntuple {

// One call's work. It ends at the first limit that it reaches.
struct Stretch {
  float rate = 0;
  std::span<Coherence> coherence;
  double seconds = std::numeric_limits<double>::infinity();
  std::int64_t games = std::numeric_limits<std::int64_t>::max();
  Restarts restarts{};
  float hazard = 0;
  int all_draws = 0;  // a draw with at most this many outcomes is valued whole

  static constexpr int kMaxDraws = 8;
};

struct Report {
  std::uint64_t positions = 0;
  Errors errors;
  std::vector<GameResult> results;
};

// All that the threads share besides the table.
struct alignas(kLinePair) GamesLeft : std::atomic<std::int64_t> {};

// One thread's games. They take turns, so that one's weights arrive from memory while the others
// move.
template <int Side>
class alignas(kLinePair) Player {
 public:
  using G = twenty48::Game<Side>;
  using Clock = std::chrono::steady_clock;

  Player(const G& game, const Shape& shape, std::span<const float> weights, float lambda,
         const Rng& rng)
      : game_(game), model_(std::make_shared<TableModel<Side>>(game, shape, weights)), rng_(rng) {
    const UnsharedVector<Indices> indices(G::kActions * shape.lookups());
    slots_.assign(kGames, {.learner = Learner(shape, lambda), .indices = indices});
  }

  // The settings are copies: the caller's lie on its stack, beside what it writes as it plays.
  Report play(const Learning learning, Clock::time_point start, const Stretch stretch,
              GamesLeft& games_left) {
    Report report;
    while (std::chrono::duration<double>(Clock::now() - start).count() < stretch.seconds) {
      for (int turn = 0; turn < kTurnsBetweenClocks; ++turn) {
        if (games_left.load(std::memory_order_relaxed) <= 0) return report;
        Slot& slot = slots_[next_];
        if (slot.moves.legal != 0) {
          slot.bookmark.offer(stretch.restarts, {slot.state, slot.result.score, slot.result.moves},
                              rng_);
          move(learning, stretch.all_draws, slot, report);
        } else {
          if (slot.started && !slot.bookmark.restarted()) {
            // Another thread may have ended the stretch's last game just now.
            if (games_left.fetch_sub(1, std::memory_order_relaxed) <= 0) return report;
            slot.result.milestones = game_.milestones(slot.state);
            report.results.push_back(slot.result);
          }
          slot.learner.end_game(learning, report.errors);
          begin(learning, slot, stretch.restarts);
        }
        if (++next_ == slots_.size()) next_ = 0;
      }
    }
    return report;
  }

 private:
  static constexpr int kGames = 2;  // more would push each other out of the first-level cache
  static constexpr int kTurnsBetweenClocks = 1024;

  struct Slot {
    Learner learner;
    UnsharedVector<Indices> indices;  // of the afterstates: [actions, lookups]
    G::State state{};
    G::Moves moves{};
    std::size_t stage = 0;
    GameResult result{};
    Bookmark<G> bookmark{};
    bool started = false;
  };

  void begin(const Learning& learning, Slot& slot, const Restarts& restarts) {
    slot.started = true;
    slot.result = {};
    const auto place = slot.bookmark.take(restarts, rng_);
    if (place) {
      slot.result.score = place->score;
      slot.result.moves = place->moves;
    }
    enter(learning, slot, place ? place->state : game_.start(rng_));
  }

  void move(const Learning& learning, int all_draws, Slot& slot, Report& report) {
    const auto stage = learning.shape.stage<const float>(learning.weights.data(), slot.stage);
    const std::size_t lookups = learning.shape.lookups();
    const float worth_of_points = learning.shape.survival() ? 0 : 1;
    std::array<float, G::kActions> sums;
    Action best = lowest_bit(slot.moves.legal);
    float best_q = -std::numeric_limits<float>::infinity();
    for_each_action(slot.moves.legal, [&](Action action) {
      sums[action] = sum(stage, {&slot.indices[action * lookups], lookups});
      const float q = (worth_of_points * slot.moves.points[action]) + sums[action];
      best += (action - best) & -static_cast<int>(q > best_q);  // a branch here is a coin toss
      best_q = std::max(best_q, q);
    });
    const auto [afterstate, reward] = slot.moves[best];
    const bool whole = all_draws > 0 && game_.outcomes(afterstate).size() <= all_draws;
    const float value =
        whole ? mean_of_draw(afterstate, learning.hazard) : learning.shape.value(sums[best]);
    slot.learner.add_move(learning, (worth_of_points * reward) + learning.hazard, value, slot.stage,
                          {&slot.indices[best * lookups], lookups}, report.errors, whole);
    slot.result.score += reward;
    ++slot.result.moves;
    ++report.positions;
    enter(learning, slot, game_.draw(afterstate, rng_));
  }

  [[nodiscard]] float mean_of_draw(const G::Afterstate& afterstate, float hazard) const {
    const auto outcomes = game_.outcomes(afterstate);
    const std::size_t count = outcomes.size();
    std::array<typename G::State, Stretch::kMaxDraws> states;
    std::array<float, Stretch::kMaxDraws> best;
    for (std::size_t index = 0; index < count; ++index) states[index] = outcomes.state(index);
    model_->best_values(game_, {states.data(), count}, {best.data(), count});
    double mean = 0;
    for (std::size_t index = 0; index < count; ++index) {
      if (game_.legal(states[index]) == 0) continue;
      mean += outcomes.probability(index) * (hazard + ((1 - hazard) * best[index]));
    }
    return static_cast<float>(mean);
  }

  void enter(const Learning& learning, Slot& slot, const G::State& state) {
    const Shape& shape = learning.shape;
    const Shape::Phase phase = shape.phase_of(state.board);
    slot.state = state;
    slot.moves = game_.moves(state);
    slot.stage = phase.stage;
    const float* weights = shape.stage(learning.weights.data(), slot.stage).weights;
    for_each_action(slot.moves.legal, [&](Action action) {
      shape.locate(slot.moves.boards[action], phase, weights,
                   &slot.indices[action * shape.lookups()]);
    });
  }

  G game_;
  std::shared_ptr<const TableModel<Side>> model_;
  Rng rng_;
  UnsharedVector<Slot> slots_;
  std::size_t next_ = 0;
};

// The weights are borrowed. Games that a stretch leaves unfinished go on in the next.
template <int Side>
class Trainer {
 public:
  static constexpr int kMaxThreads = 4096;

  Trainer(const twenty48::Game<Side>& game, Shape shape, std::span<float> weights, float lambda,
          int threads, std::uint64_t seed)
      : shape_(std::move(shape)), weights_(weights) {
    shape_.check(Side, weights.size());
    if (threads < 1 || threads > kMaxThreads) {
      throw std::invalid_argument("the threads must number 1 to " + std::to_string(kMaxThreads));
    }
    players_.reserve(threads);
    for (int thread = 0; thread < threads; ++thread) {
      players_.emplace_back(game, shape_, weights, lambda, Rng(seed).fork(thread));
    }
  }

  Report train(const Stretch& stretch) {
    if (!stretch.coherence.empty()) shape_.check(Side, stretch.coherence.size());
    if (stretch.all_draws > Stretch::kMaxDraws) throw std::invalid_argument("too many draws");
    const Learning learning{shape_, weights_, stretch.coherence, stretch.rate, stretch.hazard};
    const auto start = Player<Side>::Clock::now();
    GamesLeft games_left{{stretch.games}};
    const auto play = [&](std::size_t thread) {
      return players_[thread].play(learning, start, stretch, games_left);
    };
    std::vector<std::future<Report>> others;
    for (std::size_t thread = 1; thread < players_.size(); ++thread) {
      others.push_back(std::async(std::launch::async, play, thread));
    }
    Report report = play(0);
    for (auto& other : others) {
      const Report part = other.get();
      report.positions += part.positions;
      report.errors.total += part.errors.total;
      report.errors.count += part.errors.count;
      report.results.insert(report.results.end(), part.results.begin(), part.results.end());
    }
    return report;
  }

 private:
  Shape shape_;
  std::span<float> weights_;
  std::vector<Player<Side>> players_;
};

}  // namespace chancezero::ntuple

// One game from its start to its end. Every search plays through this, so that game i of a seed
// gives each of them the same stream of draws, and can be played again from its actions alone.
#pragma once

#include <cstdint>
#include <vector>

#include "games/game.hpp"

namespace chancezero {

struct GameResult {
  std::uint64_t index;
  double score;
  std::uint32_t moves;
  std::uint32_t milestones;       // set once the game is over
  std::uint64_t evaluations = 0;  // states that the model or a rollout valued
};

template <Game G>
class Episode {
 public:
  using State = G::State;

  Episode() = default;
  Episode(const G& game, std::uint64_t seed, std::uint64_t index, bool keep_actions = true)
      : draw_rng_(Rng(seed).fork(index).fork(0)),
        search_rng_(Rng(seed).fork(index).fork(1)),
        state_(game.start(draw_rng_)),
        legal_(game.legal(state_)),
        keep_actions_(keep_actions),
        result_{.index = index, .score = 0, .moves = 0, .milestones = 0} {}

  [[nodiscard]] const State& state() const { return state_; }
  [[nodiscard]] Mask<G> legal() const { return legal_; }  // none once the game is over
  [[nodiscard]] const GameResult& result() const { return result_; }
  [[nodiscard]] const std::vector<std::uint8_t>& actions() const { return actions_; }
  Rng& search_rng() { return search_rng_; }
  void count_evaluations(std::uint64_t count) { result_.evaluations += count; }

  // Makes a legal move and the draw after it. Returns the move's reward.
  float play(const G& game, Action action) {
    const auto move = game.apply(state_, action);
    state_ = game.draw(move.afterstate, draw_rng_);
    legal_ = game.legal(state_);
    result_.score += move.reward;
    result_.moves += 1;
    if (legal_ == 0) result_.milestones = game.milestones(state_);
    if (keep_actions_) actions_.push_back(static_cast<std::uint8_t>(action));
    return move.reward;
  }

  // Goes on from a position of another game, which the actions then no longer lead to.
  void jump(const G& game, const State& state, double score, std::uint32_t moves) {
    state_ = state;
    legal_ = game.legal(state);
    result_.score = score;
    result_.moves = moves;
  }

 private:
  Rng draw_rng_;
  Rng search_rng_;
  State state_{};
  Mask<G> legal_ = 0;
  bool keep_actions_ = false;
  GameResult result_{};
  std::vector<std::uint8_t> actions_;
};

// Finished games, with the actions of one after the other.
struct Played {
  std::vector<GameResult> results;
  std::vector<std::uint8_t> actions;

  template <Game G>
  void add(const Episode<G>& episode) {
    results.push_back(episode.result());
    actions.insert(actions.end(), episode.actions().begin(), episode.actions().end());
  }
};

}  // namespace chancezero

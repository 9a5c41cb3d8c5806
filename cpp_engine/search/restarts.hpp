// Training games that begin at a position of the game before, so that the stages where games are
// decided, and which few reach, get their share of the moves.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "games/game.hpp"
#include "games/rng.hpp"

namespace chancezero {

struct Restarts {
  float share = 0;  // of the games, which begin at a random position of the one before
  int lives = 0;    // times that a game goes on from shortly before its end, with new draws
};

// Games that make a random move now and then. They are lost early, on crowded boards of small tiles
// that good play meets too seldom to learn about.
struct Noise {
  float share = 0;  // of the games in flight
  float moves = 0;  // their random moves for each chosen one
};

// Keeps the positions of a game from which the next may begin.
template <Game G>
class Bookmark {
 public:
  struct Place {
    G::State state;
    double score;
    std::uint32_t moves;
  };

  Bookmark() = default;

  // For a game that goes on from a checkpoint. Its earlier positions are lost, but keep their
  // chance, or every restart would be a late one. If one of them is drawn, a new game begins.
  Bookmark(std::uint32_t moves, bool restarted)
      : offered_(static_cast<int>(std::min(moves, kMostLost))), restarted_(restarted) {}

  // Each position of the game, in turn.
  void offer(const Restarts& restarts, const Place& place, Rng& rng) {
    if (restarts.share > 0 && rng.below(++offered_) == 0) kept_ = place;
    if (restarts.lives > 0 && place.moves % kSpacing == 0) {
      if (recent_.size() == 2 * kRecent) recent_.erase(recent_.begin(), recent_.end() - kRecent);
      recent_.push_back(place);
    }
  }

  // At the game's end: where the next one begins, unless it is a new game.
  std::optional<Place> take(const Restarts& restarts, Rng& rng) {
    if (deaths_++ < restarts.lives && recent_.size() > 1) {
      const int further = std::min<int>(recent_.size(), kRecent) - 1;
      const auto chosen = recent_.end() - 2 - rng.below(further);
      const Place place = *chosen;
      recent_.erase(chosen, recent_.end());
      restarted_ = true;
      return place;
    }
    deaths_ = 0;
    recent_.clear();
    restarted_ = std::exchange(offered_, 0) > 0 && rng.uniform() < restarts.share && kept_;
    const std::optional<Place> kept = std::exchange(kept_, std::nullopt);
    return restarted_ ? kept : std::nullopt;
  }

  // Such a game has had a second life, so its score is left out of the results.
  [[nodiscard]] bool restarted() const { return restarted_; }
  void leave_out() { restarted_ = true; }

 private:
  static constexpr std::uint32_t kMostLost = 1U << 30;  // so that the count fits an int
  // A life begins at one of the latest positions but the last: 10 to 200 moves before the end.
  static constexpr std::uint32_t kSpacing = 10;
  static constexpr int kRecent = 20;

  std::optional<Place> kept_;  // each position has the same chance
  std::vector<Place> recent_;
  int offered_ = 0;
  int deaths_ = 0;
  bool restarted_ = false;
};

}  // namespace chancezero

// Training games that begin at a position of the game before, so that the late stages, which few
// games reach, get their share of the moves.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "games/game.hpp"
#include "games/rng.hpp"

namespace chancezero {

// Keeps one of a game's positions, each with the same chance.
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

  void offer(const Place& place, Rng& rng) {
    if (rng.below(++offered_) == 0) kept_ = place;
  }

  // At the game's end: where the next one begins, for that share of the games.
  std::optional<Place> take(float share, Rng& rng) {
    restarted_ = std::exchange(offered_, 0) > 0 && rng.uniform() < share && kept_;
    const std::optional<Place> kept = std::exchange(kept_, std::nullopt);
    return restarted_ ? kept : std::nullopt;
  }

  // Such a game has had a second life, so its score is left out of the results.
  [[nodiscard]] bool restarted() const { return restarted_; }

 private:
  static constexpr std::uint32_t kMostLost = 1U << 30;  // so that the count fits an int

  std::optional<Place> kept_;
  int offered_ = 0;
  bool restarted_ = false;
};

}  // namespace chancezero

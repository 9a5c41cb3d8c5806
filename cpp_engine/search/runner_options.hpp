// What a runner plays, and how it searches.
#pragma once

#include <cstdint>
#include <limits>
#include <stdexcept>

#include "search/restarts.hpp"
#include "search/tree.hpp"

namespace chancezero {

// Which move is played once the search is over. Ties are broken at random.
enum class Choice : std::uint8_t { kBestValue, kBestPrior, kRandom };

struct SearchOptions {
  // Visits are counted in floats, which are exact up to 2^24.
  static constexpr int kMaxSimulations = 1'000'000;
  static constexpr int kMaxEndgame = 5;  // each move more costs Take It Easy 60 times as much

  Choice choice = Choice::kBestValue;
  int simulations = 1;  // the first expands the root, so 1 is no search
  // The playout cap (Wu, arXiv:1902.10565): only `full_share` of the moves get `simulations` and
  // noise. The others get `cheap_simulations`.
  float full_share = 1;
  int cheap_simulations = 1;
  float noise_alpha = 1;
  float noise_share = 0;
  float temperature = 0;  // in points: kBestValue then plays by softmax(q / temperature)
  int endgame = 0;        // the last moves that are solved exactly, in a game that CountsMoves
  int leaves = 1;         // the most that one game's search hands out at a time
  // Without a full search, the best move's draw is still seen whole if it has at most this many
  // outcomes. That takes the luck of a crowded board out of its value.
  int all_draws = 0;
  TreePolicy tree;

  void check() const {
    const auto within = [](auto value, double low, double high) {
      return value >= low && value <= high;
    };
    if (!within(simulations, 1, kMaxSimulations) ||
        !within(cheap_simulations, 1, kMaxSimulations) || !within(full_share, 0, 1) ||
        !within(noise_share, 0, 1) || !within(noise_alpha, 1e-4, 1e6) ||
        !within(temperature, 0, 1e9) || !within(endgame, 0, kMaxEndgame) ||
        !within(leaves, 1, kMaxSimulations) || !within(tree.exploration, 0, 1e6) ||
        !within(tree.model_weight, 1e-6, 1e9) || !within(tree.hazard, 0, 1) ||
        !within(all_draws, 0, tree.classic ? 0 : tree.few_outcomes)) {
      throw std::invalid_argument("a search option is out of range");
    }
    if (tree.classic && temperature > 0) {
      throw std::invalid_argument("the classic tree has no temperature");
    }
  }
};

// Which games a runner plays. Game i depends on the seed and i alone.
struct Workload {
  std::uint64_t seed = 0;
  std::uint64_t first_game = 0;
  std::uint64_t games = std::numeric_limits<std::uint64_t>::max();
  int slots = 1;  // games in flight
  int chunk = 0;  // positions in a trajectory; 0 records none
  bool keep_actions = false;
  Restarts restarts{};       // with any, a game depends on the slot's game before
  bool whole_games = false;  // each game is recorded once it is over, in place of chunks
  // The rounds of ask and tell over which the slots begin, so that games do not move in step.
  int stagger = 0;
  Noise noise{};  // only with a chunk
};

}  // namespace chancezero

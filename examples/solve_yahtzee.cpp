// The mean score of perfect play under the rules of yahtzee.hpp, by dynamic programming.
//
//     c++ -std=c++20 -O3 -Icpp_engine examples/solve_yahtzee.cpp -o solve && ./solve
#include <cstdio>

#include "yahtzee.hpp"

using namespace yahtzee;

// By card: the points to come at the start of a turn. Negative until they are known.
std::vector<double> known((kAllBoxes + 1) * (kBonusAt + 1) * 2, -1);

double value_of(Card card) {
  if (card.open == 0) return 0;
  double& value = known[(((card.open * (kBonusAt + 1)) + card.upper) * 2) + card.fifty];
  if (value >= 0) return value;

  const yahtzee::Game game;
  std::array<double, Hands::kCount> best{};  // of each full hand
  std::array<double, Hands::kCount> mean{};  // of keeping each hand, and rolling the other dice
  for (std::uint16_t rolls = 0; rolls < kRolls; ++rolls) {
    for (const auto& [hand, probability] : kHands[0].rolled) {
      const yahtzee::Game::State state{card, hand, rolls};
      // The boxes pay the same with rolls left, so they are tried once.
      std::uint64_t actions = game.legal(state) & (rolls > 0 ? ~std::uint64_t{kAllBoxes} : ~0ULL);
      for (; actions != 0; actions &= actions - 1) {
        const auto [after, reward] = game.apply(state, std::countr_zero(actions));
        const double rest = rolls > 0 ? mean[after.hand] : value_of(after.card);
        best[hand] = std::max(best[hand], reward + rest);
      }
    }
    for (int hand = Hands::kCount - 1; hand >= 0; --hand) {
      double total = 0;
      for (const int larger : kHands[hand].with) total += mean[larger];
      mean[hand] = std::ssize(kHands[hand].dice) == kDice ? best[hand] : total / kFaces;
    }
  }
  return value = mean[0];
}

int main() { std::printf("%.4f\n", value_of({kAllBoxes, 0, 0})); }

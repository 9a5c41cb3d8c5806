// Solitaire Yahtzee by the official rules: the upper bonus, the Yahtzee bonus and the forced joker.
// Perfect play scores 254.59 on average.
//
//     chancezero train quantile game=examples/yahtzee.hpp
//
// A move scores a box, or keeps some dice and rolls the others. The dice are sorted, and the action
// `keep-xx..x` keeps the first, second and fifth.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <map>
#include <numeric>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "games/game.hpp"
#include "games/text.hpp"

namespace yahtzee {

using namespace chancezero;

constexpr int kDice = 5;
constexpr int kFaces = 6;
constexpr int kRolls = 3;                 // in a turn
constexpr int kKeeps = (1 << kDice) - 1;  // a bit a die. To keep all five is to score.
constexpr int kBonusAt = 63;

// The upper boxes come first: box 0 is the ones.
enum Box {
  kThreeAlike = kFaces,
  kFourAlike,
  kFullHouse,
  kSmall,
  kLarge,
  kYahtzee,
  kChance,
  kBoxes
};
constexpr unsigned kUpperBoxes = (1 << kFaces) - 1;
constexpr unsigned kAllBoxes = (1 << kBoxes) - 1;

using Dice = std::vector<int>;  // up to five faces from 1 to 6, sorted

inline int points_of(const Dice& dice, int box, bool joker) {
  const auto count = [&](int face) { return static_cast<int>(std::ranges::count(dice, face)); };
  const int sum = std::accumulate(dice.begin(), dice.end(), 0);
  int alike = 0, kinds = 0, run = 0, straight = 0;
  for (int face = 1; face <= kFaces; ++face) {
    alike = std::max(alike, count(face));
    kinds += count(face) > 0;
    run = count(face) > 0 ? run + 1 : 0;
    straight = std::max(straight, run);
  }
  switch (box) {
    case kThreeAlike:
      return alike >= 3 ? sum : 0;
    case kFourAlike:
      return alike >= 4 ? sum : 0;
    case kFullHouse:
      return joker || (alike == 3 && kinds == 2) ? 25 : 0;
    case kSmall:
      return joker || straight >= 4 ? 30 : 0;
    case kLarge:
      return joker || straight == 5 ? 40 : 0;
    case kYahtzee:
      return alike == 5 ? 50 : 0;
    case kChance:
      return sum;
    default:
      return (box + 1) * count(box + 1);
  }
}

// All that depends on the dice alone is worked out once, for each of the 462 hands of 0 to 5 dice.
struct Hand {
  Dice dice;
  // The full hands that rolling the other dice gives, and their probabilities, the likeliest first.
  std::vector<std::pair<std::uint16_t, double>> rolled;
  std::array<std::uint16_t, kFaces> with{};  // the hand with one more die
  // How promising it is to keep these and chase each box, with 1, 2 or 3 rolls to come.
  std::array<std::array<std::uint8_t, kBoxes>, kRolls> promise{};

  // Of a full hand.
  std::array<std::array<std::uint8_t, kBoxes>, 2> points{};  // without and with the joker
  std::array<std::uint16_t, kKeeps> kept{};
  std::uint32_t keeps = 0;  // one action for each different set of dice
};

class Hands {
 public:
  static constexpr int kCount = 462;
  static constexpr int kFirstFull = 210;  // they are numbered by their size
  static constexpr int kLevels = 32;      // of a promise

  Hands() {
    number({});
    for (int index = 0; index < kCount; ++index) {
      for (int face = 1; face <= kFaces && std::ssize(hands_[index].dice) < kDice; ++face) {
        Dice more = hands_[index].dice;
        more.insert(std::ranges::upper_bound(more, face), face);
        hands_[index].with[face - 1] = number(more);
      }
    }
    for (int index = kCount - 1; index >= 0; --index) list_rolls(index);
    for (const auto& [index, probability] : hands_[0].rolled) describe_full(hands_[index]);
    for (int box = 0; box < kBoxes; ++box) rate(box);
  }

  const Hand& operator[](int index) const { return hands_[index]; }

 private:
  std::uint16_t number(const Dice& dice) {
    const std::uint16_t index = numbers_.emplace(dice, numbers_.size()).first->second;
    hands_[index].dice = dice;
    return index;
  }

  void list_rolls(int index) {
    Hand& hand = hands_[index];
    std::map<std::uint16_t, int> ways;
    const double all = std::pow(kFaces, kDice - std::ssize(hand.dice));
    if (all == 1) ways[index] = 1;
    for (int face = 0; face < kFaces && all > 1; ++face) {
      for (const auto& [full, probability] : hands_[hand.with[face]].rolled) {
        ways[full] += std::lround(probability * all / kFaces);
      }
    }
    for (const auto& [full, count] : ways) hand.rolled.emplace_back(full, count / all);
    std::ranges::stable_sort(hand.rolled, {}, [](const auto& each) { return -each.second; });
  }

  void describe_full(Hand& hand) {
    for (int box = 0; box < kBoxes; ++box) {
      for (const bool joker : {false, true}) {
        hand.points[joker][box] = points_of(hand.dice, box, joker);
      }
    }
    for (int keep = 0; keep < kKeeps; ++keep) {
      Dice dice;
      for_each_action(keep, [&](int die) { dice.push_back(hand.dice[die]); });
      hand.kept[keep] = numbers_.at(dice);
      const auto earlier = std::span(hand.kept).first(keep);
      add_bit(hand.keeps, keep, std::ranges::count(earlier, hand.kept[keep]) == 0);
    }
  }

  // The points that this turn would make in the box on average, if it were the only one.
  void rate(int box) {
    std::array<double, kCount> best{};
    for (int index = 0; index < kCount; ++index) best[index] = hands_[index].points[0][box];
    const double most = std::ranges::max(best);
    for (int rolls = 0; rolls < kRolls; ++rolls) {
      std::array<double, kCount> mean{};
      for (int index = 0; index < kCount; ++index) {
        for (const auto& [full, odds] : hands_[index].rolled) mean[index] += odds * best[full];
        hands_[index].promise[rolls][box] = std::lround((kLevels - 1) * mean[index] / most);
      }
      for (const auto& [full, odds] : hands_[0].rolled) {
        for (const int kept : hands_[full].kept) best[full] = std::max(best[full], mean[kept]);
      }
    }
  }

  std::map<Dice, std::uint16_t> numbers_;
  std::array<Hand, kCount> hands_;
};

inline const Hands kHands;

// A rule of thumb, as one of the net's inputs: a box is worth its points less its par, and an upper
// box counts double while the bonus is in doubt. This is what the rest of a turn gains by that
// rule.
class Gains {
 public:
  static constexpr int kSteps = 256;  // of a quarter of a point each

  Gains() : table_(2 * (kAllBoxes + 1)) {
    for (unsigned open = 1; open <= kAllBoxes; ++open) {
      for (const bool in_doubt : {false, true}) fill(open, in_doubt);
    }
  }

  // With 1 or 2 rolls to come.
  int of(unsigned open, bool in_doubt, int rolls, int kept) const {
    return table_[(2 * open) + in_doubt][rolls - 1][kept];
  }

 private:
  void fill(unsigned open, bool in_doubt) {
    // A box's typical points over a whole game. The fewer turns are left, the less it will make.
    constexpr std::array<float, kBoxes> kPar{3, 6, 9, 12, 15, 18, 21, 13, 22, 29, 32, 16, 22};
    constexpr std::array<float, kBoxes> kLastPar{2, 4, 6, 8, 10, 13, 15, 6, 9, 18, 11, 2, 23};
    const float late = std::pow(0.8F, count_bits(open) - 1);
    std::array<float, Hands::kCount> best;  // of keeping these dice or some of them
    std::array<float, Hands::kCount> mean;
    best.fill(-kLeast);
    for_each_action(open, [&](int box) {
      const float par = std::lerp(kPar[box], kLastPar[box], late);
      const float bonus = in_doubt && box < kFaces ? 1 : 0;
      for (int hand = Hands::kFirstFull; hand < Hands::kCount; ++hand) {
        const float points = kHands[hand].points[0][box];
        best[hand] = std::max(best[hand], points - par + (bonus * (points - kPar[box])));
      }
    });
    for (auto& steps : table_[(2 * open) + in_doubt]) {
      mean = best;
      for (int hand = Hands::kFirstFull - 1; hand >= 0; --hand) {
        mean[hand] = 0;
        for (const int larger : kHands[hand].with) mean[hand] += mean[larger] / kFaces;
      }
      for (int hand = 0; hand < Hands::kFirstFull; ++hand) {
        steps[hand] = std::clamp<int>(4 * (mean[hand] + kLeast), 0, kSteps - 1);
        best[hand] = std::max(best[hand], mean[hand]);
        for (const int larger : kHands[hand].with)
          best[larger] = std::max(best[larger], best[hand]);
      }
    }
  }

  static constexpr float kLeast = 32;  // points below par

  std::vector<std::array<std::array<std::uint8_t, Hands::kFirstFull>, 2>> table_;
};

inline const Gains kGains;

// Only what matters to the rest of the game.
struct Card {
  std::uint16_t open;  // a bit a box
  std::uint8_t upper;  // the upper boxes' points, up to kBonusAt
  std::uint8_t fifty;  // 1 once the Yahtzee box holds 50
  bool operator==(const Card&) const = default;
};

struct Game {
  struct State {
    Card card;
    std::uint16_t hand;   // no dice once the game is over
    std::uint16_t rolls;  // left in this turn
    bool operator==(const State&) const = default;
  };
  struct Afterstate : State {};  // its hand is the dice kept

  struct Outcomes {
    Afterstate after;
    int size() const { return after.rolls > 0 ? kHands[after.hand].rolled.size() : 1; }
    double probability(int index) const {
      return after.rolls > 0 ? kHands[after.hand].rolled[index].second : 1;
    }
    State state(int index) const {
      if (after.rolls == 0) return after;
      return {after.card, kHands[after.hand].rolled[index].first, std::uint16_t(after.rolls - 1)};
    }
  };

  static constexpr int kActions = kBoxes + kKeeps;

  State start(Rng& rng) const { return draw({{{kAllBoxes, 0, 0}, 0, kRolls}}, rng); }

  std::uint64_t legal(State state) const {
    const std::uint64_t keeps = state.rolls > 0 ? kHands[state.hand].keeps : 0;
    unsigned boxes = state.card.open;
    if (is_joker(state)) {
      const unsigned own = boxes & (1U << (kHands[state.hand].dice[0] - 1));
      const unsigned lower = boxes & ~kUpperBoxes;
      boxes = own != 0 ? own : lower != 0 ? lower : boxes;
    }
    return boxes | (keeps << kBoxes);
  }

  Move<Afterstate> apply(State state, Action action) const {
    const Hand& hand = kHands[state.hand];
    Card card = state.card;
    if (action >= kBoxes) return {{{card, hand.kept[action - kBoxes], state.rolls}}, 0};

    const int points = hand.points[is_joker(state)][action];
    int bonus = is_joker(state) && card.fifty ? 100 : 0;
    if (action < kFaces) {
      if (card.upper < kBonusAt && card.upper + points >= kBonusAt) bonus += 35;
      card.upper = std::min(card.upper + points, kBonusAt);
    }
    if (action == kYahtzee) card.fifty = points > 0;
    card.open &= ~(1U << action);
    return {{{card, 0, std::uint16_t(card.open != 0 ? kRolls : 0)}}, float(points + bonus)};
  }

  Outcomes outcomes(Afterstate after) const { return {after}; }

  // Optional, and quicker than going through the outcomes.
  State draw(Afterstate after, Rng& rng) const {
    if (after.rolls == 0) return after;
    for (int held = kHands[after.hand].dice.size(); held < kDice; ++held) {
      after.hand = kHands[after.hand].with[rng.below(kFaces)];
    }
    return {after.card, after.hand, std::uint16_t(after.rolls - 1)};
  }

  // What a net sees. Each feature is one choice among its own range of numbers.
  static constexpr int kBoxKinds = 1 + (kRolls * Hands::kLevels);
  static constexpr int kMargin = 24;
  static constexpr int kMargins = (2 * kMargin) + 3;
  static constexpr int kTilings = 8;
  static constexpr int kTiles = 2 + (Gains::kSteps / kTilings);
  static constexpr int kActiveFeatures = kBoxes + kTilings + 4;
  static constexpr int kFeatures = (kBoxes * kBoxKinds) + (kTilings * kTiles) + kMargins +
                                   (kUpperBoxes + 1) + (kBonusAt + 1) + (2 * (kBoxes + 1));
  static constexpr float kValueScale = 50;  // the recipes explore by a share of this

  void encode(Afterstate after, std::span<Feature, kActiveFeatures> features) const {
    int next = 0, first = 0;
    const auto add = [&](int choice, int choices) {
      features[next++] = first + choice;
      first += choices;
    };
    const Card card = after.card;
    const int later = std::max(after.rolls - 1, 0);
    for (int box = 0; box < kBoxes; ++box) {
      const int promise = (later * Hands::kLevels) + kHands[after.hand].promise[later][box];
      add(has_bit(card.open, box) ? 1 + promise : 0, kBoxKinds);
    }
    // Coarse tiles, each a step further on, so that near gains share most of their features.
    const int margin = bonus_margin(card);
    const bool keeps = after.rolls == 1 || after.rolls == 2;
    const int gain = keeps ? kGains.of(card.open, margin > 1, after.rolls, after.hand) : 0;
    for (int shift = 0; shift < kTilings; ++shift) {
      add(keeps ? 1 + ((gain + shift) / kTilings) : 0, kTiles);
    }
    add(margin, kMargins);
    add(card.open & kUpperBoxes, kUpperBoxes + 1);
    add(card.upper, kBonusAt + 1);
    add((2 * count_bits(card.open)) + card.fifty, 2 * (kBoxes + 1));
  }

  // The rest is optional.

  bool valid(Afterstate after) const {
    return in_range(after) && after.rolls <= kRolls && after.hand < Hands::kFirstFull;
  }
  bool valid(State state) const {
    if (!in_range(state) || state.rolls >= kRolls) return false;
    return std::ssize(kHands[state.hand].dice) == (state.card.open != 0 ? kDice : 0);
  }

  static std::vector<std::string> milestone_names() { return {"upper-bonus", "yahtzee"}; }
  std::uint32_t milestones(State state) const {
    return (state.card.upper == kBonusAt) | (state.card.fifty << 1);
  }

  static std::vector<std::string> action_names() {
    std::vector<std::string> names{
        "ones",       "twos",           "threes",          "fours",
        "fives",      "sixes",          "three-of-a-kind", "four-of-a-kind",
        "full-house", "small-straight", "large-straight",  "yahtzee",
        "chance"};
    for (int keep = 0; keep < kKeeps; ++keep) {
      names.push_back("keep-");
      for (int die = 0; die < kDice; ++die) names.back() += has_bit(keep, die) ? 'x' : '.';
    }
    return names;
  }

  // "xx.........Y. 9 | 11345 2": the boxes, where Y is a Yahtzee of 50; the upper points; the dice,
  // or - for none; and the rolls left.
  std::string format(State state) const {
    std::string boxes, dice;
    for (int box = 0; box < kBoxes; ++box) boxes += has_bit(state.card.open, box) ? '.' : 'x';
    if (state.card.fifty) boxes[kYahtzee] = 'Y';
    for (const int face : kHands[state.hand].dice) dice += std::to_string(face);
    return boxes + " " + std::to_string(state.card.upper) + " | " + (dice.empty() ? "-" : dice) +
           " " + std::to_string(state.rolls);
  }

  State parse(std::string_view text) const {
    const auto words = split(text, " |\t\r\n");
    const auto only = [&](int word, const char* letters, std::size_t most) {
      return words[word].size() <= most && split(words[word], letters).empty();
    };
    if (words.size() == 4 && words[0].size() == kBoxes && only(0, ".xY", kBoxes) &&
        only(1, "0123456789", 2) && (words[2] == "-" || only(2, "123456", kDice)) &&
        only(3, "012", 1)) {
      State state{};
      for (int box = 0; box < kBoxes; ++box) state.card.open |= (words[0][box] == '.') << box;
      state.card.fifty = words[0][kYahtzee] == 'Y';
      state.card.upper = std::min(std::stoi(std::string(words[1])), kBonusAt);
      for (const char face : words[2]) {
        if (face != '-') state.hand = kHands[state.hand].with[face - '1'];
      }
      state.rolls = words[3][0] - '0';
      if (valid(state)) return state;
    }
    throw std::invalid_argument(
        "write the 13 boxes, the upper points, the dice and the rolls left: "
        "'xx.........Y. 9 | 11345 2'.");
  }

 private:
  static bool in_range(State at) {
    return at.card.open <= kAllBoxes && at.card.upper <= kBonusAt && at.card.fifty <= 1 &&
           at.hand < Hands::kCount && (at.card.open != 0 || at.rolls == 0);
  }

  // Five alike, when the Yahtzee box is already filled.
  static bool is_joker(State state) {
    return !has_bit(state.card.open, kYahtzee) && kHands[state.hand].points[0][kYahtzee] > 0;
  }

  // Three of each face just make the bonus. This says how far ahead of that the card is, unless the
  // bonus is already won or out of reach.
  static int bonus_margin(Card card) {
    int faces = 0;
    for_each_action(card.open & kUpperBoxes, [&](int box) { faces += box + 1; });
    if (card.upper == kBonusAt) return 0;
    if (card.upper + (kDice * faces) < kBonusAt) return 1;
    return 2 + kMargin + std::clamp(card.upper + (3 * faces) - kBonusAt, -kMargin, kMargin);
  }
};

}  // namespace yahtzee

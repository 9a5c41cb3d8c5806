// Sets of actions. Bit a is set when action a is in the set.
#pragma once

#include <bit>
#include <bitset>
#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "games/rng.hpp"

namespace chancezero {

using Action = int;
constexpr int kMaxActions = 256;  // an action is stored as a byte

using ActionMask = std::uint32_t;

// A game with few actions keeps its masks in a register.
template <std::size_t Actions>
using MaskOf = std::conditional_t<(Actions <= 32), ActionMask, std::bitset<Actions>>;

template <class G>
using Mask = MaskOf<G::kActions>;

template <class G>
Mask<G> all_actions() {
  return ~Mask<G>{0};
}

// A portable x86 build has no instruction for this, and std::popcount becomes a library call.
constexpr int count_bits(std::uint32_t mask) {
  mask -= (mask >> 1) & 0x55555555;
  mask = (mask & 0x33333333) + ((mask >> 2) & 0x33333333);
  return static_cast<int>((((mask + (mask >> 4)) & 0x0f0f0f0f) * 0x01010101) >> 24);
}

constexpr int lowest_bit(std::uint32_t mask) { return std::countr_zero(mask); }

constexpr int nth_bit(std::uint32_t mask, int n) {
  for (; n > 0; --n) mask &= mask - 1;
  return lowest_bit(mask);
}

constexpr bool has_bit(std::uint32_t mask, int bit) { return ((mask >> bit) & 1U) != 0; }

constexpr void add_bit(std::uint32_t& mask, int bit, bool wanted = true) {
  mask |= static_cast<std::uint32_t>(wanted) << bit;
}

constexpr bool several(ActionMask actions) { return (actions & (actions - 1)) != 0; }

// Calls visit(action) for each action of the mask, in order.
constexpr void for_each_action(ActionMask mask, auto visit) {  // NOLINT(misc-no-recursion)
  for (; mask != 0; mask &= mask - 1) visit(lowest_bit(mask));
}

// The same for a game with more actions.

template <std::size_t Actions>
void for_each_action(std::bitset<Actions> mask, auto visit) {
  constexpr std::bitset<Actions> kWord(~0ULL);
  for (Action first = 0; mask.any(); first += 64, mask >>= 64) {
    for (std::uint64_t word = (mask & kWord).to_ullong(); word != 0; word &= word - 1) {
      visit(first + std::countr_zero(word));
    }
  }
}

template <std::size_t Actions>
int count_bits(const std::bitset<Actions>& mask) {
  return static_cast<int>(mask.count());
}

template <std::size_t Actions>
int nth_bit(const std::bitset<Actions>& mask, int n) {
  Action found = 0;
  for_each_action(mask, [&](Action action) { found = n-- == 0 ? action : found; });
  return found;
}

template <std::size_t Actions>
int lowest_bit(const std::bitset<Actions>& mask) {
  return nth_bit(mask, 0);
}

template <std::size_t Actions>
bool has_bit(const std::bitset<Actions>& mask, int bit) {
  return mask[bit];
}

template <std::size_t Actions>
void add_bit(std::bitset<Actions>& mask, int bit, bool wanted = true) {
  if (wanted) mask[bit] = true;
}

template <std::size_t Actions>
bool several(const std::bitset<Actions>& actions) {
  return actions.count() > 1;
}

Action any_action(const auto& actions, Rng& rng) {
  return nth_bit(actions, rng.below(count_bits(actions)));
}

}  // namespace chancezero

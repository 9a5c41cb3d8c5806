// Numbers the distinct positions in the order in which they come: a transposition table's keys.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <optional>
#include <vector>

#include "games/game.hpp"

namespace chancezero {

template <Packed Position>
class PositionIndex {
 public:
  // Clearing costs in proportion to `expected`, however large the table has been.
  void clear(std::size_t expected) {
    positions_.clear();
    rebuild(std::bit_ceil((kSlotsPerPosition * expected) + 16));
  }

  // The position's number, which is the size before the call if it is new.
  std::uint32_t insert(const Position& position) {
    if (kSlotsPerPosition * positions_.size() >= slots_.size()) rebuild(2 * slots_.size());
    std::uint32_t& slot = slots_[slot_of(position)];
    if (slot == kFree) {
      slot = static_cast<std::uint32_t>(positions_.size());
      positions_.push_back(position);
    }
    return slot;
  }

  [[nodiscard]] std::optional<std::uint32_t> find(const Position& position) const {
    const std::uint32_t number = slots_[slot_of(position)];
    return number != kFree ? std::optional(number) : std::nullopt;
  }

  [[nodiscard]] std::size_t size() const { return positions_.size(); }
  const Position& operator[](std::size_t number) const { return positions_[number]; }

 private:
  static constexpr std::uint32_t kFree = ~0U;
  static constexpr std::size_t kSlotsPerPosition = 3;

  // Its high bits are the well mixed ones.
  static std::uint64_t hash(const Position& position) {
    std::array<std::uint64_t, (sizeof position + 7) / 8> words{};
    std::memcpy(words.data(), &position, sizeof position);
    std::uint64_t mixed = 0;
    for (const std::uint64_t word : words) {
      mixed = (std::rotl(mixed, 29) ^ word) * 0x9e3779b97f4a7c15;
    }
    return mixed;
  }

  [[nodiscard]] std::size_t slot_of(const Position& position) const {
    std::size_t slot = hash(position) >> (64 - std::countr_zero(slots_.size()));
    while (slots_[slot] != kFree &&
           std::memcmp(&positions_[slots_[slot]], &position, sizeof position) != 0) {
      slot = (slot + 1) & (slots_.size() - 1);
    }
    return slot;
  }

  void rebuild(std::size_t slots) {
    slots_.assign(slots, kFree);
    for (std::uint32_t number = 0; number < positions_.size(); ++number) {
      slots_[slot_of(positions_[number])] = number;
    }
  }

  std::vector<Position> positions_;
  std::vector<std::uint32_t> slots_ = std::vector<std::uint32_t>(16, kFree);
};

}  // namespace chancezero

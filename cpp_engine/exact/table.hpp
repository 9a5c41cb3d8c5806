// The values of 2048's afterstates on a small board, in layers by the sum of their tiles. A move
// keeps that sum and a draw raises it, so each layer depends only on the next two.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <stdexcept>
#include <vector>

#include "games/2048/board.hpp"

namespace chancezero::exact {

using twenty48::Board;

// Half the sum of a board's tiles.
inline std::size_t layer_of(const Board& board) {
  std::size_t layer = 0;
  for (const int exponent : board) layer += (std::size_t{1} << exponent) / 2;
  return layer;
}

// Below this every exponent fits four bits.
constexpr std::size_t kLayers = 1U << 15;

// Names a board within its layer, and is the same for all eight symmetric ones. It holds the cells
// around the edge, since the tile sum gives the one in the middle. Stored tables depend on it.
using Key = std::uint32_t;

template <int Side>
  requires(Side == 2 || Side == 3)
class Keys {
 public:
  static Key of(const Board& board) {
    Key clockwise = 0;
    Key mirrored = 0;
#pragma GCC unroll 8
    for (int step = 0; step < kEdgeCells; ++step) {
      const Key exponent = board[kEdge[step]];
      clockwise |= exponent << (kBits * step);
      mirrored |= exponent << (kBits * ((kEdgeCells - step) % kEdgeCells));
    }
    // A quarter turn of the board is a quarter turn of the bits.
    Key least = std::min(clockwise, mirrored);
    for (const int turn : {8, 16, 24}) {
      least = std::min({least, std::rotl(clockwise, turn), std::rotl(mirrored, turn)});
    }
    return least;
  }

  static Board board(Key key, std::size_t layer) {
    Board board{};
    for (int step = 0; step < kEdgeCells; ++step) {
      board[kEdge[step]] = (key >> (kBits * step)) & ((1U << kBits) - 1);
      layer -= (std::size_t{1} << board[kEdge[step]]) / 2;
    }
    if constexpr (Side == 3) board[twenty48::cell_at(1, 1)] = std::bit_width(layer);
    return board;
  }

 private:
  static constexpr int kEdgeCells = 4 * (Side - 1);
  static constexpr int kBits = 32 / kEdgeCells;
  static constexpr std::array<int, 8> kEdge =
      Side == 2 ? std::array<int, 8>{0, 1, 5, 4} : std::array{0, 1, 2, 6, 10, 9, 8, 4};
};

struct Entry {
  Key key;
  float value;  // the points still to come under perfect play
};

// Layer i is the entries from starts[i] up to starts[i + 1], sorted by key. They are borrowed, so
// that processes can share one copy.
class Table {
 public:
  Table() = default;
  Table(std::span<const std::uint32_t> starts, std::span<const Entry> entries)
      : starts_(starts.begin(), starts.end()), entries_(entries) {
    if (starts_.empty() || starts_.size() > kLayers + 1 || !std::ranges::is_sorted(starts_) ||
        starts_.back() != entries.size()) {
      throw std::invalid_argument("the layers do not fit the entries");
    }
  }

  [[nodiscard]] std::optional<float> find(std::size_t layer, Key key) const {
    if (layer + 1 >= starts_.size() || starts_[layer] == starts_[layer + 1]) return std::nullopt;
    // Bisection without a branch, which would be mispredicted every other time.
    const Entry* first = &entries_[starts_[layer]];
    for (std::size_t size = starts_[layer + 1] - starts_[layer]; size > 1; size -= size / 2) {
      __builtin_prefetch(first + (size / 4));
      __builtin_prefetch(first + (size / 2) + (size / 4));
      first += first[size / 2].key <= key ? size / 2 : 0;
    }
    return first->key == key ? std::optional(first->value) : std::nullopt;
  }

 private:
  std::vector<std::uint32_t> starts_;
  std::span<const Entry> entries_;
};

}  // namespace chancezero::exact

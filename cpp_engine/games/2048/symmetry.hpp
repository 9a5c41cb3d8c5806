// The eight symmetries of a square board, and the one in which a net sees it.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>

#include "games/2048/board.hpp"

namespace chancezero::twenty48 {

// A symmetry is any combination of these bits. The mirrors apply before the transposition.
constexpr int kMirrorColumns = 1;
constexpr int kMirrorRows = 2;
constexpr int kTranspose = 4;
constexpr int kSymmetries = 8;

template <int Size>
Board transformed(const Board& board, int symmetry) {
  static constexpr auto kSources = [] {
    std::array<Board, kSymmetries> sources{};
    for (int bits = 0; bits < kSymmetries; ++bits) {
      for (int cell = 0; cell < kStride * kStride; ++cell) {
        int row = cell / kStride;
        int column = cell % kStride;
        if (has_bit(kCells<Size>, cell)) {
          if ((bits & kTranspose) != 0) std::swap(row, column);
          if ((bits & kMirrorRows) != 0) row = Size - 1 - row;
          if ((bits & kMirrorColumns) != 0) column = Size - 1 - column;
        }
        sources[bits][cell] = static_cast<std::uint8_t>(cell_at(row, column));
      }
    }
    return sources;
  }();
  Board result;
  for (int cell = 0; cell < kStride * kStride; ++cell) {
    result[cell] = board[kSources[symmetry][cell]];
  }
  return result;
}

// The same board for all eight symmetric ones: that whose centre of mass lies furthest up, then
// furthest left. The large tiles decide, so the choice seldom flips from one move to the next.
template <int Size>
Board canonical(const Board& board) {
  std::int64_t down = 0;
  std::int64_t right = 0;
  for (int row = 0; row < Size; ++row) {
    for (int column = 0; column < Size; ++column) {
      const std::int64_t mass = std::int64_t{1} << board[cell_at(row, column)];
      down += mass * ((2 * row) - (Size - 1));
      right += mass * ((2 * column) - (Size - 1));
    }
  }
  const int symmetry = (right > 0 ? kMirrorColumns : 0) | (down > 0 ? kMirrorRows : 0) |
                       (std::abs(right) > std::abs(down) ? kTranspose : 0);
  const Board turned = transformed<Size>(board, symmetry);

  // A centre of mass on an axis of the board leaves a choice, which the cells' order settles.
  if (down == 0 && right == 0) {
    Board best = turned;
    for (int other = 0; other < kSymmetries; ++other) {
      best = std::max(best, transformed<Size>(board, other));
    }
    return best;
  }
  if (down == 0 || right == 0) return std::max(turned, transformed<Size>(turned, kMirrorColumns));
  if (std::abs(down) == std::abs(right)) {
    return std::max(turned, transformed<Size>(turned, kTranspose));
  }
  return turned;
}

// Tiles from the exponent `first` up are doubled until the largest is 32768, but at most four
// times. So a model can tell whether a tile is the board's largest, and what one largest tile has
// taught it holds for the next. Stored models depend on this.
inline Board relative_view(Board board, std::uint8_t first) {
  constexpr std::uint8_t kTop = 15;
  constexpr std::uint8_t kMostDoublings = 4;
  std::uint8_t largest = kTop - kMostDoublings;
  for (const std::uint8_t exponent : board) largest = std::max(largest, exponent);
  const std::uint8_t doublings = kTop - std::min(largest, kTop);
  for (std::uint8_t& exponent : board) exponent += exponent >= first ? doublings : 0;
  return board;
}

}  // namespace chancezero::twenty48

// What the `relations` net sees of a 2048 afterstate, in its canonical symmetry. A cell tells only
// roughly how large its tile is, but where the tiles that it can merge with lie. So what the net
// learns on the way to 4096 holds on the way to 16384.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "games/2048/board.hpp"
#include "games/2048/features.hpp"
#include "games/2048/symmetry.hpp"

namespace chancezero::twenty48 {

// A line's shape has a base-4 digit for each cell. It is 0 if the cell is empty, and otherwise 1, 2
// or 3 as its tile is smaller than the last one before it, equal or larger. The first tile has a 1.
template <int Size>
struct LineShapes {
  std::array<std::uint8_t, std::size_t{1} << (2 * Size)> numbers{};  // of those that can occur
  int count = 0;

  constexpr LineShapes() {
    for (int shape = 0; shape < std::ssize(numbers); ++shape) {
      int first = shape;
      while (first > 3) first /= 4;
      if (first <= 1) numbers[shape] = static_cast<std::uint8_t>(count++);
    }
  }
};

// Stored models depend on every feature's number.
template <int Size>
class Relations {
  static constexpr int kCellCount = Size * Size;
  static constexpr int kLineCount = 2 * Size;
  static constexpr int kPairCount = kLineCount * (Size - 1);
  static constexpr int kBandCount = 6;  // up to 16384 and 32768
  static constexpr LineShapes<Size> kShapes{};

  // A cell is empty, a 2, or one of four sizes: 4 and 8, 16 and 32, 64 and 128, or more. With a
  // size go the whereabouts of an equal tile, of its double and of its half.
  static constexpr int kSizes = 4;
  static constexpr int kWhereabouts = 3;  // nowhere, beside it, or further off
  static constexpr int kPartners = kWhereabouts * kWhereabouts * kWhereabouts;
  static constexpr int kCellKinds = 2 + (kSizes * kPartners);

 public:
  static constexpr int kActive = kCellCount + kPairCount + kLineCount + kBandCount + 1;
  static constexpr int kCount = (kCellCount * kCellKinds) + (kPairCount * kPairKinds) +
                                (kLineCount * kShapes.count) + (kBandCount * kBandStocks) +
                                kCellCount + 1;

  static void encode(const auto& /*game*/, const auto& afterstate,
                     std::span<Feature, kActive> features) {
    const Board board = seen_by_nets<Size>(afterstate.board);
    Holders holders{};
    for (int cell = 0; cell < std::ssize(board); ++cell) holders[board[cell]] |= 1U << cell;

    FeatureWriter writer{.next = features.data()};
    Stock stock;
#pragma GCC unroll 16
    for (int index = 0; index < kCellCount; ++index) {
      const int cell = cell_at(index / Size, index % Size);
      writer.add(cell_kind(cell, board[cell], holders), kCellKinds);
      stock.add(board[cell]);
    }
#pragma GCC unroll 4
    for (int line = 0; line < Size; ++line) {
      encode_line(&board[cell_at(line, 0)], 1, writer);
      encode_line(&board[cell_at(0, line)], kStride, writer);
    }
    for (int band = 0; band < kBandCount; ++band) writer.add(stock.band(band), kBandStocks);
    writer.add(empty_cells<Size>(board).count, kCellCount + 1);
  }

 private:
  using Holders = std::array<std::uint32_t, kTileKinds + 1>;  // for each exponent, a bit a cell

  static constexpr auto kNeighbours = [] {
    std::array<std::uint32_t, Board().size()> neighbours{};
    for (int cell = 0; cell < std::ssize(neighbours); ++cell) {
      for (int other = 0; other < std::ssize(neighbours); ++other) {
        const int down = (other / kStride) - (cell / kStride);
        const int right = (other % kStride) - (cell % kStride);
        if ((down * down) + (right * right) == 1) neighbours[cell] |= 1U << other;
      }
    }
    return neighbours;
  }();

  [[gnu::always_inline]] static int cell_kind(int cell, int tile, const Holders& holders) {
    const auto whereabouts = [&](std::uint32_t cells) {
      return (2 * static_cast<int>(cells != 0)) -
             static_cast<int>((cells & kNeighbours[cell]) != 0);
    };
    int kind = std::min((tile / 2) - 1, kSizes - 1);
    kind = (kind * kWhereabouts) + whereabouts(holders[tile] & ~(1U << cell));
    kind = (kind * kWhereabouts) + whereabouts(holders[tile + 1]);
    kind = (kind * kWhereabouts) + whereabouts(holders[std::max(tile, 1) - 1]);
    return tile + ((2 + kind - tile) & -static_cast<int>(tile > 1));  // without a branch
  }

  // A row or a column: each pair of neighbours, then its shape.
  [[gnu::always_inline]] static void encode_line(const std::uint8_t* tiles, std::ptrdiff_t stride,
                                                 FeatureWriter& writer) {
    int shape = 0;
    int previous = kTileKinds;  // the nearest tile so far; at first, larger than any
#pragma GCC unroll 4
    for (int step = 0; step < Size; ++step) {
      const int tile = tiles[step * stride];
      if (step > 0) writer.add(kPairKindOf[tiles[(step - 1) * stride]][tile], kPairKinds);
      shape = (shape * 4) + static_cast<int>(tile != 0) + static_cast<int>(tile >= previous) +
              static_cast<int>(tile > previous);
      previous = tile | (previous & -static_cast<int>(tile == 0));  // without a branch
    }
    writer.add(kShapes.numbers[shape], kShapes.count);
  }
};

}  // namespace chancezero::twenty48

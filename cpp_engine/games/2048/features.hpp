// What a net sees of a 2048 afterstate, in its canonical symmetry. Beside the tiles themselves it
// gets how they relate, so that what it learns of 64 next to 128 holds for 2048 next to 4096.
// Stored models depend on every feature's number.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "games/2048/board.hpp"
#include "games/2048/symmetry.hpp"
#include "games/2048/text.hpp"

namespace chancezero::twenty48 {

// How many values each kind of feature takes.
constexpr int kTileKinds = kLargestExponent + 1;
constexpr int kPairKinds = 27;
constexpr int kBandStocks = 16;

template <int Size>
Board seen_by_nets(const Board& afterstate) {
  Board board = canonical<Size>(afterstate);
  for (auto& tile : board) tile = std::min<std::uint8_t>(tile, kLargestExponent);
  return board;
}

// Gives each feature its own range of the embedding table's rows.
struct FeatureWriter {
  Feature* next = nullptr;
  int first_row = 0;

  void add(int value, int values) {
    *next++ = static_cast<Feature>(first_row + value);
    first_row += values;
  }
};

// Which tiles a board has once, and which twice.
class Stock {
 public:
  void add(int exponent) {
    twice_ |= once_ & (1U << exponent);
    once_ |= 1U << exponent;
  }

  // Band 0 is the tiles 16 and 32, band 1 is 64 and 128, and so on.
  [[nodiscard]] int band(int band) const {
    const int exponent = 4 + (2 * band);
    return static_cast<int>((((once_ >> exponent) & 3) * 4) + ((twice_ >> exponent) & 3));
  }

 private:
  std::uint32_t once_ = 0;  // bit e: a tile 2^e
  std::uint32_t twice_ = 0;
};

// Two neighbours: exactly, if both are at most 8, since new tiles soon meet those. Otherwise which
// of them is empty, or how many doublings apart they are, up to four either way.
inline constexpr auto kPairKindOf = [] {
  std::array<std::array<std::uint8_t, kTileKinds>, kTileKinds> kinds{};
  for (int first = 0; first < kTileKinds; ++first) {
    for (int second = 0; second < kTileKinds; ++second) {
      int kind = 22 + std::clamp(first - second, -4, 4);
      if (first == 0) kind = 16;
      if (second == 0) kind = 17;
      if (first < 4 && second < 4) kind = (first * 4) + second;
      kinds[first][second] = static_cast<std::uint8_t>(kind);
    }
  }
  return kinds;
}();

template <int Size>
class Features {
  static constexpr int kCellCount = Size * Size;
  static constexpr int kLineCount = 2 * Size;
  static constexpr int kPairCount = kLineCount * (Size - 1);
  static constexpr int kBandCount = 5;  // up to 4096 and 8192
  static constexpr int kLineShapes = 2 << Size;

 public:
  static constexpr int kActive = kCellCount + kPairCount + kLineCount + kBandCount + 1;
  static constexpr int kCount = (kCellCount * kTileKinds) + (kPairCount * kPairKinds) +
                                (kLineCount * kLineShapes) + (kBandCount * kBandStocks) +
                                kCellCount + 1;

  static void encode(const Board& afterstate, std::span<Feature, kActive> features) {
    const Board board = seen_by_nets<Size>(afterstate);
    FeatureWriter writer{.next = features.data()};
    Stock stock;
#pragma GCC unroll 16
    for (int index = 0; index < kCellCount; ++index) {
      const int tile = board[cell_at(index / Size, index % Size)];
      writer.add(tile, kTileKinds);
      stock.add(tile);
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
  // A row or a column: each pair of neighbours, then which cells are filled and whether a slide
  // would merge any, which is what decides the next legal moves.
  [[gnu::always_inline]] static void encode_line(const std::uint8_t* tiles, std::ptrdiff_t stride,
                                                 FeatureWriter& writer) {
    int filled = 0;
    int merges = 0;
    int previous = -1;  // the nearest tile so far
#pragma GCC unroll 4
    for (int step = 0; step < Size; ++step) {
      const int tile = tiles[step * stride];
      if (step > 0) writer.add(kPairKindOf[tiles[(step - 1) * stride]][tile], kPairKinds);
      filled |= static_cast<int>(tile != 0) << step;
      merges |= static_cast<int>(tile == previous);
      previous = tile | (previous & -static_cast<int>(tile == 0));  // without a branch
    }
    writer.add((filled * 2) + merges, kLineShapes);
  }
};

}  // namespace chancezero::twenty48

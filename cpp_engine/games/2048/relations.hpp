// What the `relations` net sees of a 2048 afterstate, in its canonical symmetry. A cell tells only
// roughly how large its tile is, but where the tiles that it can merge with lie. So what the net
// learns on the way to 4096 holds on the way to 16384.
#pragma once

#include <array>
#include <bit>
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
  static constexpr std::int8_t kWhereabouts = 3;  // nowhere, beside it, or further off
  static constexpr std::int8_t kPartners = kWhereabouts * kWhereabouts * kWhereabouts;
  static constexpr int kCellKinds = 2 + (kSizes * kPartners);

 public:
  static constexpr const char* kName = "relations";
  static constexpr int kActive = kCellCount + kPairCount + kLineCount + kBandCount + 1;
  static constexpr int kCount = (kCellCount * kCellKinds) + (kPairCount * kPairKinds) +
                                (kLineCount * kShapes.count) + (kBandCount * kBandStocks) +
                                kCellCount + 1;

  static void encode(const auto& /*game*/, const auto& afterstate,
                     std::span<Feature, kActive> features) {
    encode(seen_by_nets<Size>(afterstate.board), features);
  }

  [[gnu::always_inline]] static void encode(const Board& board,
                                            std::span<Feature, kActive> features) {
    const Bytes kinds = cell_kinds(board);
    const Bytes shapes = line_shapes(board);

    FeatureWriter writer{.next = features.data()};
    Stock stock;
#pragma GCC unroll 16
    for (int index = 0; index < kCellCount; ++index) {
      const int cell = cell_at(index / Size, index % Size);
      writer.add(static_cast<std::uint8_t>(kinds[cell]), kCellKinds);
      stock.add(board[cell]);
    }
#pragma GCC unroll 4
    for (int line = 0; line < Size; ++line) {
      encode_line(&board[cell_at(line, 0)], 1, shapes[(kLeft * kStride) + line], writer);
      encode_line(&board[cell_at(0, line)], kStride, shapes[(kUp * kStride) + line], writer);
    }
    for (int band = 0; band < kBandCount; ++band) writer.add(stock.band(band), kBandStocks);
    writer.add(empty_cells<Size>(board).count, kCellCount + 1);
  }

 private:
  using Bytes = detail::Bytes;  // a comparison sets a lane to -1
  using Words = detail::Words;

  // For each cell, whether any of the others that it is shown has its tile, the double or the half.
  struct Partners {
    Bytes tiles;
    Bytes equal{};
    Bytes doubled{};
    Bytes halved{};

    [[gnu::always_inline]] void show(Words rows) {
      const Bytes gap = std::bit_cast<Bytes>(rows) - tiles;
      equal |= gap == 0;
      doubled |= gap == 1;
      halved |= gap == -1;
    }

    // A digit for each, in base kWhereabouts.
    [[nodiscard]] Bytes digits() const {
      constexpr std::int8_t kSquare = kWhereabouts * kWhereabouts;
      return (equal & kSquare) + (doubled & kWhereabouts) + (halved & 1);
    }
  };

  // Of all the cells at once.
  [[gnu::always_inline]] static Bytes cell_kinds(const Board& board) {
    const auto tiles = std::bit_cast<Bytes>(board);
    auto rows = std::bit_cast<Words>(board);
    Partners beside{tiles};
    beside.show(rows << 8);
    beside.show(rows >> 8);
    beside.show(detail::shuffle<1, 2, 3, 4>(rows, Words{}));
    beside.show(detail::shuffle<3, 4, 5, 6>(Words{}, rows));

    // Rotating the rows, and the cells within them, brings each cell to every other.
    Partners anywhere{tiles};
#pragma GCC unroll 16
    for (int turn = 1; turn < kStride * kStride; ++turn) {
      rows = detail::shuffle<1, 2, 3, 0>(rows, rows);
      if (turn % kStride == 0) rows = (rows << 8) | (rows >> 24);
      anywhere.show(rows);
    }
    Bytes kinds = 2 + (anywhere.digits() - beside.digits()) + anywhere.digits();
    for (std::int8_t size = 1; size < kSizes; ++size) {
      kinds += (tiles >= static_cast<std::int8_t>(2 * (size + 1))) & kPartners;
    }
    return tiles > 1 ? kinds : tiles;
  }

  // Of all the lines at once, in the lanes of `detail::Lines`.
  [[gnu::always_inline]] static Bytes line_shapes(const Board& board) {
    Bytes shapes{};
    Bytes previous =
        Bytes{} + std::int8_t{kTileKinds};  // the nearest tile so far; at first, larger than any
    for (const Bytes tiles : detail::to_lines<Size>(board)) {
      shapes = (shapes * 4) - (tiles != 0) - (tiles >= previous) - (tiles > previous);
      previous = tiles != 0 ? tiles : previous;
    }
    return shapes;
  }

  // A row or a column: each pair of neighbours, then its shape.
  [[gnu::always_inline]] static void encode_line(const std::uint8_t* tiles, std::ptrdiff_t stride,
                                                 std::uint8_t shape, FeatureWriter& writer) {
#pragma GCC unroll 4
    for (int step = 1; step < Size; ++step) {
      writer.add(kPairKindOf[tiles[(step - 1) * stride]][tiles[step * stride]], kPairKinds);
    }
    writer.add(kShapes.numbers[shape], kShapes.count);
  }
};

// The relations, and each cell's tile as `relative_view` gives it.
template <int Size>
class Relative {
  using Base = Relations<Size>;
  static constexpr int kCellCount = Size * Size;
  static constexpr std::uint8_t kFirstRelative = 7;  // the tile 128

 public:
  static constexpr const char* kName = "relative";
  static constexpr int kActive = Base::kActive + kCellCount;
  static constexpr int kCount = Base::kCount + (kCellCount * kTileKinds);

  static void encode(const auto& /*game*/, const auto& afterstate,
                     std::span<Feature, kActive> features) {
    const Board board = seen_by_nets<Size>(afterstate.board);
    Base::encode(board, features.template first<Base::kActive>());
    const Board view = relative_view(board, kFirstRelative);
    FeatureWriter writer{.next = &features[Base::kActive], .first_row = Base::kCount};
#pragma GCC unroll 16
    for (int index = 0; index < kCellCount; ++index) {
      writer.add(view[cell_at(index / Size, index % Size)], kTileKinds);
    }
  }
};

}  // namespace chancezero::twenty48

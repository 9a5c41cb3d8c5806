// Boards as people type them: tile values, row by row from the top.
#pragma once

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "games/2048/board.hpp"
#include "games/text.hpp"

namespace chancezero::twenty48 {

constexpr int kLargestExponent = 17;  // 131072, the largest tile that a game can reach

// A typed board can merge past that, and what it becomes must be read too. Play never takes the sum
// of the tiles past a multiple of 2^19, since each sum just below one needs 17 tiles or more.
constexpr std::uint32_t kSumLimit = 1U << 22;

namespace detail {

inline std::uint8_t parse_tile(std::string_view word) {
  if (marks_empty(word)) return 0;
  std::uint32_t tile = 0;
  const char* const end = word.data() + word.size();
  const auto parsed = std::from_chars(word.data(), end, tile);
  if (parsed.ptr != end || tile < 2 || tile >= kSumLimit || !std::has_single_bit(tile)) {
    throw std::invalid_argument("'" + std::string(word) +
                                "' is not a tile: use 0 for an empty cell, or a power of two "
                                "from 2 to 2097152.");
  }
  return static_cast<std::uint8_t>(std::countr_zero(tile));
}

}  // namespace detail

inline Board parse_board(std::string_view text, int size) {
  std::vector<std::vector<std::string_view>> rows;
  for (const std::string_view line : split(text, "/;]\r\n")) {
    auto words = split(line, " ,\t[");
    if (!words.empty()) rows.push_back(std::move(words));
  }
  std::vector<std::uint8_t> tiles;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (rows.size() > 1 && std::ssize(rows[row]) != size) {
      throw std::invalid_argument("row " + std::to_string(row + 1) + " has " +
                                  std::to_string(rows[row].size()) + " cells, but needs " +
                                  std::to_string(size) + ".");
    }
    for (const std::string_view word : rows[row]) tiles.push_back(detail::parse_tile(word));
  }
  const int cells = size * size;
  if (std::ssize(tiles) != cells) {
    throw std::invalid_argument("the board has " + std::to_string(tiles.size()) +
                                " cells, but needs " + std::to_string(cells) + ".");
  }
  Board board{};
  std::uint32_t sum = 0;
  for (int index = 0; index < cells; ++index) {
    board[cell_at(index / size, index % size)] = tiles[index];
    sum += (1U << tiles[index]) & ~1U;
  }
  if (sum >= kSumLimit) {
    throw std::invalid_argument("the tiles must add up to less than 4194304. Use smaller ones.");
  }
  return board;
}

inline std::string format_board(const Board& board, int size) {
  std::string text;
  for (int row = 0; row < size; ++row) {
    for (int column = 0; column < size; ++column) {
      if (!text.empty()) text += column == 0 ? '/' : ' ';
      const int exponent = board[cell_at(row, column)];
      text += std::to_string(exponent == 0 ? 0 : std::uint64_t{1} << exponent);
    }
  }
  return text;
}

}  // namespace chancezero::twenty48

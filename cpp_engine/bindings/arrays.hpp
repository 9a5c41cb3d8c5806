// The border between NumPy and the engine. Every array is checked here, so that none can crash it.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <span>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "games/game.hpp"
#include "nets/kernels.hpp"

namespace chancezero::bindings {

namespace py = pybind11;

// NumPy copies an argument that is strided or misaligned, and refuses a lossy conversion.
template <class T>
using Array = py::array_t<T, int{py::array::c_style} | py::detail::npy_api::NPY_ARRAY_ALIGNED_>;

constexpr py::ssize_t kAnySize = -1;

template <class T>
nets::Matrix<const T> matrix(const Array<T>& array, const std::string& name,
                             py::ssize_t rows = kAnySize, py::ssize_t columns = kAnySize) {
  const auto fits = [&](int axis, py::ssize_t size) {
    return size == kAnySize ? array.shape(axis) <= std::numeric_limits<int>::max() / 64
                            : array.shape(axis) == size;
  };
  if (array.ndim() != 2 || !fits(0, rows) || !fits(1, columns)) {
    const auto text = [](py::ssize_t size) {
      return size == kAnySize ? "n" : std::to_string(size);
    };
    throw std::invalid_argument(name + " must have the shape (" + text(rows) + ", " +
                                text(columns) + "), not " +
                                py::str(array.attr("shape")).template cast<std::string>());
  }
  return {array.data(), static_cast<int>(array.shape(0)), static_cast<int>(array.shape(1))};
}

inline std::vector<nets::Input> matrices(const std::vector<Array<float>>& arrays) {
  std::vector<nets::Input> result;
  result.reserve(arrays.size());
  for (const auto& array : arrays) result.push_back(matrix(array, "a weight"));
  return result;
}

inline std::span<const float> finite_values(const Array<float>& array, const std::string& name,
                                            py::ssize_t rows, py::ssize_t columns) {
  const std::span values(matrix(array, name, rows, columns).data, array.size());
  int bad = 0;
  for (const float value : values) {
    bad |= static_cast<int>(!(std::abs(value) <= std::numeric_limits<float>::max()));
  }
  if (bad != 0) throw std::invalid_argument(name + " has a value that is not finite");
  return values;
}

template <class T>
std::span<T> values_of(Array<T>& array) {
  return {array.mutable_data(), static_cast<std::size_t>(array.size())};
}

template <class T>
Array<T> new_matrix(std::size_t rows, std::size_t columns) {
  return Array<T>({static_cast<py::ssize_t>(rows), static_cast<py::ssize_t>(columns)});
}

template <class T>
Array<T> array_of(const std::vector<T>& values) {
  return Array<T>(std::ssize(values), values.data());
}

inline void require_size(const py::array& array, const std::string& name, std::size_t size) {
  if (std::cmp_not_equal(array.size(), size)) {
    throw std::invalid_argument(name + " must have " + std::to_string(size) + " values");
  }
}

// Such a game uses only the first of its actions, and of its positions' bytes. Arrays are cut to
// those on their way out of the engine, and padded on their way in.
template <class G>
concept InPython = requires(const G game) { game.python(); };

template <Game G>
int action_count([[maybe_unused]] const G& game) {
  if constexpr (InPython<G>) return game.python().actions;
  return G::kActions;
}

template <Packed T, Game G>
std::size_t bytes_of([[maybe_unused]] const G& game) {
  if constexpr (InPython<G>) return game.python().state_bytes;
  return sizeof(T);
}

// Lets Python's other threads run, unless every move would have to take the GIL back from them.
template <Game G>
using Unlocked = std::conditional_t<InPython<G>, std::monostate, py::gil_scoped_release>;

// Copies rows of `from` values each into rows of `to`.
template <class T>
void copy_rows(std::span<const T> rows, std::size_t from, T* target, std::size_t to) {
  if (from == to) {
    std::ranges::copy(rows, target);
    return;
  }
  for (std::size_t row = 0; row < rows.size() / from; ++row) {
    std::copy_n(&rows[row * from], std::min(from, to), target + (row * to));
  }
}

// A finite value for each action, as [rows, kActions].
template <Game G>
auto action_values(const G& game, const Array<float>& array, const std::string& name,
                   py::ssize_t rows) {
  const auto values = finite_values(array, name, rows, action_count(game));
  if constexpr (InPython<G>) {
    std::vector<float> padded(rows * G::kActions);
    copy_rows(values, action_count(game), padded.data(), G::kActions);
    return padded;
  } else {
    return values;
  }
}

// The other way.
template <Game G>
Array<float> action_matrix(const G& game, std::span<const float> values) {
  auto array = new_matrix<float>(values.size() / G::kActions, action_count(game));
  copy_rows(values, G::kActions, array.mutable_data(), action_count(game));
  return array;
}

// As [count, bytes].
template <Packed T>
Array<std::uint8_t> pack(std::span<const T> items, std::size_t bytes = sizeof(T)) {
  auto array = new_matrix<std::uint8_t>(items.size(), bytes);
  copy_rows(std::as_bytes(items), sizeof(T), std::as_writable_bytes(values_of(array)).data(),
            bytes);
  return array;
}

template <Game G>
Array<std::uint8_t> pack_states(const G& game, std::span<const typename G::State> states) {
  return pack(states, bytes_of<typename G::State>(game));
}

// A copy, so that another thread cannot change what was checked.
template <Packed T, Game G>
std::vector<T> unpack(const G& game, const Array<std::uint8_t>& array) {
  const auto bytes = matrix(array, "states", kAnySize, bytes_of<T>(game));
  std::vector<T> items(bytes.rows);
  for (int row = 0; row < bytes.rows; ++row) {
    std::memcpy(static_cast<void*>(&items[row]), bytes.row(row), bytes_of<T>(game));
    if (!game.valid(items[row])) {
      throw std::invalid_argument("row " + std::to_string(row) + " is not a position of " +
                                  G::name());
    }
  }
  return items;
}

// One state or afterstate as bytes.
template <Packed T, Game G>
py::bytes pack_one(const G& game, const T& item) {
  return {reinterpret_cast<const char*>(&item), bytes_of<T>(game)};
}

template <Packed T, Game G>
T unpack_one(const G& game, const py::bytes& packed) {
  const std::string_view bytes = packed;
  T item{};
  bytes.copy(reinterpret_cast<char*>(&item), sizeof item);
  if (bytes.size() != bytes_of<T>(game) || !game.valid(item)) {
    throw std::invalid_argument("the bytes are not a position of " + G::name());
  }
  return item;
}

// The format of a record's field of several values.
inline std::string several_of(std::size_t count, const std::string& format) {
  return "(" + std::to_string(count) + ",)" + format;
}

// Records without the room that their game does not use.
template <Game G>
py::array compact(py::array records) {
  if constexpr (InPython<G>) {
    return py::module_::import("numpy.lib.recfunctions").attr("repack_fields")(records, true);
  }
  return records;
}

// Describes a struct to NumPy, for an array of records.
class RecordType {
 public:
  RecordType& field(const char* name, std::size_t offset, const std::string& format) {
    names_.append(name);
    offsets_.append(offset);
    formats_.append(py::dtype(format));
    return *this;
  }

  template <class T>
  [[nodiscard]] py::dtype of() const {
    return {names_, formats_, offsets_, sizeof(T)};
  }

  template <class T>
  [[nodiscard]] py::array array_of(const std::vector<T>& records) const {
    return py::array(of<T>(), std::vector{std::ssize(records)}, records.data());
  }

 private:
  py::list names_;
  py::list offsets_;
  py::list formats_;
};

}  // namespace chancezero::bindings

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
#include <utility>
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

// States or afterstates as [count, bytes].
template <Packed T>
Array<std::uint8_t> pack(std::span<const T> items) {
  auto array = new_matrix<std::uint8_t>(items.size(), sizeof(T));
  std::ranges::copy(std::as_bytes(items), std::as_writable_bytes(values_of(array)).begin());
  return array;
}

// A copy, so that another thread cannot change what was checked.
template <Packed T, Game G>
std::vector<T> unpack(const G& game, const Array<std::uint8_t>& array) {
  const auto bytes = matrix(array, "states", kAnySize, sizeof(T));
  std::vector<T> items(bytes.rows);
  for (int row = 0; row < bytes.rows; ++row) {
    std::memcpy(&items[row], bytes.row(row), sizeof(T));
    if (!game.valid(items[row])) {
      throw std::invalid_argument("row " + std::to_string(row) + " is not a position of " +
                                  G::name());
    }
  }
  return items;
}

// One state or afterstate as bytes.
template <Packed T>
py::bytes pack_one(const T& item) {
  return {reinterpret_cast<const char*>(&item), sizeof item};
}

template <Packed T, Game G>
T unpack_one(const G& game, const py::bytes& packed) {
  const std::string_view bytes = packed;
  T item{};
  if (bytes.size() == sizeof item) std::memcpy(&item, bytes.data(), sizeof item);
  if (bytes.size() != sizeof item || !game.valid(item)) {
    throw std::invalid_argument("the bytes are not a position of " + G::name());
  }
  return item;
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

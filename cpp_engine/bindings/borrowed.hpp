// A large NumPy array that the engine reads or writes in place.
#pragma once

#include <cstdint>
#include <span>
#include <stdexcept>

#include "bindings/arrays.hpp"

namespace chancezero::bindings {

// A view pins the array: NumPy refuses to resize one whose buffer is lent.
class Borrowed {
 public:
  Borrowed(const py::buffer& array, bool writable) : view_(array.request(writable)) {
    if (!view_.item_type_is_equivalent_to<float>() || view_.ndim != 1 || view_.size < 2 ||
        view_.strides[0] != sizeof(float) ||
        reinterpret_cast<std::uintptr_t>(view_.ptr) % alignof(float) != 0) {
      throw std::invalid_argument("a table must be a flat, aligned and contiguous float32 array");
    }
  }

  template <class T>
  [[nodiscard]] std::span<T> as() const {
    return {static_cast<T*>(view_.ptr), view_.size * sizeof(float) / sizeof(T)};
  }

 private:
  py::buffer_info view_;
};

}  // namespace chancezero::bindings

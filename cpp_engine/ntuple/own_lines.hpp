// Memory that one thread writes at every move. Another's on the same cache line would stall both.
#pragma once

#include <cstddef>
#include <new>
#include <vector>

namespace chancezero::ntuple {

constexpr std::size_t kLinePair = 128;  // Intel's processors fetch lines in pairs

template <class T>
struct OwnLines {
  using value_type = T;

  OwnLines() = default;
  template <class Other>
  explicit OwnLines(const OwnLines<Other>& /*other*/) {}

  T* allocate(std::size_t count) {
    const std::size_t bytes = ((count * sizeof(T)) + kLinePair - 1) / kLinePair * kLinePair;
    return static_cast<T*>(::operator new(bytes, std::align_val_t{kLinePair}));
  }
  void deallocate(T* items, std::size_t /*count*/) {
    ::operator delete(items, std::align_val_t{kLinePair});
  }
  bool operator==(const OwnLines&) const = default;
};

template <class T>
using UnsharedVector = std::vector<T, OwnLines<T>>;

}  // namespace chancezero::ntuple

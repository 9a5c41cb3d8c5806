#include "nets/kernels.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <limits>
#include <vector>

#if defined(__aarch64__) && defined(__linux__)
#include <sys/auxv.h>
#endif

namespace chancezero::nets {
namespace {

// Everything is inlined into a variant's entry points, and so compiled for its instructions.
#define KERNEL [[gnu::always_inline]] inline

// Unrolled early, or GCC makes the loop a memcpy and keeps the tile on the stack.
// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name to declare
#define EACH_VECTOR(i) _Pragma("GCC unroll 8") for (int i = 0; (i) < Count; ++(i))
#define EACH_ROW(row) _Pragma("GCC unroll 12") for (int row = 0; (row) < Rows; ++(row))
// NOLINTEND(bugprone-macro-parentheses)

using Floats4 = float __attribute__((vector_size(16)));
using Floats8 = float __attribute__((vector_size(32)));
using Floats16 = float __attribute__((vector_size(64)));

template <class Vector>
constexpr int kLanes = sizeof(Vector) / sizeof(float);

// Vectors go by reference: their calling convention differs between instruction sets.
template <class Vector>
KERNEL void load(Vector& vector, const float* source) {
  std::memcpy(&vector, source, sizeof vector);
}

template <class Vector>
KERNEL void store(float* target, const Vector& vector) {
  std::memcpy(target, &vector, sizeof vector);
}

// The rows of a weight matrix that a sample uses, and how much of each.
struct FeatureRows {
  const Feature* features;
  int count;
  [[nodiscard]] KERNEL int row(int term) const { return features[term]; }
  [[nodiscard]] KERNEL static float amount(int /*term*/) { return 1; }
};

class ActiveRows {
 public:
  int count = 0;
  [[nodiscard]] KERNEL int row(int term) const { return rows_[term]; }
  [[nodiscard]] KERNEL float amount(int term) const { return input_[rows_[term]]; }

  KERNEL ActiveRows(const float* input, int width) : input_(input) {
    // Four inputs at a time, through a table from their signs to the offsets of the positive ones.
    using Ints = std::int32_t __attribute__((vector_size(16)));
    int found = 0;
    Ints first{};
    for (int column = 0; column < width; column += 4, first += 4) {
      Floats4 values;
      load(values, input + column);
      const int signs = positive_lanes(values);
      Ints offsets;
      std::memcpy(&offsets, kOffsets[signs].data(), sizeof offsets);
      offsets += first;
      std::memcpy(&rows_[found], &offsets, sizeof offsets);
      found += kCounts[signs];
    }
    count = found;
  }

 private:
  KERNEL static int positive_lanes(const Floats4& values) {
    const auto positive = values > 0;
#ifdef __x86_64__
    return __builtin_ia32_movmskps(reinterpret_cast<Floats4>(positive));
#else
    return (positive[0] & 1) | (positive[1] & 2) | (positive[2] & 4) | (positive[3] & 8);
#endif
  }

  static constexpr std::array<int, 16> kCounts{0, 1, 1, 2, 1, 2, 2, 3, 1, 2, 2, 3, 2, 3, 3, 4};
  static constexpr auto kOffsets = [] {
    std::array<std::array<std::int32_t, 4>, 16> offsets{};
    for (int signs = 0; signs < 16; ++signs) {
      for (int n = 0; n < kCounts[signs]; ++n) offsets[signs][n] = nth_bit(signs, n);
    }
    return offsets;
  }();

  const float* input_;
  std::array<std::int32_t, kMaxWidth>
      rows_;  // NOLINT(*-member-init): clearing it costs more than a layer
};

// Covers `width` columns with tiles of Count vectors, few enough to stay in registers, and the
// remainder with smaller ones. Calls Operation::tile<Vector, Count>(column, arguments...) on each.
template <class Operation, class Vector, int Count = 8>
KERNEL void for_each_tile(int column, int width, const auto&... arguments) {
  for (; column + (Count * kLanes<Vector>) <= width; column += Count * kLanes<Vector>) {
    Operation::template tile<Vector, Count>(column, arguments...);
  }
  if constexpr (Count * kLanes<Vector> > kWidthMultiple) {
    for_each_tile<Operation, Vector, Count / 2>(column, width, arguments...);
  }
}

// output = max(floor, bias + the sum of amount * row)
struct SumRows {
  template <class Vector, int Count>
  KERNEL static void tile(int column, const auto& terms, Input weight, const float* bias,
                          float floor, float* output) {
    std::array<Vector, Count> sums;
    EACH_VECTOR(i) load(sums[i], bias + column + (i * kLanes<Vector>));
    for (int term = 0; term < terms.count; ++term) {
      const float* row = weight.row(terms.row(term)) + column;
      const float amount = terms.amount(term);
      EACH_VECTOR(i) {
        Vector weights;
        load(weights, row + (i * kLanes<Vector>));
        sums[i] += amount * weights;
      }
    }
    const Vector floors = Vector{} + floor;
    EACH_VECTOR(i) {
      const Vector result = sums[i] < floors ? floors : sums[i];
      store(output + column + (i * kLanes<Vector>), result);
    }
  }
};

// row += amount * gradient, for each row
struct AddToRows {
  template <class Vector, int Count>
  KERNEL static void tile(int column, const auto& terms, const float* gradient, Output target) {
    std::array<Vector, Count> gradients;
    EACH_VECTOR(i) load(gradients[i], gradient + column + (i * kLanes<Vector>));
    for (int term = 0; term < terms.count; ++term) {
      float* row = target.row(terms.row(term)) + column;
      const float amount = terms.amount(term);
      EACH_VECTOR(i) {
        Vector sum;
        load(sum, row + (i * kLanes<Vector>));
        sum += amount * gradients[i];
        store(row + (i * kLanes<Vector>), sum);
      }
    }
  }
};

// output[row] += row . gradient, for each row
struct DotRows {
  template <class Vector, int Count>
  KERNEL static void tile(int column, const auto& terms, const float* gradient, Input weight,
                          float* output) {
    std::array<Vector, Count> gradients;
    EACH_VECTOR(i) load(gradients[i], gradient + column + (i * kLanes<Vector>));
    for (int term = 0; term < terms.count; ++term) {
      const float* row = weight.row(terms.row(term)) + column;
      Vector products{};
      EACH_VECTOR(i) {
        Vector weights;
        load(weights, row + (i * kLanes<Vector>));
        products += weights * gradients[i];
      }
      std::array<Floats4, kLanes<Vector> / 4> quarters;
      std::memcpy(quarters.data(), &products, sizeof products);
      Floats4 sum = quarters[0];
      for (std::size_t i = 1; i < quarters.size(); ++i) sum += quarters[i];
      output[terms.row(term)] += (sum[0] + sum[2]) + (sum[1] + sum[3]);
    }
  }
};

template <class Vector>
KERNEL void embed(Matrix<const Feature> features, Input table, float floor, Output output) {
  for (int sample = 0; sample < features.rows; ++sample) {
    // The first feature's row takes the place of a bias.
    const Feature* active = features.row(sample);
    const FeatureRows terms{active + 1, features.columns - 1};
    for_each_tile<SumRows, Vector>(0, table.columns, terms, table, table.row(active[0]), floor,
                                   output.row(sample));
  }
}

// The sums of the columns from `column` on, in tiles as `for_each_tile` makes them.
template <class Shorts, int Count = 8>
KERNEL void sum_shorts(int column, const FeatureRows& terms, Matrix<const std::int16_t> table,
                       std::int16_t* output) {
  constexpr std::ptrdiff_t kShorts = sizeof(Shorts) / sizeof(std::int16_t);
  for (; column + (Count * kShorts) <= table.columns; column += Count * kShorts) {
    std::array<Shorts, Count> sums;
    EACH_VECTOR(i) sums[i] = Shorts{};
    for (int term = 0; term < terms.count; ++term) {
      const std::int16_t* row = table.row(terms.row(term)) + column;
      EACH_VECTOR(i) {
        Shorts weights;
        std::memcpy(&weights, row + (i * kShorts), sizeof weights);
        sums[i] += weights;
      }
    }
    EACH_VECTOR(i) std::memcpy(output + column + (i * kShorts), &sums[i], sizeof(Shorts));
  }
  if constexpr (Count * kShorts > kShortWidthMultiple) {
    sum_shorts<Shorts, Count / 2>(column, terms, table, output);
  }
}

template <class Shorts>
KERNEL void embed_rounded(Matrix<const Feature> features, Matrix<const std::int16_t> table,
                          const float* units, Output output) {
  std::array<std::int16_t, kMaxWidth> sums;
  for (int sample = 0; sample < features.rows; ++sample) {
    sum_shorts<Shorts>(0, {features.row(sample), features.columns}, table, sums.data());
    float* __restrict row = output.row(sample);
    for (int column = 0; column < output.columns; ++column) {
      row[column] = units[column] * static_cast<float>(std::max<std::int16_t>(sums[column], 0));
    }
  }
}

template <class Vector>
KERNEL void embed_backward(Matrix<const Feature> features, Input gradient, Output table_gradient) {
  for (int sample = 0; sample < features.rows; ++sample) {
    const FeatureRows terms{features.row(sample), features.columns};
    for_each_tile<AddToRows, Vector>(0, gradient.columns, terms, gradient.row(sample),
                                     table_gradient);
  }
}

template <class Vector>
KERNEL void layer_backward(Input input, Input weight, Input gradient, Output weight_gradient,
                           Output input_gradient) {
  const auto bias_row = static_cast<Feature>(input.columns);
  for (int sample = 0; sample < input.rows; ++sample) {
    const ActiveRows terms(input.row(sample), input.columns);
    const float* from = gradient.row(sample);
    float* to = input_gradient.row(sample);
    std::fill_n(to, input.columns, 0.0F);
    for_each_tile<DotRows, Vector>(0, weight.columns, terms, from, weight, to);
    for_each_tile<AddToRows, Vector>(0, weight.columns, terms, from, weight_gradient);
    for_each_tile<AddToRows, Vector>(0, weight.columns, FeatureRows{&bias_row, 1}, from,
                                     weight_gradient);
  }
}

// Rows x 16 outputs, in 12 vectors at most.
template <class Vector, int Rows>
KERNEL void dense_tile(Input input, Input weight, int column, float floor, Output output) {
  constexpr int Count = kWidthMultiple / kLanes<Vector>;
  std::array<std::array<Vector, Count>, Rows> sums;
  EACH_ROW(row) {
    EACH_VECTOR(i) load(sums[row][i], weight.row(input.columns) + column + (i * kLanes<Vector>));
  }
  for (int term = 0; term < input.columns; ++term) {
    std::array<Vector, Count> weights;
    EACH_VECTOR(i) load(weights[i], weight.row(term) + column + (i * kLanes<Vector>));
    EACH_ROW(row) {
      const float amount = input.row(row)[term];
      EACH_VECTOR(i) sums[row][i] += amount * weights[i];
    }
  }
  const Vector floors = Vector{} + floor;
  EACH_ROW(row) {
    EACH_VECTOR(i) {
      const Vector result = sums[row][i] < floors ? floors : sums[row][i];
      store(output.row(row) + column + (i * kLanes<Vector>), result);
    }
  }
}

template <class Vector, int Rows = 12 * kLanes<Vector> / kWidthMultiple>
KERNEL void dense_layer(Input input, Input weight, float floor, Output output) {
  int row = 0;
  for (; row + Rows <= input.rows; row += Rows) {
    for (int column = 0; column < weight.columns; column += kWidthMultiple) {
      dense_tile<Vector, Rows>(input.slice(row, Rows), weight, column, floor,
                               output.slice(row, Rows));
    }
  }
  if constexpr (Rows > 1) {
    const int rest = input.rows - row;
    dense_layer<Vector, Rows / 2>(input.slice(row, rest), weight, floor, output.slice(row, rest));
  }
}

template <class Vector>
KERNEL void dense(Input input, Input weight, Output output) {
  dense_layer<Vector>(input, weight, -std::numeric_limits<float>::infinity(), output);
}

template <class Vector>
KERNEL void layer(Input input, Input weight, float floor, Output output) {
  // With so few outputs, to multiply a zero costs less than to find it. The sums are the same.
  if (weight.columns <= 2 * kLanes<Vector>) {
    dense_layer<Vector>(input, weight, floor, output);
    return;
  }
  for (int sample = 0; sample < input.rows; ++sample) {
    const ActiveRows terms(input.row(sample), input.columns);
    for_each_tile<SumRows, Vector>(0, weight.columns, terms, weight, weight.row(input.columns),
                                   floor, output.row(sample));
  }
}

// output = the sum of the rows whose bits are set
struct SumChosenRows {
  template <class Vector, int Count>
  KERNEL static void tile(int column, Input rows, std::uint32_t chosen, float* output) {
    std::array<Vector, Count> sums;
    EACH_VECTOR(i) sums[i] = Vector{};
    for (; chosen != 0; chosen &= chosen - 1) {
      const float* row = rows.row(lowest_bit(chosen)) + column;
      EACH_VECTOR(i) {
        Vector values;
        load(values, row + (i * kLanes<Vector>));
        sums[i] += values;
      }
    }
    EACH_VECTOR(i) store(output + column + (i * kLanes<Vector>), sums[i]);
  }
};

template <class Vector>
KERNEL void gather(Input tokens, std::span<const int> first_rows, const std::uint16_t* links,
                   Output mixed, Output pooled) {
  const int width = tokens.columns;
  for (int board = 0; board < pooled.rows; ++board) {
    const Input own = tokens.slice(first_rows[board], first_rows[board + 1] - first_rows[board]);
    for_each_tile<SumChosenRows, Vector>(0, width, own, (1U << own.rows) - 1, pooled.row(board));
    for (int token = 0, row = first_rows[board]; token < own.rows; ++token, ++row) {
      for_each_tile<SumChosenRows, Vector>(0, width, own, 1U << token, mixed.row(row));
      for_each_tile<SumChosenRows, Vector>(0, width, own, links[row], mixed.row(row) + width);
    }
  }
}

template <class Vector>
KERNEL void add_update(Input update, Input context, std::span<const int> first_rows,
                       Output tokens) {
  for (int board = 0; board + 1 < std::ssize(first_rows); ++board) {
    for (int row = first_rows[board]; row < first_rows[board + 1]; ++row) {
      for (int column = 0; column < tokens.columns; column += kLanes<Vector>) {
        Vector change;
        Vector shared;
        Vector token;
        load(change, update.row(row) + column);
        load(shared, context.row(board) + column);
        load(token, tokens.row(row) + column);
        change += shared;
        token += change < Vector{} ? kLeak * change : change;
        store(tokens.row(row) + column, token);
      }
    }
  }
}

// Each of these compiles a kernel for one instruction set.
struct Baseline {
  using Vector = Floats4;
  using Shorts = std::int16_t __attribute__((vector_size(16)));
  template <auto Kernel, class... Arguments>
  static void call(Arguments... arguments) {
    Kernel(arguments...);
  }
};

#ifdef __x86_64__
struct Avx2 {
  using Vector = Floats8;
  using Shorts = std::int16_t __attribute__((vector_size(32)));
  template <auto Kernel, class... Arguments>
  [[gnu::target("avx2,fma")]] static void call(Arguments... arguments) {
    Kernel(arguments...);
  }
};

struct Avx512 {
  using Vector = Floats16;
  using Shorts = std::int16_t __attribute__((vector_size(64)));
  template <auto Kernel, class... Arguments>
  [[gnu::target("avx512f,avx512bw,fma")]] static void call(Arguments... arguments) {
    Kernel(arguments...);
  }
};
#endif

template <class Set>
Kernels variant(std::string_view name) {
  using Vector = Set::Vector;
  return {.name = name,
          .embed = Set::template call<embed<Vector>>,
          .embed_rounded = Set::template call<embed_rounded<typename Set::Shorts>>,
          .embed_backward = Set::template call<embed_backward<Vector>>,
          .layer = Set::template call<layer<Vector>>,
          .layer_backward = Set::template call<layer_backward<Vector>>,
          .dense = Set::template call<dense<Vector>>,
          .gather = Set::template call<gather<Vector>>,
          .add_update = Set::template call<add_update<Vector>>};
}

}  // namespace

std::span<const Kernels> available_kernels() {
  static const std::vector<Kernels> kAvailable = [] {
    std::vector<Kernels> found;
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512bw")) found.push_back(variant<Avx512>("avx512"));
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
      found.push_back(variant<Avx2>("avx2"));
    }
#endif
    found.push_back(variant<Baseline>("baseline"));
    return found;
  }();
  return kAvailable;
}

bool has_bfloat16() {
#ifdef __x86_64__
  return __builtin_cpu_supports("avx512bf16");
#elif defined(__aarch64__) && defined(__linux__) && defined(HWCAP2_BF16)
  return (getauxval(AT_HWCAP2) & HWCAP2_BF16) != 0;
#else
  return false;
#endif
}

}  // namespace chancezero::nets

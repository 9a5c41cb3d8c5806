#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "games/2048/game.hpp"
#include "nets/kernels.hpp"
#include "nets/mlp.hpp"
#include "nets/mlp_model.hpp"
#include "support.hpp"

namespace chancezero::tests {
namespace {

using nets::Input;
using nets::Kernels;
using nets::Output;
using Features = nets::Matrix<const Feature>;

// Exactly as large as its shape, so that ASan sees a kernel that runs over.
struct Table {
  int rows;
  int columns;
  std::vector<float> values = std::vector<float>(static_cast<std::size_t>(rows) * columns);

  float& at(int row, int column) { return values[(row * columns) + column]; }
  [[nodiscard]] float at(int row, int column) const { return values[(row * columns) + column]; }
  operator Output() { return {values.data(), rows, columns}; }
  operator Input() const { return {values.data(), rows, columns}; }
};
using Tables = std::vector<Table>;

template <class View>
std::vector<View> views(auto& tables) {
  std::vector<View> result;
  for (auto& table : tables) result.push_back(table.operator View());
  return result;
}

Table random_table(int rows, int columns, double scale, Rng& rng) {
  Table table{rows, columns};
  for (float& value : table.values) value = static_cast<float>(scale * ((2 * rng.uniform()) - 1));
  return table;
}

Tables random_weights(int features, const std::vector<int>& widths, Rng& rng) {
  Tables weights{random_table(features, widths[0], 0.5, rng)};
  for (std::size_t layer = 1; layer < widths.size(); ++layer) {
    const int inputs = widths[layer - 1];
    weights.push_back(random_table(inputs + 1, widths[layer], 2 / std::sqrt(inputs), rng));
  }
  return weights;
}

bool close(const Table& actual, const Table& expected) {
  return std::ranges::equal(actual.values, expected.values, [](float first, float second) {
    return std::abs(first - second) <= 1e-4F * (1 + std::abs(second));
  });
}

Tables plain_forward(const Tables& weights, Features features, float last_floor) {
  Tables activations;
  for (std::size_t layer = 0; layer < weights.size(); ++layer) {
    const Table& weight = weights[layer];
    const float floor = layer > 0 && layer + 1 == weights.size() ? last_floor : 0;
    Table output{features.rows, weight.columns};
    for (int sample = 0; sample < features.rows; ++sample) {
      for (int unit = 0; unit < weight.columns; ++unit) {
        double total = 0;
        if (layer == 0) {
          for (int term = 0; term < features.columns; ++term) {
            total += weight.at(features.row(sample)[term], unit);
          }
        } else {
          total = weight.at(weight.rows - 1, unit);
          for (int input = 0; input + 1 < weight.rows; ++input) {
            total += activations.back().at(sample, input) * weight.at(input, unit);
          }
        }
        output.at(sample, unit) = std::max(floor, static_cast<float>(total));
      }
    }
    activations.push_back(output);
  }
  return activations;
}

TEST_CASE("a rounded table's sums are close, and the largest do not overflow") {
  Rng rng(5);
  for (const Kernels& kernels : nets::available_kernels()) {
    for (const int width : {16, 48, 192, 304}) {
      Table table = random_table(9, width, 1, rng);
      for (int row = 0; row < 3; ++row) table.at(row, 0) = 1;
      for (int row = 0; row < 9; ++row) table.at(row, 1) = 0;
      const std::array<Feature, 6> active{0, 1, 2, 8, 4, 1};
      const Features features{active.data(), 2, 3};
      const nets::RoundedTable rounded(table, 3);
      Table sums{2, width};
      kernels.embed_rounded(features, rounded.view(), rounded.units(), sums);
      const Table exact = plain_forward({table}, features, 0).front();
      CHECK(std::ranges::equal(sums.values, exact.values, [](float first, float second) {
        return std::abs(first - second) < 2e-4F;
      }));
    }
  }
}

void plain_backward(const Tables& weights, Features features, const Tables& activations,
                    Table gradient, Tables& weight_gradients) {
  for (auto layer = std::ssize(weights) - 1; layer >= 0; --layer) {
    const int inputs = weights[layer].rows - 1;
    Table& target = weight_gradients[layer];
    Table earlier{features.rows, inputs};
    for (int sample = 0; sample < features.rows; ++sample) {
      for (int unit = 0; unit < gradient.columns; ++unit) {
        if (activations[layer].at(sample, unit) <= 0) continue;
        const float slope = gradient.at(sample, unit);
        if (layer == 0) {
          for (int term = 0; term < features.columns; ++term) {
            target.at(features.row(sample)[term], unit) += slope;
          }
          continue;
        }
        target.at(inputs, unit) += slope;
        for (int input = 0; input < inputs; ++input) {
          target.at(input, unit) += slope * activations[layer - 1].at(sample, input);
          earlier.at(sample, input) += slope * weights[layer].at(input, unit);
        }
      }
    }
    gradient = earlier;
  }
}

// A random net, and a batch for it in which features repeat.
struct Problem {
  static constexpr int kFeatures = 23;
  static constexpr int kActive = 5;
  static constexpr int kSamples = 9;
  Rng rng{1};
  Tables weights;
  std::vector<Feature> values = std::vector<Feature>(std::size_t{kSamples} * kActive);

  explicit Problem(const std::vector<int>& widths)
      : weights(random_weights(kFeatures, widths, rng)) {
    for (Feature& value : values) value = static_cast<Feature>(rng.below(kFeatures));
  }

  [[nodiscard]] Features features() const { return {values.data(), kSamples, kActive}; }

  // The outputs start as junk, which the kernels must overwrite.
  Tables forward(const Kernels& kernels, Features batch, float last_floor = 0) {
    Tables activations;
    for (const Table& weight : weights) {
      activations.push_back(random_table(batch.rows, weight.columns, 100, rng));
    }
    nets::Mlp(views<Input>(weights), kernels)
        .forward(batch, views<Output>(activations), last_floor);
    return activations;
  }
};

// Calls check(kernels, problem) for each variant. The widths take every size of tile, with and
// without a remainder, and the largest width that is allowed.
void for_each_case(auto check) {
  const std::vector<std::vector<int>> shapes{
      {16}, {16, 16}, {128, 48, 16}, {240, 368, 32}, {nets::kMaxWidth, 16}, {16, nets::kMaxWidth}};
  REQUIRE(nets::available_kernels().back().name == "baseline");
  for (const Kernels& kernels : nets::available_kernels()) {
    for (std::size_t shape = 0; shape < shapes.size(); ++shape) {
      INFO(std::string(kernels.name), ", shape ", shape);
      Problem problem(shapes[shape]);
      check(kernels, problem);
    }
  }
}

TEST_CASE("nets: every variant's forward pass agrees with a plain one") {
  for_each_case([](const Kernels& kernels, Problem& problem) {
    for (const float floor : {0.0F, kIllegal}) {
      CHECK(std::ranges::equal(problem.forward(kernels, problem.features(), floor),
                               plain_forward(problem.weights, problem.features(), floor), close));
    }
  });
}

TEST_CASE("nets: every variant's backward pass adds the same gradients as a plain one") {
  for_each_case([](const Kernels& kernels, Problem& problem) {
    const Tables activations = plain_forward(problem.weights, problem.features(), 0);
    const Table gradient =
        random_table(Problem::kSamples, activations.back().columns, 1, problem.rng);
    Tables expected = problem.weights;  // any values will do to add to
    Tables actual = expected;
    plain_backward(problem.weights, problem.features(), activations, gradient, expected);
    nets::Mlp(views<Input>(problem.weights), kernels)
        .backward(problem.features(), views<Input>(activations), gradient, views<Output>(actual));
    CHECK(std::ranges::equal(actual, expected, close));
    CHECK(!close(actual.front(), problem.weights.front()));
  });
}

TEST_CASE("nets: a sample's output is the same to the bit, alone or in a batch") {
  for_each_case([](const Kernels& kernels, Problem& problem) {
    const Table batch = problem.forward(kernels, problem.features()).back();
    for (int sample = 0; sample < Problem::kSamples; ++sample) {
      const Table alone = problem.forward(kernels, problem.features().slice(sample, 1)).back();
      CHECK(std::equal(alone.values.begin(), alone.values.end(),
                       batch.values.begin() + (std::ptrdiff_t{sample} * batch.columns)));
    }
  });
}

TEST_CASE("nets: a layer copes with all of its inputs active, or none") {
  for_each_case([](const Kernels& kernels, Problem& problem) {
    for (const float embedding : {0.1F, -0.1F}) {
      std::ranges::fill(problem.weights.front().values, embedding);
      CHECK(std::ranges::equal(problem.forward(kernels, problem.features()),
                               plain_forward(problem.weights, problem.features(), 0), close));
    }
  });
}

TEST_CASE("nets: weights that do not fit together are refused") {
  for (const Tables& weights : {Tables{}, Tables{{5, 0}}, Tables{{5, 24}},
                                Tables{{5, nets::kMaxWidth + 16}}, Tables{{5, 16}, {16, 16}}}) {
    CHECK_THROWS_AS(nets::Mlp(views<Input>(weights)), std::invalid_argument);
  }
}

TEST_CASE("nets: the model gives reward plus value and a softmax, whatever the batch") {
  using G = twenty48::Game<3>;
  const G game;
  Rng rng(2);
  const Tables weights = random_weights(G::kFeatures, {32, 16, 16}, rng);
  const nets::MlpModel<G> model(game, views<Input>(weights));
  const auto states = random_states(game, 100);
  std::vector<float> batch_q(states.size() * G::kActions, -1);
  std::vector<float> batch_prior(batch_q);
  model.evaluate(states, batch_q, batch_prior);

  for (std::size_t row = 0; row < states.size(); ++row) {
    CAPTURE(game.format(states[row]));
    std::array<float, G::kActions> q{};
    std::array<float, G::kActions> prior{};
    model.evaluate({&states[row], 1}, q, prior);
    REQUIRE(std::ranges::equal(q, std::span(batch_q).subspan(row * G::kActions, G::kActions)));
    REQUIRE(
        std::ranges::equal(prior, std::span(batch_prior).subspan(row * G::kActions, G::kActions)));

    std::array<float, G::kActions> expected_q{};
    std::array<float, G::kActions> odds{};
    for_each_move(game, states[row], [&](Action action, const auto& move) {
      std::array<Feature, G::kActiveFeatures> features{};
      game.encode(move.afterstate, features);
      const Table heads =
          plain_forward(weights, {features.data(), 1, G::kActiveFeatures}, kIllegal).back();
      expected_q[action] =
          move.reward + (G::kValueScale * heads.at(0, 0) * std::abs(heads.at(0, 0)));
      odds[action] = std::exp(heads.at(0, 1));
    });
    for (Action action = 0; action < G::kActions; ++action) {
      REQUIRE(q[action] == doctest::Approx(expected_q[action]).scale(G::kValueScale));
      REQUIRE(prior[action] == doctest::Approx(odds[action] > 0 ? odds[action] / sum(odds) : 0));
    }
  }
}

}  // namespace
}  // namespace chancezero::tests

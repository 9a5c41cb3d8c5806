#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "expectimax.hpp"
#include "games/2048/game.hpp"
#include "search/tree.hpp"
#include "support.hpp"

namespace chancezero::tests {

// The first draw rolls a loaded die, and nothing happens ever after. So each leaf of a search shows
// which outcome its simulation went through. What a search never calls is only declared.
struct Die {
  struct State {
    int face = -1;
    bool operator==(const State&) const = default;
  };
  struct Afterstate {
    int face;
    bool operator==(const Afterstate&) const = default;
  };
  static constexpr std::array kFaces{0.3, 0.3, 0.2, 0.08, 0.08, 0.04};
  struct Outcomes {
    int face;
    [[nodiscard]] int size() const { return face < 0 ? static_cast<int>(kFaces.size()) : 1; }
    [[nodiscard]] double probability(int index) const { return face < 0 ? kFaces.at(index) : 1; }
    [[nodiscard]] State state(int index) const { return {face < 0 ? index : face}; }
  };

  static constexpr int kActions = 3;
  static constexpr int kFeatures = 1;
  static constexpr int kActiveFeatures = 1;
  static constexpr float kValueScale = 1;
  static constexpr Action kRoll = 1;
  static constexpr float kFirstReward = 5;

  static ActionMask legal(State) { return 1U << kRoll; }
  static Move<Afterstate> apply(State state, Action) {
    return {{state.face}, state.face < 0 ? kFirstReward : 0};
  }
  static Outcomes outcomes(Afterstate afterstate) { return {afterstate.face}; }

  static State start(Rng&);
  static State draw(Afterstate, Rng&);
  static bool valid(auto);
  static std::string name();
  static std::string description();
  static std::vector<std::string> action_names();
  static State parse(std::string_view);
  static std::string format(auto);
  static void encode(Afterstate, std::span<Feature, kActiveFeatures>);
  static std::string milestone_kind();
  static std::vector<std::string> milestone_names();
  static std::uint32_t milestones(State);
};

namespace {

using Tiny = twenty48::Game<2>;
using Small = twenty48::Game<3>;
using Classic = twenty48::Game<4>;

template <Game G>
Tree<G> search(const typename G::State& root, const Model<G>& model, int simulations,
               const TreePolicy& policy = {}, std::uint64_t seed = 0, int leaves = 1) {
  return grown<Tree<G>>(root, model, simulations, policy, seed, leaves);
}

// Values the unrolled die at kGuess and face f at 10 f, and notes the faces that it is shown.
struct DieModel final : Model<Die> {
  static constexpr float kGuess = 100;
  mutable std::vector<int> faces;

  void evaluate(std::span<const Die::State> states, std::span<float> q,
                std::span<float> prior) const override {
    const int face = states.front().face;
    if (face >= 0) faces.push_back(face);
    q[Die::kRoll] = face < 0 ? Die::kFirstReward + kGuess : 10 * static_cast<float>(face);
    prior[Die::kRoll] = 1;
  }
};

// Always the same priors, and values that the rewards of a short search cannot tell apart.
struct FlatModel final : Model<Classic> {
  std::array<float, 4> priors;
  explicit FlatModel(const std::array<float, 4>& given) : priors(given) {}

  void evaluate(std::span<const Classic::State>, std::span<float> q,
                std::span<float> prior) const override {
    std::ranges::fill(q, 1e5F);
    std::ranges::copy(priors, prior.begin());
  }
};

Classic::State open_board() {
  return Classic().parse(R"(
      . . . .
      . 2 . .
      . . 4 .
      . . . .)");
}

template <Game G>
void check_exact(const Tree<G>& tree, const Expectimax<G>& exact) {
  const auto& root = tree.root();
  CAPTURE(G().format(root.state));
  CAPTURE(tree.simulations());
  REQUIRE(root.value == doctest::Approx(exact.value(root.state)).epsilon(1e-4));
  for (Action action = 0; action < G::kActions; ++action) {
    if (has_bit(root.legal, action)) {
      REQUIRE(root.q[action] == doctest::Approx(exact.q(root.state, action)).epsilon(1e-4));
    } else {
      REQUIRE(root.q[action] == kIllegal);
      REQUIRE(root.visits[action] == 0);
    }
  }
  REQUIRE(sum(root.visits) == tree.simulations() - 1);
}

// The score model sees one move ahead, so all the rest of the value must come from the search.
template <Game G>
void check_convergence(std::string_view board) {
  const auto state = G().parse(board);
  const ScoreModel<G> model{G()};
  const Expectimax<G> exact;
  const TreePolicy wide{.exploration = 100};
  CHECK(search(state, model, 1, wide).root().value < exact.value(state) - 1);
  for (const int leaves : {1, 8}) check_exact(search(state, model, 30'000, wide, 0, leaves), exact);
}

TEST_CASE("tree: the reference finds the known value of 2x2") {
  const Tiny game;
  const Expectimax<Tiny> exact;
  double value = 0;
  const auto first = game.outcomes({});
  for (int one = 0; one < first.size(); ++one) {
    const auto second = game.outcomes({first.state(one).board});
    for (int two = 0; two < second.size(); ++two) {
      value += first.probability(one) * second.probability(two) * exact.value(second.state(two));
    }
  }
  CHECK(std::abs(value - 66.964149457) < 1e-8);
}

// Every draw of 2x2 has few outcomes, so no mean is ever taken over a part of one.
TEST_CASE("tree: an exact model stays exact at any number of simulations") {
  const Expectimax<Tiny> exact;
  for (const auto& state : random_states(Tiny(), 200)) {
    if (Tiny().legal(state) == 0) continue;
    for (const int simulations : {1, 2, 3, 5, 16, 100, 1000}) {
      for (const int leaves : {1, 3, 32}) {
        check_exact(search(state, exact, simulations, {}, 0, leaves), exact);
      }
    }
  }
}

TEST_CASE("tree: over the score model, late positions converge to their exact values") {
  check_convergence<Tiny>(R"(
      32 2
       8 .)");
  check_convergence<Tiny>(R"(
      32 8
       2 2)");
  check_convergence<Small>(R"(
       512 256  128
      4096  64 1024
         8   4    4)");
  check_convergence<Small>(R"(
       512  256 128
      4096   16  16
        32 1024   2)");
}

TEST_CASE("tree: outcomes are visited in proportion to their probability") {
  const DieModel model;
  search<Die>({}, model, 501, {.few_outcomes = 0});
  REQUIRE(model.faces.size() == 500);
  std::array<int, Die::kFaces.size()> visits{};
  int total = 0;
  for (const int seen : model.faces) {
    ++visits[seen];
    ++total;
    for (std::size_t face = 0; face < visits.size(); ++face) {
      REQUIRE(std::abs(visits[face] - (total * Die::kFaces[face])) <= 1);
    }
  }
}

TEST_CASE("tree: none of several equally likely outcomes is favoured") {
  constexpr int kSearches = 2000;
  const DieModel model;
  for (int seed = 0; seed < kSearches; ++seed) search<Die>({}, model, 2, {}, seed);
  const auto count = [&](int face) {
    return static_cast<double>(std::ranges::count(model.faces, face));
  };
  CHECK(count(0) + count(1) == kSearches);
  CHECK(plausible(count(0), kSearches, 0.5));
}

TEST_CASE("tree: model_weight sets what the unseen outcomes are worth") {
  // Three simulations see faces 0 and 1: a mass of 0.6, worth 0.3 * 0 + 0.3 * 10.
  const auto value = [](float model_weight) {
    return search<Die>({}, DieModel(), 3, {.model_weight = model_weight, .few_outcomes = 0})
               .root()
               .value -
           Die::kFirstReward;
  };
  constexpr double kMeanSeen = 5;
  CHECK(value(1e9F) == doctest::Approx(3 + (0.4 * DieModel::kGuess)));
  CHECK(value(0.6F) == doctest::Approx(3 + (0.4 * (DieModel::kGuess + kMeanSeen) / 2)));
  CHECK(value(1e-6F) == doctest::Approx(kMeanSeen).epsilon(1e-3));
}

TEST_CASE("tree: a draw with few outcomes is seen whole, and counts only then") {
  const auto value = [](int simulations) {
    return search<Die>({}, DieModel(), simulations).root().value - Die::kFirstReward;
  };
  CHECK(value(6) == DieModel::kGuess);
  CHECK(value(7) == doctest::Approx(3 + 4 + 2.4 + 3.2 + 2));
}

TEST_CASE("tree: a whole draw waits at once, each outcome once, and then the paths collide") {
  const auto faces_waiting = [](int simulations, int leaves) {
    Tree<Die> tree = search<Die>({}, DieModel(), 1);
    Rng rng;
    find_leaves(tree, Die(), TreePolicy(), simulations, leaves, rng);
    CHECK(tree.simulations() == 1 + tree.waiting());
    CHECK(tree.root().value == Die::kFirstReward + DieModel::kGuess);
    std::vector<Die::State> states;
    tree.list_leaves(states);
    std::vector<int> faces;
    for (const Die::State& state : states) faces.push_back(state.face);
    std::ranges::sort(faces);
    return faces;
  };
  CHECK(faces_waiting(100, 100) == std::vector{0, 1, 2, 3, 4, 5});
  CHECK(faces_waiting(4, 100) == std::vector{0, 1, 2});
  CHECK(faces_waiting(100, 2) == std::vector{0, 1});
}

TEST_CASE("tree: virtual visits spread one batch over the moves") {
  const auto tree =
      search<Classic>(open_board(), FlatModel({0.25F, 0.25F, 0.25F, 0.25F}), 17, {}, 0, 16);
  CHECK(tree.root().visits == std::array{4.0F, 4.0F, 4.0F, 4.0F});
  CHECK(tree.size() == 17);
}

TEST_CASE("tree: between equal moves, visits follow the priors") {
  for (const auto& priors :
       {std::array{0.1F, 0.2F, 0.3F, 0.4F}, std::array{0.7F, 0.0F, 0.2F, 0.1F}}) {
    const auto tree = search<Classic>(open_board(), FlatModel(priors), 201);
    for (Action action = 0; action < 4; ++action) {
      CHECK(std::abs(tree.root().visits[action] - (200 * priors[action])) <= 2);
    }
  }
}

TEST_CASE("tree: with little exploration, visits go to the best move") {
  const auto state = Classic().parse(R"(
      .   .  . .
      . 512  . .
      . 512  . .
      .   .  . .)");
  const ScoreModel<Classic> model{Classic()};
  const auto sideways = [&](float exploration) {
    const auto visits = search(state, model, 50, {.exploration = exploration}).root().visits;
    return visits[twenty48::kLeft] + visits[twenty48::kRight];
  };
  CHECK(sideways(0.01F) == 0);
  CHECK(sideways(100) > 15);
}

TEST_CASE("tree: noise is a Dirichlet sample over the legal moves, mixed into the prior") {
  constexpr int kSamples = 4000;
  constexpr float kShare = 0.25F;
  const auto state = Classic().parse(R"(
      . 2 . .
      . . . .
      . . . .
      . . . .)");
  const std::array priors{0.6F, 0.0F, 0.3F, 0.1F};
  const auto plain = search<Classic>(state, FlatModel(priors), 1);
  Rng rng(1);
  for (const float alpha : {1e-4F, 0.3F, 1.0F, 10.0F}) {
    CAPTURE(alpha);
    double total = 0;
    double squares = 0;
    for (int sample = 0; sample < kSamples; ++sample) {
      auto tree = plain;
      tree.add_noise(alpha, kShare, rng);
      const auto& prior = tree.root().prior;
      REQUIRE(prior[twenty48::kUp] == 0);
      REQUIRE(sum(prior) == doctest::Approx(1));
      const double noise = (prior[0] - ((1 - kShare) * priors[0])) / kShare;
      total += noise;
      squares += noise * noise;
    }
    const double mean = total / kSamples;
    CHECK(plausible(total, kSamples, 1.0 / 3));
    // The smallest alpha underflows, which is allowed to flatten it.
    if (alpha < 0.01F) continue;
    const double variance = (1.0 / 3) * (2.0 / 3) / ((3 * alpha) + 1);
    CHECK(((squares / kSamples) - (mean * mean)) / variance == doctest::Approx(1).epsilon(0.05));
  }
}

}  // namespace
}  // namespace chancezero::tests

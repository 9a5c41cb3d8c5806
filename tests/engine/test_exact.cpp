#include <algorithm>
#include <array>
#include <cstddef>
#include <future>
#include <set>
#include <stdexcept>
#include <vector>

#include "exact/model.hpp"
#include "exact/solver.hpp"
#include "games/2048/symmetry.hpp"
#include "search/endgame.hpp"
#include "support.hpp"

namespace chancezero::tests {
namespace {

using exact::Board;

template <int Side>
exact::Solution solved(const twenty48::Game<Side>& game, const exact::SolverOptions& options = {}) {
  return exact::Solver<Side>(game, exact::openings(game), options).solve();
}

template <int Side>
void check_keys() {
  using Keys = exact::Keys<Side>;
  for (const auto& state : random_states(twenty48::Game<Side>(), 500)) {
    const exact::Key key = Keys::of(state.board);
    std::set<Board> images;
    for (int symmetry = 0; symmetry < twenty48::kSymmetries; ++symmetry) {
      images.insert(twenty48::transformed<Side>(state.board, symmetry));
    }
    for (const Board& image : images) REQUIRE(Keys::of(image) == key);
    REQUIRE(images.contains(Keys::board(key, exact::layer_of(state.board))));
  }
}

TEST_CASE("exact: a key names a board up to symmetry") {
  check_keys<2>();
  check_keys<3>();
}

TEST_CASE("exact: the start of 2x2 has its published value") {
  CHECK(std::abs(solved(twenty48::Game<2>()).value - 66.964149457) < 1e-9);
}

TEST_CASE("exact: the solution does not depend on the threads") {
  const twenty48::Game<3> game(RuleValues{{"win_tile", {32}}});
  const exact::Solution alone = solved(game);
  const exact::Solution together = solved(game, {.threads = 3});
  std::size_t largest = 0;
  for (std::size_t layer = 1; layer < alone.starts.size(); ++layer) {
    largest = std::max<std::size_t>(largest, alone.starts[layer] - alone.starts[layer - 1]);
  }
  REQUIRE(largest > 2048);  // or one thread would do it all
  CHECK(together.value == alone.value);
  CHECK(together.starts == alone.starts);
  CHECK(std::ranges::equal(together.entries, alone.entries, [](auto first, auto second) {
    return first.key == second.key && first.value == second.value;
  }));
}

TEST_CASE("exact: threads may ask at once for boards that no game reaches") {
  const twenty48::Game<2> game;
  const exact::Solution solution = solved(game);
  const exact::ExactModel<2> model(game, solution.table());
  const auto worst_error = [&] {
    float worst = 0;
    for (std::uint8_t exponent = 4; exponent < 14; ++exponent) {
      const twenty48::Game<2>::State state{Board{exponent, 0, 0, 0, 1, 14}};
      std::array<float, 4> q;
      std::array<float, 4> prior;
      model.evaluate({&state, 1}, q, prior);
      const auto expected = solve(game, state);
      for_each_action(game.legal(state), [&](Action action) {
        worst = std::max(worst, std::abs(q[action] - expected[action]) / (1 + expected[action]));
      });
    }
    return worst;
  };
  auto other = std::async(std::launch::async, worst_error);
  CHECK(worst_error() < 1e-6);
  CHECK(other.get() < 1e-6);
}

TEST_CASE("exact: a limit or the caller can stop the solver") {
  const twenty48::Game<3> game;
  CHECK_THROWS_AS(solved(game, {.most_afterstates = 100}), exact::TooLarge);
  const auto stop = [](double /*share*/) { throw std::logic_error("stop"); };
  CHECK_THROWS_AS(solved(game, {.progress = stop}), std::logic_error);
}

}  // namespace
}  // namespace chancezero::tests

// The classical searches. tests/searches compares them with plain ones; this is for what Python
// cannot reach, and for the sanitizers.
#include <doctest/doctest.h>

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

#include "games/2048/hooks.hpp"
#include "games/take_it_easy/hooks.hpp"
#include "search/alphabeta.hpp"
#include "search/analyses.hpp"
#include "search/depth_search.hpp"
#include "search/position_index.hpp"
#include "search/rollouts.hpp"
#include "search/uct.hpp"
#include "support.hpp"

namespace chancezero::tests {
namespace {

using Small = twenty48::Game<3>;

Analysis<Small> analyse(Search<Small>& search, const Small::State& state,
                        Purpose purpose = Purpose::kEveryValue) {
  Rng rng(1);
  Pulse pulse;
  return search.analyse(state, purpose, rng, pulse);
}

void check_same_values(const Analysis<Small>& first, const Analysis<Small>& second) {
  for_each_action(first.legal, [&](Action action) {
    CHECK_FALSE(beats(first.values[action], second.values[action]));
    CHECK_FALSE(beats(second.values[action], first.values[action]));
  });
}

struct CountingModel final : Model<Small> {
  void evaluate(std::span<const Small::State> states, std::span<float> q,
                std::span<float> prior) const override {
    valued += static_cast<int>(states.size());
    ScoreModel<Small>(Small()).evaluate(states, q, prior);
  }
  mutable std::atomic<int> valued = 0;
};

template <int Size>
void check_heuristic_table() {
  const twenty48::Game<Size> game;
  const twenty48::Evaluation<Size> evaluation;
  for (const auto& state : random_states(game, 500)) {
    const auto tabled = evaluation.from_table(evaluation.keys_after_moves(state.board));
    const auto computed = evaluation.without_table(state.board);
    for (Action action = 0; action < twenty48::kDirections; ++action) {
      CHECK(tabled[action] == doctest::Approx(computed[action]));
    }
  }
}

}  // namespace

TEST_CASE("a position index numbers each position once, as it grows and after it is cleared") {
  PositionIndex<std::array<std::uint8_t, 4>> index;
  for (const std::uint32_t count : {5000U, 7U}) {
    index.clear(0);
    for (std::uint32_t turn = 0; turn < 2 * count; ++turn) {
      const std::uint32_t number = turn % count;
      CHECK(index.insert(std::bit_cast<std::array<std::uint8_t, 4>>(number * count)) == number);
    }
    CHECK(index.size() == count);
  }
}

TEST_CASE("layers that are solved in pieces give the same values") {
  const Small game;
  const twenty48::Eumr<3> model(game);
  const auto state = game.parse("16 8 0/2 0 0/4 0 2");
  for (const bool worst_draw : {false, true}) {
    DepthSearch<Small> whole(game, model, {.depth = 5, .layers = {.worst_draw = worst_draw}});
    DepthSearch<Small> pieces(game, model,
                              {.depth = 5, .layers = {.worst_draw = worst_draw, .capacity = 0}});
    const auto expected = analyse(whole, state);
    const auto found = analyse(pieces, state);
    CHECK(found.nodes > expected.nodes);
    check_same_values(found, expected);
  }
}

TEST_CASE("alpha-beta picks the moves of minimax from fewer nodes") {
  const Small game;
  const ScoreModel<Small> score(game);
  const twenty48::Heuristic<3> heuristic(game);
  const twenty48::Eumr<3> eumr(game);
  for (const Model<Small>* model : std::array<const Model<Small>*, 3>{&score, &heuristic, &eumr}) {
    DepthSearch<Small> minimax(game, *model, {.depth = 4, .layers = {.worst_draw = true}});
    AlphaBeta<Small> alphabeta(game, *model, {.depth = 4});
    std::uint64_t full_nodes = 0;
    std::uint64_t pruned_nodes = 0;
    for (const auto& state : random_states(game, 30)) {
      if (game.legal(state) == 0) continue;
      const auto full = analyse(minimax, state);
      const auto pruned = analyse(alphabeta, state, Purpose::kPlay);
      CHECK(pruned.best() == full.best());
      check_same_values(analyse(alphabeta, state), full);
      full_nodes += full.nodes;
      pruned_nodes += pruned.nodes;
    }
    CHECK(pruned_nodes < full_nodes / 2);
  }
}

TEST_CASE("a search that was given up or interrupted leaves nothing behind") {
  const Small game;
  const twenty48::Heuristic<3> model(game);
  const auto state = game.parse("16 8 0/2 0 0/4 0 2");
  Layers<Small> layers(game, model);
  Rng rng;
  Pulse pulse;
  const auto search = [&](const LayerOptions& options, Pulse& with) {
    Analysis<Small> analysis;
    analysis.legal = game.legal(state);
    const bool finished = layers.search(state, analysis.legal, 4, options, rng, with, analysis);
    CHECK(finished == (analysis.depth == 4));
    return analysis;
  };
  const auto expected = search({.cutoff = 0.01}, pulse);
  CHECK(search({.most_leaves = 300}, pulse).depth == 0);
  Pulse stopping([] { throw std::runtime_error("stop"); });
  CHECK_THROWS_AS(search({}, stopping), std::runtime_error);
  CHECK(search({.cutoff = 0.01}, pulse).values == expected.values);
}

TEST_CASE("uct's threads share the simulations") {
  const Small game;
  const ScoreModel<Small> model(game);
  const auto state = game.parse("16 8 0/2 0 0/4 0 2");
  Uct<Small> uct(game, model, {.simulations = 301, .threads = 3});
  const auto found = analyse(uct, state);
  CHECK(found.leaves == 301);
  CHECK(analyse(uct, state).values == found.values);
}

TEST_CASE("a pulse that throws stops a search within its move, on every thread") {
  const Small game;
  const auto state = game.parse("2 0 0/0 0 0/0 0 2");
  const CountingModel model;
  DepthSearch<Small> expectimax(game, model, {.depth = 7});
  AlphaBeta<Small> alphabeta(game, model, {.depth = 9});
  MonteCarlo<Small> monte_carlo(game, {.rollouts = 1000});
  Uct<Small> uct(game, model,
                 {.simulations = UctOptions::kMaxSimulations, .threads = 3, .rollouts = false});
  for (Search<Small>* search :
       std::array<Search<Small>*, 4>{&expectimax, &alphabeta, &monte_carlo, &uct}) {
    Rng rng;
    int valued_at_stop = 0;
    Pulse stopping([&] {
      valued_at_stop = model.valued;
      throw std::runtime_error("stop");
    });
    CHECK_THROWS_AS(search->analyse(state, Purpose::kPlay, rng, stopping), std::runtime_error);
    // Left alone, uct's other two threads would value about 600,000 states.
    CHECK(model.valued - valued_at_stop <= (search == &uct ? 200'000 : 0));
  }
}

TEST_CASE("past its deadline every search still values every move") {
  const Small game;
  const ScoreModel<Small> model(game);
  const std::array states{game.parse("2 2 0/2 0 0/0 0 0"), game.parse("2 4 2/4 2 4/2 4 2")};
  Pulse late;
  late.set_deadline(Pulse::after(Pulse::Clock::now(), -1));
  const auto check = [](const std::vector<Analysis<Small>>& found) {
    CHECK(found[0].cut_short);
    for (const Parts& value : found[0].values) CHECK(value[0] >= 4);
    CHECK(found[1].best() == 0);
  };
  DepthSearch<Small> expectimax(game, model, {.depth = 50});
  AlphaBeta<Small> alphabeta(game, model, {.depth = 50});
  MonteCarlo<Small> monte_carlo(game, {.rollouts = 1000});
  Uct<Small> uct(game, model, {.simulations = 1000, .threads = 2});
  for (Search<Small>* search :
       std::array<Search<Small>*, 4>{&expectimax, &alphabeta, &monte_carlo, &uct}) {
    check(analyse_each<Small>(game, model, *search, states, 0, late));
  }
  Uct<Small> grouped(game, model, {.simulations = 1000, .rollouts = false, .group = 8});
  check(analyse_each<Small>(game, model, grouped, states, 0, late));
  SearchOptions options;
  options.simulations = 1000;
  check(TreeAnalyser<Small>(game, model, options).analyse(states, 0, late));
}

TEST_CASE("trees that grow together, in several groups, end as each does alone") {
  const Small game;
  const ScoreModel<Small> model(game);
  const auto states = random_states(game, 300);
  SearchOptions options;
  options.simulations = 12;
  TreeAnalyser<Small> analyser(game, model, options);
  Pulse pulse;
  const auto together = analyser.analyse(states, 7, pulse);
  for (std::size_t row = 0; row < states.size(); ++row) {
    REQUIRE(analyser.analyse({&states[row], 1}, 7, pulse)[0].values == together[row].values);
  }
}

TEST_CASE("uct plays and analyses in groups as it does alone") {
  const Small game;
  const twenty48::Heuristic<3> model(game);
  Uct<Small> alone(game, model, {.simulations = 12, .horizon = 3, .rollouts = false});
  Uct<Small> grouped(game, model, {.simulations = 12, .horizon = 3, .rollouts = false, .group = 4});
  Pulse pulse;
  const auto expected = play_games(game, model, alone, 3, 0, 6, pulse).results;
  const auto results = play_games(game, model, grouped, 3, 0, 6, pulse).results;
  REQUIRE(results.size() == 6);
  for (const GameResult& result : results) {
    CHECK(same(result, expected.at(result.index)));
    CHECK(result.evaluations == expected.at(result.index).evaluations);
  }
  const auto states = random_states(game, 100);
  CHECK(std::ranges::equal(analyse_each<Small>(game, model, alone, states, 7, pulse),
                           analyse_each<Small>(game, model, grouped, states, 7, pulse), {},
                           &Analysis<Small>::values, &Analysis<Small>::values));
}

TEST_CASE("a move that wins is the best for a model that ranks") {
  const Small game(RuleValues{{"win_tile", {64}}});
  const auto state = game.parse("32 2 2/32 4 4/8 8 16");
  const ActionMask winning = (1U << twenty48::kUp) | (1U << twenty48::kDown);
  CHECK(greedy_analysis(game, twenty48::Eumr<3>(game), state).best() == winning);
  CHECK(greedy_analysis(game, twenty48::Heuristic<3>(game), state).best() == winning);
}

TEST_CASE("every search plays a game to its end") {
  const Small game;
  const twenty48::Heuristic<3> model(game);
  DepthSearch<Small> adaptive(game, model, {.depth = kMaxDepth, .leaves = 300});
  DepthSearch<Small> sampled(game, model, {.depth = 3, .max_empty = 4, .layers = {.width = 2}});
  MonteCarlo<Small> monte_carlo(game, {.rollouts = 8, .horizon = 10, .tile_sum = true});
  Uct<Small> uct(game, model, {.simulations = 30, .rollouts = false});
  Pulse pulse;
  for (Search<Small>* search :
       std::array<Search<Small>*, 4>{&adaptive, &sampled, &monte_carlo, &uct}) {
    const GameResult result = play_games(game, model, *search, 0, 0, 1, pulse).results.at(0);
    CHECK(result.milestones != 0);
    CHECK(result.score > 300);  // random play makes about 170
  }
}

TEST_CASE("the 2048 heuristic's table holds what it would compute") {
  check_heuristic_table<2>();
  check_heuristic_table<3>();
  check_heuristic_table<4>();

  // A game can go on for long after its first 32768, and is many times slower without the table.
  const auto tabled = [](const std::string& row) {
    const auto state = twenty48::Game<4>().parse(row + "/0 0 0 0/0 0 0 0/0 0 0 0");
    return twenty48::Evaluation<4>::tabled(state.board);
  };
  CHECK(tabled("32768 16384 16384 0"));
  CHECK_FALSE(tabled("32768 32768 0 0"));
  CHECK_FALSE(tabled("65536 32768 0 0"));
}

TEST_CASE("the Take It Easy heuristic lies between the points made and the most possible") {
  const take_it_easy::Game game;
  for (const auto& state : random_states(game, 400)) {
    int made = 0;
    for (int line = 0; line < take_it_easy::kLines; ++line) {
      made += take_it_easy::line_points(state.board, line);
    }
    const float points = take_it_easy::Evaluation(state.board, {}).points();
    CHECK(points >= made);
    CHECK(points <= (game.legal(state) == 0 ? made : 307));
  }
}

}  // namespace chancezero::tests

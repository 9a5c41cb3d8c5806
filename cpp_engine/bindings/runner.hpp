// One game's runner in Python.
#pragma once

#include <pybind11/gil_safe_call_once.h>

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "bindings/arrays.hpp"
#include "bindings/models.hpp"
#include "search/classic_tree.hpp"
#include "search/episode.hpp"
#include "search/runner.hpp"

namespace chancezero::bindings {

// A runner works without the GIL, so a second thread is turned away rather than let in.
template <Game G, class SearchTree>
class GuardedRunner {
 public:
  class Use {
   public:
    explicit Use(GuardedRunner& guarded) : guarded_(guarded) {
      if (guarded.busy_.exchange(true)) throw std::runtime_error("another thread has this runner");
    }
    Use(const Use&) = delete;
    Use& operator=(const Use&) = delete;
    ~Use() { guarded_.busy_ = false; }
    Runner<G, SearchTree>* operator->() const { return &guarded_.runner_; }

   private:
    GuardedRunner& guarded_;
  };

  GuardedRunner(const G& game, const SearchOptions& options, const Workload& workload)
      : runner_(game, options, workload) {}

  Use use() { return Use(*this); }

 private:
  Runner<G, SearchTree> runner_;
  std::atomic<bool> busy_ = false;
};

template <Game G>
py::object make_runner(const G& game, const SearchOptions& options, std::uint64_t seed, int slots,
                       std::uint64_t first_game, std::uint64_t games, int chunk, bool keep_actions,
                       float restart_share, bool whole_games, int stagger, int lives,
                       float noisy_share, float random_moves) {
  const Workload workload{.seed = seed,
                          .first_game = first_game,
                          .games = games,
                          .slots = slots,
                          .chunk = chunk,
                          .keep_actions = keep_actions,
                          .restarts = {restart_share, lives},
                          .whole_games = whole_games,
                          .stagger = stagger,
                          .noise = {noisy_share, random_moves}};
  if (options.tree.classic) {
    return py::cast(std::make_unique<GuardedRunner<G, ClassicTree<G>>>(game, options, workload));
  }
  return py::cast(std::make_unique<GuardedRunner<G, Tree<G>>>(game, options, workload));
}

template <Game G>
std::string state_format(const G& game) {
  return several_of(bytes_of<typename G::State>(game), "u1");
}

template <Game G>
py::dtype position_type(const G& game) {
  using Record = Position<G>;
  const std::string per_action = several_of(action_count(game), "f4");
  return RecordType()
      .field("state", offsetof(Record, state), state_format(game))
      .field("q", offsetof(Record, q), per_action)
      .field("visits", offsetof(Record, visits), per_action)
      .field("reward", offsetof(Record, reward), "f4")
      .field("action", offsetof(Record, action), "u1")
      .field("full", offsetof(Record, full), "?")
      .field("last", offsetof(Record, last), "?")
      .field("all_draws", offsetof(Record, all_draws), "?")
      .template of<Record>();
}

template <Game G, class SearchTree>
py::array take_trajectories(GuardedRunner<G, SearchTree>& guarded) {
  // NumPy takes as long to read the type as the runner does to play a few hundred moves.
  static py::gil_safe_call_once_and_store<py::dtype> stored;
  const auto runner = guarded.use();
  const auto describe = [&] { return position_type(runner->game()); };
  const py::dtype type =
      InPython<G> ? describe() : stored.call_once_and_store_result(describe).get_stored();
  const auto positions = runner->take_trajectories();
  const bool in_one = runner->workload().whole_games && !positions.empty();
  const py::ssize_t length =
      in_one ? std::ssize(positions) : py::ssize_t{runner->workload().chunk} + 1;
  return compact<G>({type, std::vector{std::ssize(positions) / length, length}, positions.data()});
}

// The results as records, and the actions.
inline py::tuple played_arrays(const Played& played) {
  const auto results = RecordType()
                           .field("index", offsetof(GameResult, index), "u8")
                           .field("score", offsetof(GameResult, score), "f8")
                           .field("moves", offsetof(GameResult, moves), "u4")
                           .field("milestones", offsetof(GameResult, milestones), "u4")
                           .field("evaluations", offsetof(GameResult, evaluations), "u8")
                           .array_of(played.results);
  return py::make_tuple(results, array_of(played.actions));
}

template <Game G, class SearchTree>
py::array unfinished_games(GuardedRunner<G, SearchTree>& guarded) {
  using Record = UnfinishedGame<G>;
  const auto runner = guarded.use();
  const G& game = runner->game();
  return compact<G>(RecordType()
                        .field("state", offsetof(Record, state), state_format(game))
                        .field("index", offsetof(Record, index), "u8")
                        .field("score", offsetof(Record, score), "f8")
                        .field("moves", offsetof(Record, moves), "u4")
                        .field("restarted", offsetof(Record, restarted), "?")
                        .array_of(runner->unfinished_games()));
}

template <Game G, class SearchTree>
void continue_games(GuardedRunner<G, SearchTree>& guarded, const Array<std::uint8_t>& packed,
                    const Array<double>& scores, const Array<std::uint32_t>& moves,
                    const Array<bool>& restarted) {
  const auto runner = guarded.use();
  const auto states = unpack<typename G::State>(runner->game(), packed);
  require_size(scores, "scores", states.size());
  require_size(moves, "moves", states.size());
  require_size(restarted, "restarted", states.size());
  // NumPy's true is any byte but 0.
  const auto* flags = reinterpret_cast<const std::uint8_t*>(restarted.data());
  std::vector<UnfinishedGame<G>> games;
  games.reserve(states.size());
  for (std::size_t row = 0; row < states.size(); ++row) {
    games.push_back({states[row], 0, scores.data()[row], moves.data()[row], flags[row] != 0});
  }
  runner->continue_games(games);
}

template <Game G, class SearchTree>
void bind_runner_type(py::module_& scope, const char* name) {
  using Guarded = GuardedRunner<G, SearchTree>;
  py::class_<Guarded> type(scope, name);
  type.def("set_options", [](Guarded& guarded, const SearchOptions& options) {
    guarded.use()->set_options(options);
  });
  type.def("ask", [](Guarded& guarded) {
    const auto runner = guarded.use();
    return pack_states(runner->game(), runner->ask());
  });
  type.def("tell", [](Guarded& guarded, const Array<float>& q, const Array<float>& prior) {
    const auto runner = guarded.use();
    const auto leaves = std::ssize(runner->ask());
    const auto q_values = action_values(runner->game(), q, "q", leaves);
    const auto prior_values = action_values(runner->game(), prior, "prior", leaves);
    [[maybe_unused]] const Unlocked<G> unlocked;
    runner->tell(q_values, prior_values);
  });
  type.def("full_roots", [](Guarded& guarded) { return array_of(guarded.use()->full_roots()); });
  type.def("impose", [](Guarded& guarded, const Array<std::uint8_t>& moves) {
    guarded.use()->impose(std::span(moves.data(), moves.size()));
  });
  type.def("run", [](Guarded& guarded, const NativeModel<G>& native, std::uint64_t rounds) {
    const auto runner = guarded.use();
    [[maybe_unused]] const Unlocked<G> unlocked;
    runner->run(*native.model, rounds);
  });
  type.def("take_trajectories", take_trajectories<G, SearchTree>);
  type.def("take_played",
           [](Guarded& guarded) { return played_arrays(guarded.use()->take_played()); });
  type.def("unfinished_games", unfinished_games<G, SearchTree>);
  type.def("continue_games", continue_games<G, SearchTree>);
  type.def_property_readonly("counters",
                             [](Guarded& guarded) { return guarded.use()->counters(); });
  type.def_property_readonly("playing", [](Guarded& guarded) { return guarded.use()->playing(); });
}

template <Game G>
void bind_runner(py::module_& scope, py::class_<G>& game_type) {
  game_type.def("runner", make_runner<G>, py::arg("options"), py::kw_only(), py::arg("seed"),
                py::arg("slots"), py::arg("first_game") = 0, py::arg("games") = Workload{}.games,
                py::arg("chunk") = 0, py::arg("keep_actions") = false, py::arg("restart_share") = 0,
                py::arg("whole_games") = false, py::arg("stagger") = 0, py::arg("lives") = 0,
                py::arg("noisy_share") = 0, py::arg("random_moves") = 0);
  bind_runner_type<G, Tree<G>>(scope, "Runner");
  bind_runner_type<G, ClassicTree<G>>(scope, "ClassicRunner");
}

}  // namespace chancezero::bindings

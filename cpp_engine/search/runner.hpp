// Plays many games at once, each in a slot with its own tree. The runner never calls a net: `ask`
// gives the leaves of every game in flight, and `tell` takes their values.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

#include "games/game.hpp"
#include "search/endgame.hpp"
#include "search/episode.hpp"
#include "search/leaves.hpp"
#include "search/model.hpp"
#include "search/restarts.hpp"
#include "search/runner_options.hpp"
#include "search/tree.hpp"
#include "search/values.hpp"

namespace chancezero {

// One move played.
template <Game G>
struct Position {
  G::State state;
  std::array<float, G::kActions> q;  // after the search; kIllegal for an illegal action
  std::array<float, G::kActions> visits;
  float reward;
  std::uint8_t action;
  bool full;       // it had a full search
  bool last;       // the game ended with it
  bool all_draws;  // the q of the move played is the mean over its whole draw
};

// A game in flight, as a checkpoint keeps it.
template <Game G>
struct UnfinishedGame {
  G::State state;
  std::uint64_t index;
  double score;
  std::uint32_t moves;
  bool restarted;  // so it does not count as a whole game
};

struct Counters {
  std::uint64_t positions = 0;
  std::uint64_t simulations = 0;
  std::uint64_t leaves = 0;  // simulations that needed the model
};

template <Game G, class SearchTree = Tree<G>>
class Runner {
 public:
  using State = G::State;

  Runner(const G& game, const SearchOptions& options, const Workload& workload)
      : game_(game), workload_(workload) {
    set_options(options);
    if (workload.slots < 1 || workload.chunk < 0 || workload.stagger < 0) {
      throw std::invalid_argument(
          "a runner needs at least one slot, and a chunk and stagger of 0 or more");
    }
    slots_.resize(std::min<std::uint64_t>(workload.slots, workload.games));
    for (std::size_t row = 0; row < slots_.size(); ++row) {
      Slot& slot = slots_[row];
      slot.delay = static_cast<int>(row * workload.stagger / slots_.size());
      const auto from_last = static_cast<float>(slots_.size() - row);
      slot.noisy = !workload.whole_games && from_last <= workload.noise.share * slots_.size();
      if (workload.chunk > 0) slot.trajectory.reserve(workload.chunk + 1);
      start_game(slot);
    }
    list_leaves();
  }

  // A move that is being searched keeps the number of simulations that it began with.
  void set_options(const SearchOptions& options) {
    options.check();
    if (options.tree.classic != SearchTree::kClassic) {
      throw std::invalid_argument("a runner cannot change its kind of tree");
    }
    options_ = options;
  }

  // Slot after slot. Empty only once every game is over.
  [[nodiscard]] std::span<const State> ask() const { return leaves_; }

  // `q` and `prior` are [leaves, actions], and finite.
  void tell(std::span<const float> q, std::span<const float> prior) {
    if (q.size() != leaves_.size() * G::kActions || prior.size() != q.size()) {
      throw std::invalid_argument("q and prior need one row for each leaf asked");
    }
    // A user's game can throw in the middle of a round.
    if (std::exchange(in_round_, true)) throw std::runtime_error("an error has ended this runner");
    counters_.leaves += leaves_.size();
    leaves_.clear();
    std::size_t playing = 0;
    for (std::size_t row = 0; row < slots_.size(); ++row) {
      if (row + kPrefetchDistance < slots_.size()) prefetch(slots_[row + kPrefetchDistance]);
      Slot& slot = slots_[row];
      if (slot.delay > 0) {
        --slot.delay;
      } else {
        if (options_.choice != Choice::kRandom) slot.episode.count_evaluations(slot.tree.waiting());
        expand_leaves(slot.tree, q, prior, options_.tree);
        if (!advance(slot)) continue;
      }
      if (slot.delay == 0) slot.tree.list_leaves(leaves_);
      if (playing != row) slots_[playing] = std::move(slot);
      ++playing;
    }
    slots_.resize(playing);
    in_round_ = false;
    if (leaves_.empty() && playing > 0) {
      slots_.front().delay = 0;
      list_leaves();
    }
  }

  // For a search outside the runner: the rows of `ask` that are the roots of full searches.
  [[nodiscard]] std::vector<std::int64_t> full_roots() const {
    std::vector<std::int64_t> rows;
    std::int64_t row = 0;
    for (const Slot& slot : slots_) {
      if (at_full_root(slot)) rows.push_back(row);
      if (slot.delay == 0) row += slot.tree.waiting();
    }
    return rows;
  }

  // That search's move for each of them. The next `tell` plays these with no search of its own, and
  // records their rows of `q` as the search's values and those of `prior` as its visits.
  void impose(std::span<const std::uint8_t> moves) {
    if (moves.size() != full_roots().size()) throw std::invalid_argument("each root needs a move");
    auto move = moves.begin();
    for (Slot& slot : slots_) {
      if (!at_full_root(slot)) continue;
      if (*move >= G::kActions || !has_bit(slot.episode.legal(), *move)) {
        throw std::invalid_argument("a root's move is not legal");
      }
      slot.imposed = *move++;
    }
  }

  // Up to `rounds` of ask and tell with a native model.
  void run(const Model<G>& model, std::uint64_t rounds) {
    std::vector<float> q;
    std::vector<float> prior;
    options_.tree.ranks = model.traits().ranks;
    for (; rounds > 0 && !leaves_.empty(); --rounds) {
      if (model.traits().has_stand_ins) replace_new_roots(model);
      q.resize(leaves_.size() * G::kActions);
      prior.resize(q.size());
      model.evaluate(leaves_, q, prior);
      tell(q, prior);
    }
  }

  // [trajectories, chunk + 1]. A trajectory is one slot's consecutive positions, across the ends
  // of games. Its extra position, there to bootstrap from, also begins the slot's next one.
  // With `whole_games`, it is the games that have ended, one after the other.
  std::vector<Position<G>> take_trajectories() { return std::exchange(trajectories_, {}); }
  Played take_played() { return std::exchange(played_, {}); }

  [[nodiscard]] std::vector<UnfinishedGame<G>> unfinished_games() const {
    std::vector<UnfinishedGame<G>> games;
    games.reserve(slots_.size());
    for (const Slot& slot : slots_) {
      const GameResult& result = slot.episode.result();
      games.push_back({slot.episode.state(), result.index, result.score, result.moves,
                       slot.bookmark.restarted()});
    }
    return games;
  }

  // The first slots go on from these at once, under their own indices. A leaf already asked for is
  // void.
  void continue_games(std::span<const UnfinishedGame<G>> games) {
    const auto over = [&](const auto& game) { return game_.legal(game.state) == 0; };
    if (games.size() > slots_.size() || std::ranges::any_of(games, over)) {
      throw std::invalid_argument("each game to continue needs a slot and a legal move");
    }
    for (std::size_t row = 0; row < games.size(); ++row) {
      Slot& slot = slots_[row];
      slot.episode.jump(game_, games[row].state, games[row].score, games[row].moves);
      slot.bookmark = {games[row].moves, games[row].restarted};
      slot.delay = 0;
      slot.trajectory.clear();
      start_move(slot);
    }
    list_leaves();
  }

  [[nodiscard]] std::size_t playing() const { return slots_.size(); }
  [[nodiscard]] const G& game() const { return game_; }
  [[nodiscard]] const Counters& counters() const { return counters_; }
  [[nodiscard]] const Workload& workload() const { return workload_; }

 private:
  struct Slot {
    SearchTree tree;
    Episode<G> episode;
    Bookmark<G> bookmark;
    int simulations = 0;
    int delay = 0;  // rounds until its first game begins
    bool noisy = false;
    bool full = false;
    Action whole = -1;  // the move whose whole draw is seen, by `all_draws`
    Action imposed = -1;
    std::vector<Position<G>> trajectory;
  };

  // Thousands of slots do not fit in cache, and each one's tree and trajectory lie elsewhere.
  static constexpr std::size_t kPrefetchDistance = 6;

  [[gnu::always_inline]] static void prefetch(const Slot& slot) {
    const auto& root = slot.tree.root();
    __builtin_prefetch(&root);
    __builtin_prefetch(&root.state);
    __builtin_prefetch(&root.sibling);
    const auto& moves = slot.trajectory;
    if (moves.size() == moves.capacity()) return;
    const Position<G>* next = moves.data() + moves.size();
    __builtin_prefetch(next);
    __builtin_prefetch(&next->last);
  }

  static bool at_full_root(const Slot& slot) {
    return slot.delay == 0 && slot.full && slot.tree.simulations() == 1;
  }

  void list_leaves() {
    leaves_.clear();
    for (const Slot& slot : slots_) {
      if (slot.delay == 0) slot.tree.list_leaves(leaves_);
    }
  }

  void replace_new_roots(const Model<G>& model) {
    for (Slot& slot : slots_) {
      if (slot.tree.simulations() > 1) continue;
      slot.tree.reset(model.stand_in(slot.episode.state()), slot.episode.legal());
    }
    list_leaves();
  }

  void start_game(Slot& slot) {
    slot.episode = Episode<G>(game_, workload_.seed, workload_.first_game + started_++,
                              workload_.keep_actions);
    const auto place = slot.bookmark.take(workload_.restarts, slot.episode.search_rng());
    if (place) slot.episode.jump(game_, place->state, place->score, place->moves);
    if (slot.noisy) slot.bookmark.leave_out();
    start_move(slot);
  }

  [[nodiscard]] bool in_endgame([[maybe_unused]] const State& state) const {
    if constexpr (CountsMoves<G>) return game_.moves_left(state) <= options_.endgame;
    return false;
  }

  void start_move(Slot& slot) {
    Episode<G>& episode = slot.episode;
    const GameResult& so_far = episode.result();
    slot.bookmark.offer(workload_.restarts, {episode.state(), so_far.score, so_far.moves},
                        episode.search_rng());
    slot.whole = slot.imposed = -1;
    const bool settled = !several(episode.legal()) || in_endgame(episode.state());
    slot.full = !settled && episode.search_rng().uniform() < options_.full_share;
    slot.simulations = slot.full ? options_.simulations : options_.cheap_simulations;
    if (settled) slot.simulations = 1;
    slot.tree.reset(episode.state(), episode.legal());
  }

  // Searches and plays on until the slot has a leaf, or no game left to play.
  bool advance(Slot& slot) {
    if (slot.imposed >= 0) return play_move(slot);
    Rng& rng = slot.episode.search_rng();
    if (slot.full && options_.noise_share > 0 && slot.tree.simulations() == 1) {
      slot.tree.add_noise(options_.noise_alpha, options_.noise_share, rng);
    }
    if (options_.all_draws > 0 && slot.simulations == 1) plan_all_draws(slot);
    TreePolicy policy = options_.tree;
    if (slot.whole >= 0) policy.exploration = 0;
    find_leaves(slot.tree, game_, policy, slot.simulations, options_.leaves, rng);
    if (slot.tree.waiting() > 0) return true;
    if constexpr (CountsMoves<G>) {
      const State& state = slot.episode.state();
      if (in_endgame(state)) slot.tree.revalue_root(solve(game_, state));
    }
    return play_move(slot);
  }

  void plan_all_draws(Slot& slot) const {
    const Action best = lowest_bit(slot.tree.best_moves());
    const int outcomes =
        game_.outcomes(game_.apply(slot.tree.root().state, best).afterstate).size();
    if (outcomes > options_.all_draws) return;
    slot.whole = best;
    slot.simulations += outcomes;
  }

  bool play_move(Slot& slot) {
    const auto& root = slot.tree.root();
    const bool imposed = slot.imposed >= 0;
    const Action action = imposed ? slot.imposed : choose(slot.tree, slot.episode.search_rng());
    const float reward = slot.episode.play(game_, action);
    counters_.positions += 1;
    counters_.simulations += slot.simulations;
    if (workload_.chunk > 0 || workload_.whole_games) {
      record(slot, {.state = root.state,
                    .q = root.q,
                    .visits = imposed ? root.prior : root.visits,
                    .reward = reward,
                    .action = static_cast<std::uint8_t>(action),
                    .full = slot.full,
                    .last = slot.episode.legal() == 0,
                    .all_draws = action == slot.whole});
    }
    if (slot.episode.legal() != 0) {
      start_move(slot);
      return true;
    }
    if (!slot.bookmark.restarted()) played_.add(slot.episode);
    if (started_ == workload_.games) return false;
    start_game(slot);
    return true;
  }

  Action choose(const SearchTree& tree, Rng& rng) const {
    const auto& root = tree.root();
    Mask<G> candidates = root.legal;
    if (options_.choice == Choice::kBestPrior) {
      candidates = leaders(masked(std::span(root.prior), root.legal), root.legal);
    } else if (options_.choice == Choice::kBestValue) {
      candidates =
          options_.temperature > 0 ? leaders(perturbed(root, rng), root.legal) : tree.best_moves();
    }
    if (!several(candidates)) return lowest_bit(candidates);
    return any_action(candidates, rng);
  }

  // With Gumbel noise added, the best q is a sample of the softmax.
  std::array<float, G::kActions> perturbed(const SearchTree::Decision& root, Rng& rng) const {
    std::array<float, G::kActions> q = root.q;
    for_each_action(root.legal, [&](Action action) {
      q[action] -= options_.temperature * static_cast<float>(std::log(-std::log(rng.uniform())));
    });
    return q;
  }

  void record(Slot& slot, const Position<G>& position) {
    slot.trajectory.push_back(position);
    const bool whole = workload_.whole_games;
    if (whole ? !position.last : std::ssize(slot.trajectory) <= workload_.chunk) return;
    trajectories_.insert(trajectories_.end(), slot.trajectory.begin(), slot.trajectory.end());
    slot.trajectory.assign(whole ? 0 : 1, position);
    // A game that a checkpoint brought to this slot may be one that counts.
    if (slot.noisy && slot.bookmark.restarted()) play_at_random(slot);
  }

  // Between two trajectories and unrecorded, so that every target is still that of chosen moves.
  void play_at_random(Slot& slot) {
    Episode<G>& episode = slot.episode;
    for (int turn = 0; turn < workload_.chunk; ++turn) {
      if (episode.search_rng().uniform() >= workload_.noise.moves) continue;
      slot.trajectory.clear();  // at a game's end too, or ends would be learned more than others
      if (episode.legal() == 0) return;
      episode.play(game_, any_action(episode.legal(), episode.search_rng()));
    }
  }

  G game_;
  SearchOptions options_;
  Workload workload_;
  std::uint64_t started_ = 0;
  bool in_round_ = false;
  std::vector<Slot> slots_;
  std::vector<State> leaves_;
  std::vector<Position<G>> trajectories_;
  Played played_;
  Counters counters_;
};

}  // namespace chancezero

// The rules over whole batches of states, for learning and for studying finished games.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include "bindings/arrays.hpp"
#include "games/game.hpp"
#include "games/tokens.hpp"
#include "search/episode.hpp"
#include "search/values.hpp"

namespace chancezero::bindings {

using Wanted = std::optional<Array<bool>>;  // [states, actions]; none means every move

template <Game G>
std::vector<Mask<G>> masks_of(const G& game, const Wanted& wanted, std::size_t states) {
  if (!wanted) return {std::vector(states, all_actions<G>())};
  // Read as bytes, since NumPy lets a bool hold any of them.
  const auto* flags = reinterpret_cast<const std::uint8_t*>(
      matrix(*wanted, "wanted", states, action_count(game)).data);
  std::vector<Mask<G>> masks(states);
  for (Mask<G>& mask : masks) {
    for (Action action = 0; action < action_count(game); ++action) {
      add_bit(mask, action, *flags++ != 0);
    }
  }
  return masks;
}

template <Game G>
Array<bool> flags_of(const G& game, const std::vector<Mask<G>>& masks) {
  auto array = new_matrix<bool>(masks.size(), action_count(game));
  bool* flags = array.mutable_data();
  for (const Mask<G>& mask : masks) {
    for (Action action = 0; action < action_count(game); ++action) *flags++ = has_bit(mask, action);
  }
  return array;
}

template <Game G>
void require_legal(const G& game, const typename G::State& state, Action action) {
  if (action >= 0 && action < G::kActions && has_bit(game.legal(state), action)) return;
  if constexpr (requires { G::why_illegal(action); }) {
    if (action >= 0 && action < G::kActions) throw std::invalid_argument(G::why_illegal(action));
  }
  throw std::invalid_argument("the rules forbid it");
}

template <Game G>
Array<bool> legal_moves(const G& game, const Array<std::uint8_t>& packed) {
  std::vector<Mask<G>> masks;
  for (const auto& state : unpack<typename G::State>(game, packed)) {
    masks.push_back(game.legal(state));
  }
  return flags_of(game, masks);
}

// For each legal move that is wanted: `width` of T that describe(afterstate, row) fills, the
// reward, and the move's place in [states * actions].
template <class T, Game G>
py::tuple describe_moves(const G& game, const Array<std::uint8_t>& packed, const Wanted& wanted,
                         std::size_t width, auto describe) {
  const auto states = unpack<typename G::State>(game, packed);
  auto masks = masks_of(game, wanted, states.size());
  py::ssize_t count = 0;
  for (std::size_t row = 0; row < states.size(); ++row) {
    count += count_bits(masks[row] &= game.legal(states[row]));
  }
  auto descriptions = new_matrix<T>(count, width);
  Array<float> rewards(count);
  Array<std::int64_t> places(count);
  T* description = descriptions.mutable_data();
  float* reward = rewards.mutable_data();
  std::int64_t* place = places.mutable_data();
  {
    [[maybe_unused]] const Unlocked<G> unlocked;
    for (std::size_t row = 0; row < states.size(); ++row) {
      for_each_move(game, states[row], masks[row], [&](Action action, const auto& move) {
        describe(move.afterstate, std::exchange(description, description + width));
        *reward++ = move.reward;
        *place++ = static_cast<std::int64_t>((row * action_count(game)) + action);
      });
    }
  }
  return py::make_tuple(descriptions, rewards, places);
}

template <Game G, class Features = PlainFeatures<G>>
py::tuple encode_moves(const G& game, const Array<std::uint8_t>& packed, const Wanted& wanted) {
  if constexpr (InPython<G>) {
    return describe_moves<float>(game, packed, wanted, game.python().features,
                                 [&](const auto& after, float* row) { game.encode(after, row); });
  } else {
    using Row = std::span<Feature, Features::kActive>;
    return describe_moves<Feature>(game, packed, wanted, Row::extent,
                                   [&](const auto& after, Feature* row) {
                                     Features::encode(game, after, Row(row, Row::extent));
                                   });
  }
}

template <Game G>
py::tuple afterstates(const G& game, const Array<std::uint8_t>& packed) {
  const std::size_t bytes = bytes_of<typename G::Afterstate>(game);
  return describe_moves<std::uint8_t>(
      game, packed, {}, bytes,
      [&](const auto& after, std::uint8_t* row) { std::memcpy(row, &after, bytes); });
}

// What can follow each state's action: every outcome, or `draws` samples of equal weight.
template <Game G>
py::tuple successors(const G& game, const Array<std::uint8_t>& packed,
                     const Array<std::uint8_t>& actions, std::uint8_t draws, std::uint64_t seed,
                     const std::optional<Array<std::uint64_t>>& seeds) {
  const auto states = unpack<typename G::State>(game, packed);
  require_size(actions, "actions", states.size());
  if (seeds) require_size(*seeds, "seeds", states.size());
  std::vector<typename G::State> next;
  std::vector<std::int64_t> parents;
  std::vector<double> probabilities;
  Rng rng(seed);
  for (std::size_t row = 0; row < states.size(); ++row) {
    if (seeds) rng = Rng(seeds->data()[row]);
    const Action action = actions.data()[row];
    require_legal(game, states[row], action);
    const auto afterstate = game.apply(states[row], action).afterstate;
    if (draws > 0) {
      for (int left = draws; left > 0; --left) next.push_back(game.draw(afterstate, rng));
      probabilities.resize(next.size(), 1.0 / draws);
    } else {
      const auto outcomes = outcomes_of(game, afterstate, sample_seed<G>(rng));
      for (int index = 0; index < outcomes.size(); ++index) {
        next.push_back(outcomes.state(index));
        probabilities.push_back(outcomes.probability(index));
      }
    }
    parents.resize(next.size(), static_cast<std::int64_t>(row));
  }
  return py::make_tuple(pack_states(game, next), array_of(parents), array_of(probabilities));
}

// The states of game `index`, from the first to the one after the last action, and the rewards.
template <Game G>
py::tuple replay(const G& game, std::uint64_t seed, std::uint64_t index,
                 const Array<std::uint8_t>& actions) {
  Episode<G> episode(game, seed, index, false);
  std::vector states{episode.state()};
  std::vector<float> rewards;
  for (const Action action : std::span(actions.data(), actions.size())) {
    require_legal(game, episode.state(), action);
    rewards.push_back(episode.play(game, action));
    states.push_back(episode.state());
  }
  return py::make_tuple(pack_states(game, states), array_of(rewards));
}

template <TokenGame G>
py::tuple encode_tokens(const G& game, const Array<std::uint8_t>& packed, const Wanted& wanted) {
  using Row = std::array<Token<G::kTokenFeatures>, G::kTokens>;
  return describe_moves<Feature>(game, packed, wanted, sizeof(Row) / sizeof(Feature),
                                 [&](const auto& after, auto* row) {
                                   game.encode_tokens(after, *reinterpret_cast<Row*>(row));
                                 });
}

template <TokenGame G>
Array<std::uint8_t> claims(const G& game, const Array<std::uint8_t>& packed) {
  std::vector<std::array<std::uint8_t, G::kMoveClaims>> backed;
  for (const auto& state : unpack<typename G::State>(game, packed)) {
    for (Action action = 0; action < G::kActions; ++action) {
      backed.push_back(game.claims(state, action));
    }
  }
  return pack<std::array<std::uint8_t, G::kMoveClaims>>(backed);
}

// Each state's `keep` legal moves whose claims score most, by row `parents[state]` of `scores`,
// less any that trail the best by more than `margin`.
template <TokenGame G>
Array<bool> shortlist(const G& game, const Array<std::uint8_t>& packed,
                      const Array<std::int64_t>& parents, const Array<float>& scores, int keep,
                      float margin) {
  const auto states = unpack<typename G::State>(game, packed);
  require_size(parents, "parents", states.size());
  const auto table = matrix(scores, "scores", kAnySize, G::kTokens * kClaims);
  std::vector<Mask<G>> masks(states.size());
  for (std::size_t row = 0; row < states.size(); ++row) {
    const std::int64_t parent = parents.data()[row];
    if (parent < 0 || parent >= table.rows) throw std::invalid_argument("a parent has no scores");
    Mask<G> rest = game.legal(states[row]);
    std::array<float, G::kActions> totals{};
    for_each_action(rest, [&](Action action) {
      for (const int claim : game.claims(states[row], action)) {
        totals[action] += table.row(parent)[claim];
      }
    });
    float lowest = kIllegal;
    for (int kept = 0; kept < keep && rest != 0; ++kept, rest &= ~masks[row]) {
      Action best = lowest_bit(rest);
      for_each_action(rest,
                      [&](Action action) { best = totals[action] > totals[best] ? action : best; });
      if (totals[best] < lowest) break;
      lowest = std::max(lowest, totals[best] - margin);
      add_bit(masks[row], best);
    }
  }
  return flags_of(game, masks);
}

template <HasGrid G>
Array<std::uint8_t> cells(const G& game, const Array<std::uint8_t>& packed) {
  using Grid = decltype(game.cells({}));
  std::vector<Grid> grids;
  for (const auto& state : unpack<typename G::State>(game, packed)) {
    grids.push_back(game.cells(state));
  }
  return pack<Grid>(grids);
}

template <Game G>
void bind_moves(py::class_<G>& type) {
  const auto wanted = py::arg("wanted") = py::none();
  type.def("legal_moves", legal_moves<G>);
  type.def("encode_moves", encode_moves<G>, py::arg("states"), wanted);
  type.def("afterstates", afterstates<G>);
  type.def("successors", successors<G>, py::arg("states"), py::arg("actions"), py::arg("draws") = 0,
           py::arg("seed") = 0, py::arg("seeds") = py::none());
  type.def("replay", replay<G>);
  type.attr("side") = 0;
  type.attr("cell_kinds") = 0;
  if constexpr (HasGrid<G>) {
    type.attr("side") = G::kSide;
    type.attr("cell_kinds") = G::kCellKinds;
    type.def("cells", cells<G>);
  }
  type.attr("tokens") = 0;
  type.attr("token_rows") = 0;
  if constexpr (TokenGame<G>) {
    type.attr("tokens") = G::kTokens;
    type.attr("token_rows") = G::kTokenRows;
    type.def("encode_tokens", encode_tokens<G>, py::arg("states"), wanted);
    type.def("claims", claims<G>);
    type.def("shortlist", shortlist<G>);
  }
}

}  // namespace chancezero::bindings

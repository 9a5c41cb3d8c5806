// One game's class in Python.
#pragma once

#include <bitset>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string>
#include <utility>

#include "bindings/arrays.hpp"
#include "bindings/models.hpp"
#include "bindings/moves.hpp"
#include "bindings/runner.hpp"
#include "bindings/searches.hpp"
#include "games/game.hpp"

namespace chancezero::bindings {

inline py::object as_number(ActionMask mask) { return py::int_(mask); }

template <std::size_t Actions>
py::object as_number(const std::bitset<Actions>& mask) {
  return py::type::of(py::int_())(mask.to_string(), 2);
}

template <Game G>
void bind_rules(py::class_<G>& type) {
  using State = G::State;
  using Afterstate = G::Afterstate;
  type.def("start", [](const G& game, std::uint64_t seed) {
    Rng rng(seed);
    return pack_one(game, game.start(rng));
  });
  type.def("parse",
           [](const G& game, const std::string& text) { return pack_one(game, game.parse(text)); });
  type.def("format_state", [](const G& game, const py::bytes& state) {
    return game.format(unpack_one<State>(game, state));
  });
  type.def("format_afterstate", [](const G& game, const py::bytes& afterstate) {
    return game.format(unpack_one<Afterstate>(game, afterstate));
  });
  type.def("legal", [](const G& game, const py::bytes& state) {
    return as_number(game.legal(unpack_one<State>(game, state)));
  });
  type.def("apply", [](const G& game, const py::bytes& packed, Action action) {
    const auto state = unpack_one<State>(game, packed);
    require_legal(game, state, action);
    const auto move = game.apply(state, action);
    return std::pair(pack_one(game, move.afterstate), move.reward);
  });
  type.def("outcomes", [](const G& game, const py::bytes& afterstate) {
    const auto outcomes = game.outcomes(unpack_one<Afterstate>(game, afterstate));
    py::list result;
    for (int index = 0; index < outcomes.size(); ++index) {
      result.append(
          py::make_tuple(pack_one(game, outcomes.state(index)), outcomes.probability(index)));
    }
    return result;
  });
  type.def("draw", [](const G& game, const py::bytes& afterstate, std::uint64_t seed) {
    Rng rng(seed);
    return pack_one(game, game.draw(unpack_one<Afterstate>(game, afterstate), rng));
  });
}

template <Game G>
G make_game(const RuleValues& rules) {
  if constexpr (std::constructible_from<G, RuleValues>) {
    return G(rules);
  } else {
    if (rules.empty()) return G();
    throw std::invalid_argument(G::name() + " has no rule options. Leave out rules." +
                                rules.begin()->first + ".");
  }
}

template <Game G>
void bind_facts(py::class_<G>& type) {
  type.attr("name") = G::name();
  type.attr("description") = G::description();
  type.attr("action_names") = G::action_names();
  type.attr("milestone_kind") = G::milestone_kind();
  type.attr("milestone_names") = G::milestone_names();
  type.attr("lists_outcomes") = !MaySample<G>;
  type.attr("feature_shape") = py::tuple();
  if constexpr (HasFeatures<G>) {
    type.attr("features") = G::kFeatures;
    type.attr("active_features") = G::kActiveFeatures;
  }
  type.attr("value_scale") = G::kValueScale;
  type.attr("blank_features") = 0;
  type.attr("length") = 0;
  if constexpr (HasBlankFeatures<G>) type.attr("blank_features") = G::kBlankFeatures;
  if constexpr (CountsMoves<G>) {
    Rng rng;
    type.attr("length") = G().moves_left(G().start(rng));
  }
}

// An instance can have facts of its own, such as a name or a value scale.
template <Game G>
py::class_<G> bind_game(py::module_& scope) {
  py::class_<G> type(scope, "Game", py::dynamic_attr());
  if constexpr (InPython<G>) {
    type.def(py::init<const py::object&>());
  } else {
    type.def(py::init(&make_game<G>), py::arg("rules") = RuleValues());
  }
  bind_facts(type);
  bind_rules(type);
  bind_moves(type);
  bind_models(scope, type);
  bind_runner(scope, type);
  bind_searches(type);
  return type;
}

template <Game G>
void bind_built_in(py::module_& module, py::dict& games) {
  py::module_ scope = module.def_submodule(G::name().c_str());
  games[py::str(G::name())] = bind_game<G>(scope);
}

}  // namespace chancezero::bindings

// A game whose rules are Python's functions of packed positions, so that every search can play it.
// src/chancezero/games/python.py makes those functions, and checks their answers.
#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "games/game.hpp"

namespace chancezero::bindings {

namespace py = pybind11;

struct PythonRules {
  explicit PythonRules(const py::object& rules)
      : all(rules),
        legal(rules.attr("legal")),
        apply(rules.attr("apply")),
        outcomes(rules.attr("outcomes")),
        draw(rules.attr("draw")),
        encode(rules.attr("encode")),
        actions(rules.attr("action_count").cast<int>()),
        state_bytes(rules.attr("state_bytes").cast<int>()),
        features(rules.attr("features").cast<int>()),
        lists_outcomes(rules.attr("lists_outcomes").cast<bool>()) {}

  py::object all, legal, apply, outcomes, draw, encode;
  int actions;
  int state_bytes;
  int features;
  bool lists_outcomes;
};

// It has room for this many actions and bytes. The arrays that Python sees have only those in use.
template <int Actions, int Bytes>
class PythonGame {
  using Lock = py::gil_scoped_acquire;

  template <bool After>
  struct Position {
    std::array<char, Bytes> bytes;
    bool operator==(const Position&) const = default;
  };

 public:
  using State = Position<false>;
  using Afterstate = Position<true>;
  static constexpr int kActions = Actions;
  static constexpr float kValueScale = 0;

  struct Outcomes {
    std::string states;  // one after the other
    std::vector<double> probabilities;

    [[nodiscard]] int size() const { return static_cast<int>(probabilities.size()); }
    [[nodiscard]] double probability(int index) const { return probabilities[index]; }
    [[nodiscard]] State state(int index) const {
      const std::size_t each = states.size() / size();
      return unpacked<State>(std::string_view(states).substr(index * each, each));
    }
  };

  // Searches copy a game and drop it without the GIL.
  explicit PythonGame(const py::object& rules)
      : rules_(new PythonRules(rules), [](const PythonRules* owned) {
          const Lock locked;
          delete owned;
        }) {
    if (rules_->actions > Actions || rules_->state_bytes > Bytes) {
      throw std::invalid_argument("the game is too large for this class");
    }
  }

  [[nodiscard]] const PythonRules& python() const { return *rules_; }

  State start(Rng& rng) const {
    const Lock locked;
    return unpacked<State>(py::bytes(rules_->all.attr("start")(rng() >> 32)));
  }

  [[nodiscard]] MaskOf<Actions> legal(const State& state) const {
    const Lock locked;
    const py::bytes actions = rules_->legal(packed(state));
    MaskOf<Actions> mask = 0;
    for (const std::uint8_t action : std::string_view(actions)) add_bit(mask, action);
    return mask;
  }

  [[nodiscard]] Move<Afterstate> apply(const State& state, Action action) const {
    const Lock locked;
    const py::tuple move = rules_->apply(packed(state), action);
    return {unpacked<Afterstate>(py::bytes(move[0])), move[1].cast<float>()};
  }

  [[nodiscard]] Outcomes outcomes(const Afterstate& afterstate, std::uint64_t seed = 0) const {
    const Lock locked;
    const py::tuple found = rules_->outcomes(packed(afterstate), rules_->lists_outcomes ? 0 : seed);
    return {py::bytes(found[0]), found[1].cast<std::vector<double>>()};
  }

  State draw(const Afterstate& afterstate, Rng& rng) const {
    const Lock locked;
    return unpacked<State>(py::bytes(rules_->draw(packed(afterstate), rng())));
  }

  void encode(const Afterstate& afterstate, float* features) const {
    const Lock locked;
    const py::bytes encoded = rules_->encode(packed(afterstate));
    std::string_view(encoded).copy(reinterpret_cast<char*>(features),
                                   rules_->features * sizeof(float));
  }

  // Python refuses damaged bytes when it reads them.
  [[nodiscard]] bool valid(const auto& /*position*/) const { return true; }

  [[nodiscard]] State parse(std::string_view text) const {
    const Lock locked;
    return unpacked<State>(py::bytes(rules_->all.attr("parse")(text)));
  }

  template <bool After>
  [[nodiscard]] std::string format(const Position<After>& position) const {
    const Lock locked;
    return py::str(rules_->all.attr("format")(packed(position), After));
  }

  // Python sets the name and the actions' names on each instance.
  static std::string name() { return "this game"; }
  static std::string description() { return "A game in Python."; }
  static std::vector<std::string> action_names() { return {}; }
  static std::string milestone_kind() { return "milestone"; }
  static std::vector<std::string> milestone_names() { return {}; }
  [[nodiscard]] std::uint32_t milestones(const State& /*state*/) const { return 0; }

 private:
  [[nodiscard]] py::bytes packed(const auto& position) const {
    return {position.bytes.data(), static_cast<std::size_t>(rules_->state_bytes)};
  }

  template <class T>
  static T unpacked(std::string_view bytes) {
    T position{};
    bytes.copy(position.bytes.data(), Bytes);
    return position;
  }

  std::shared_ptr<const PythonRules> rules_;
};

}  // namespace chancezero::bindings

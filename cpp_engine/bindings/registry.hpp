// How each game's translation unit adds itself to the module.
#pragma once

#include <pybind11/pybind11.h>

#include <vector>

namespace chancezero::bindings {

// Binds a game's classes, and enters it in `games` under its name.
using GameBinder = void (*)(pybind11::module_& module, pybind11::dict& games);

std::vector<GameBinder>& game_binders();

struct Registration {
  explicit Registration(GameBinder binder) { game_binders().push_back(binder); }
};

void bind_exact(pybind11::module_& module);
void bind_mlp(pybind11::module_& module);
void bind_ntuple(const pybind11::module_& module);
void bind_python_games(pybind11::module_& module);

}  // namespace chancezero::bindings

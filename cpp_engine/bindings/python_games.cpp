// The classes for games in Python. A game takes the first that has room for it, so that a small
// one does not pay for the trees of a large one.
#include <string>

#include "bindings/game.hpp"
#include "bindings/python_game.hpp"
#include "bindings/registry.hpp"

namespace chancezero::bindings {
namespace {

template <int Actions, int Bytes>
py::tuple bind_size(py::module_& module) {
  py::module_ scope = module.def_submodule(("python" + std::to_string(Actions)).c_str());
  return py::make_tuple(Actions, Bytes, bind_game<PythonGame<Actions, Bytes>>(scope));
}

}  // namespace

void bind_python_games(py::module_& module) {
  module.attr("python_games") =
      py::make_tuple(bind_size<16, 256>(module), bind_size<kMaxActions, 2048>(module));
  module.attr("SAMPLES") = kSamples;
}

}  // namespace chancezero::bindings

// The module of a user's header, which src/chancezero/games/header.py compiles.
#pragma once

#include <exception>
#include <string>
#include <utility>

#include "bindings/game.hpp"
#include "games/defaults.hpp"

namespace chancezero::bindings {

template <Game G>
void bind_header_game(py::module_& module) {
  py::register_local_exception_translator([](std::exception_ptr thrown) {
    try {
      if (thrown) std::rethrow_exception(std::move(thrown));
    } catch (const BrokenRule& error) {
      const std::string message = std::string("the game's ") + error.what() + ". Mend its header.";
      py::set_error(py::module_::import("chancezero.errors").attr("UsageError"), message.c_str());
    }
  });
  bind_game<G>(module);
}

}  // namespace chancezero::bindings

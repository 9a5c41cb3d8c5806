// Perfect play in Python. NumPy owns a table's entries, as pairs of floats, and they are never
// copied.
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "bindings/arrays.hpp"
#include "bindings/borrowed.hpp"
#include "bindings/models.hpp"
#include "bindings/registry.hpp"
#include "exact/model.hpp"
#include "exact/solver.hpp"
#include "search/search.hpp"

namespace chancezero::bindings {
namespace {

using exact::Entry;

template <int Side>
class PinnedModel final : public exact::ExactModel<Side> {
 public:
  PinnedModel(const twenty48::Game<Side>& game, std::span<const std::uint32_t> starts,
              Borrowed entries)
      : exact::ExactModel<Side>(game, {starts, entries.as<const Entry>()}),
        entries_(std::move(entries)) {}

 private:
  Borrowed entries_;
};

template <int Side>
NativeModel<twenty48::Game<Side>> exact_model(const twenty48::Game<Side>& game,
                                              const Array<std::uint32_t>& starts,
                                              const py::buffer& entries) {
  const std::span<const std::uint32_t> layers(starts.data(), starts.size());
  return {game, std::make_unique<PinnedModel<Side>>(game, layers, Borrowed(entries, false))};
}

template <int Side>
py::tuple solve(const twenty48::Game<Side>& game, int threads, std::uint32_t most_afterstates,
                const py::function& progress) {
  check_option("threads", threads, 1, 1024);
  const auto report = [&](double share) {
    const py::gil_scoped_acquire locked;
    if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    progress(share);
  };
  auto solution = std::make_unique<exact::Solution>();
  {
    const py::gil_scoped_release unlocked;
    const exact::SolverOptions options{
        .threads = threads, .most_afterstates = most_afterstates, .progress = report};
    *solution = exact::Solver<Side>(game, exact::openings(game), options).solve();
  }
  const exact::Solution& solved = *solution;
  const py::capsule owner(solution.release(),
                          [](void* owned) { delete static_cast<exact::Solution*>(owned); });
  const Array<float> entries(2 * std::ssize(solved.entries),
                             reinterpret_cast<const float*>(solved.entries.data()), owner);
  return py::make_tuple(array_of(solved.starts), entries, solved.value);
}

template <int Side>
void bind_side(py::module_& module, py::dict& sides) {
  sides[py::str(twenty48::Game<Side>::name())] = Side;
  module.def("solve", solve<Side>);
  module.def("exact_model", exact_model<Side>);
}

// It can come from deep inside any search, and is always about what the user asked for.
void as_usage_error(std::exception_ptr thrown) {
  try {
    if (thrown) std::rethrow_exception(std::move(thrown));
  } catch (const exact::TooLarge& error) {
    py::set_error(py::module_::import("chancezero.errors").attr("UsageError"), error.what());
  }
}

}  // namespace

void bind_exact(py::module_& module) {
  py::register_local_exception_translator(as_usage_error);
  py::dict sides;
  bind_side<2>(module, sides);
  bind_side<3>(module, sides);
  module.attr("solvable") = sides;
}

}  // namespace chancezero::bindings

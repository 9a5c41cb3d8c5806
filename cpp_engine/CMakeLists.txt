add_library(engine STATIC nets/kernels.cpp nets/mlp.cpp ntuple/kernels.cpp ntuple/learner.cpp
            ntuple/shape.cpp)
target_include_directories(engine PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
# The module of a user's header finds the nets' kernels in the extension.
set_target_properties(engine PROPERTIES CXX_VISIBILITY_PRESET default)
target_compile_options(engine PRIVATE $<$<PLATFORM_ID:Linux>:-fno-semantic-interposition>)
find_package(Threads REQUIRED)
target_link_libraries(engine PUBLIC Threads::Threads)
# g++ 13 would leave a lone chain of multiply-adds unfused, so that the last row of a batch would
# round differently from the others.
set_property(SOURCE nets/kernels.cpp PROPERTY COMPILE_OPTIONS
             -ffp-contract=fast $<$<CXX_COMPILER_ID:GNU>:--param=avoid-fma-max-bits=0>)

# Gives each registered game a translation unit of its own in `target`, made from `template`.
function(instantiate_games target template)
  function(register_game GAME_HEADER GAME_TYPE)
    string(MAKE_C_IDENTIFIER "${GAME_TYPE}" stem)
    cmake_path(GET GAME_HEADER PARENT_PATH GAME_FOLDER)
    configure_file("${template}" "${target}_${stem}.cpp" @ONLY)
    target_sources(${target} PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/${target}_${stem}.cpp")
  endfunction()
  include("${PROJECT_SOURCE_DIR}/cpp_engine/games/registry.cmake")
endfunction()

if(CHANCEZERO_PYTHON)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
  find_package(pybind11 CONFIG REQUIRED)
  pybind11_add_module(_engine NO_EXTRAS bindings/module.cpp bindings/mlp.cpp bindings/ntuple.cpp
                      bindings/exact.cpp bindings/python_games.cpp)
  instantiate_games(_engine bindings/game.cpp.in)
  # These spend their time in Python, or are toys, so more optimising would only slow the build.
  set(generated "${CMAKE_CURRENT_BINARY_DIR}/_engine")
  set_property(SOURCE bindings/python_games.cpp "${generated}_dice__Game.cpp"
               "${generated}_twenty48__Game_2_.cpp" PROPERTY COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
  target_link_libraries(_engine PRIVATE engine)
  if(EXISTS "${PROJECT_SOURCE_DIR}/.git")
    execute_process(COMMAND git describe --always --dirty --abbrev=40 --exclude=*
                    WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}" OUTPUT_VARIABLE commit
                    OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
  endif()
  set_source_files_properties(bindings/module.cpp PROPERTIES
                              COMPILE_DEFINITIONS "CHANCEZERO_COMMIT=\"${commit}\"")
  install(TARGETS _engine DESTINATION chancezero)
endif()

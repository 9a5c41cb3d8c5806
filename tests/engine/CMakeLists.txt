find_package(doctest CONFIG QUIET)
if(NOT doctest_FOUND)
  message(FATAL_ERROR "The engine's tests need doctest: apt install doctest-dev, or brew install doctest.")
endif()

add_executable(engine_tests main.cpp test_2048.cpp test_nets.cpp test_ntuple.cpp test_runner.cpp
               test_take_it_easy.cpp test_tree.cpp)
target_sources(engine_tests PRIVATE test_classic_tree.cpp test_defaults.cpp test_exact.cpp test_searches.cpp)
instantiate_games(engine_tests contract.cpp.in)
target_include_directories(engine_tests PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
target_compile_definitions(engine_tests PRIVATE DOCTEST_CONFIG_SUPER_FAST_ASSERTS)
target_link_libraries(engine_tests PRIVATE engine doctest::doctest)

# The framework itself needs neither speed nor checks, and both are slow to compile.
set_source_files_properties(main.cpp PROPERTIES COMPILE_OPTIONS "-O0;-fno-sanitize=undefined")

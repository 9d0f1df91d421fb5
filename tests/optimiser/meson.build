optimiser_test_sources = files(
  'compiling_test.cpp', 'generated_cells.cpp', 'indexed_rows.cpp', 'loop_test.cpp', 'optimiser_test.cpp',
  'pass_test.cpp', 'random_plan.cpp', 'random_program.cpp', 'rewrite_test.cpp', 'short_loops.cpp',
  'small_steps_test.cpp', 'wide_rows.cpp', 'workers_test.cpp',
)
if nvcc.found()
  optimiser_test_sources += files('generated_code_test.cpp')
endif

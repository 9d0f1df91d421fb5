kernel_test_sources = files('host_test.cpp', 'systems_test.cpp', 'threads_test.cpp')
if nvcc.found()
  kernel_test_sources += files('cuda_test.cpp', 'own_routines_test.cpp')
endif
